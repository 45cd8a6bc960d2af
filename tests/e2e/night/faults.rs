//! The night run: a backlog with dependencies, conflicts, rate limits and stalls, on all three harnesses, while the
//! runner, hosts and agents are killed at random.
//!
//! `PIX_NIGHT="SEED TASKS"` makes it longer. `PIX_NIGHT_PROJECT` names a folder with a package to work on, whose
//! `npm test` then joins the check.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use super::item;
use crate::world::*;

const HARNESSES: [&str; 4] = ["pi", "pi", "claude", "codex"];
/// Every file in `done` lists the files that it needs.
const CHECK: &str = "cd done 2>/dev/null || exit 0; for needed in $(cat *); do test -e $needed || exit 1; done; ! grep -q '^<<<' ../shared";
const RESOLVE: &str = "git add -A; git commit -qm work; git merge main; grep -v '^[<=>]' shared | sort -u > merged; \
    mv merged shared; git commit -qam merged";
const PAUSE_BETWEEN_KILLS_MS: std::ops::Range<u64> = 1000..5000;

/// A script's line that runs a shell line in that harness.
fn run_in(harness: &str, line: &str) -> String {
    match harness {
        "claude" => tool("Bash", json!({ "command": line })),
        "codex" => codex_command(json!({ "cmd": line })),
        _ => shell(line),
    }
}

/// Returns the file, and how many of its tasks can land.
fn backlog(random: &mut fastrand::Rng, count: usize) -> (String, Vec<String>) {
    let (mut list, mut landing) = (String::new(), Vec::<String>::new());
    for number in 0..count {
        let (label, harness) = (format!("t{number}"), HARNESSES[number % HARNESSES.len()]);
        let after = random.choice(&landing).filter(|_| random.u8(..3) == 0).cloned();
        let is_broken = number % 25 == 5;
        let needs = if is_broken { "missing" } else { after.as_deref().unwrap_or_default() };
        let conflict = if number % 6 < 2 { format!("; echo {label} >> shared") } else { String::new() };
        let trouble = match number % 7 {
            1 => format!("@fail 429 6 slow down, {label}\n@header retry-after 1\n"),
            3 => "@hang 1\n".into(),
            _ => String::new(),
        };
        // Twice, because a guard refuses a call while the session's host is being replaced.
        let work = run_in(harness, &format!("mkdir -p done; echo {needs} > done/{label}{conflict}"));
        let script = format!("@again ({label} begins)\n{trouble}{work}\n{work}\n@say finished");
        let keys = format!(
            "harness: {harness};{}",
            after.map(|after| format!("after: {after}")).unwrap_or_default()
        );
        list += &item(&label, &keys, &script);
        landing.extend((!is_broken).then_some(label));
    }
    (list, landing)
}

/// Kills one of them, and says which kind it was.
fn kill_one(world: &World, random: &mut fastrand::Rng) -> Option<String> {
    let agents = world.sessions().iter().map(|session| (pid_of(session), "agent".to_owned())).collect();
    let own = own_processes(&world.home)
        .into_iter()
        .map(|(pid, role)| (pid, role.split(' ').next().unwrap_or_default().to_owned()));
    let kind =
        random.choice(["agent", "agent", "", "--runner", "--runner", "--worker", "--attend", "--backlog"])?;
    let (pid, _) = random.choice(
        [agents, own.collect::<Vec<_>>()]
            .concat()
            .into_iter()
            .filter(|(_, role)| role == kind)
            .collect::<Vec<_>>(),
    )?;
    signal(pid, Signal::KILL);
    Some(if kind.is_empty() { "host" } else { kind.trim_start_matches('-') }.into())
}

fn set_up(world: &World) -> String {
    world.repository();
    world.config("[plugins.delegate]\nstall_after = '6s'");
    world.claude_settings(json!({ "permissions": { "allow": ["Bash"], "defaultMode": "default" } }));
    let scripts = HARNESSES.map(|harness| (harness, vec![run_in(harness, RESOLVE); 2]));
    world.script_replies(json!({ "Your work conflicts": BTreeMap::from(scripts) }));
    let Some(package) = env::var_os("PIX_NIGHT_PROJECT") else { return CHECK.into() };
    let mut copy = world.command("cp");
    Running::start(copy.arg("-R").arg(Path::new(&package).join(".")).arg("."), b"").finish().ok();
    world.git(&["add", "-A", "--force"]);
    world.git(&["commit", "-qm", "The package"]);
    format!("npm test && ({CHECK})")
}

