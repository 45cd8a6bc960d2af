//! pix follows a person who rewinds, compacts, clears and moves on.

use serde_json::json;

use crate::world::*;

#[test]
fn codex_is_followed_through_rewinds_a_compaction_and_a_new_session() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        let pane = world.spawned("codex", "bo", &[]);
        world.ask("bo", "kept");
        for round in ["first", "second"] {
            world.ask("bo", "taken back");
            pane.wait_for("echo: taken back");
            let before = world.session("bo");
            pane.rewind_codex();
            assert_eq!(world.ask("bo", round), format!("echo: {round}"));
            let after = world.session("bo");
            assert!(
                after["file"] != before["file"]
                    && after["tokens"]["input"].as_u64() > before["tokens"]["input"].as_u64()
            );
        }
        let shown = world.column(&["show", "bo"], "text").join(",");
        assert_eq!(shown, "kept,echo: kept,first,echo: first,second,echo: second");

        world.model().next("@stall compaction");
        pane.enter("/compact");
        world.model().wait_for_stall("compaction");
        let during = world.send("bo", "@say after it", "steer");
        world.wait_for_states(&["answered", "answered", "answered", "answered", "answered", "queued"]);
        world.model().release("compaction");
        assert_eq!(world.pix(&["mail", "wait", &during]).ok(), "after it");

        pane.enter("/new");
        let next = world.successor_of(&pane.session);
        assert_eq!(next["terminal"], pane.session["terminal"]);
        world.pix(&["stop", "bo"]).fails(3, "closed");
        assert_eq!(world.pix(&["send", "bo", "@say back", "--wake", "--wait"]).ok(), "back");
        world.pix(&["stop", "bo"]).ok();

        // After a fork, its terminal holds on to both sessions.
        let next_id = &text(&next["id"]);
        assert_eq!(world.ask(next_id, "mine"), "echo: mine");
        pane.wait_for("echo: mine");
        pane.command("/fork", || world.sessions().len() == 2);
        world.pix(&["stop", next_id]).fails(1, "another session too");
        assert!(is_alive(pane.pid));
        assert_eq!(world.ask(next_id, "still here"), "echo: still here");
    });
}

#[test]
fn mail_and_the_name_follow_a_clear_in_claude_code() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let pane = world.other_tui(&["claude", "--name", "ada"]);
        world.ask("ada", "old");
        // Claude Code keeps its own queue, in which the message stands behind the command.
        pane.enter("@stall typed");
        world.model().wait_for_stall("typed");
        pane.enter("/clear");
        pane.wait_for("queued");
        let carried = world.send("ada", "@say in the new one", "steer");
        world.wait_for_states(&["answered", "accepted"]);
        until("Claude Code to have it", || {
            std::fs::read_to_string(text(&world.session("ada")["file"])).unwrap().contains("in the new one")
        });
        world.model().release("typed");
        assert_eq!(world.pix(&["mail", "wait", &carried]).ok(), "in the new one");
        let next = world.successor_of(&pane.session);

        std::fs::create_dir(world.home.join("project/inner")).unwrap();
        pane.enter("/cd inner");
        pane.wait_for("Moved to");
        assert_eq!(world.ask("ada", "moved"), "echo: moved");
        world.pix(&["stop", "ada"]).ok();
        assert_eq!(world.pix(&["send", "ada", "woken", "--wake", "--wait"]).ok(), "echo: woken");
        assert_eq!(world.session("ada")["id"], next["id"]);
    });
}

#[test]
fn a_message_that_is_too_large_for_either_arrives_as_a_file() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        // Claude Code's limit is on the JSON, in which each of these takes six bytes.
        for (harness, large) in [("claude", "\u{1}".repeat(200_000)), ("codex", "a line\n".repeat(170_000))] {
            let _pane = world.spawned(harness, harness, &[]);
            let large = format!("log {large} end");
            let sent = world.pix_with_input(&["send", harness, "--wait", "--json"], large.as_bytes()).json();
            assert_has(&text(&sent["answer"]), "too large to show");
            assert_eq!(std::fs::read_to_string(text(&sent["file"])).unwrap(), large);
        }
    });
}

#[test]
fn a_session_in_the_background_stays_stopped_and_doctor_misses_no_session() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        let run = |args: &[&str]| Running::start(world.command("claude").args(args), b"").finish().ok();
        run(&["--bg", "--disallowedTools=WebFetch", "-n", "bo", "hello"]);
        until("its answer", || world.pix(&["last", "bo"]).stdout == "echo: hello\n");
        world.pix(&["stop", "bo"]).ok();
        assert_has(&run(&["agents", "--json", "--all"]), "stopped");
        world.pix(&["send", "bo", "again", "--wake", "--wait"]).ok();
        assert!(!world.model().last_body()["tools"].to_string().contains(r#""name":"WebFetch""#));
        run(&["daemon", "stop", "--any"]);

        world.claude_settings(json!({ "disableAllHooks": true }));
        let pane = world.pane(&["claude"]);
        pane.wait_for("auto mode on");
        assert_has(&world.pix(&["doctor"]).stdout, "`disableAllHooks` switches pix's hooks off");
        world.claude_settings(json!({}));
        until("doctor to count it", || {
            world.pix(&["doctor"]).stdout.contains("2 running, of which pix cannot list or reach 1")
        });
    });
}
