//! The wire protocol, as a client of the session-control extension speaks it.

use std::net::Shutdown;

use serde_json::{Value, json};

use crate::world::*;

fn failure(command: &str, error: &str) -> Value {
    json!({ "type": "response", "command": command, "success": false, "error": error })
}

#[test]
fn the_extensions_requests_keep_their_shapes() {
    let world = World::new();
    let pi = world.rpc("worker", &[]);
    let mut socket = world.connect("worker");
    let empty = json!({ "type": "response", "command": "get_message", "success": true, "data": { "message": null }, "id": "7" });
    assert_eq!(socket.request(json!({ "type": "get_message", "id": "7" })), empty);
    assert_eq!(
        socket.request(json!({ "type": "abort" })),
        json!({ "type": "response", "command": "abort", "success": true })
    );
    assert_eq!(socket.request(json!({ "type": "send", "message": " " })), failure("send", "Missing message"));
    assert_eq!(
        socket.request(json!({ "type": "get_summary" })),
        failure("get_summary", "No messages to summarize")
    );
    assert_eq!(socket.request(json!({ "type": "dance" })), failure("dance", "Unsupported command: dance"));
    assert_eq!(
        socket.request(json!({ "type": "subscribe", "event": "x" })),
        failure("subscribe", "Unknown event type: x")
    );

    let send = json!({ "type": "send", "message": r#"@tool bash {"command":"printf ok"}"# });
    socket.write(format!(
        "{send}\r\n\n{}\n",
        json!({ "type": "subscribe", "event": "turn_end", "id": "mine" })
    ));
    let receipt = socket.read()["data"].take();
    assert_eq!(
        [&receipt["delivered"], &receipt["mode"], &receipt["state"]],
        [&json!(true), &json!("direct"), &json!("queued")]
    );
    assert_eq!(socket.read()["data"], json!({ "subscriptionId": "mine", "event": "turn_end" }));
    let event = socket.read();
    assert_eq!([&event["type"], &event["event"], &event["subscriptionId"]], ["event", "turn_end", "mine"]);
    assert_eq!(
        (&event["data"]["message"]["content"], &event["data"]["turnIndex"]),
        (&json!("Let me look."), &json!(0))
    );

    world.pix(&["wait", "worker"]).ok();
    let last = socket.request(json!({ "type": "get_message" }))["data"]["message"].take();
    assert_eq!([&last["role"], &last["content"]], ["assistant", "result: ok"], "the event fired once");
    assert!(last["timestamp"].is_u64());
    assert_eq!(socket.request(json!({ "type": "hello" }))["data"]["sessionId"], pi.session["id"]);
    assert_eq!(socket.request(json!({ "type": "status" }))["data"]["session"]["status"], "idle");
}

#[test]
fn a_lasting_subscription_follows_a_message_after_the_response() {
    let world = World::new();
    let _pi = world.rpc("worker", &[]);
    let mut socket = world.connect("worker");
    socket.request(json!({ "type": "subscribe", "event": "message" }));
    let send = json!({ "type": "send", "message": "hi", "messageId": "once" });
    assert_eq!(socket.request(send.clone())["command"], "send");
    let states = [(); 4].map(|()| socket.read()["data"]["state"].take());
    assert_eq!(states, ["queued", "accepted", "delivered", "answered"]);
    assert_eq!(socket.request(send)["data"]["message"]["answer"], "echo: hi");
    assert_eq!(world.states(), ["answered"]);
}

#[test]
fn bad_lines_get_an_error_and_disturb_nobody() {
    let world = World::new();
    let _pi = world.rpc("worker", &[]);
    let mut stalled = world.connect("worker");
    stalled.write(r#"{"type":"send","mess"#);
    let mut socket = world.connect("worker");
    let deep = format!(r#"{{"type":"status","x":{}{}}}"#, "[".repeat(128), "]".repeat(128));
    let huge = vec![b'x'; 64 * 1024 * 1024 + 1];
    for (line, why) in [
        (b"not json".as_slice(), "expected"),
        (b"\"\xff\"", "invalid"),
        (b"7", "Invalid command"),
        (b"{}", "Missing command type"),
        (deep.as_bytes(), "128"),
        (&huge, "64 MiB"),
    ] {
        socket.write([line, b"\n"].concat());
        let response = socket.read();
        assert_eq!((&response["command"], &response["success"]), (&json!("parse"), &json!(false)));
        assert_has(&text(&response["error"]), "Failed to parse command: ");
        assert_has(&text(&response["error"]), why);
    }
    assert_has(
        &text(&socket.request(json!({ "type": "send", "message": "x", "mode": "soon" }))["error"]),
        "Invalid mode",
    );
    assert_eq!(world.ask("worker", "still there?"), "echo: still there?");

    stalled.stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(stalled.read()["command"], "parse");
    assert_eq!(stalled.read(), Value::Null);

    // As `echo … | nc -U` does: a lone surrogate, and hanging up before the answer.
    socket.write("{\"type\":\"send\",\"message\":\"half \\ud83d\"}\n{\"type\":\"get_message\"}\n");
    socket.stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!([socket.read()["success"].take(), socket.read()["success"].take()], [true, true]);
    world.wait_for_states(&["answered", "answered"]);
}

#[test]
fn clear_is_refused_while_busy_and_lasts_across_a_resume() {
    let world = World::new();
    let pi = world.rpc("worker", &[]);
    let clear = || world.connect("worker").request(json!({ "type": "clear" }));
    assert_eq!(clear()["data"], json!({ "cleared": true, "alreadyAtRoot": true }));
    pi.call(json!({ "type": "set_model", "provider": "scripted", "modelId": "thinker" }));
    pi.call(json!({ "type": "set_thinking_level", "level": "low" }));
    world.occupy("worker", "forgotten");
    assert_eq!(clear(), failure("clear", "Session is busy - wait for turn to complete"));
    world.model().release("forgotten");
    world.pix(&["wait", "worker"]).ok();
    assert!(clear()["data"]["targetId"].is_string());
    assert_eq!(clear()["data"]["alreadyAtRoot"], true);
    world.pix(&["last", "worker"]).fails(1, "not answered anything");

    let session = pi.session.clone();
    pi.quit();
    let pi = world.resume(&session);
    let state = pi.call(json!({ "type": "get_state" }));
    assert_eq!(
        [&state["model"]["id"], &state["thinkingLevel"], &state["sessionName"]],
        ["thinker", "low", "worker"]
    );
    world.ask("worker", "fresh");
    assert!(!world.model().last_body().to_string().contains("forgotten"));
}

#[test]
fn clear_can_keep_a_summary_and_holds_mail_meanwhile() {
    let world = World::new();
    let pi = world.tui("worker", &[]);
    world.ask("worker", "the long story");
    pi.wait_for("echo: the long story");
    world.model().next("@stall summary\n@say the short version");
    let clearing = world.start(&["clear", "worker", "--summarize"]);
    world.model().wait_for_stall("summary");
    let asking = world.start(&["send", "worker", "and now?", "--wait"]);
    world.wait_for_states(&["answered", "queued"]);
    pi.type_text("a draft");
    pi.wait_for("a draft");
    world.model().release("summary");
    assert_eq!(clearing.finish().ok(), "Cleared the session.");
    asking.finish().ok();
    let request = world.model().last_body().to_string();
    assert!(request.contains("the short version") && !request.contains("the long story"));
    assert!(!pi.wait_for("echo: and now?").contains("the long story"));
    assert_has(&pi.screen(), "a draft");
}

#[test]
fn a_summary_without_a_replay_uses_its_providers_cheap_model_or_the_sessions_or_the_configured_one() {
    let world = World::new();
    let origin = format!("http://127.0.0.1:{}", world.model().port);
    world.edit_pi_file("models.json", |models| {
        models["providers"]["anthropic"] = json!({ "baseUrl": origin, "apiKey": "none" })
    });
    let pi = world.rpc("worker", &[]);
    world.ask("worker", "earlier work");
    world.ask("worker", "recent work");
    let choose =
        |provider, model| pi.call(json!({ "type": "set_model", "provider": provider, "modelId": model }));
    choose("anthropic", "claude-sonnet-5-5");
    let cost = world.session("worker")["cost"].as_f64();
    world.model().next("@say It did things.");
    let response = world.connect("worker").request(json!({ "type": "get_summary" }));
    let data = ["summary", "replayed"].map(|field| &response["data"][field]);
    assert_eq!(json!(data), json!(["It did things.", false]));
    assert_has(&text(&response["data"]["model"]), "claude-haiku-");
    let request = world.model().last_body().to_string();
    assert!(request.contains("echo: recent work") && !request.contains("earlier work"));
    until("the cost to count", || world.session("worker")["cost"].as_f64() > cost);

    let model = || world.json(&["summary", "worker"])["model"].take();
    world.model().next("@fail 404 1 retired");
    assert_eq!(model(), "anthropic/claude-sonnet-5-5");
    // Another provider gets nothing unasked, although it has a key and a cheap model.
    choose("scripted", "completions");
    assert_eq!(model(), "scripted/completions");
    world.config("[summary]\nmodel = 'scripted/responses'");
    assert_eq!(model(), "scripted/responses");
    world.config("[summary]\nmodel = 'session'");
    assert_eq!(model(), "scripted/completions");
    world.model().next("@fail 400 1 no thanks");
    world.pix(&["summary", "worker"]).fails(1, "no thanks");
    world.config("[summary]\nmodel = 'openai/gpt-6-luna'");
    world.pix(&["summary", "worker"]).fails(1, "No API key available");
    assert_eq!(pi.prompt("unharmed"), "echo: unharmed");
}