#[test]
fn every_task_that_can_land_does_so_once_and_main_stays_green() {
    isolated(|| {
        let setting = env::var("PIX_NIGHT").unwrap_or("1 8".into());
        let (seed, count) = setting
            .split_once(' ')
            .map(|(seed, count)| (seed.parse().unwrap(), count.parse().unwrap()))
            .unwrap();
        let (mut random, world) = (fastrand::Rng::with_seed(seed), World::with_others(&["claude", "codex"]));
        let (check, (list, landing)) = (set_up(&world), backlog(&mut random, count));
        let (first, started) = (world.git(&["rev-parse", "main"]), Instant::now());
        world.write("TODO.md", &list);
        world
            .pix(&["backlog", "../TODO.md", "--check", &check, "--merge", "--jobs", "3", "--retries", "4"])
            .ok();

        let mut kills = BTreeMap::<String, u32>::new();
        let state = || text(&world.json(&["workflows"])[0]["state"]);
        while !["done", "failed"].contains(&state().as_str()) {
            assert!(
                started.elapsed() < PATIENCE * (2 + count as u32 / 4),
                "{}",
                world.pix(&["report", "--all"]).ok()
            );
            // Only this pause decides where a fault falls.
            std::thread::sleep(Duration::from_millis(random.u64(PAUSE_BETWEEN_KILLS_MS)));
            kill_one(&world, &mut random).into_iter().for_each(|kind| *kills.entry(kind).or_default() += 1);
        }
        let (report, screen) = (world.json(&["report"]), world.pix(&["report", "--all"]).ok());
        println!("{screen}\n{:?} with the kills {kills:?}", started.elapsed());
        let labels = |list: &str| {
            Vec::from_iter(report[list].as_array().unwrap().iter().map(|one| text(&one["label"])))
        };
        let lost = landing.iter().filter(|label| !labels("landed").contains(label));
        lost.for_each(|label| println!("{}", world.pix(&["show", label, "--tools"]).stdout));
        assert_eq!((labels("landed"), labels("failed").len()), (landing.clone(), count - landing.len()));

        let commits = world.git(&["rev-list", "--first-parent", &format!("{first}..main")]);
        let added = world.git(&[
            "log",
            "--first-parent",
            "-m",
            "--format=",
            "--name-only",
            "--diff-filter=A",
            "main",
            "--",
            "done",
        ]);
        assert_eq!(added.split_whitespace().count(), landing.len());
        assert_eq!(commits.lines().count(), landing.len(), "one merge for each");
        for commit in
            commits.lines().filter(|commit| world.git(&["reflog", "--format=%H", "main"]).contains(commit))
        {
            world.git(&["worktree", "add", "-q", "--detach", "../judged", commit]);
            Running::start(
                world.command("sh").args(["-c", &check]).current_dir(world.home.join("judged")),
                b"",
            )
            .finish()
            .ok();
            world.git(&["worktree", "remove", "--force", "../judged"]);
        }
        let task = regex::Regex::new(r#"([^\\]"|message[^\\]*\\n)@again \(t\d+ begins"#).unwrap();
        let mut heard = BTreeSet::new();
        for request in world.model().requests() {
            let messages = request["body"]["messages"].as_array().or(request["body"]["input"].as_array());
            let prompts = messages.into_iter().flatten().filter(|message| message["role"] == "user");
            // Later prompts may quote other tasks.
            let tasks: Vec<_> = prompts
                .filter_map(|prompt| Some(task.find(&prompt.to_string())?.as_str().to_owned()))
                .collect();
            assert!(tasks.len() <= 1, "a task was sent twice: {tasks:?}");
            heard.extend(tasks);
        }
        assert_eq!(heard.len(), count);
        until("every program to end", || {
            world.sessions().is_empty() && own_processes(&world.home).is_empty()
        });
        assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1 + count - landing.len());
    });
}
