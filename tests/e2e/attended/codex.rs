use std::fs;
use std::io::Write;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

#[test]
fn a_session_is_listed_messaged_aborted_and_approved() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        let pane = world.other_tui(&["codex"]);
        let id = &text(&pane.session["id"]);
        assert_eq!([&pane.session["harness"], &pane.session["terminal"]], [&json!("codex"), &json!(null)]);
        assert_eq!(world.ask(id, "hello ü"), "echo: hello ü");
        pane.wait_for("echo: hello ü");
        assert_has(&world.pix(&["doctor"]).ok(), "1 running and reachable");
        world.pix(&["focus", id]).fails(1, "no window layer knows");
        world.pix(&["stop", id]).fails(1, "Quit it there");

        let aborted = world.occupy(id, "aborted");
        let behind = world.send(id, "@say my own", "follow_up");
        assert_eq!(world.session(id)["status"], "working");
        world.pix(&["abort", id]).ok();
        world.pix(&["mail", "wait", &aborted]).fails(1, "aborted");
        assert_eq!(world.pix(&["mail", "wait", &behind]).ok(), "my own");
        world.occupy(id, "replaced");
        assert_eq!(world.pix(&["send", id, "@say at once", "--mode", "now", "--wait"]).ok(), "at once");

        let listing = tool("exec", "text((await tools.mcp__pix__list_sessions({})).content[0].text)".into());
        assert_has(&world.ask(id, &listing), id);

        for (file, answer) in [("allowed", "yes"), ("refused", "no")] {
            let command = json!({ "cmd": format!("touch {file}"), "sandbox_permissions": "require_escalated", "justification": "why" });
            world.send(
                id,
                &tool("exec", format!("text(await tools.exec_command({command}))").into()),
                "steer",
            );
            assert_has(&text(&world.wait_for_dialog(id)["message"]), &format!("touch {file}"));
            world.pix(&["answer", id, answer]).ok();
            world.pix(&["wait", id]).ok();
            assert_eq!(world.home.join("project").join(file).exists(), answer == "yes");
        }

        let patch = json!("*** Begin Patch\n*** Add File: .codex/guarded.txt\n+a heron\n*** End Patch");
        world.send(id, &tool("exec", format!("text(await tools.apply_patch({patch}))").into()), "steer");
        assert_has(&text(&world.wait_for_dialog(id)["message"]), "guarded.txt\na heron");
        world.pix(&["answer", id, "no"]).ok();
        world.pix(&["wait", id]).ok();

        let (cut_off, attendant) = (world.occupy(id, "cut"), world.attendant_of(&pane.session));
        world.wait_until_delivered(&cut_off);
        drop(pane);
        world.end_codex_daemon();
        until("the attendant to end", || !is_alive(attendant));
        world.pix(&["mail", "wait", &cut_off]).fails(1, "before it answered");
    });
}

#[test]
fn a_session_is_woken_right_after_a_stop() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        world.pix(&["spawn", "--harness", "codex", "--name", "bo"]).ok();
        world.ask("bo", "first");
        world.pix(&["stop", "bo"]).ok();
        assert_eq!(world.pix(&["send", "bo", "second", "--wake", "--wait"]).ok(), "echo: second");
        let terminal = world.session("bo")["terminal"].take();
        let screen = || world.tmux(&["capture-pane", "-p", "-t", &text(&terminal["tmux_pane"])]).ok();
        until("its window to show the conversation", || screen().contains("echo: second"));
        assert_eq!(world.ask("bo", "third"), "echo: third");
        assert_eq!(world.session("bo")["terminal"], terminal);
    });
}

#[test]
fn mail_that_waits_at_a_stop_starts_no_run_and_is_kept() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        world.pix(&["spawn", "--harness", "codex", "--name", "bo"]).ok();
        let delegate = text(&world.json(&["delegate", "@stall task", "--harness", "codex"])["id"]);
        world.occupy("bo", "first");
        world.model().wait_for_stall("task");
        for (target, ending) in [("bo", "stop"), (&delegate, "delegation_close")] {
            let behind = world.send(target, "@stall behind\n@say kept", "follow_up");
            world.pix(&[ending, target]).ok();
            world.wait_for_status(target, "closed");
            until("it to be queued", || world.eval(&format!("pix.mail.get('{behind}').state")) == "queued");
        }
        assert!(world.model().requests().iter().all(|request| request["stall"] != "behind"));
    });
}

