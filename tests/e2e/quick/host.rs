//! A host's mail, with the test as its bridge.

use std::fs;

use serde_json::json;

use crate::world::*;

#[test]
fn steers_join_the_run_follow_ups_wait_and_now_aborts() {
    let world = World::new();
    let bridge = world.scripted("api");
    world.send("api", "first", "steer");
    let first = bridge.take();
    world.send("api", "later", "follow_up");
    world.send("api", "joins", "steer");
    let steer = bridge.take();
    assert_eq!((&steer["text"], &steer["when"]), (&json!("joins"), &json!(["idle", "running"])));
    world.send("api", "urgent", "now");
    bridge.wait_for_call("abort");
    bridge.settle(&first, "aborted", "its run was aborted");
    bridge.report(&steer, "aborted", Some("its run was aborted"));
    bridge.echo();
    bridge.echo();
    world.pix(&["wait", "api"]).ok();
    let order: Vec<_> = bridge.calls("deliver").iter().map(|delivery| text(&delivery["text"])).collect();
    assert_eq!(order, ["first", "joins", "urgent", "later"]);
    assert_eq!(world.states(), ["aborted", "answered", "aborted", "answered"]);
    assert_eq!(bridge.calls("abort").len(), 1);
}

#[test]
fn a_returned_message_is_offered_again_before_later_ones() {
    let world = World::new();
    let bridge = world.scripted("api");
    world.send("api", "one", "follow_up");
    world.send("api", "two", "follow_up");
    bridge.report(&bridge.offered(), "returned", None);
    assert_eq!(bridge.offered()["text"], "one");
}

#[test]
fn responses_keep_the_order_of_their_requests() {
    let world = World::new();
    let _bridge = world.scripted("api");
    let mut socket = world.connect("api");
    let requests = [
        json!({ "type": "send", "message": "hi", "messageId": "m" }),
        json!({ "type": "status" }),
        json!({ "type": "subscribe", "event": "message", "messageId": "none" }),
        json!({ "type": "hello" }),
    ];
    socket.write(requests.map(|request| format!("{request}\n")).concat());
    let responses = [(); 4].map(|()| socket.read());
    assert_eq!(
        responses.each_ref().map(|response| &response["command"]),
        ["send", "status", "subscribe", "hello"]
    );
    assert_eq!(responses[1]["data"]["session"]["settled"], false);
}

#[test]
fn a_timeout_of_zero_looks_once() {
    let world = World::new();
    let bridge = world.scripted("api");
    world.pix(&["wait", "api", "--timeout", "0"]).ok();
    world.send("api", "hi", "steer");
    bridge.take();
    world.pix(&["wait", "api", "--timeout", "0"]).fails(124, "timed out");
}

