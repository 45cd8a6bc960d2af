//! Rate limits, usage limits, empty balances and stalls, in each harness.

use serde_json::{Value, json};

use super::item;
use crate::world::*;

fn causes(delegation: &Value) -> Vec<String> {
    delegation["rounds"].as_array().unwrap().iter().map(|round| text(&round["cause"])).collect()
}

/// A second provider on the same server.
fn add_provider(world: &World) {
    world.edit_pi_file("models.json", |file| {
        file["providers"]["other"] = file["providers"]["scripted"].clone()
    });
}

#[test]
fn a_rate_limit_holds_its_providers_tasks_until_the_reset_and_the_others_go_on() {
    let world = World::with_repository();
    add_provider(&world);
    let limited = "@fail 429 4 slow down\n@header retry-after 3600\n@again\n@say done";
    let list =
        [item("a", "", limited), item("b", "", "same"), item("c", "model: other/completions", "other")];
    world.write("TODO.md", &list.concat());
    world.pix(&["backlog", "../TODO.md", "--jobs", "1"]).ok();
    world.wait_for_phase("c", "done");
    let (waiting, queued) = (world.json(&["delegations", "a"]), world.json(&["delegations", "b"]));
    assert_eq!(
        [&waiting["phase"], &waiting["state"], &queued["waits_for"]],
        ["waiting", "running", "provider"]
    );
    let until: jiff::Timestamp = text(&waiting["until"]).parse().unwrap();
    assert!((55..=60).contains(&until.duration_since(jiff::Timestamp::now()).as_mins()));
    assert_eq!([&queued["until"], &world.session("a")["waiting"]["until"]], [&waiting["until"]; 2]);
    assert_has(&world.pix(&["sessions", "--live"]).ok(), "waiting");
    world.pix(&["send", "a", "try now"]).ok();
    world.wait_for_phase("b", "done");

    let brief = "@fail 503 4 overloaded\n@header retry-after 1\n@again\n@say done";
    let done = world.json(&["delegate", brief, "--wait"]);
    assert_eq!(
        (causes(&done), &done["result"]["text"]),
        (vec!["task".into(), "resume".into()], &json!("done"))
    );
    assert!(world.json(&["report"])["waited"].as_f64().unwrap() > 1.0);
}

#[test]
fn an_empty_balance_needs_a_person_once_unless_there_is_a_fallback() {
    let world = World::with_repository();
    add_provider(&world);
    let list = [item("a", "", "@fail 429 1 insufficient_quota\n@again"), item("b", "", "next")];
    world.write("TODO.md", &list.concat());
    world.pix(&["backlog", "../TODO.md", "--jobs", "1", "--wait"]).fails(1, "1 waiting for you, 1 queued");
    let report = world.json(&["report"]);
    assert_has(&text(&report["needs_you"][0]["reason"]), "insufficient_quota");
    assert_eq!(
        (&report["needs_you"][0]["command"], world.sessions().len()),
        (&json!("pix workflows resume TODO --detach"), 0)
    );
    world.pix(&["workflows", "resume", "TODO"]).ok();

    world.pix(&["delegate", "@fail 401 1 bad key", "--wait"]).fails(1, "needs a person");
    world.agent("flexible.md", "---\nfallback: other/responses\n---\n");
    let done = world.json(&["delegate", "flexible", "@fail 402 1 pay up\n@again\n@say done", "--wait"]);
    assert_eq!([&done["model"], &done["result"]["text"]], ["other/responses", "done"]);
    assert_eq!(world.model().last_body()["model"], "responses");
    until("it to exit", || world.sessions().len() == 1);
}

#[test]
fn a_stall_is_aborted_twice_and_then_needs_a_person_and_a_long_tool_is_left_alone() {
    let world = World::with_repository();
    world.config("[plugins.delegate]\nstall_after = '1s'");
    let long_tool = shell("until [ -e ~/go ]; do sleep 0.05; done") + "\n@again";
    world.pix(&["delegate", &long_tool, "--label", "tool"]).ok();
    world.pix(&["delegate", "@hang 99\n@again", "--label", "x", "--wait"]).fails(1, "it has stalled 3 times");
    assert_eq!(causes(&world.json(&["delegations", "x"])), ["task", "resume", "resume"]);
    until("the tool to be shown", || {
        let delegation = world.json(&["delegations", "tool"]);
        // On a busy machine Pi can be silent for a second on its way to the tool, which is a stall too.
        if delegation["phase"] == "needs_you" {
            world.pix(&["send", "tool", &long_tool]).ok();
        }
        delegation["detail"] == "has run one tool for over 1s: bash"
    });
    let rounds = causes(&world.json(&["delegations", "tool"]));
    world.write("go", "");
    assert_eq!(causes(&world.wait_for_phase("tool", "done")), rounds);
}

