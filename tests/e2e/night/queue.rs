//! `delegate` past `max_running`, `--after` and `--merge`.

use rustix::process::Signal;
use serde_json::json;

use crate::world::*;

#[test]
fn past_the_limit_delegations_queue_and_outlast_the_runner_and_only_a_models_queue_is_limited() {
    let world = World::with_repository();
    world.config("[plugins.delegate]\nmax_running = 1\nmax_queued = 1");
    let parent = world.rpc("parent", &[]);
    world.stalled_delegate(&parent.session, "first", &[]);
    let delegate = |label| world.pix_inside(&parent.session, &["delegate", "a task", "--label", label]);
    assert_has(&delegate("second").ok(), "is queued: it waits for room");
    delegate("third").fails(1, "the limit of 1 queued delegates is reached");
    assert_eq!(world.phases(), "first working, second queued");
    world.pix(&["send", "second", "hello"]).fails(3, "has not begun yet");

    signal(world.pids_in_role("--runner")[0], Signal::KILL);
    world.model().release("first");
    assert_eq!(world.wait_for_phase("second", "done")["result"]["text"], "echo: a task");
}

#[test]
fn a_task_starts_on_top_of_those_that_it_comes_after_and_a_failure_blocks_it_until_that_is_mended() {
    let world = World::with_repository();
    for (label, check) in [("a", "true"), ("b", "test -e mended")] {
        let task = format!("{}\n@say made {label}", shell(&format!("echo {label} > {label}")));
        world
            .pix(&["delegate", &task, "--worktree", "--label", label, "--check", check, "--retries", "0"])
            .ok();
    }
    world.pix(&["delegate", &shell("cat a b > c"), "--after", "a,b", "--label", "c"]).ok();
    world.pix(&["delegate", "last", "--after", "c", "--label", "d"]).ok();
    assert_eq!(world.wait_for_phase("d", "blocked")["detail"], "is blocked by general-b");
    world.pix(&["wait", "d"]).fails(1, "is blocked by general-b");
    world.pix(&["discard", "d"]).ok();
    world.pix(&["delegate", "x", "--after", "nothing"]).fails(3, "there is no delegation `nothing`");

    world.pix(&["send", "b", &format!("{}\n@say mended b", shell("touch mended"))]).ok();
    let done = world.wait_for_phase("c", "ready");
    assert_eq!(done["files"], json!(["c"]));
    let task = prompts(&done).remove(0);
    ["general-a, whose work you have", "made a", "mended b"].iter().for_each(|part| assert_has(&task, part));
    world.pix(&["merge", "c"]).fails(1, "has not landed");
    world.pix(&["merge", "--all"]).ok();
    assert_eq!(world.git(&["show", "main:c"]), "a\nb");
}

#[test]
fn gc_keeps_a_delegation_for_as_long_as_a_task_waits_to_come_after_it() {
    let world = World::with_repository();
    world.pix(&["delegate", "@say first result", "--label", "old", "--wait"]).ok();
    until("it to exit", || world.sessions().is_empty());
    world.pix(&["delegate", "@stall slow", "--label", "slow"]).ok();
    world.pix(&["delegate", "last", "--after", "old,slow", "--label", "last"]).ok();
    assert_eq!(world.json(&["gc", "--older-than", "0s"])["delegations"], 0);
    world.model().release("slow");
    assert_has(&prompts(&world.wait_for_phase("last", "done"))[0], "first result");
}

#[test]
fn work_that_is_set_to_merge_goes_back_for_a_conflict_and_waits_for_a_persons_own_file() {
    let world = World::with_repository();
    world.pix(&["delegate", "x", "--merge"]).fails(2, "--merge needs a check");
    let parent = world.rpc("parent", &[]);
    world
        .pix_inside(&parent.session, &["delegate", "x", "--merge", "--check", "true"])
        .fails(1, "only a person");

    let resolve =
        shell("git add -A; git commit -qm mine; git merge main; echo both > shared; git commit -qam both");
    world.script_replies(json!({ "Your work conflicts": [resolve] }));
    let task = format!("@stall go\n{}", shell("echo mine > shared"));
    let waiting = world.start(&["--json", "delegate", &task, "--merge", "--check", "true", "--wait"]);
    world.model().wait_for_stall("go");
    world.commit(&world.home.join("project"), "shared", "theirs\n");
    world.model().release("go");
    let landed = waiting.finish().json();
    assert_eq!([&landed["phase"], &landed["rounds"][1]["cause"]], ["landed", "merge"]);
    assert_eq!(world.git(&["show", "main:shared"]), "both");

    world.write("project/draft", "the user's\n");
    let flags = ["--merge", "--check", "true", "--label", "x", "--wait"];
    world
        .pix(&[&["delegate", &shell("echo new > draft")][..], &flags].concat())
        .fails(1, "overwrite your uncommitted draft");
    assert_eq!(world.json(&["report"])["needs_you"][0]["command"], "pix merge general-x");
    std::fs::remove_file(world.home.join("project/draft")).unwrap();
    world.pix(&["merge", "x"]).ok();
    until("its worktrees to go", || world.git(&["branch"]) == "* main");
}
