use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::world::*;

fn touch(file: &str) -> String {
    tool("Bash", json!({ "command": format!("touch {file}") }))
}

#[test]
fn a_session_is_listed_messaged_stopped_and_woken_with_its_limits() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let pane = world.other_tui(&["claude", "--name", "ada", "--disallowedTools", "WebFetch"]);
        assert_eq!([&pane.session["harness"], &pane.session["terminal"]["tmux_pane"]], ["claude", &pane.id]);
        assert_eq!(world.ask("ada", "/help $(x) \"quoted\"\nü"), "echo: /help $(x) \"quoted\"\nü");
        assert_eq!(world.column(&["show", "ada"], "text")[0], "/help $(x) \"quoted\"\nü");
        assert_has(&world.pix(&["doctor"]).ok(), "1 running and reachable");
        for args in [&["btw", "ada", "why"][..], &["rpc", "ada"], &["compact", "ada"], &["reload", "ada"]] {
            world.pix(args).fails(1, "only a Pi session can do that");
        }

        pane.enter("@stall typed");
        world.model().wait_for_stall("typed");
        world.wait_for_status("ada", "working");
        let behind = world.send("ada", "@say my own", "follow_up");
        world.pix(&["abort", "ada"]).fails(1, "Press Escape");
        world.model().release("typed");
        assert_eq!(world.pix(&["mail", "wait", &behind]).ok(), "my own");

        let replaced = world.occupy("ada", "replaced");
        assert_eq!(world.pix(&["send", "ada", "@say at once", "--mode", "now", "--wait"]).ok(), "at once");
        world.pix(&["mail", "wait", &replaced]).fails(1, "aborted");
        let escaped = world.occupy("ada", "escaped");
        world.wait_until_delivered(&escaped);
        pane.press("Escape");
        world.pix(&["mail", "wait", &escaped]).fails(1, "aborted");

        let helper = json!({ "description": "Look", "prompt": "@stall helper", "run_in_background": true });
        let handed_on = world.send("ada", &format!("{}\n@say launched", tool("Agent", helper)), "steer");
        until("its first reply", || world.pix(&["last", "ada"]).stdout == "launched\n");
        world.model().wait_for_stall("helper");
        assert_eq!(
            world.pix(&["send", "ada", "@say meanwhile", "--mode", "steer", "--wait"]).ok(),
            "meanwhile"
        );
        assert_eq!(world.eval(&format!("pix.mail.get('{handed_on}').state")), "delivered");
        world.model().release("helper");
        world.pix(&["mail", "wait", &handed_on]).ok();
        assert_has(&world.pix(&["show", "ada"]).ok(), "<task-notification>");

        world.pix(&["send", "ada", "@fail 400 9 nope", "--wait"]).fails(1, "nope");
        world.wait_for_status("ada", "needs_you");

        let attendant = world.attendant_of(&pane.session);
        world.pix(&["stop", "ada"]).ok();
        until("the attendant to end", || !is_alive(attendant));
        world.pix(&["send", "ada", "hello"]).fails(3, "closed");
        let queued = text(&world.json(&["send", "ada", "@say kept", "--queue"])["id"]);
        assert_eq!(world.pix(&["send", "ada", "@say woken", "--wake", "--wait"]).ok(), "woken");
        assert_eq!(world.pix(&["mail", "wait", &queued]).ok(), "kept");
        let is_offered = |name: &str| {
            world.model().last_body()["tools"].to_string().contains(&format!(r#""name":"{name}""#))
        };
        assert!(is_offered("Bash") && !is_offered("WebFetch"));

        world.pix(&["spawn", "--harness", "claude", "--name", "bo", "--", "--disallowedTools", "Bash"]).ok();
        world.ask("bo", "first");
        world.pix(&["stop", "bo"]).ok();
        world.pix(&["prompt", "bo", "hello", "--wake"]).fails(1, "only a Pi session");
        assert_eq!(world.session("bo")["status"], "closed");
        world.pix(&["send", "bo", "second", "--wake", "--wait"]).ok();
        assert!(is_offered("Read") && !is_offered("Bash"));
    });
}

#[test]
fn permission_prompts_are_answered_from_either_side_and_never_by_default() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let pane = world.other_tui(&["claude", "--name", "ada", "--permission-mode", "default"]);
        let exists = |file: &str| world.home.join("project").join(file).exists();
        let allow_by_hand = |file: &str| {
            pane.wait_for("Do you want to proceed?");
            assert!(!exists(file));
            // A dialog ignores keys at first.
            until("the command to run", || {
                pane.press("Enter");
                exists(file)
            });
        };
        for (file, answer) in [("allowed", "yes"), ("refused", "no")] {
            world.send("ada", &touch(file), "steer");
            assert_eq!(world.wait_for_dialog("ada")["message"], format!("command: touch {file}"));
            world.pix_inside(&pane.session, &["answer", "ada", "yes"]).fails(1, "only a person");
            world.pix(&["answer", "ada", answer]).ok();
            world.pix(&["wait", "ada"]).ok();
        }
        assert_eq!([exists("allowed"), exists("refused")], [true, false]);

        let id = world.send("ada", &touch("by-hand"), "steer");
        let dialog = world.wait_for_dialog("ada");
        signal(world.attendant_of(&pane.session), Signal::KILL);
        until("a new attendant", || {
            world.sessions().iter().any(|session| session["dialog"]["kind"] == "custom")
        });
        world.pix(&["answer", "ada", "yes", "--dialog", &text(&dialog["id"])]).fails(1, "no longer open");
        allow_by_hand("by-hand");
        world.pix(&["mail", "wait", &id]).ok();

        pane.enter("/clear");
        assert_eq!(world.ask(&text(&world.successor_of(&pane.session)["id"]), "anew"), "echo: anew");

        let link = fs::read_link(world.binary()).unwrap();
        fs::remove_file(world.binary()).unwrap();
        pane.enter(&touch("without-pix"));
        allow_by_hand("without-pix");
        std::os::unix::fs::symlink(link, world.binary()).unwrap();
    });
}

#[test]
fn a_message_that_waits_for_consent_is_reported_and_uninstall_leaves_nothing() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        world.claude_settings(json!({ "crossSessionInbound": "hold" }));
        let settings = fs::read(world.home.join(".claude/settings.json")).unwrap();
        assert_eq!(world.json(&["install", "claude"])["changed"], false);
        let pane = world.other_tui(&["claude", "--name", "ada"]);
        world.pix(&["send", "ada", "a heron", "--wait"]).fails(1, "consent");
        assert!(!world.model().requests().iter().any(|request| request.to_string().contains("a heron")));

        world.pix(&["uninstall", "claude"]).ok();
        until("pix to leave the session", || world.sessions().is_empty());
        assert!(is_alive(pane.pid) && !world.home.join(".claude/skills").exists());
        assert_eq!(fs::read(world.home.join(".claude/settings.json")).unwrap(), settings);
        world.write(".claude/skills/pix/SKILL.md", "mine");
        world.pix(&["install", "claude"]).fails(1, "did not write");
    });
}
