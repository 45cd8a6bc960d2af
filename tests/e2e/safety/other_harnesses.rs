//! Guards, modes, confinement and budgets in Claude Code and Codex.

use std::path::Path;

use serde_json::{Value, json};

use crate::world::*;

fn bash(command: &str) -> String {
    tool("Bash", json!({ "command": command }))
}

fn delegate_of(world: &World, parent: &Value, task: &str, flags: &[&str]) -> Value {
    world.pix_inside(parent, &[&["--json", "delegate", task, "--wait"], flags].concat()).json()
}

fn rows(delegation: &Value) -> Vec<Value> {
    json_lines(Path::new(&text(&delegation["file"])))
}

#[test]
fn a_lua_guard_blocks_changes_and_asks_in_claude_code() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        world.claude_settings(json!({ "permissions": { "allow": ["Bash", "Write"] } }));
        world.plugin(
            "guard",
            "pix.on('tool_call', function(call)
              if call.toolName == 'write' then return 'no ' .. call.input.path end
              if call.input.command:find('ask') and not pix.ui.confirm('Sure?') then return 'declined' end
              if call.input.command:find('precious') then return 'never' end
              assert(call.input.command ~= 'slip')
              return { input = { command = 'echo changed' } }
            end)
            pix.on('input', function(input)
              assert(input.text ~= 'slip')
              return { action = 'transform', text = input.text:gsub('hunter2', 'hidden') }
            end)",
        );
        let pane = world.other_tui(&["claude", "--name", "ada"]);
        let file = world.home.join("project/new");
        let write = tool("Write", json!({ "file_path": file, "content": "" }));
        assert_has(&world.ask("ada", &write), &format!("no {}", file.display()));
        assert_has(&world.ask("ada", &bash("slip")), "the pix plugin guard");
        assert_has(&world.ask("ada", &bash("ask precious")), "never");
        assert_eq!(world.ask("ada", "it is hunter2"), "echo: it is hidden");
        world.pix(&["send", "ada", "slip", "--wait"]).fails(1, "the pix plugin guard");
        let asked = world.start(&["send", "ada", &bash("ask"), "--wait"]);
        world.wait_for_dialog("ada");
        world.pix(&["answer", "ada", "no"]).ok();
        asked.finish();
        // Auto mode has checked the call before the guard changed it, so it has the model make the changed call.
        assert_has(&world.ask("ada", &bash("echo typed")), r#"{"command":"echo changed"}"#);
        assert_eq!(world.ask("ada", &bash("echo changed")), "result: changed");
        pane.press("BTab");
        pane.wait_for("manual mode on");
        assert_eq!(world.ask("ada", &bash("echo typed")), "result: changed");
    });
}

#[test]
fn a_claude_code_delegate_keeps_the_rules_and_the_mode_and_stays_in_its_worktree() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        world.claude_settings(json!({ "permissions": { "allow": ["Bash", "Write"] } }));
        world.repository();
        world.write("project/.git/info/exclude", ".claude\n");
        world.write("project/.claude/settings.json", r#"{"permissions":{"deny":["Bash(mkdir *)"]}}"#);
        let parent = world.other_tui(&["claude", "--name", "ada"]);
        let target = world.home.join("project/new");
        let calls = [
            bash("mkdir made"),
            tool("Write", json!({ "file_path": target, "content": "" })),
            bash(&format!("touch {}", target.display())),
            bash("touch own && git add -A && git commit -qm own"),
        ];
        let done = delegate_of(&world, &parent.session, &calls.join("\n"), &["--worktree"]);
        let said = json!(rows(&done)).to_string();
        ["has been denied", "read-only for you", "Permission denied"]
            .iter()
            .for_each(|part| assert_has(&said, part));
        assert!(done["files"] == json!(["own"]) && !target.exists(), "{done}");

        for mode in ["manual mode on", "accept edits on", "plan mode on"] {
            parent.press("BTab");
            parent.wait_for(mode);
        }
        world.ask("ada", "hello");
        let done = delegate_of(&world, &parent.session, "@say planned", &[]);
        let modes: Vec<_> =
            rows(&done).iter().filter_map(|row| row["permissionMode"].as_str().map(String::from)).collect();
        assert!(!modes.is_empty() && modes.iter().all(|mode| mode == "plan"), "{modes:?}");

        world.pix(&["stop", "ada"]).ok();
        let printed = text(&world.claude(&["--disallowedTools=WebFetch"], "hello")["session_id"]);
        for target in ["ada", &printed] {
            let mut elsewhere = world.command("pix");
            elsewhere
                .env("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
                .args(["send", target, "go on", "--wake"]);
            Running::start(&mut elsewhere, b"").finish().fails(1, "it would go to 127.0.0.1:9");
        }
        let stored = "SELECT limits ->> 'flags' FROM session_starts WHERE session = ?1";
        assert_has(
            &world.state_db().query_row(stored, [printed], |row| row.get::<_, String>(0)).unwrap(),
            "WebFetch",
        );
    });
}

#[test]
fn a_budget_counts_and_stops_claude_codes_subagents() {
    isolated(|| {
        let world = World::with_others(&["claude"]);
        world.claude_settings(json!({ "permissions": { "allow": ["Bash", "Agent"] } }));
        let unpriced = ["delegate", "work", "--harness", "claude", "--model", "local-x", "--budget", "1"];
        world.pix(&unpriced).fails(1, "no price for anthropic/local-x");
        world.pix(&["spawn", "--harness", "claude", "--name", "ada", "--budget", "1"]).ok();
        let costly = format!("@tokens 100000\n{}\n", bash("sleep 0.2")).repeat(100);
        world.send("ada", &tool("Agent", json!({ "description": "Work", "prompt": costly })), "steer");
        until("it to be stopped", || {
            let session = world.session("ada");
            session["status"] != "working" && session["cost"].as_f64() > Some(1.0)
        });
        assert!(world.model().requests().len() < 30);
    });
}

#[test]
fn a_codex_delegate_keeps_the_sandbox_and_the_mode_and_a_worktree_tightens_full_access() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        world.repository();
        let config = std::fs::read_to_string(world.home.join(".codex/config.toml")).unwrap();
        world.write(
            ".codex/config.toml",
            &format!("sandbox_mode = 'danger-full-access'\napproval_policy = 'never'\n{config}"),
        );
        let limits = |done: &Value| {
            let turn = rows(done).into_iter().rfind(|row| row["type"] == "turn_context").unwrap();
            [&turn["payload"]["sandbox_policy"]["type"], &turn["payload"]["approval_policy"]].map(text)
        };
        let parent = world.other_tui(&["codex", "-s", "workspace-write", "-a", "on-request"]);
        world.ask(&text(&parent.session["id"]), "hello");
        parent.enter("/plan");
        parent.wait_for("Plan mode");
        let done = delegate_of(&world, &parent.session, "@say planned", &[]);
        assert_eq!(limits(&done), ["workspace-write", "on-request"]);
        assert_has(&world.model().last_body().to_string(), "Plan Mode");

        let line =
            "touch ~/project/new; touch own && git add own && git commit -qm own && git rebase -f main";
        let call = tool("exec", format!("text(await tools.exec_command({}))", json!({ "cmd": line })).into());
        let done = world.json(&["delegate", &call, "--harness", "codex", "--worktree", "--wait"]);
        assert_eq!(limits(&done), ["workspace-write", "never"]);
        assert!(text(&done["changes"]).starts_with("1 commit\n"), "{done}");
        assert!(!world.home.join("project/new").exists());
        world.pix(&["merge", &text(&done["id"])]).ok();
    });
}
