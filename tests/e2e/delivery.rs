//! Every message reaches the transcript once, in order and unchanged, or ends with a reason.

use serde_json::{Value, json};

use crate::world::*;

#[test]
fn two_messages_in_one_write_both_arrive() {
    let world = World::new();
    let pi = world.rpc("worker", &[]);
    let mut socket = world.connect("worker");
    socket.write(
        "{\"type\":\"send\",\"message\":\"same\"}\n".repeat(2) + "{\"type\":\"send\",\"message\":\"last\"}\n",
    );
    let ids: Vec<_> = (0..3).map(|_| socket.read()["data"]["message"]["id"].take()).collect();
    world.pix(&["wait", "worker"]).ok();
    assert_eq!(prompts(&pi.session), ["same", "same", "last"]);
    let entries = json_lines(text(&pi.session["file"]).as_ref());
    let tags: Vec<_> =
        entries.iter().filter_map(|entry| entry["message"]["pix"].get("id").cloned()).collect();
    assert_eq!(tags, ids);
    assert!(!world.model().last_body().to_string().contains(&text(&ids[0])), "the tag stays off the wire");
}

#[test]
fn fifty_concurrent_senders_keep_their_order() {
    let world = World::new();
    let pi = world.rpc("worker", &[]);
    let sender = |n: usize| {
        let mode = ["steer", "follow_up"][n % 2];
        world.start(&[
            "eval",
            &format!("for i = 1, 3 do pix.send('worker', '{n}:' .. i, {{ mode = '{mode}' }}) end"),
        ])
    };
    for running in (0..50).map(sender).collect::<Vec<_>>() {
        running.finish().ok();
    }
    world.pix(&["wait", "worker"]).ok();
    let prompts = prompts(&pi.session);
    for n in 0..50 {
        let own: Vec<_> = prompts.iter().filter_map(|prompt| prompt.strip_prefix(&format!("{n}:"))).collect();
        assert_eq!(own, ["1", "2", "3"], "sender {n}");
    }
    assert_eq!(world.states(), ["answered"; 150]);
}

#[test]
fn concurrent_follow_ups_each_get_their_own_answer() {
    let world = World::new();
    let _pi = world.rpc("worker", &[]);
    let ask = |n: usize| {
        world.start(&["send", "worker", &format!("question {n}"), "--mode", "follow_up", "--wait"])
    };
    for (n, waiter) in (0..12).map(ask).collect::<Vec<_>>().into_iter().enumerate() {
        assert_eq!(waiter.finish().ok(), format!("echo: question {n}"));
    }
}

#[test]
fn steer_joins_the_run_follow_up_waits_and_now_aborts() {
    let world = World::new();
    let pi = world.rpc("worker", &[]);
    let answer = |id: &str| world.pix(&["mail", "wait", id]);
    let first = world.occupy("worker", "a");
    let (later, joined) =
        (world.send("worker", "later", "follow_up"), world.send("worker", "joined", "steer"));
    world.wait_for_states(&["delivered", "queued", "accepted"]);
    until("the steer to be in Pi", || pi.output().iter().any(|event| event["steering"] == json!(["joined"])));
    world.model().release("a");
    assert_eq!(
        [&first, &joined, &later].map(|id| answer(id).ok()),
        ["echo: joined", "echo: joined", "echo: later"]
    );

    let cut = world.occupy("worker", "b");
    let patient = world.send("worker", "patient", "follow_up");
    assert_eq!(world.pix(&["send", "worker", "urgent", "--mode", "now", "--wait"]).ok(), "echo: urgent");
    answer(&cut).fails(1, "aborted");
    assert_eq!(answer(&patient).ok(), "echo: patient");
    assert_eq!(prompts(&pi.session)[4..], ["urgent", "patient"]);
}

#[test]
fn messages_sent_during_compaction_wait_for_it() {
    let world = World::new();
    world.edit_pi_file("settings.json", |settings| settings["compaction"] = json!({ "keepRecentTokens": 1 }));
    let pi = world.tui("worker", &[]);
    world.ask("worker", "one");
    world.ask("worker", "two");
    world.model().next("@stall summary\n@say A summary.");
    pi.enter("/compact");
    world.model().wait_for_stall("summary");
    world.wait_for_status("worker", "working");
    let texts = ["a", "b", "c", "d", "e"];
    texts.iter().for_each(|text| drop(world.send("worker", text, "steer")));
    assert_eq!(world.states()[2..], ["queued"; 5]);
    world.model().release("summary");
    world.wait_for_states(&["answered"; 7]);
    assert_eq!(prompts(&pi.session)[2..], texts);
}

#[test]
fn messages_and_waiters_outlive_a_reload() {
    let world = World::new();
    let pi = world.tui("worker", &["-e", &extension("slow")]);
    let hosts = world.host_pids();
    // That extension comes before the bridge, which has yet to hear of the reload.
    let hold = world.hold("session_shutdown");
    pi.enter("/reload");
    hold.wait_until_held();
    world.wait_for_status("worker", "working");
    world.send("worker", "a", "steer");
    world.send("worker", "b", "steer");
    let waiter = world.start(&["send", "worker", "@tool list_sessions", "--wait"]);
    world.wait_for_states(&["queued"; 3]);
    drop(hold);
    assert_has(&waiter.finish().ok(), "(worker): working");
    assert_eq!(prompts(&pi.session), ["a", "b", "@tool list_sessions"]);
    assert_eq!(world.host_pids(), hosts);
    pi.wait_for(&format!("pix {}", text(&pi.session["short_id"])));
}

