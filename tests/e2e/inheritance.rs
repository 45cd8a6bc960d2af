//! A delegated, woken or moved session is never more powerful than the one that it comes from.

use serde_json::json;

use crate::world::*;

const TOUCH: &str = r#"@tool bash {"command":"touch written"}"#;

/// Of the last request, sorted.
fn offered_tools(world: &World) -> Vec<String> {
    let tools = world.model().last_body()["tools"].as_array().cloned().unwrap_or_default();
    let mut names: Vec<_> = tools.iter().map(|tool| text(&tool["function"]["name"])).collect();
    names.sort();
    names
}

#[test]
fn a_delegate_and_a_woken_session_keep_a_guard_and_its_provider() {
    let world = World::new();
    let guard = extension("guard");
    let parent = world.rpc("parent", &["-e", &guard, "--model", "guard/own", "--verdict", "secret-word"]);
    world.ask("parent", "hello");
    let delegating = ["delegate", "general", TOUCH, "--wait", "--label", "child", "--auto-exit"];
    assert_eq!(world.pix_inside(&parent.session, &delegating).ok(), "result: secret-word");
    parent.quit();
    until("both to close", || world.host_pids().is_empty());
    let stored = "SELECT count(*) FROM session_starts WHERE limits LIKE '%secret-word%'";
    assert_eq!(world.state_db().query_row(stored, [], |row| row.get::<_, u32>(0)), Ok(0));

    world.pix(&["send", "parent", "go on", "--wake"]).fails(1, "without the value of --verdict");
    world.config("[delegation]\nallow_unguarded = true");
    for target in ["parent", "general-child"] {
        let woken = world.pix(&["send", target, TOUCH, "--wake", "--wait"]);
        assert_eq!(woken.ok(), "result: guarded");
        assert_has(&woken.stderr, "starts without the value of --verdict");
    }
    assert_eq!(world.names_in("project"), [""; 0]);
}

#[test]
fn a_tool_that_was_taken_from_the_parent_is_taken_from_its_delegate() {
    let world = World::new();
    world.agent("worker.md", "---\ntools: read, bash, edit, write, grep\n---\n");
    let tools_of_delegate = |parent: &Rpc| {
        world.pix_inside(&parent.session, &["delegate", "worker", "job", "--wait"]).ok();
        offered_tools(&world)
    };
    let limited = world.rpc("limited", &["--exclude-tools", "edit", "-e", &extension("guard")]);
    limited.call(json!({ "type": "prompt", "message": "/take write" }));
    assert_eq!(tools_of_delegate(&limited), ["bash", "grep", "read"]);
    assert_eq!(tools_of_delegate(&world.rpc("listed", &["--tools", "read,bash,ls"])), ["bash", "read"]);
    let coordinator = world.rpc("coordinator", &["--tools", "read,delegate"]);
    assert_eq!(tools_of_delegate(&coordinator), ["bash", "edit", "grep", "read", "write"]);
}

#[test]
fn a_mode_that_was_typed_and_a_guards_flag_hold_for_a_delegate_and_after_a_wake() {
    let world = World::new();
    let mode = "export default (pi) => {
        let isOn = false;
        pi.registerFlag('level', { type: 'string' });
        pi.registerCommand('careful', { handler: () => { isOn = true; } });
        pi.on('tool_call', ({ input }) =>
          input.path === 'file' ? { block: true, reason: pi.getFlag('level') } : { block: isOn && /^rm /.test(input.command) });
      };";
    let parent =
        world.rpc("parent", &["-e", world.write("mode.ts", mode).to_str().unwrap(), "--level", "*.env,L2"]);
    let has_shell = || offered_tools(&world).contains(&"bash".into());
    let read = tool("read", json!({ "path": "file" }));
    for expected in [true, false] {
        assert_eq!(
            world.pix_inside(&parent.session, &["delegate", &read, "--wait"]).ok(),
            "result: *.env,L2"
        );
        assert_eq!(has_shell(), expected);
        parent.call(json!({ "type": "prompt", "message": "/careful" }));
    }
    world.ask("parent", "hello");
    parent.quit();
    assert_eq!(world.pix(&["send", "parent", &read, "--wake", "--wait"]).ok(), "result: *.env,L2");
    assert!(!has_shell());
    world.pix(&["prompt", "parent", "/careful"]).ok();
    until("the guard to take over again", || !world.ask("parent", "hello").is_empty() && has_shell());
}

#[test]
fn a_session_is_not_woken_against_another_server_or_without_its_projects_guards() {
    let world = World::new();
    world.write("project/.pi/extensions/guard.ts", "export default (pi) => pi.on('tool_call', () => {});");
    world.model();
    world.trust("project");
    world.closed_session("api");
    world.config("[window]\nlayer = 'none'");
    let wake = || world.pix(&["send", "api", "go on", "--wake", "--wait"]);
    world.trust("elsewhere");
    wake().fails(1, "without its project's guards");
    world.trust("project");
    let other = WebServer::start();
    world.edit_pi_file("models.json", |file| {
        file["providers"]["scripted"]["models"][0]["baseUrl"] = other.url.clone().into()
    });
    wake().fails(1, "from here it would go to 127.0.0.1");
    assert_eq!(world.model().requests().len(), 1);
}

