//! A delegation's phases and rounds, as commands, events and notifications show them.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::world::*;

fn rounds_of(world: &World, label: &str) -> Vec<String> {
    let line = |round: &Value| {
        format!("{} {} {}", text(&round["cause"]), text(&round["status"]), round["check"]["passed"])
    };
    world.json(&["delegations", label])["rounds"].as_array().unwrap().iter().map(line).collect()
}

/// Waits until a file in the home has that many lines.
fn lines_in(world: &World, file: &str, count: usize) -> String {
    let read = || fs::read_to_string(world.home.join(file)).unwrap_or_default();
    eventually(file, || Some(read()).filter(|text| text.matches('\n').count() >= count))
}

#[test]
fn each_further_run_is_a_round_with_its_own_answer_and_check() {
    let world = World::with_repository();
    let flags = ["--worktree", "--label", "x", "--check", "test -f good", "--retries", "0", "--wait"];
    world.pix(&[&["delegate", "@fail 400 9 no luck"][..], &flags].concat()).fails(1, "no luck");
    world.ask("x", &shell("touch good"));
    world.pix(&["wait", "x"]).ok();
    assert_eq!(world.json(&["delegations", "x"])["phase"], "ready");

    world.ask("x", &format!("{}\n@say broke it", shell("mv good bad")));
    world.pix(&["merge", "x"]).fails(1, "failed its check");
    assert_eq!(rounds_of(&world, "x"), ["task failed false", "message done true", "message done false"]);
    let row = world.pix(&["delegations"]).ok();
    assert_snapshot!(without_figures(&row), @"
    ID | NAME | PHASE | PROJECT | MODEL | AGE | COST | CHECK | CHANGES | ANSWER
    … | general-x | failed | project | completions | … | … | failed | 1 file | broke it
    ");
    let board = world.pane(&["pix", "board"]);
    board.wait_for("check failed · 1 file");

    // No pause here: the merge sees the round that the message has started.
    world.ask("x", &shell("mv bad good"));
    board.wait_for("check passed · 1 file");
    let merged = world.json(&["merge", "x"]);
    assert_eq!(
        [&merged["phase"], &merged["state"], &merged["result"]["status"]],
        ["landed", "closed", "failed"]
    );
    assert!(text(&merged["ended_at"]) > text(&merged["rounds"][3]["ended_at"]));
    assert_eq!(
        [&merged["task"], &merged["project"]],
        [&json!("@fail 400 9 no luck"), &json!(world.home.join("project"))]
    );
}

/// Without ids, ages, costs and the widths of columns.
fn without_figures(table: &str) -> String {
    let figure = regex::Regex::new(r"(?m)^[0-9a-f]{8}|\b\d+[sm]\b|\$[\d.]+").unwrap();
    regex::Regex::new("  +").unwrap().replace_all(&figure.replace_all(table, "…"), " | ").into()
}

#[test]
fn a_wait_includes_the_check_and_its_retries_and_their_failure_is_notified_as_one() {
    let world = World::with_repository();
    world.config(
        r#"plugins.notify.command = ["sh", "-c", "echo $PIX_EVENT: $PIX_TITLE: $PIX_TEXT >>~/told"]"#,
    );
    world.plugin(
        "listener",
        "pix.on('delegation', function(d) pix.fs.append(os.getenv('HOME') .. '/phases', ('%s > %s\\n'):format(d.previous, d.phase)) end)",
    );
    let check = "echo $$ >~/project/check; until [ -e ~/go ]; do sleep 0.05; done; false";
    world
        .pix(&[
            "delegate",
            &shell("touch new"),
            "--worktree",
            "--label",
            "x",
            "--check",
            check,
            "--retries",
            "1",
        ])
        .ok();
    world.pid_in("check");
    world.pix(&["wait", "x", "--timeout", "0.3"]).fails(124, "timed out");
    let waiter = world.start(&["wait", "x"]);
    world.write("go", "");
    waiter.finish().ok();
    assert_eq!(rounds_of(&world, "x"), ["task done false", "check done false"]);
    assert_snapshot!(lines_in(&world, "phases", 6), @"
    nil > starting
    starting > working
    working > checking
    checking > working
    working > checking
    checking > failed
    ");
    assert_snapshot!(lines_in(&world, "told", 1), @"failed: Pi general-x: failed: its check failed");
}

#[test]
fn a_workflows_changes_are_events_and_its_failure_or_death_is_notified() {
    let world = World::new();
    world.config(
        r#"plugins.notify.command = ["sh", "-c", "echo $PIX_EVENT: $PIX_TITLE: $PIX_TEXT >>~/told"]"#,
    );
    world.plugin(
        "listener",
        "pix.on('workflow', function(w) pix.fs.append(os.getenv('HOME') .. '/states', ('%s > %s\\n'):format(w.previous, w.state)) end)",
    );
    world.write(
        "project/flow.lua",
        "if pix.fs.exists('hang') then pix.sleep(600) end pix.error('no network')",
    );
    world.pix(&["run", "--name", "night", "flow.lua"]).fails(1, "no network");
    world.write("project/hang", "");
    signal(pid_of(&world.json(&["workflows", "resume", "night", "--detach"])), rustix::process::Signal::KILL);
    assert_snapshot!(lines_in(&world, "states", 4), @"
    nil > running
    running > failed
    failed > running
    running > interrupted
    ");
    assert_snapshot!(lines_in(&world, "told", 2), @"
    failed: Workflow night: failed: no network
    failed: Workflow night: failed: its process was ended
    ");
}

#[test]
fn a_label_works_as_any_target_and_in_base_and_from() {
    let world = World::with_repository();
    let task = format!("{}\n@say the schema is in place", shell("touch schema"));
    world.pix(&["delegate", &task, "--worktree", "--label", "db", "--no-auto-exit", "--wait"]).ok();
    for command in ["last", "show"] {
        assert_has(&world.pix(&[command, "db"]).ok(), "the schema is in place");
    }
    for command in ["priority", "abort", "mail", "budget", "stop"] {
        world.pix(&[command, "db"]).ok();
    }
    world.model().next(&shell("cp schema api"));
    world
        .pix(&["delegate", "Go on", "--worktree", "--base", "db", "--from", "db", "--label", "api", "--wait"])
        .ok();
    assert_has(&world.model().last_body().to_string(), "the schema is in place");
    assert_eq!(world.json(&["delegations", "api"])["files"], json!(["api"]));
    world.pix(&["merge", "api"]).fails(1, "builds on the work of general-db");
    ["db", "api"].iter().for_each(|label| drop(world.pix(&["merge", label]).ok()));
    assert_eq!(world.git(&["ls-files"]), ".gitignore\napi\nschema\nsub/file");
}

#[test]
fn a_launch_handler_always_gets_the_id_of_the_session() {
    let world = World::new();
    world.model();
    world.plugin(
        "ids",
        "pix.on('launch', function(l) pix.fs.append(os.getenv('HOME') .. '/ids', l.id .. '\\n') end)",
    );
    let spawned = text(&world.json(&["spawn"])["id"]);
    world.ask(&spawned, "hello");
    world.pix(&["stop", &spawned]).ok();
    world.pix(&["send", &spawned, "again", "--wake", "--wait"]).ok();
    let delegate = text(&world.json(&["delegate", "a task", "--wait"])["session"]);
    assert_eq!(lines_in(&world, "ids", 3), format!("{spawned}\n{spawned}\n{delegate}\n"));
}

#[test]
fn a_merge_waits_for_a_retry() {
    let world = World::with_repository();
    world.model().next(&shell("touch new"));
    world.model().next("@say first");
    world.model().next("@stall retry\n@say fixed");
    world.pix(&["delegate", "a task", "--worktree", "--label", "x", "--check", "test -e ~/fixed"]).ok();
    world.model().wait_for_stall("retry");
    let merging = world.start(&["merge", "x"]);
    // Its socket shows that it follows the delegation.
    until("the merge to wait", || world.names_in(".local/state/pix/followers").len() > 1);
    world.write("fixed", "");
    world.model().release("retry");
    assert_has(&merging.finish().ok(), "Merged general-x");
}

#[test]
fn neither_a_budget_that_cuts_a_run_off_nor_a_crash_at_rest_passes_through_other_phases() {
    let world = World::with_repository();
    world.plugin(
        "listener",
        "pix.on('delegation', function(d) pix.fs.append(os.getenv('HOME') .. '/phases', d.phase .. '\\n') end)",
    );
    let args = ["delegate", &shell("true"), "--label", "x", "--budget", "0.0001", "--wait"];
    world.pix(&args).fails(1, "Status: failed");
    let ended_at = world.json(&["delegations", "x"])["ended_at"].take();
    // This writes to the transcript, and is no message.
    world.client("x").call(serde_json::json!({ "type": "set_session_name", "name": "renamed" }));
    world.kill_pi_and_host(&world.session("renamed"));
    assert_eq!(world.json(&["delegations", "x"])["ended_at"], ended_at);
    assert_eq!(lines_in(&world, "phases", 3).trim(), "starting\nworking\nfailed");
}