#[test]
fn text_arrives_unchanged() {
    let world = World::new();
    let pi = world.rpc("worker", &["-e", &extension("meddler")]);
    let large = "  Ünï\u{2028}códe 日本語 🚀\r\n\t\"quoted\" \\ \0 $(x)\n".repeat(23_000);
    assert!(large.len() > 1_000_000);
    world.pix_with_input(&["send", "worker", "-", "--wait"], large.as_bytes()).ok();
    world.pix_with_input(&["send", "worker", "--wait"], b"piped").ok();
    let commands = ["/quit", "/refresh", "/pix sessions", "!touch ran", "- a list item"];
    for command in commands {
        assert_eq!(world.ask("worker", command), format!("echo: {command}"));
    }
    assert!(prompts(&pi.session) == [&[&large, "piped"], &commands[..]].concat());
    assert_eq!(world.names_in("project"), [""; 0]);
}

#[test]
fn a_message_without_credentials_fails_with_the_reason() {
    let world = World::new();
    let pi = world.rpc("worker", &["--model", "anthropic/claude-haiku-4-5"]);
    world.pix(&["send", "worker", "hello", "--wait"]).fails(1, "No API key");
    pi.wait_for_notice("was not delivered");
    assert_eq!(world.session("worker")["status"], "idle");
}

#[test]
fn other_extensions_may_swallow_or_rewrite_a_message() {
    let world = World::new();
    let pi = world.rpc("worker", &["-e", &extension("meddler")]);
    world.pix(&["send", "worker", "swallow me", "--wait"]).fails(1, "swallowed");
    assert_eq!(world.ask("worker", "rewrite this"), "echo: REWRITE THIS");
    assert_eq!(world.ask("worker", "rebuild me"), "echo: rebuilt");

    world.occupy("worker", "run");
    world.pix(&["send", "worker", "swallow me", "--wait", "--mode", "steer"]).fails(1, "swallowed");
    let steer = world.send("worker", "rewrite that", "steer");
    world.model().release("run");
    assert_eq!(world.pix(&["mail", "wait", &steer]).ok(), "echo: REWRITE THAT");
    let is_tagged = |entry: &&Value| entry["message"]["pix"].is_object();
    assert_eq!(json_lines(text(&pi.session["file"]).as_ref()).iter().filter(is_tagged).count(), 4);
}

#[test]
fn escape_aborts_the_run_and_its_steers_but_not_the_follow_ups() {
    let world = World::new();
    let pi = world.tui("worker", &[]);
    world.occupy("worker", "run");
    let steer = world.send("worker", "a steer", "steer");
    world.send("worker", "a follow-up", "follow_up");
    pi.wait_for("a steer");
    pi.press("Escape");
    world.wait_for_states(&["aborted", "aborted", "answered"]);
    world.pix(&["mail", "wait", &steer]).fails(1, "moved to Pi's editor");
}

#[test]
fn a_follow_up_that_a_typed_prompt_overtakes_keeps_its_place_in_pix() {
    let world = World::new();
    let pi = world.tui("worker", &["-e", &extension("slow")]);
    let hold = world.hold("input");
    world.send("worker", "slow", "follow_up");
    world.send("worker", "quick", "follow_up");
    hold.wait_until_held();
    pi.enter(" @stall typed");
    world.model().wait_for_stall("typed");
    drop(hold);
    world.wait_for_states(&["queued"; 2]);
    pi.press("Escape");
    world.wait_for_states(&["answered"; 2]);
    assert_eq!(prompts(&pi.session)[1..], ["slow", "quick"]);
}

#[test]
fn a_pi_that_hides_its_session_refuses_messages_and_says_why() {
    let world = World::new();
    let pi = world.rpc("worker", &["-e", &extension("sealed")]);
    world.pix(&["send", "worker", "hello", "--wait"]).fails(1, "does not let pix deliver messages");
    assert_eq!(pi.prompt(r#"@tool bash {"command":"printf hi"}"#), "result: hi");
    world.pix(&["clear", "worker"]).ok();
}

#[test]
fn a_message_right_after_an_abort_gets_a_run_of_its_own() {
    let world = World::new();
    let pi = world.rpc("worker", &["-e", &extension("slow")]);
    world.occupy("worker", "run");
    let hold = world.hold("agent_end");
    world.pix(&["abort", "worker"]).ok();
    hold.wait_until_held();
    let instead = world.send("worker", "do this instead", "steer");
    world.wait_for_states(&["delivered", "queued"]);
    drop(hold);
    assert_eq!(world.pix(&["mail", "wait", &instead]).ok(), "echo: do this instead");
    assert_eq!(prompts(&pi.session).len(), 2);
}
