//! Events and extension points, on real Pi.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

const BASH: &str = r#"@tool bash {"command":"printf ran"}"#;

#[test]
fn handlers_get_pis_events_and_pixs_own() {
    let world = World::new();
    world.plugin(
        "spy",
        "for _, name in ipairs({ 'session_start', 'session_shutdown', 'input', 'before_agent_start', 'agent_start',
            'tool_call', 'tool_result', 'turn_end', 'agent_settled', 'status', 'message' }) do
          pix.on(name, function(event, ctx)
            pix.fs.append('events', pix.json.encode({ name = name, event = event, session = ctx.session.name }) .. '\\n')
          end)
        end",
    );
    let pi = world.rpc("worker", &[]);
    world.ask("worker", BASH);
    pi.call(json!({ "type": "new_session" }));
    pi.quit();
    let seen = json_lines(&world.home.join("project/events"));
    let all = |name: &str, field: &str| -> Value {
        seen.iter()
            .filter(|one| one["name"] == name)
            .map(|one| one["event"].pointer(field).cloned())
            .collect()
    };
    assert_eq!(seen[0]["session"], "worker");
    assert_eq!(all("session_start", "/reason"), json!(["startup", "new"]));
    assert_eq!(all("session_shutdown", "/reason"), json!(["new", "quit"]));
    assert_eq!([all("input", "/text"), all("before_agent_start", "/prompt")], [json!([BASH]), json!([BASH])]);
    assert_eq!(all("agent_start", "/type"), json!(["agent_start"]));
    assert_eq!(all("tool_call", "/input/command"), json!(["printf ran"]));
    assert_eq!(all("tool_result", "/content/0/text"), json!(["ran"]));
    assert_eq!(all("turn_end", "/turnIndex"), json!([0, 1]));
    assert_eq!(all("agent_settled", "/aborted"), json!([false]));
    assert_eq!(all("message", "/state"), json!(["queued", "accepted", "delivered", "answered"]));
    assert_has(&all("status", "/status").to_string(), r#""working","idle""#);
}

#[test]
fn a_handler_adds_context_and_a_failing_one_does_not_stop_the_run() {
    let world = World::new();
    world.plugin(
        "a",
        "pix.on('before_agent_start', function(event) return 'Context for ' .. event.prompt end)",
    );
    world.plugin("b", "\npix.on('before_agent_start', function() error('oops') end)");
    world.plugin("c", "pix.on('before_agent_start', function() return { context = 'And more.' } end)");
    let pi = world.rpc("worker", &[]);
    for _ in 0..2 {
        world.ask("worker", "this");
    }
    assert_has(&world.model().last_body().to_string(), r"Context for this\n\nAnd more.");
    assert_eq!(prompts(&pi.session), ["this", "this"]);
    assert_eq!(pi.notices().len(), 1);
    assert_has(&pi.notices()[0], "plugins/b.lua:2: oops");
}

