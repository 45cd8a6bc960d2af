//! A delegate is not done while anything runs that it will hear back from.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

/// Waits until the delegate's run has ended and it waits for this. Returns its id.
fn waiting_for(world: &World, delegation: &Value, what: &str) -> String {
    let id = text(&delegation["id"]);
    until(what, || world.session(&id)["detail"].as_str().is_some_and(|detail| detail.contains(what)));
    assert_eq!(world.json(&["delegations", &id])["phase"], "working");
    id
}

fn result_of(world: &World, id: &str) -> Value {
    world.pix(&["wait", id]).ok();
    world.wait_for_status(id, "closed");
    let done = world.json(&["delegations", id]);
    assert_eq!((&done["phase"], done["rounds"].as_array().unwrap().len()), (&json!("done"), 1), "{done}");
    done["result"]["text"].clone()
}

#[test]
fn a_claude_code_delegate_waits_for_its_commands_and_a_person_s_session_does_not() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let line = "until [ -e go ]; do sleep 0.1; done";
        for how in [
            json!({ "command": line, "run_in_background": true }),
            json!({ "command": line, "timeout": 500 }),
        ] {
            let task = format!("{}\n@say started", tool("Bash", how));
            let id =
                waiting_for(&world, &world.json(&["delegate", &task, "--harness", "claude"]), "a command");
            world.model().next("@say built");
            let go = world.write("project/go", "");
            assert_eq!(result_of(&world, &id), "started\n\nbuilt");
            fs::remove_file(go).unwrap();
        }

        let timer = tool("CronCreate", json!({ "cron": "0 0 29 2 *", "prompt": "look", "recurring": false }));
        let delegation = world.json(&["delegate", &timer, "--harness", "claude"]);
        let id = waiting_for(&world, &delegation, "a timer");
        let hosts = world.host_pids();
        signal(world.attendant_of(&world.session(&id)), Signal::KILL);
        until("a new host", || world.host_pids().iter().any(|host| !hosts.contains(host)));
        waiting_for(&world, &delegation, "a timer");

        let _pane = world.spawned("claude", "ada", &[]);
        let server = tool("Bash", json!({ "command": line, "run_in_background": true }));
        assert_eq!(world.ask("ada", &format!("{server}\n@say serving")), "serving");
        world.wait_for_status("ada", "idle");
        world.write("project/go", "");
    });
}

#[test]
fn a_codex_delegate_waits_for_its_subagents_and_its_goal() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        let call = |code: &str| tool("exec", format!("text(await tools.{code})").into());
        let task =
            format!("{}\n@say launched", call("multi_agent_v1__spawn_agent({ message: '@stall helper' })"));
        let id = waiting_for(&world, &world.json(&["delegate", &task, "--harness", "codex"]), "a subagent");
        world.model().release("helper");
        assert_has(&text(&result_of(&world, &id)), "launched");

        let id = text(&world.json(&["delegate", "@stall first\n@say begun", "--harness", "codex"])["id"]);
        world.model().wait_for_stall("first");
        let pane = world.pane_of(&world.session(&id));
        pane.enter("/goal be good");
        pane.wait_for("Pursuing goal");
        world.model().next("@say on the way");
        world.model().next("@stall second\n@say reached");
        world.model().release("first");
        world.model().wait_for_stall("second");
        assert_eq!(world.json(&["delegations", &id])["phase"], "working");
        pane.enter("/goal clear");
        pane.wait_for("Goal cleared");
        world.model().release("second");
        assert!(text(&result_of(&world, &id)).ends_with("reached"));
    });
}
