//! Merges and discards while pix is killed and a person commits.

use std::collections::BTreeSet;

use super::*;

/// Shell lines that run once: at pix's nth git command, or at one that has the words `latest`. pix runs some side by side.
fn at_step(world: &World, step: usize, latest: &str, lines: &str) -> String {
    world.write("steps", "");
    let _ = fs::remove_dir(world.home.join("has-run"));
    format!(
        r#"echo >>~/steps; case "$*" in *"{latest}"*) step={step};; *) step=$(wc -l <~/steps); esac
        if [ $step -ge {step} ] && mkdir ~/has-run 2>/dev/null; then {lines}; fi"#
    )
}

/// Kills pix as it starts its first git command, then its second, and so on, and each time runs it again.
/// The short run takes every seventh.
fn survives_a_kill_at_each_step(command: &[&str], work_is_in: impl Fn(&World, &str) -> String) {
    let (world, _) = repository();
    for step in (1..).step_by(if is_long_run() { 1 } else { 7 }) {
        let label = format!("step{step}");
        let (tree, args) = (world.finished_delegate(&label), [command, &[label.as_str()]].concat());
        let killed = with_git_shim(&world, &at_step(&world, step, "no step", "kill -9 $PPID"), &args);
        world.pix(&args).ok();
        let commit = work_is_in(&world, &label);
        for file in ["committed", "new"] {
            assert_eq!(world.git(&["show", &format!("{commit}:{label}-{file}")]), file);
        }
        assert!(!tree.exists() && world.git(&["status", "--porcelain"]).is_empty(), "{label}");
        if killed.code == Some(0) {
            return assert!(step > 10);
        }
    }
}

#[test]
fn a_merge_that_is_killed_at_any_step_loses_nothing() {
    survives_a_kill_at_each_step(&["merge"], |_, _| "main".into());
}

#[test]
fn a_discard_that_is_killed_at_any_step_loses_nothing() {
    survives_a_kill_at_each_step(&["discard", "--force"], |world, label| {
        text(&world.json(&["delegations", label])["kept"])
    });
}

/// Fails if `left-N` and `right-N` are both there.
const CHECK: &str = r#"for f in left-*; do test ! -e "right-${f#left-}" || exit 1; done"#;

/// Of every six, two conflict and two fail only together. Returns those pairs.
fn make_branches(world: &World, count: usize) -> Vec<[String; 2]> {
    for number in 0..count {
        let (tree, group) = (world.finished_delegate(&format!("b{number}")), number / 6);
        match number % 6 {
            0 | 1 => world.commit(&tree, &format!("contested-{group}"), &format!("{number}\n")),
            2 => world.commit(&tree, &format!("left-{group}"), ""),
            3 => world.commit(&tree, &format!("right-{group}"), ""),
            _ => {}
        }
    }
    let firsts = (0..count - 1).filter(|number| matches!(number % 6, 0 | 2));
    firsts.map(|number| [number, number + 1].map(|number| format!("b{number}"))).collect()
}

/// Its commit is refused while pix holds git's lock, as any would be.
fn persons_commit(number: usize) -> String {
    format!(
        "(unset GIT_INDEX_FILE GIT_AUTHOR_NAME; cd ~/project; touch mine-{number}
          if $real add mine-{number} && $real commit -qm mine-{number}; then echo mine-{number} >>~/committed; else rm mine-{number}; fi
        ) >/dev/null 2>&1 </dev/null"
    )
}

fn random_kill(rng: &mut fastrand::Rng) -> String {
    match rng.u8(..4) {
        0 => "kill -9 $PPID".into(),
        1 => "kill -INT $PPID".into(),
        2 => r#"$real "$@"; kill -9 $PPID; exit"#.into(),
        // While git runs, and git too.
        _ => format!("(sleep 0.00{}; kill -9 $PPID $$) >/dev/null 2>&1 & :", rng.u8(..4)),
    }
}

/// The move takes few of a merge's steps, but is where a fault can do harm. So most faults come there at the latest.
fn at_random_step(world: &World, rng: &mut fastrand::Rng, steps: usize, lines: &str) -> String {
    let latest = rng.choice(["worktree list", "read-tree -m", "update-ref -m", "no step"]).unwrap();
    at_step(world, rng.usize(1..steps), latest, lines)
}

#[test]
fn main_stays_green_and_nothing_is_lost_while_a_person_commits_and_pix_is_killed() {
    let (world, checkout) = repository();
    let seed = std::env::var("PIX_LANDING").map_or(28, |seed| seed.parse().unwrap());
    let (count, mut rng) = (if is_long_run() { 200 } else { 6 }, fastrand::Rng::with_seed(seed));
    world.config(&format!("[plugins.delegate]\ncheck = '{CHECK}'"));
    world.write("committed", "");
    let pairs = make_branches(&world, count);
    let mut waiting: Vec<_> = (0..count).map(|number| format!("b{number}")).collect();
    rng.shuffle(&mut waiting);
    while !waiting.is_empty() {
        let batch = waiting.split_off(waiting.len().saturating_sub(rng.usize(1..=8)));
        let style = rng.choice([&[][..], &["--squash"], &["--rebase"]]).unwrap();
        let args = [&["merge"], style, &batch.iter().map(String::as_str).collect::<Vec<_>>()].concat();
        let steps = 30 + 45 * batch.len();
        for _ in 0..rng.u8(1..=2) {
            let kill = random_kill(&mut rng);
            with_git_shim(&world, &at_random_step(&world, &mut rng, steps, &kill), &args);
        }
        let commit = persons_commit(waiting.len());
        with_git_shim(&world, &at_random_step(&world, &mut rng, steps / 2, &commit), &args);
        assert_eq!(world.git(&["status", "--porcelain"]), "", "after {args:?}");
    }

    let first_parents = world.git(&["rev-list", "--first-parent", "main"]);
    for tip in world.git(&["log", "--walk-reflogs", "--format=%H", "main"]).lines() {
        let files = files_on(&world, tip);
        let has_both =
            |file: &String| file.starts_with("left-") && files.contains(&file.replace("left", "right"));
        assert!(first_parents.contains(tip) && !files.iter().any(has_both), "{tip} has {files:?}");
    }
    let on_main = BTreeSet::from_iter(files_on(&world, "main"));
    let committed = fs::read_to_string(world.home.join("committed")).unwrap();
    assert!(!committed.is_empty() && committed.lines().all(|file| on_main.contains(file)), "{committed}");
    let mut left = BTreeSet::new();
    for delegation in world.json(&["delegations", "--all"]).as_array().unwrap() {
        let label = text(&delegation["id"]);
        let files = ["committed", "new"].map(|file| format!("{label}-{file}"));
        if delegation["phase"] == "landed" {
            assert!(
                files.iter().all(|file| on_main.contains(file) && checkout.join(file).exists()),
                "{label}"
            );
            assert!(delegation["worktree"].is_null(), "{delegation}");
        } else {
            let tree = PathBuf::from(text(&delegation["worktree"]));
            assert!(files.iter().all(|file| !on_main.contains(file) && tree.join(file).exists()), "{label}");
            left.insert(label);
        }
    }
    assert!(pairs.iter().all(|[one, other]| left.contains(one) != left.contains(other)), "{left:?}");
    assert_eq!((left.len(), world.names_in(".local/state/pix/merging")), (pairs.len(), vec![]));
}
