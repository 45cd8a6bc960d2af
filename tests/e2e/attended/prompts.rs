//! Whatever waits for a person shows as that.

use std::fs;

use serde_json::{Value, json};

use crate::world::*;

#[test]
fn subagents_prompts_in_claude_code_are_answered_in_pix_until_a_person_looks() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let pane = world.other_tui(&["claude", "--name", "ada", "--permission-mode", "default"]);
        let files = ["one", "two", "three"];
        for file in files {
            let work =
                format!("@stall {file}\n{}", tool("Bash", json!({ "command": format!("touch {file}") })));
            world.send("ada", &tool("Agent", json!({ "description": "Make", "prompt": work })), "steer");
            world.model().wait_for_stall(file);
        }
        files.iter().for_each(|file| world.model().release(file));
        until("their hooks", || world.pids_in_role("--hook").len() >= files.len());
        // The subagents run side by side, so their prompts come in any order.
        let file_of = |dialog: &Value| text(&dialog["message"]).replace("command: touch ", "");
        let [allowed, refused] = ["yes", "no"].map(|answer| {
            let dialog = world.wait_for_dialog("ada");
            world.pix(&["answer", "ada", answer]).ok();
            until("the next prompt", || world.session("ada")["dialog"]["id"] != dialog["id"]);
            file_of(&dialog)
        });
        let last = files.into_iter().find(|file| ![&*allowed, &*refused].contains(file)).unwrap();

        let _person = world.pane(&["env", "-u", "TMUX", "tmux", "attach", "-t", &pane.id]);
        pane.wait_for("Do you want to proceed?");
        until("pix to show the same", || {
            world.session("ada")["dialog"]["message"] == format!("command: touch {last}")
        });
        assert_eq!(world.session("ada")["status"], "needs_you");
        let exists = |file: &str| world.home.join("project").join(file).exists();
        until("the command to run", || {
            pane.press("Enter");
            exists(last)
        });
        assert_eq!([&*allowed, &*refused].map(exists), [true, false]);
    });
}

#[test]
fn a_codex_subagents_approval_shows_and_is_answered() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        let (pane, other) = (world.other_tui(&["codex"]), world.other_tui(&["codex"]));
        let id = &text(&pane.session["id"]);
        let command = json!({ "cmd": "touch made", "sandbox_permissions": "require_escalated", "justification": "why" });
        let spawn = json!({ "task_name": "make", "message": codex_command(command) });
        let asked =
            world.send(id, &format!("{}\n@say launched", tool("collaboration.spawn_agent", spawn)), "steer");
        assert_has(&text(&world.wait_for_dialog(id)["message"]), "touch made");
        assert_eq!(world.session(&text(&other.session["id"]))["status"], "idle");
        world.pix(&["answer", id, "yes"]).ok();
        world.pix(&["mail", "wait", &asked]).ok();
        assert!(world.home.join("project/made").exists());
    });
}

#[test]
fn a_question_at_the_start_needs_a_person_and_the_task_waits_for_the_answer() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        world.write("project/.mcp.json", r#"{"mcpServers":{"notes":{"command":"true"}}}"#);
        let started = world.pix(&["delegate", "@say went on", "--harness", "claude", "--label", "asks"]);
        started.ok();
        assert_has(&started.stderr, "New MCP server found in this project: notes");
        until("its phase", || world.json(&["delegations", "asks"])["phase"] == "needs_you");
        let pane = world.pane_of(&world.session("asks"));
        assert_eq!(pane.session["status"], "needs_you");
        pane.choose("Enter", "New MCP server found");
        assert_eq!(world.wait_for_delegation("asks", "done")["result"]["text"], "went on");

        let untrusted = world.home.join("other");
        fs::create_dir(&untrusted).unwrap();
        for harness in ["claude", "codex"] {
            let spawn = ["spawn", "--harness", harness, "--cwd", untrusted.to_str().unwrap()];
            world.pix(&spawn).fails(1, "whether to trust");
        }
    });
}

#[test]
fn a_menu_that_claude_code_does_not_describe_has_the_screens_words() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let pane = world.other_tui(&["claude", "--name", "ada"]);
        pane.enter("/add-dir /usr");
        until("its words", || world.session("ada")["dialog"].to_string().contains("Yes, add it"));
        let waiting = world.send("ada", "@say after it", "steer");
        pane.choose("Enter", "Yes, add it");
        assert_eq!(world.pix(&["mail", "wait", &waiting]).ok(), "after it");
    });
}