#[test]
fn claude_code_waits_out_a_plans_limit_by_itself_and_is_restarted_after_a_stall() {
    isolated(|| {
        let mut world = World::with_others(&["claude"]);
        // It reads a plan's limits only when it is signed in to one.
        world.variables.retain(|(name, _)| name != "ANTHROPIC_AUTH_TOKEN");
        world.variables.push(("CLAUDE_CODE_OAUTH_TOKEN".into(), "dummy".into()));
        let headers = ["status rejected", "reset +3600", "representative-claim five_hour"];
        let task = headers.map(|header| format!("@header anthropic-ratelimit-unified-{header}\n")).concat()
            + "@fail 429 9 spent";
        world.pix(&["delegate", &task, "--harness", "claude", "--label", "x"]).ok();
        let waiting = world.wait_for_phase("x", "waiting");
        assert!(waiting["result"].is_null() && waiting["until"].is_string());
        assert_has(&text(&world.session("x")["detail"]), "waits for its provider until");
        world.pix(&["stop", "x"]).ok();
        world.wait_for_phase("x", "stopped");

        world.config("[plugins.delegate]\nstall_after = '3s'");
        let done = world.json(&["delegate", "@hang 1\n@again\n@say done", "--harness", "claude", "--wait"]);
        assert_eq!(
            (&causes(&done)[..2], &done["result"]["text"]),
            (&["task".into(), "resume".into()][..], &json!("done"))
        );

        let server = json!({ "command": "until [ -e ~/go ]; do sleep 0.1; done", "run_in_background": true });
        world.write("TODO.md", &item("server", "harness: claude", &(tool("Bash", server) + "\n@again")));
        world.repository();
        world.pix(&["backlog", "../TODO.md", "--wait"]).fails(1, "1 waiting for you");
        assert_has(&text(&world.json(&["report"])["needs_you"][0]["reason"]), "still runs in its background");
        world.write("go", "");
        world.wait_for_phase("server", "done");
    });
}

