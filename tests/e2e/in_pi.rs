//! The tools and slash commands, as the model and people meet them.

use serde_json::json;

use crate::world::*;

fn tool_call(args: serde_json::Value) -> String {
    format!("@tool send_to_session {args}")
}

#[test]
fn one_session_drives_another_with_the_tools() {
    let world = World::new();
    let (boss, worker) = (world.rpc("boss", &[]), world.rpc("worker", &[]));
    let call = |args| world.ask("boss", &tool_call(args));
    let listed = world.ask("boss", "@tool list_sessions");
    assert_has(&listed, &format!("- {} (worker): idle", text(&worker.session["id"])));
    assert_has(&listed, "this session");

    let task = r#"@tool bash {"command":"printf built"}"#;
    assert_eq!(
        call(json!({ "sessionName": "worker", "message": task, "wait_until": "turn_end" })),
        "result: result: built"
    );
    let sender = json!({ "sessionId": boss.session["id"], "sessionName": "boss" });
    assert_eq!(prompts(&worker.session), [format!("{task}\n\n<sender_info>{sender}</sender_info>")]);

    let id = &worker.session["id"];
    assert_eq!(call(json!({ "sessionId": id, "action": "get_message" })), "result: result: built");
    assert_has(&call(json!({ "sessionId": id, "action": "get_summary" })), "Summarize your work");
    assert_eq!(
        call(json!({ "sessionId": id, "sessionName": "worker", "action": "clear" })),
        "result: Cleared."
    );
    assert_has(&call(json!({ "sessionName": "worker", "message": "fyi" })), "Sent to worker as message");

    assert_has(&call(json!({ "sessionName": "wroker", "message": "x" })), "Did you mean `worker`?");
    assert_has(
        &call(json!({ "sessionId": id, "sessionName": "boss", "message": "x" })),
        "is not called boss",
    );
    assert_has(&call(json!({ "message": "x" })), "give sessionId or sessionName");
    assert_has(&call(json!({ "sessionName": "worker" })), "needs a message");
    assert_has(
        &call(json!({ "sessionName": "boss", "message": "x", "wait_until": "turn_end" })),
        "cannot wait for itself",
    );
    let failures = boss
        .output()
        .into_iter()
        .filter(|event| event["type"] == "tool_execution_end" && event["isError"] == true);
    assert_eq!(failures.count(), 5);
}

#[test]
fn a_waiting_tool_gives_way_to_a_steer_and_the_answer_can_be_collected() {
    let world = World::new();
    let _pis = (world.rpc("boss", &[]), world.rpc("worker", &[]));
    let ask = json!({ "sessionName": "worker", "message": "@stall slow\n@say worth the wait", "wait_until": "turn_end" });
    world.send("boss", &tool_call(ask), "steer");
    world.model().wait_for_stall("slow");
    assert_eq!(world.pix(&["send", "boss", "news", "--mode", "steer", "--wait"]).ok(), "echo: news");
    let request = world.model().last_body().to_string();
    let id = &request.split_once("messageId=").unwrap().1[..16];
    world.model().release("slow");
    assert_eq!(world.ask("boss", &tool_call(json!({ "messageId": id }))), "result: worth the wait");
}

#[test]
fn results_are_compact_until_expanded_and_escape_cancels_the_call() {
    let world = World::new();
    let (boss, _worker) = (world.tui("boss", &[]), world.rpc("worker", &[]));
    let script = |message: &str| {
        let args = json!({ "sessionName": "worker", "message": message, "mode": "follow_up", "wait_until": "turn_end" });
        world.model().next(&tool_call(args));
    };
    script("Count for me");
    world.model().next(r"@say one\ntwo\nthree\nfour\nfive\nsix\n**seven**");
    world.model().next("@say Done.");
    boss.enter("go");
    let compact = boss.wait_for("Done.");
    assert_has(&compact, "send_to_session sessionName=worker");
    assert!(
        compact.contains("five") && compact.contains("to expand") && !compact.contains("seven"),
        "{compact}"
    );
    boss.press("C-o");
    assert!(!boss.wait_for("seven").contains("**"));

    world.occupy("worker", "busy");
    script("never mind");
    boss.enter("again");
    world.wait_for_states(&["answered", "delivered", "queued"]);
    boss.press("Escape");
    world.wait_for_states(&["answered", "delivered", "cancelled"]);
    world.wait_for_status("boss", "idle");
}

#[test]
fn slash_commands_show_their_result_and_stay_out_of_the_conversation() {
    let world = World::new();
    let (boss, worker) = (world.tui("boss", &[]), world.rpc("worker", &[]));
    boss.enter("/control-sessions");
    assert_has(&boss.wait_for("(this one) boss"), &text(&worker.session["short_id"]));
    boss.enter("/pix send worker don't panic --wait");
    boss.wait_for("echo: don't panic");
    boss.enter("/pix sned");
    boss.wait_for("Did you mean `send`");
    assert_eq!(world.session("boss")["messages"], 0);
}

#[test]
fn the_script_asks_for_the_session_and_the_text_on_a_terminal() {
    let world = World::new();
    let (_other, worker) = (world.rpc("other", &[]), world.rpc("worker", &[]));
    let shell = world.pane(&["pix", "run", "send_to_session.lua"]);
    shell.wait_for("other");
    shell.type_text("work");
    until("the filter", || !shell.screen().contains("other"));
    shell.press("Enter");
    shell.wait_for("Text");
    shell.enter("typed by hand");
    assert_eq!(shell.exit_code(), 0);
    world.pix(&["wait", "worker"]).ok();
    assert_eq!(prompts(&worker.session), ["typed by hand"]);

    let shell = world.pane(&["pix", "last"]);
    shell.wait_for("worker");
    shell.press("C-c");
    assert_eq!(shell.exit_code(), 130);
}

#[test]
fn the_default_tools_add_few_characters_to_a_request() {
    let world = World::new();
    let size = |args: &[&str]| {
        world.start_pi(&[args, &["-p", "hi"]].concat()).finish().ok();
        world.model().last_body().to_string().chars().count()
    };
    let added = size(&[]) - size(&["--no-extensions"]);
    assert!((1..=4_000).contains(&added), "{added}");
}

#[test]
fn the_model_searches_with_bounded_output() {
    let world = World::new();
    let mut file = world.session_file("past", "project");
    (0..60).for_each(|n| _ = file.add(user(&format!("needle {n} {}", "hay ".repeat(5_000)))));
    let _pi = world.rpc("worker", &[]);
    let found =
        world.ask("worker", r#"@tool search_sessions {"query":"needle","session":"past","limit":1000}"#);
    assert!(found.matches("\n  needle").count() == 25 && found.len() < 10_000, "{found}");
    assert_eq!(
        world.ask("worker", r#"@tool search_sessions {"query":"absent","session":"past"}"#),
        "result: Nothing found."
    );
}