#[test]
fn pi_gets_a_message_before_the_abort_that_was_written_behind_it() {
    let world = World::new();
    let bridge = world.scripted("api");
    let mut socket = world.connect("api");
    socket.write(format!("{}\n{}\n", json!({ "type": "send", "message": "hi" }), json!({ "type": "abort" })));
    bridge.wait_for_call("abort");
    let frames = bridge.host.stdout.text();
    assert!(frames.find(r#""deliver""#).unwrap() < frames.find(r#""abort""#).unwrap(), "{frames}");
}

#[test]
fn an_answer_just_before_the_end_reaches_its_waiter() {
    let world = World::new();
    let bridge = world.scripted("api");
    let waiter = world.start(&["send", "api", "hi", "--wait"]);
    let delivery = bridge.take();
    world.send("api", "too late", "follow_up");
    bridge.set_activity("busy");
    bridge.report(&delivery, "answered", Some("last words"));
    bridge.quit();
    assert_eq!(waiter.finish().ok(), "last words");
    assert_eq!(world.states(), ["answered", "queued"]);
}

#[test]
fn a_dash_after_the_text_adds_piped_input() {
    let world = World::new();
    let bridge = world.scripted("api");
    let sent = |words: &[&str], input: &str| {
        let outcome = world.pix_with_input(&[&["send", "api"], words].concat(), input.as_bytes());
        outcome.ok();
        (text(&bridge.take()["text"]), outcome.stderr)
    };
    assert_eq!(sent(&["Review this", "-", "--mode", "steer"], "+a\n").0, "Review this\n\n+a\n");
    assert_eq!(sent(&["-"], "alone").0, "alone");
    let (message, warning) = sent(&["Review this", "-"], "");
    assert_eq!(message, "Review this");
    assert_has(&warning, "standard input is empty");
    world.pix(&["send", "api", "two", "words"]).fails(2, "unexpected argument");
}

#[test]
fn unfit_messages_are_refused_before_they_are_stored() {
    let world = World::new();
    let _bridge = world.scripted("api");
    let piped = |input: &[u8]| world.pix_with_input(&["send", "api"], input);
    piped(b" \n").fails(2, "empty");
    piped(b"caf\xe9").fails(2, "not UTF-8");
    piped(&vec![b'x'; 8 * 1024 * 1024 + 1]).fails(1, "8 MiB");
    assert_eq!(world.states(), [""; 0]);
}

#[test]
fn while_state_db_is_locked_a_host_answers_what_needs_no_write() {
    let world = World::new();
    world.plugin(
        "notes",
        "local asked = 0
        pix.handle('note', function(request) asked = asked + 1 pix.store.set('note', request.text) end)
        pix.handle('asked', function() return asked end)",
    );
    let bridge = world.scripted("api");
    let lock = world.lock_state_db();
    let sender = world.start(&["send", "api", "hi", "--wait"]);
    let mut writer = world.connect("api");
    for text in ["first", "second"] {
        writer.write(format!("{}\n", json!({ "type": "note", "text": text })));
    }
    sender.stderr.wait_for("Waiting for api to respond");
    world.wait_for_reply("api", "asked", 2);
    assert_eq!(world.request("api", "status")["session"]["name"], "api");
    drop(lock);
    bridge.echo();
    assert_eq!(sender.finish().ok(), "echo: hi");
    assert_eq!([writer.read()["success"].take(), writer.read()["success"].take()], [true, true]);
    let note =
        world.state_db().query_row("SELECT value FROM plugin_store WHERE key = 'note'", [], |row| row.get(0));
    assert_eq!(note, Ok(r#""second""#.to_owned()));
}

#[test]
fn a_host_that_ends_leaves_everything_in_the_one_file() {
    let world = World::new();
    let (bridge, _stays) = (world.scripted("api"), world.scripted("web"));
    world.send("api", "hi", "steer");
    bridge.echo();
    bridge.quit();
    let copy = world.home.join("backup.db");
    fs::copy(world.home.join(".local/state/pix/state.db"), &copy).unwrap();
    let answer =
        rusqlite::Connection::open(copy)
            .unwrap()
            .query_row("SELECT answer FROM messages", [], |row| row.get(0));
    assert_eq!(answer, Ok("echo: hi".to_owned()));
}

#[test]
fn without_a_host_the_write_ahead_log_stays_small() {
    let world = World::new();
    let size =
        |name: &str| world.home.join(".local/state/pix").join(name).metadata().map_or(0, |file| file.len());
    // `os.exit` does not close the database.
    for round in 0..16 {
        world.eval(&format!("pix.store.set('k', ('{}'):rep(1e6)) os.exit()", round % 10));
    }
    assert!(size("state.db-wal") < 6 << 20, "{}", size("state.db-wal"));
    world.eval("pix.store.set('k', ('x'):rep(2e6))");
    assert!(size("state.db-wal") == 0 && size("state.db") > 2_000_000);
}

#[test]
fn the_hosts_log_has_what_plugins_log_and_with_pix_log_what_the_host_does() {
    let world = World::new();
    world.plugin("chatty", "pix.handle('chat', function() pix.log.debug('a detail') end)");
    world.confine("export PIX_LOG=debug");
    let _bridge = world.scripted("api");
    world.request("api", "chat");
    let log = json_lines(&world.home.join(".local/state/pix/logs/hosts.log"));
    let said: Vec<_> =
        log.iter().map(|line| json!([line["level"], line["plugin"], line["message"]])).collect();
    assert!(said.contains(&json!(["debug", "chatty", "a detail"])), "{said:?}");
    assert!(said.contains(&json!(["debug", null, r#"request command="chat""#])), "{said:?}");
}

#[test]
fn a_record_that_could_not_be_written_is_written_later() {
    let world = World::new();
    let bridge = world.scripted("api");
    let host = bridge.host.child.id();
    let obstacle = world.home.join(format!(".local/state/pix/live/.{host}.json.{host}.tmp"));
    std::fs::create_dir(&obstacle).unwrap();
    bridge.set_activity("running");
    bridge.wait_for_call("notify");
    assert_eq!(world.session("api")["status"], "idle");
    std::fs::remove_dir(obstacle).unwrap();
    world.wait_for_status("api", "working");
    bridge.quit();
}

#[test]
fn a_large_messages_file_stays_while_its_session_runs() {
    let world = World::new();
    let (running, closing) = (world.scripted("running"), world.scripted("closing"));
    let files = [("running", &running), ("closing", &closing)].map(|(name, session)| {
        let sent = world.pix_with_input(&["--json", "send", name], &vec![b'x'; 3 << 20]).json();
        session.take();
        std::path::PathBuf::from(text(&sent["file"]))
    });
    closing.quit();
    world.pix(&["gc", "--older-than", "0"]).ok();
    assert_eq!(files.map(|file| file.exists()), [true, false]);
}

#[test]
fn a_long_tool_that_ends_while_its_session_is_asked_for_signs_of_life_is_no_stall() {
    let world = World::new();
    let bridge = world.scripted("api");
    let mut socket = world.connect("api");
    socket.write(format!("{}\n", json!({ "type": "pix.probe" })));
    let question = eventually("the host to ask", || bridge.frames("silence").pop());
    // The host's own state shows no tool, as it would if the tool had ended just after this answer.
    let answer = json!({ "id": question["id"], "result": { "seconds": 900, "tool": "bash" } });
    bridge.host.feed(answer.to_string());
    assert_eq!(socket.read()["data"], json!({ "quiet": 900.0, "tool": "bash", "is_background": false }));
}