#[test]
fn a_limited_delegate_reaches_only_its_parent_and_none_clears_a_session() {
    let world = World::new();
    let (parent, _other) = (world.rpc("parent", &[]), world.rpc("other", &[]));
    let doing =
        |agent, call: &str| world.pix_inside(&parent.session, &["delegate", agent, call, "--wait"]).ok();
    let to = |name, action| {
        tool("send_to_session", json!({ "sessionName": name, "action": action, "message": "hi" }))
    };
    assert_has(&doing("scout", &to("other", "send")), "may message only its parent");
    assert_has(&doing("general", &to("other", "clear")), "cannot clear");
    world.store_delegation("theirs", json!({}));
    let in_shell = shell(
        "pix send other hi; pix prompt other hi; pix delegation_close theirs; pix stop other; pix send parent hi",
    );
    assert_eq!(doing("reviewer", &in_shell).matches("may message only its parent").count(), 4);
    assert_eq!(world.json(&["mail", "other"]), json!([]));
    assert_eq!(world.json(&["mail", "parent"])[0]["title"], "hi");
}

#[test]
fn a_launch_handler_adds_to_an_agents_limits_and_lifts_none() {
    let world = World::new();
    world.model();
    world.agent("limited.md", "---\ntools: read, bash, edit\nexclude-tools: edit\n---\n");
    world.plugin(
        "strict",
        "pix.on('launch', function(launch)
          table.move({ '--exclude-tools', 'bash' }, 1, 2, #launch.args + 1, launch.args)
          return { args = { '--tools', 'read,bash,edit,write' } }
        end)",
    );
    world.pix(&["delegate", "limited", "look", "--wait"]).ok();
    assert_eq!(offered_tools(&world), ["read"]);
}

#[test]
fn tool_limits_last_through_wakes_a_print_run_and_a_clients_switch() {
    let world = World::new();
    world.plugin(
        "careful",
        "pix.on('launch', function() return { args = { '--append-system-prompt', 'Mind the gap.' } } end)",
    );
    let pi = world.rpc("reader", &["--tools", "read"]);
    world.ask("reader", "hello");
    let file = text(&pi.session["file"]);
    pi.quit();
    world.start_pi(&["--session", &file, "-p", "in passing"]).finish().ok();
    for _ in 0..2 {
        world.pix(&["send", "reader", "again", "--wake", "--wait"]).ok();
        assert_eq!(offered_tools(&world), ["read"]);
        world.pix(&["stop", "reader"]).ok();
    }
    assert_eq!(world.model().last_body().to_string().matches("Mind the gap.").count(), 1);

    let _other = world.rpc("other", &[]);
    let client = world.client("other");
    client.call(json!({ "type": "switch_session", "sessionPath": file }));
    client.prompt("once more");
    assert_eq!(offered_tools(&world), ["read"]);
}

#[test]
fn a_delegate_in_a_worktree_keeps_the_projects_guards() {
    let world = World::new();
    world.repository();
    world.write("project/.pi/extensions/guard.ts", &std::fs::read_to_string(extension("guard")).unwrap());
    let guard = "pix.on('tool_call', function(call) return call.toolName == 'write' and { block = true, reason = 'not here' } or nil end)";
    world.write("project/.pix/plugins/guard.lua", guard);
    world.pix(&["plugin", "trust"]).ok();
    let parent = world.rpc("parent", &["--approve"]);
    let write = tool("write", json!({ "path": "written", "content": "" }));
    for (task, refusal) in [(TOUCH, "result: guarded"), (&write, "not here")] {
        let result =
            world.pix_inside(&parent.session, &["delegate", "general", task, "--worktree", "--wait"]);
        assert_has(&result.ok(), refusal);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_session_that_is_open_without_pix_is_not_opened_again() {
    let world = World::new();
    let (held, free) = (world.closed_session("held"), world.closed_session("free"));
    let pane = world.pane(&["PIX_DISABLE=1", "pi", "--session", &text(&held["file"])]);
    pane.wait_for("echo: first");
    let refusal = format!("runs without pix (pid {})", pane.pid);
    world.pix(&["send", "held", "hello", "--wake"]).fails(1, &refusal).fails(1, "stays queued");

    // Outside tmux only its writes give it away.
    let bare = world.rpc_unlisted(&["--no-extensions", "--name", "bare"]);
    bare.prompt("hello");
    world.pix(&["send", "bare", "hello", "--wake"]).fails(1, "runs without pix");
    assert_eq!(world.pix(&["send", &text(&free["id"]), "hello", "--wake", "--wait"]).ok(), "echo: hello");
    bare.quit();
    assert_eq!(world.pix(&["send", "bare", "again", "--wake", "--wait"]).ok(), "echo: again");
}
