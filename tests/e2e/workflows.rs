//! Workflows with real sessions: killed, rebooted, and started by cron.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use crate::budgets::costly;
use crate::world::*;

const THREE_STEPS: &str = "local tag = arg[1]
    local plan = pix.step('plan', function() return pix.send('api', 'plan ' .. tag, { wait = true }).answer end)
    local work = pix.step('work', function() return pix.call('delegate', { task = 'work on ' .. plan, worktree = true, wait = true }) end)
    return pix.step('review', function() return pix.send('api', 'review ' .. work.result.text, { wait = true }).answer end)";

fn prompts_at_the_model(world: &World) -> Vec<String> {
    let last = |request: &serde_json::Value| {
        request["body"]["messages"].as_array().unwrap().last().unwrap()["content"][0]["text"].clone()
    };
    world.model().requests().iter().map(|request| text(&last(request))).collect()
}

#[test]
fn killed_at_random_points_it_always_finishes_and_asks_each_thing_once() {
    let world = World::new();
    world.repository();
    let _pi = world.rpc("api", &[]);
    world.write("flow.lua", THREE_STEPS);
    let started = Instant::now();
    world.pix(&["run", "--name", "timed", "../flow.lua", "0"]).ok();
    let (whole_run, mut random, mut kills, mut runs) = (started.elapsed(), 1_u64, 0, 1);
    while kills < 50 {
        let name = runs.to_string();
        let answer = loop {
            let is_recorded = world.pix(&["workflows", "list", &name]).code == Some(0);
            let mut attempt = match is_recorded {
                true => world.start(&["workflows", "resume", &name]),
                false => world.start(&["run", "--name", &name, "../flow.lua", &name]),
            };
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            // Cubed, because most of a run is one wait for Pi's start, and the delicate moments come before that.
            let delay = whole_run.mul_f64(((random >> 40) as f64 / f64::from(1 << 24)).powi(3));
            std::thread::sleep(delay + Duration::from_millis(5));
            if attempt.child.try_wait().unwrap().is_some() {
                break attempt.finish().ok();
            }
            attempt.signal(Signal::KILL);
            attempt.child.wait().unwrap();
            kills += 1;
        };
        assert_eq!(answer, format!("echo: review echo: work on echo: plan {name}"));
        runs += 1;
    }
    let each = |tag| {
        [
            format!("plan {tag}"),
            format!("work on echo: plan {tag}"),
            format!("review echo: work on echo: plan {tag}"),
        ]
    };
    assert_eq!(prompts_at_the_model(&world), (0..runs).flat_map(each).collect::<Vec<_>>());
    assert_eq!(world.json(&["delegations"]).as_array().unwrap().len(), runs.min(20));
}

#[test]
fn after_a_reboot_its_delegate_goes_on_where_it_was() {
    let world = World::new();
    world.repository();
    world.model();
    let script = "return pix.step('work', function()
          local task = '@tool write {\"path\":\"half\",\"content\":\"done\"}\\n@stall never'
          return pix.call('delegate', { task = task, label = 'one', worktree = true, wait = true, check = 'test -f half' }).result
        end)";
    world.write("flow.lua", script);
    let started = world.json(&["run", "--name", "night", "--detach", "../flow.lua"]);
    world.model().wait_for_stall("never");
    world.pix(&["workflows", "resume", "night"]).fails(1, "running already");
    signal(pid_of(&started), Signal::KILL);
    world.kill_pi_and_host(&world.session("general-one"));
    world.tmux(&["kill-server"]);
    until("its end", || world.json(&["workflows"])[0]["state"] == "interrupted");
    world.pix(&["run", "--name", "night", "../flow.lua"]).fails(1, "pix workflows resume night");

    let result = world.json(&["workflows", "resume", "night"]);
    assert_has(&text(&result["text"]), "Your work was cut off");
    assert_eq!((&result["status"], &result["check"]["passed"]), (&json!("done"), &json!(true)));
    assert_eq!(world.json(&["delegations"]).as_array().unwrap().len(), 1);
}

#[test]
fn one_that_runs_out_of_budget_goes_on_once_that_is_raised() {
    let world = World::new();
    world.model();
    world.write("flow.lua", "return pix.step('work', function() return pix.call('delegate', { task = arg[1], wait = true }).result.status end)");
    world
        .pix(&["run", "--name", "night", "--budget=0.5", "../flow.lua", &costly(9)])
        .fails(1, "pix budget night USD");
    assert_has(&world.pix(&["workflows"]).ok(), "$0.60 of $0.50");
    world.pix(&["workflows", "resume", "night"]).fails(1, "out of budget");
    world.pix(&["budget", "night", "2"]).ok();
    assert_eq!(world.pix(&["workflows", "resume", "night"]).ok(), "done");
    assert_eq!(world.json(&["delegations"]).as_array().unwrap().len(), 1);
}

#[test]
fn from_crons_bare_environment_the_passing_delegates_are_kept() {
    let world = World::new();
    world.repository();
    world.model();
    let task = tool("bash", json!({ "command": "case $PWD in *try2*) touch good;; *) touch bad;; esac" }));
    let mut cron = world.command(world.binary().to_str().unwrap());
    cron.env("PATH", "/usr/bin:/bin").env_remove("TERM").env_remove("LANG");
    cron.args([
        "run",
        "--name",
        "nightly",
        "keep_passing.lua",
        &task,
        "--check",
        "test -f good",
        "--count=2",
        "--retries=0",
    ]);
    let report = Running::start(&mut cron, b"").finish().ok();
    assert_has(&report, "general-try1 did not pass");
    assert_has(&report, "general-try2 passed");
    world.pix(&["merge", "try2"]).ok();
    assert!(world.home.join("project/good").exists());
    world.pix(&["merge", "try1"]).fails(1, "discarded");
}

#[test]
fn a_resume_goes_on_with_a_delegate_that_was_aborted() {
    let world = World::new();
    world.model().next("@stall first");
    world.write(
        "project/one.lua",
        "return pix.step('work', function()
          return pix.call('delegate', { task = 'a task', label = 'one', wait = true }).result.text
        end)",
    );
    let first = world.start(&["run", "--name", "one", "one.lua"]);
    world.model().wait_for_stall("first");
    world.pix(&["abort", "general-one"]).ok();
    first.finish().fails(1, "goes on from there");
    world.model().next("@say at last");
    assert_has(&world.pix(&["workflows", "resume", "one"]).ok(), "at last");
}
