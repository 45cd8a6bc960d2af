//! What a start is given: flags, variables and its config folder, and the same again at a wake or a restore.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::world::*;

fn last_turn(file: &Value) -> Value {
    let rows = json_lines(Path::new(&text(file)));
    rows.into_iter().rfind(|row| row["type"] == "turn_context").unwrap()["payload"].take()
}

#[test]
fn a_person_passes_flags_to_a_delegate_and_a_session_only_those_that_narrow() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        let delegate = |harness, flags: &[&'static str]| {
            [&["--json", "delegate", "@say done", "--harness", harness, "--wait", "--"][..], flags].concat()
        };
        let done = world.pix(&delegate("claude", &["--permission-mode", "acceptEdits"])).json();
        assert_has(&fs::read_to_string(text(&done["file"])).unwrap(), r#""permissionMode":"acceptEdits""#);
        let turn = last_turn(&world.pix(&delegate("codex", &["--yolo"])).json()["file"]);
        assert_eq!(
            [&turn["sandbox_policy"]["type"], &turn["approval_policy"]],
            ["danger-full-access", "never"]
        );

        let parent = world.rpc("parent", &[]);
        for (harness, flag) in [("claude", "--permission-mode=default"), ("codex", "--yolo"), ("pi", "-ne")] {
            world.pix_inside(&parent.session, &delegate(harness, &[flag])).fails(1, "only a person");
        }
        let narrowed = world.pix_inside(&parent.session, &delegate("codex", &["-s", "read-only"])).json();
        assert_eq!(last_turn(&narrowed["file"])["sandbox_policy"]["type"], "read-only");
        assert_eq!(world.json(&["delegations"]).as_array().unwrap().len(), 3);
    });
}

#[test]
fn each_codex_that_pix_starts_has_its_own_variables() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        world.plugin(
            "ports",
            "pix.on('launch', function(start) return { env = { PORT = start.name:match('%d+$') } } end)",
        );
        let task = codex_command(json!({ "cmd": "echo port=$PORT." }));
        for port in ["4001", "4002"] {
            let said = world.pix(&["delegate", &task, "--harness", "codex", "--label", port, "--wait"]).ok();
            assert_has(&said, &format!("port={port}."));
        }
        let own = world.other_tui(&["codex"]);
        assert_has(&world.ask(&text(&own.session["id"]), &task), "port=.");
    });
}

#[test]
fn restore_brings_both_back_with_their_limits_unless_they_were_closed_on_purpose() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        let waiting = || world.column(&["restore", "--dry-run"], "name");
        let ada = world.other_tui(&["claude", "--name", "ada", "--disallowedTools", "Bash"]);
        let _bo = world.spawned("codex", "bo", &["-s", "read-only"]);
        for harness in ["claude", "codex"] {
            let pane = world.spawned(harness, "quits", &[]);
            world.ask("quits", "hello");
            pane.enter("/exit");
            until("it to be forgotten", || world.host_pids().len() == 2 && waiting().is_empty());
        }
        // Codex itself keeps nothing of a session's sandbox until its first run.
        let cut_off = world.occupy("ada", "cut");
        world.wait_until_delivered(&cut_off);
        world.tmux(&["kill-server"]).ok();
        until("both to close", || world.host_pids().is_empty());
        assert_eq!(waiting(), ["ada", "bo"]);

        world.pix(&["restore"]).ok();
        until("its run to show as cut off", || world.session("ada")["detail"] == "its last run was cut off");
        assert_eq!(world.session("ada")["id"], ada.session["id"]);
        world.ask("ada", "again");
        assert!(!world.model().last_body()["tools"].to_string().contains(r#""name":"Bash""#));
        world.ask("bo", "again");
        assert_eq!(last_turn(&world.session("bo")["file"])["sandbox_policy"]["type"], "read-only");
    });
}

#[test]
fn a_second_config_folder_is_added_and_its_sessions_are_woken_there() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        for (harness, variable, settings) in
            [("claude", "CLAUDE_CONFIG_DIR", ".claude.json"), ("codex", "CODEX_HOME", ".codex/config.toml")]
        {
            let (folder, settings) = (world.home.join(format!("work-{harness}")), world.home.join(settings));
            fs::create_dir(&folder).unwrap();
            fs::copy(&settings, folder.join(settings.file_name().unwrap())).unwrap();
            let there = |args: &[&str]| {
                Running::start(world.command("pix").env(variable, &folder).args(args), b"").finish()
            };
            there(&["spawn", "--harness", harness]).fails(1, &format!("not installed in ~/work-{harness}"));
            there(&["install", harness]).ok();

            let [work, home] = ["work", "home"].map(|account| format!("{harness}-{account}"));
            there(&["spawn", "--harness", harness, "--name", &work]).ok();
            world.pix(&["spawn", "--harness", harness, "--name", &home]).ok();
            for name in [&work, &home] {
                world.ask(name, "first");
                world.pix(&["stop", name]).ok();
            }
            assert_has(&world.json(&["resume", &work])["argv"].to_string(), &format!("{variable}="));
            assert_eq!(world.pix(&["send", &work, "second", "--wake", "--wait"]).ok(), "echo: second");
            assert_eq!(there(&["send", &home, "second", "--wake", "--wait"]).ok(), "echo: second");
            let is_there =
                |name: &String| Path::new(&text(&world.session(name)["file"])).starts_with(&folder);
            assert_eq!([&work, &home].map(is_there), [true, false]);

            assert_has(&there(&["uninstall", harness]).ok(), &format!("pix stays in ~/.{harness}"));
            until("pix to leave that one", || world.sessions().len() == 1);
            world.pix(&["stop", &home]).ok();
        }
    });
}
