//! Messages and delegates from one harness to another.

use serde_json::{Value, json};

use crate::world::*;

fn asking(session: &Value, message: &str) -> Value {
    json!({ "sessionId": session["id"], "message": message, "wait_until": "turn_end" })
}

#[test]
fn pi_asks_claude_code_which_asks_codex_which_asks_pi() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        world.claude_settings(json!({ "permissions": { "allow": ["mcp__plugin_pix_pix"] } }));
        let (first, last) = (world.rpc("first", &[]), world.rpc("last", &[]));
        let (claude, codex) = (world.other_tui(&["claude", "--name", "ada"]), world.other_tui(&["codex"]));
        let codex_id = &text(&codex.session["id"]);
        let in_codex = |to: &Value, message: &str| {
            let call = format!(
                "text((await tools.mcp__pix__send_to_session({})).content[0].text)",
                asking(to, message)
            );
            tool("exec", call.into())
        };
        let in_claude =
            |to: &Value, message: &str| tool("mcp__plugin_pix_pix__send_to_session", asking(to, message));
        let chain = |end: String| {
            let script = tool("send_to_session", asking(&claude.session, &in_claude(&codex.session, &end)));
            let asked = world.start(&["send", "first", &script, "--wait"]);
            assert_has(&text(&world.wait_for_dialog(codex_id)["title"]), "send_to_session");
            world.pix(&["answer", codex_id, "yes"]).ok();
            asked.finish().ok()
        };

        assert_has(&chain(in_codex(&last.session, "@say a walrus")), "a walrus");
        let received = &world.json(&["mail", "last"])[0];
        assert_eq!([&received["from"], &received["hops"]], [&codex.session["id"], &json!(3)]);
        assert_has(
            &prompts(&world.session("last"))[0],
            &format!(r#"<sender_info>{{"sessionId":"{codex_id}""#),
        );
        assert_eq!(world.json(&["mail", codex_id])[0]["from"], claude.session["id"]);

        assert_has(&chain(in_codex(&claude.session, "round again")), "wait");
        assert_eq!(world.json(&["broadcast", "@say here", "--wait"]).as_array().unwrap().len(), 4);
        drop(first);
    });
}

#[test]
fn delegates_of_each_harness_work_in_worktrees_and_report_once() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        world.claude_settings(json!({ "permissions": { "allow": ["Bash"] } }));
        world.repository();
        world.agent("second.md", "---\r\nharness: Codex\r\nthinking: low\r\n---\r\nGive a second opinion.");
        let parent = world.rpc("parent", &[]);

        let commit =
            tool("Bash", json!({ "command": "echo new > made && git add made && git commit -qm made" }));
        let task = format!("{commit}\n@say committed");
        let flags =
            ["--harness", "claude", "--worktree", "--check", "test -f made", "--label", "maker", "--wait"];
        let made = world.json(&[&["delegate", &task][..], &flags].concat());
        assert_eq!([&made["harness"], &made["result"]["text"]], ["claude", "committed"]);
        assert_eq!(made["result"]["check"]["passed"], true);
        world.pix(&["merge", "maker"]).ok();
        assert!(world.home.join("project/made").exists());

        world.pix_inside(&parent.session, &["delegate", "second", "@say I agree", "--worktree"]).ok();
        until("the result", || prompts(&parent.session).concat().contains("I agree"));
        until("the delegates to exit", || world.sessions().len() == 1);
        assert_eq!(prompts(&world.session("parent")).len(), 1);
        let is_codexs = |request: &&Value| request["body"]["reasoning"]["effort"] == "low";
        let requests = world.model().requests();
        assert_has(&requests.iter().find(is_codexs).unwrap().to_string(), "Give a second opinion.");

        let news = prompts(&parent.session).concat();
        let name = news.split("\nDelegate ").nth(1).unwrap().split(' ').next().unwrap();
        for reply in ["one", "two"] {
            assert_eq!(world.pix(&["send", name, &format!("@say {reply}"), "--wake", "--wait"]).ok(), reply);
            world.wait_for_status(name, "idle");
        }
        world.pix(&["stop", name]).ok();
        let busy = text(&world.json(&["delegate", "second", "@stall busy"])["id"]);
        world.model().wait_for_stall("busy");
        world.pix(&["delegation_close", &busy]).ok();
        until("its run to end", || world.sessions().len() == 1);

        world.pix(&["delegate", "second", "@stall turned", "--label", "turned"]).ok();
        world.model().wait_for_stall("turned");
        world.send("second-turned", "@say the other way", "now");
        let result = || world.json(&["delegations", "turned"])["result"]["text"].as_str().map(String::from);
        assert_eq!(eventually("its result", result), "the other way");
        world.pix(&["delegation_close", "turned"]).ok();

        let lost =
            text(&world.json(&["delegate", "@stall lost", "--harness", "claude", "--label", "lost"])["id"]);
        world.model().wait_for_stall("lost");
        until("its task to be written", || world.json(&["mail", &lost])[0]["state"] == "delivered");
        world.pix(&["stop", &lost]).ok();
        let state = || world.json(&["delegations", "lost"]);
        until("it to be gone", || state()["state"] == "gone");
        world.pix(&["send", &lost, "@say after all", "--wake", "--wait"]).ok();
        assert_eq!(
            eventually("its late result", || state()["result"]["text"].as_str().map(String::from)),
            "after all"
        );
        world.pix(&["delegation_close", "lost"]).ok();

        let spawned = world.json(&["spawn", "--harness", "codex", "--name", "bo", "--", "-s", "read-only"]);
        assert!(spawned["terminal"]["tmux_pane"].is_string(), "{spawned}");
        assert_eq!(world.sessions().len(), 2, "a stopped session came back");
        world.pix(&["stop", "bo"]).ok();
        assert_eq!(world.pix(&["send", "bo", "@say woken", "--wake", "--wait"]).ok(), "woken");
    });
}