#[test]
fn an_abort_ends_the_run_just_asked_for_and_none_after_it_has_timed_out() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        let session = world.json(&["spawn", "--harness", "codex", "--name", "bo"]);
        world.ask("bo", "hello");
        let attendant = world.attendant_of(&session);
        let mut search = world.command("pgrep");
        let search = search.args(["-P", &pid_of(&session).to_string(), "-f", "app-server"]);
        let server = Running::start(search, b"").finish().ok().parse().unwrap();
        for frozen in [server, attendant] {
            world.wait_for_status("bo", "idle");
            signal(frozen, Signal::STOP);
            let mut socket = world.connect("bo");
            let sent = socket.request(json!({ "type": "send", "message": "@stall first" }));
            // `pix abort` would wait for the frozen process. Once `status` is answered, the abort has arrived too.
            socket.write("{\"type\":\"abort\"}\n");
            socket.request(json!({ "type": "status" }));
            signal(frozen, Signal::CONT);
            world.pix(&["mail", "wait", &text(&sent["data"]["message"]["id"])]).fails(1, "aborted");
        }

        let spared = world.occupy("bo", "spared");
        signal(attendant, Signal::STOP);
        world.pix(&["abort", "bo"]).fails(124, "Codex is not responding");
        signal(attendant, Signal::CONT);
        // This request waits in line behind the abort.
        let answer = json!({ "type": "answer_dialog", "dialogId": "none", "value": true });
        assert_has(&world.connect("bo").request(answer).to_string(), "no longer open");
        world.model().release("spared");
        assert_eq!(world.pix(&["mail", "wait", &spared]).ok(), "done spared");
    });
}

/// Adds a prompt hook of the user's own, which runs for as long as the event `prompt` is held.
fn add_prompt_hook(world: &World) {
    world.add_to_codex_config(r#"
        [[hooks.UserPromptSubmit]]
        hooks = [{ type = "command", command = "touch held-prompt; while [ -e hold-prompt ]; do sleep 0.05; done" }]
    "#);
    let server = Running::open(world.command("codex").arg("app-server"));
    let greeting = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": { "name": "test", "version": "1" } } });
    let question = json!({ "id": 2, "method": "hooks/list", "params": {} });
    writeln!(server.child.stdin.as_ref().unwrap(), "{greeting}\n{question}").unwrap();
    let hook = eventually("Codex to list the hook", || {
        let printed = server.stdout.text();
        let mut frames = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Some(frames.find(|frame| frame["id"] == 2)?["result"]["data"][0]["hooks"][0].take())
    });
    server.finish().ok();
    world.add_to_codex_config(&format!(
        "\n[hooks.state.{}]\ntrusted_hash = {}\n",
        hook["key"], hook["currentHash"]
    ));
}

#[test]
fn an_abort_during_a_prompt_hook_ends_that_message_and_spares_the_next() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        add_prompt_hook(&world);
        let pane = world.other_tui(&["codex"]);
        let (id, hold) = (&text(&pane.session["id"]), world.hold("prompt"));
        let first = world.send(id, "@say first", "steer");
        hold.wait_until_held();
        let second = world.send(id, "@say second", "steer");
        world.wait_for_states(&["accepted", "accepted"]);
        world.pix(&["abort", id]).ok();
        world.pix(&["mail", "wait", &first]).fails(1, "aborted");
        drop(hold);
        assert_eq!(world.pix(&["mail", "wait", &second]).ok(), "second");
    });
}

#[test]
fn install_keeps_comments_and_links_and_uninstall_undoes_it() {
    isolated(|| {
        let world = World::with_others(&[]);
        let link = world.home.join(".codex/config.toml");
        let before = format!("# Mine.\n{}\n", fs::read_to_string(&link).unwrap());
        let real = world.write("dotfiles/codex.toml", &before);
        fs::remove_file(&link).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();

        assert_has(
            &world.pix(&["install", "codex"]).ok(),
            "Added the MCP server `pix` to ~/.codex/config.toml",
        );
        assert_eq!(world.json(&["install", "codex"])["changed"], false);
        let installed = fs::read_to_string(&real).unwrap();
        assert!(
            link.is_symlink()
                && installed.starts_with("# Mine.\n")
                && installed.contains("[mcp_servers.pix]")
        );
        world.pix(&["uninstall", "codex"]).ok();
        assert_eq!(fs::read_to_string(&real).unwrap(), before);
        assert!(link.is_symlink());
    });
}