#[test]
fn a_claude_code_that_dies_with_an_empty_transcript_gets_its_task_again() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        world.repository();
        let die_once = r#"mkdir ~/died || exit 0; file=$(sed 's/.*"transcript_path":"//; s/".*//'); mkdir -p "${file%/*}"
            pid=$(basename ~/.claude/sessions/*.json .json); kill -STOP $pid; : >"$file"; kill -KILL $pid"#;
        world.claude_settings(json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [{ "type": "command", "command": die_once }] }] } }));
        world.write("TODO.md", &item("x", "harness: claude", "@say done"));
        world.pix(&["backlog", "../TODO.md", "--wait"]).ok();
        let done = world.json(&["delegations", "x"]);
        assert_eq!((causes(&done), &done["answer"]), (vec!["task".into(), "resume".into()], &json!("done")));
    });
}

#[test]
fn a_delegate_that_is_closed_while_it_is_being_woken_does_not_stay() {
    let world = World::with_repository();
    world.plugin(
        "slow_wake",
        "pix.on('launch', function(launch)
          if launch.resumes then pix.fs.write('~/waking', '') repeat pix.sleep(0.01) until pix.fs.exists('~/go') end
        end, { timeout = 600 })",
    );
    // With work in it, its worktree outlasts the close, so the wake can go on.
    let task = shell("touch work") + "\n@stall first";
    world.pix(&["delegate", &task, "--label", "x", "--merge", "--check", "true"]).ok();
    world.model().wait_for_stall("first");
    signal(pid_of(&world.session("x")), rustix::process::Signal::KILL);
    until("it to be woken", || world.home.join("waking").exists());
    world.pix(&["delegation_close", "x"]).ok();
    world.write("go", "");
    until("the runner to end", || world.pids_in_role("--runner").is_empty());
    assert_eq!(world.sessions().len(), 0);
}

#[test]
fn a_delegate_that_is_closed_while_it_starts_does_not_outlive_the_command_that_started_it() {
    let world = World::with_repository();
    world.write(
        ".pi/agent/extensions/slow_load.ts",
        r#"import { existsSync, writeFileSync } from "node:fs";
        export default async function () {
          writeFileSync("loading", `${process.pid}\n`);
          while (!existsSync("go")) await new Promise((resume) => setTimeout(resume, 10));
        }"#,
    );
    let starter = world.start(&["delegate", "hi", "--label", "x"]);
    let pi = world.pid_in("loading");
    world.pix(&["delegation_close", "x"]).ok();
    drop(starter);
    world.write("project/go", "");
    until("its Pi to end", || !is_alive(pi));
    assert_eq!(world.model().requests().len(), 0);
}

#[test]
fn a_codex_that_dies_before_its_first_message_gets_its_task_again() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        world.repository();
        // Its host is held up, so that it delivers nothing until the program has gone.
        let die_once = r#"pix.on("session_start", function(_, ctx)
          os.execute(("mkdir ~/died || exit 0; kill -KILL %d"):format(ctx.session.pid))
        end)"#;
        world.plugin("die_once", die_once);
        world.write("TODO.md", &item("x", "harness: codex", "@say done"));
        world.pix(&["backlog", "../TODO.md", "--wait"]).ok();
        let done = world.json(&["delegations", "x"]);
        assert_eq!((causes(&done), &done["answer"]), (vec!["task".into(), "resume".into()], &json!("done")));
    });
}

#[test]
fn a_delegate_whose_attendant_is_killed_at_its_start_keeps_its_parent_and_its_budget() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let kill_first = r#"#!/bin/sh
            pid=$(pgrep -of "host --attend .*$HOME") && kill -KILL $pid && mkdir ~/killed
            PATH=${PATH#*:} exec claude "$@""#;
        world.write_executable(&world.binary().with_file_name("claude"), kill_first);
        let parent = world.rpc("parent", &[]);
        let delegate =
            ["delegate", "@stall x\n@say done", "--label", "x", "--harness", "claude", "--budget", "5"];
        world.pix_inside(&parent.session, &delegate).ok();
        assert!(world.home.join("killed").exists());
        until("its budget", || world.session("x")["budget"]["limit"] == 5.0);
        assert_eq!(world.session("x")["parent"], parent.session["id"]);
        world.model().release("x");
        world.pix(&["wait", "x"]).ok();
        assert_eq!(world.json(&["delegations", "x"])["answer"], "done");
    });
}

#[test]
fn the_report_and_the_workflows_mark_a_cost_that_leaves_out_a_model() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        world.pix(&["delegate", "work", "--harness", "claude", "--model", "local-x", "--wait"]).ok();
        until("it to exit", || world.sessions().is_empty());
        assert_has(&world.pix(&["report"]).ok(), "no price is known for anthropic/local-x");

        world.repository();
        world.write("TODO.md", &item("x", "harness: claude", "@say done"));
        world.pix(&["backlog", "../TODO.md", "--model", "local-x", "--harness", "claude", "--wait"]).ok();
        let table = world.pix(&["workflows"]).ok();
        assert!(table.contains(" ? ") && !table.contains('$'), "{table}");
    });
}

#[test]
fn codex_shows_its_own_retries_and_is_told_to_go_on_after_a_plans_limit() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        let spent = "@header x-codex-primary-used-percent 100\n@header x-codex-primary-window-minutes 300\n\
            @header x-codex-primary-reset-at +2\n@fail 429 1 usage_limit_reached\n@again\n@say done";
        let done = world.json(&[
            "delegate",
            spent,
            "--harness",
            "codex",
            "--label",
            "x",
            "--no-auto-exit",
            "--wait",
        ]);
        assert_eq!([&done["rounds"][0]["refusal"], &done["result"]["text"]], ["limit", "done"]);

        world.send("x", "@fail 429 9 slow down\n@header retry-after 600", "follow_up");
        until("its wait to show", || world.session("x")["detail"] == "waits for its provider");
        world.pix(&["abort", "x"]).ok();
        world.pix(&["wait", "x"]).ok();
        world.send("x", "@fail 429 9 insufficient_quota", "follow_up");
        assert_has(&text(&world.wait_for_phase("x", "needs_you")["problem"]), "Quota exceeded");
    });
}