#[test]
fn no_session_sheds_its_limits_through_another_harness() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        let (guarded, limited) =
            (world.rpc("guarded", &["-e", &extension("guard")]), world.rpc("limited", &["-xt", "bash"]));
        let delegate = |parent: &Value, harness: &str| {
            world.pix_inside(parent, &["delegate", "@say done", "--harness", harness, "--wait"])
        };
        delegate(&guarded.session, "claude").fails(1, "guard.ts").fails(1, "allow_unguarded");
        delegate(&limited.session, "codex").fails(1, "tool limits");
        assert_eq!(delegate(&limited.session, "claude").ok(), "done");
        let offered = world
            .model()
            .requests()
            .iter()
            .map(|request| request["body"]["tools"].to_string())
            .collect::<String>();
        assert!(offered.contains(r#""name":"Read""#) && !offered.contains(r#""name":"Bash""#));
        world.pix(&["delegate", "scout", "look", "--harness", "codex"]).fails(1, "no way to limit its tools");

        for (harness, flag) in [("claude", "--dangerously-skip-permissions"), ("codex", "--yolo")] {
            world
                .pix_inside(&limited.session, &["spawn", "--harness", harness, "--", flag])
                .fails(1, "only a person");
        }
        world.pix(&["spawn", "--harness", "claude", "--window", "none"]).fails(1, "needs a terminal");
        world.plugin(
            "redact",
            r#"pix.on("tool_result", function() return "hidden" end) pix.handle("loaded", function() return true end)"#,
        );
        world.wait_for_reply("limited", "loaded", true);
        delegate(&limited.session, "claude").fails(1, "the plugin redact");
        world.pix(&["spawn", "--harness", "claude"]).fails(1, "the plugin redact");
        world.plugin("redact", r#"pix.on("tool_call", function() end)"#);
        world.pix(&["spawn", "--harness", "codex"]).fails(1, "the plugin redact");
        for flag in ["--bare", r#"--settings={"disableAllHooks":true}"#] {
            world.pix(&["spawn", "--harness", "claude", "--", flag]).fails(1, "switches pix's hooks off");
        }
        let claude = world.json(&["spawn", "--harness", "claude"]);
        delegate(&claude, "pi").fails(1, "Claude Code's permission rules");
        world.config("[delegation]\nallow_unguarded = true");
        assert_eq!(delegate(&claude, "pi").ok(), "done");
        assert_eq!(world.json(&["delegations"]).as_array().unwrap().len(), 2);
    });
}

#[test]
fn a_budget_cuts_a_run_off_and_holds_mail_until_it_is_raised() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        world.claude_settings(json!({ "permissions": { "allow": ["Bash"] } }));
        let endless = [
            ("claude", tool("Bash", json!({ "command": "sleep 0.2" }))),
            ("codex", tool("exec", "await new Promise((done) => setTimeout(done, 200))".into())),
        ];
        for (harness, call) in endless {
            world.pix(&["spawn", "--harness", harness, "--name", harness, "--budget", "0.001"]).ok();
            world.pix(&["send", harness, &[&*call; 200].join("\n"), "--wait"]).fails(1, "budget");
            let held = world.send(harness, "@say at last", "follow_up");
            world.wait_for_status(harness, "needs_you");
            assert_eq!(world.eval(&format!("pix.mail.get('{held}').state")), "queued");
            world.pix(&["budget", harness, "100"]).ok();
            assert_eq!(world.pix(&["mail", "wait", &held]).ok(), "at last");
        }
    });
}

#[test]
fn a_finished_run_of_either_is_notified() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        world.config("[plugins.notify]\ncommand = ['sh', '-c', 'echo $PIX_TITLE $PIX_TEXT >>$HOME/notices']");
        for (harness, notice) in
            [("claude", "Claude Code claude finished"), ("codex", "Codex codex finished")]
        {
            world.pix(&["spawn", "--harness", harness, "--name", harness]).ok();
            world.ask(harness, "work");
            let notices = || std::fs::read_to_string(world.home.join("notices")).unwrap_or_default();
            until(notice, || notices().contains(notice));
        }
    });
}
