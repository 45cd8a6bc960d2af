//! `pix mcp`, as an independent client sees it.

use std::cell::Cell;
use std::io::Write;

use serde_json::{Value, json};

use crate::world::*;

struct Client(Running, Cell<u32>);

impl Client {
    /// `era` is `legacy` for the protocol's versions with `initialize`, and `auto` for the newest.
    fn start(world: &World, era: &str) -> Self {
        Self(
            Running::open(world.command("node").args([&format!("{ROOT}/tests/e2e/mcp-client.ts"), era])),
            Cell::new(0),
        )
    }

    fn write(&self, request: Value) {
        writeln!(self.0.child.stdin.as_ref().unwrap(), "{request}").unwrap();
    }

    #[track_caller]
    fn hear(&self, is_it: impl Fn(&Value) -> bool) -> Value {
        eventually("the client to hear it", || {
            self.0.stdout.text().lines().filter_map(|line| serde_json::from_str(line).ok()).find(&is_it)
        })
    }

    fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        self.1.update(|id| id + 1);
        self.write(json!({ "id": self.1.get(), "name": name, "arguments": arguments }));
        let result = self.hear(|event| event["id"] == self.1.get());
        let said = text(&result["content"][0]["text"]);
        if result["isError"] == true { Err(said) } else { Ok(said) }
    }
}

const PLUGIN: &str = r#"
pix.command({ name = "greet", tool = true, params = { { name = "who", required = true } }, run = function(args)
  print("noise") io.stdout:write("more noise\n") io.stdout:flush()
  if args.who == "nobody" then pix.error({ message = "nobody is there", hint = "Name someone." }) end
  return "hello " .. args.who
end })
pix.command({ name = "linger", tool = true, run = function()
  pix.log.info("half way")
  pix.exec({ "sh", "-c", "echo $$ > lingering; exec sleep 600" })
end })
pix.command({ name = "approve", tool = true, run = function() pix.request("any", { type = "answer_dialog" }) end })
pix.command({ name = "private", run = function() return "secret" end })"#;

#[test]
fn a_saved_plugin_is_a_tool_with_errors_progress_and_cancellation() {
    for era in ["legacy", "auto"] {
        let world = World::with_home("home");
        let client = Client::start(&world, era);
        assert_has(&client.hear(|event| event["tools"].is_array()).to_string(), "send_to_session");
        let tools = client.hear(|event| event["tools"].is_array())["tools"].take();
        let marks = |name: &str| {
            tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["annotations"].clone()
        };
        assert_eq!(marks("list_sessions"), json!({ "readOnlyHint": true, "destructiveHint": false }));
        assert_eq!(marks("delegation_close"), json!({ "readOnlyHint": false, "destructiveHint": true }));
        world.plugin("mine", PLUGIN);
        let changed = client.hear(|event| event["changed"].to_string().contains("greet"));
        assert!(!changed.to_string().contains("private"));

        assert_eq!(client.call("greet", json!({ "who": "ü" })), Ok("hello ü".into()));
        assert_has(
            &client.call("greet", json!({ "who": "nobody" })).unwrap_err(),
            "nobody is there\nName someone.",
        );
        assert_has(&client.call("greet", json!({})).unwrap_err(), "`who`");
        assert_has(&client.call("private", json!({})).unwrap_err(), "there is no tool");
        assert_has(&client.call("approve", json!({})).unwrap_err(), "only a person");

        client.write(json!({ "name": "linger" }));
        client.hear(|event| event["progress"] == "half way");
        client.hear(|event| event["progress"].as_str().is_some_and(|note| note.starts_with("Still at it")));
        let program = world.pid_in("lingering");
        client.write(json!({ "cancel": true }));
        until("the tool's program to end", || !is_alive(program));
        assert!(!client.0.finish().ok().contains("broken"));
    }
}

#[test]
fn an_unknown_caller_has_a_hop_limit_and_cannot_delegate() {
    let world = World::new();
    world.config("[messages]\nmax_hops = 2");
    let (_pi, client) = (world.rpc("ada", &[]), Client::start(&world, "auto"));
    let ask = || {
        client.call(
            "send_to_session",
            json!({ "sessionName": "ada", "message": "hi", "wait_until": "turn_end" }),
        )
    };
    assert_eq!([ask(), ask()], [Ok("echo: hi".into()), Ok("echo: hi".into())]);
    assert_has(&ask().unwrap_err(), "max_hops");
    world.config("\n");
    assert_has(&client.call("delegate", json!({ "task": "do it" })).unwrap_err(), "allow_unguarded");
    client.0.finish().ok();
}

#[test]
fn a_request_that_no_client_library_would_send_is_answered() {
    let world = World::new();
    let server = Running::open(world.command("pix").arg("mcp"));
    let start = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let requests = [
        ("tools/list", "{}".into(), "error"),
        ("initialize", start.to_string(), "result"),
        ("tools/call", r#"{"name":"search_sessions","arguments":{"query":"party \ud83c"}}"#.into(), "result"),
        ("tools/call", "[".repeat(500) + &"]".repeat(500), "error"),
        ("tools/call", r#"{"arguments":7}"#.into(), "error"),
        ("no/such", "{}".into(), "error"),
        ("ping", "{}".into(), "result"),
    ];
    for (id, (method, params, expected)) in requests.into_iter().enumerate() {
        let line = format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params},"id":{id}}}"#);
        writeln!(server.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        let answer = eventually(&line, || {
            let text = server.stdout.text();
            text.lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .find(|one| one["id"] == id)
        });
        assert!(answer.get(expected).is_some(), "{answer}");
    }
}