#[test]
fn a_guard_blocks_a_call_also_when_it_fails_hangs_or_cannot_be_asked() {
    let world = World::new();
    world.plugin(
        "guard",
        "pix.on('tool_call', function(event)
          local command = event.input.command
          if command == 'refuse' then return { block = true, reason = 'Not today.' } end
          if command == 'fail' then error('the guard broke') end
          if command == 'hang' then pix.sleep(600) end
        end, { timeout = 1 })",
    );
    let pi = world.rpc("worker", &[]);
    let run = |command: &str| world.ask("worker", &format!(r#"@tool bash {{"command":"{command}"}}"#));
    assert_eq!(run("printf ran"), "result: ran");
    assert_eq!(run("refuse"), "result: Not today.");
    assert_has(&run("fail"), "guard.lua:4: the guard broke");
    assert_has(&run("hang"), "did not answer in 1s");

    // Without its copy, the last good version goes with its host.
    world.write(".config/pix/plugins/guard.lua", "not lua");
    pi.wait_for_notice("last good version");
    fs::remove_dir_all(world.home.join(".local/state/pix/last-good")).unwrap();
    let first = world.host_pids()[0];
    signal(first, Signal::KILL);
    let host = eventually("a new host", || world.host_pids().into_iter().find(|pid| *pid != first));
    assert_has(&run("printf ran"), "checks tool calls and does not load");

    fs::remove_file(world.binary()).unwrap();
    signal(host, Signal::KILL);
    until("the host to die", || !is_alive(host));
    assert_has(&text(&pi.prompt(BASH)), "could not be asked");
}

#[test]
fn a_frozen_host_does_not_hang_a_guarded_call() {
    let world = World::new();
    world.plugin("guard", "pix.on('tool_call', function() end)");
    let pi = world.rpc("worker", &[]);
    let host = world.host_pids()[0];
    signal(host, Signal::STOP);
    let answer = pi.prompt(BASH);
    signal(host, Signal::CONT);
    assert_has(&text(&answer), "not responding");
}

#[test]
fn a_plugin_talks_to_the_person_in_pi() {
    let world = World::new();
    world.plugin(
        "ask",
        "pix.ui.status('on guard')
        pix.on('tool_call', function()
          if pix.ui.confirm('May it run?') then return end
          local why, position = pix.ui.select('Why not?', { 'Too slow', 'Too slow' })
          pix.ui.notify('noted ' .. position)
          return { block = true, reason = why .. ', ' .. pix.ui.input('Anything else?') }
        end)",
    );
    let pi = world.tui("worker", &[]);
    pi.wait_for("· on guard");
    let waiter = world.start(&["send", "worker", BASH, "--wait"]);
    for question in ["May it run?", "Why not?"] {
        pi.wait_for(question);
        pi.press("Down");
        pi.press("Enter");
    }
    pi.wait_for("Anything else?");
    pi.enter("sorry");
    assert_eq!(waiter.finish().ok(), "result: Too slow, sorry");
    pi.wait_for("noted 2");
    assert_has(&world.start_pi(&["-p", &format!(" {BASH}")]).finish().ok(), "nobody is at this Pi");
    fs::remove_file(world.home.join(".config/pix/plugins/ask.lua")).unwrap();
    until("the status to go", || !pi.screen().contains("on guard"));
}

#[test]
fn plugins_answer_requests_and_publish_fields() {
    let world = World::new();
    let file = world.plugin(
        "tally",
        "pix.handle('add', function(request, ctx)
          pix.publish('sum', request.a + request.b)
          return { sum = request.a + request.b, by = ctx.session.name }
        end)",
    );
    let _pi = world.rpc("worker", &[]);
    let request = |record: &str| world.pix(&["request", "worker", record, "--json"]);
    assert_eq!(request(r#"{"type":"add","a":1,"b":2}"#).json(), json!({ "by": "worker", "sum": 3 }));
    assert_eq!(world.session("worker")["fields"], json!({ "sum": 3 }));
    assert_has(&world.request("worker", "hello")["capabilities"].to_string(), "\"add\"");
    request(r#"{"type":"add"}"#).fails(1, "tally.lua:2:");
    request(r#"{"type":"nothing"}"#).fails(1, "Unsupported command: nothing");
    request("{").fails(2, "bad request: EOF");
    request("[]").fails(2, "needs a \"type\"");
    fs::remove_file(file).unwrap();
    until("the field to go", || world.session("worker")["fields"] == json!({}));
}

#[test]
fn cancelling_a_tool_ends_its_tasks_and_their_processes() {
    let world = World::new();
    world.plugin(
        "busy",
        "pix.command({ name = 'busy', tool = true, run = function()
          pix.task(function() pix.exec({ 'sh', '-c', 'sleep 600 & echo $! > one; wait' }) end)
          pix.ui.progress('halfway', 1, 2)
          coroutine.wrap(function() pix.exec({ 'sh', '-c', 'trap \"\" TERM; echo $$ > two; sleep 600' }) end)()
        end })",
    );
    let pi = world.rpc("worker", &[]);
    world.send("worker", "@tool busy", "steer");
    let pids = ["one", "two"].map(|name| world.pid_in(name));
    pi.process.stdout.wait_for("50% halfway");
    world.pix(&["abort", "worker"]).ok();
    until("both to end", || !pids.into_iter().any(is_alive));
}

#[test]
fn escape_cancels_a_slash_command_and_ctrl_c_a_request() {
    let world = World::new();
    world.plugin(
        "busy",
        "local function busy(file) return function() pix.exec({ 'sh', '-c', 'echo $$ > $0; exec sleep 600', file }) end end
        pix.command({ name = 'busy', slash = true, run = busy('slash') })
        pix.handle('busy', busy('request'))",
    );
    let pi = world.tui("worker", &[]);
    pi.enter("/busy");
    let request = world.start(&["request", "worker", r#"{"type":"busy"}"#]);
    let pids = ["slash", "request"].map(|name| world.pid_in(name));
    pi.wait_for("/busy runs (esc cancels)");
    pi.press("Escape");
    request.signal(Signal::INT);
    pi.wait_for("Cancelled /busy.");
    until("both to end", || !pids.into_iter().any(is_alive));
}
