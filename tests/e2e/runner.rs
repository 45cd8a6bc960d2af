//! The runner exists only while there is unfinished work, and that work outlasts it.

use std::fs;

use rustix::process::Signal;

use crate::world::*;

fn runner(world: &World) -> u32 {
    eventually("a runner", || world.pids_in_role("--runner").pop())
}

/// They are stopped first, so that none can react to another's death.
fn kill_together(pids: &[u32]) {
    for which in [Signal::STOP, Signal::KILL] {
        pids.iter().for_each(|pid| signal(*pid, which));
    }
}

#[test]
fn it_is_started_again_when_killed_and_ends_when_only_idle_delegates_are_left() {
    let world = World::with_repository();
    assert_eq!(world.pids_in_role("--runner"), [0; 0]);
    let parent = world.rpc("parent", &[]);
    let mut starter = world.command("pix");
    let check = "echo $$ >~/project/check; until [ -e ~/go ]; do sleep 0.05; done; echo $SECRET >>~/checks";
    starter.env("SECRET", "hunter2").env("PI_SESSION_ID", text(&parent.session["id"]));
    starter.args(["delegate", "@stall task\n@say done", "--check", check, "--label", "x", "--no-auto-exit"]);
    Running::start(&mut starter, b"").finish().ok();
    world.model().wait_for_stall("task");
    let first = runner(&world);
    signal(first, Signal::KILL);
    until("another runner", || world.pids_in_role("--runner").iter().any(|pid| *pid != first));

    world.model().release("task");
    let first_check = world.pid_in("check");
    world.pids_in_role("--worker").into_iter().for_each(|pid| signal(pid, Signal::KILL));
    until("the check to begin again", || !is_alive(first_check) && world.pid_in("check") != first_check);
    // Its worker goes on, and the next runner does not start a second one beside it.
    signal(runner(&world), Signal::KILL);
    world.write("go", "");
    world.pix(&["wait", "x"]).ok();
    until("the runner to end", || world.pids_in_role("--runner").is_empty());
    world.pix(&["wait", "parent"]).ok();
    assert_eq!(prompts(&world.session("parent")).len(), 1);
    assert_eq!(fs::read_to_string(world.home.join("checks")).unwrap(), "hunter2\n");
    let mut grep = world.command("grep");
    assert_eq!(Running::start(grep.args(["-rl", "hunter2", "../.local"]), b"").finish().stdout, "");
}

#[test]
fn it_finishes_the_start_of_a_command_that_was_killed() {
    let world = World::with_repository();
    world.config(
        "[plugins.delegate]\nsetup = '[ -e ~/second ] || { touch ~/second; kill -9 $(cat ~/starter); }'",
    );
    let mut starter = world.command("sh");
    starter.args(["-c", "echo $$ >~/starter; exec pix delegate 'a task' --worktree --label x"]);
    assert_eq!(Running::start(&mut starter, b"").finish().code, None);
    world.pix(&["wait", "x"]).ok();
    assert_eq!(world.json(&["delegations", "x"])["result"]["text"], "echo: a task");
}

#[test]
fn after_a_reboot_it_starts_no_paid_work_and_leaves_nothing_of_a_start() {
    let world = World::with_repository();
    world.config("[plugins.delegate]\nsetup = 'echo $$ >~/project/setup; exec sleep 600'");
    let starter = world.start(&["delegate", "a task", "--worktree", "--label", "x"]);
    let pids = [runner(&world), starter.child.id(), world.pid_in("setup")];
    kill_together(&pids);
    until("their end", || !pids.iter().any(|pid| is_alive(*pid)));
    let failed = world.wait_for_delegation("x", "done");
    assert_has(&text(&failed["result"]["text"]), "It did not start");
    until("its worktree to go", || world.git(&["branch"]) == "* main");
    assert_eq!((&failed["phase"], world.model().requests().len()), (&"failed".into(), 0));
}

#[test]
fn a_check_never_runs_beside_another_and_leaves_no_process() {
    let world = World::with_repository();
    let check = "sleep 600 & echo $! >~/project/server; until [ -e ~/go ]; do sleep 0.05; done";
    world.pix(&["delegate", "a task", "--check", check, "--label", "x", "--no-auto-exit"]).ok();
    let next_server = |last: u32| {
        until("the check's server to end", || !is_alive(last));
        eventually("the next check", || Some(world.pid_in("server")).filter(|pid| *pid != last))
    };
    let first = world.pid_in("server");
    kill_together(&[vec![runner(&world)], world.pids_in_role("--worker")].concat());
    let second = next_server(first);

    // The next runner did not start this check, which a new round overtakes.
    signal(runner(&world), Signal::KILL);
    world.ask("x", "more");
    let third = next_server(second);
    world.write("go", "");
    assert_has(&world.pix(&["wait", "x"]).ok(), "general-x  done");
    until("the last server to end", || !is_alive(third));
}

#[test]
fn a_verdict_that_cannot_be_stored_for_a_while_is_stored_later() {
    let world = World::with_repository();
    world.eval("pix.store.set('made', true)");
    let refusal =
        "CREATE TRIGGER full BEFORE INSERT ON checks BEGIN SELECT RAISE(ABORT, 'the disk is full'); END";
    world.state_db().execute_batch(refusal).unwrap();
    world.pix(&["delegate", "a task", "--check", "exit 7", "--retries", "0", "--label", "x"]).ok();
    let log = || fs::read_to_string(world.home.join(".local/state/pix/logs/hosts.log")).unwrap_or_default();
    until("giving up to fail too", || {
        log().matches("the disk is full").count() >= 2 && log().contains("gave up")
    });
    world.state_db().execute_batch("DROP TRIGGER full").unwrap();
    world.pix(&["wait", "x"]).ok();
    let verdict = &world.json(&["delegations", "x"])["check"];
    assert_eq!(verdict["output"], "It printed nothing, and its exit code was 7.");
}
