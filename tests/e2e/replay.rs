//! Side calls and forks, as the provider receives them.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

/// Its tools, system prompt and messages, block by block and without cache markers.
fn prompt_of(request: &Value) -> Vec<Value> {
    let body = &request["body"];
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let split = |message: Value| match message["content"].as_array() {
        Some(blocks) if body["system"].is_array() => blocks.clone(),
        _ => vec![message],
    };
    let messages = [list(&body["messages"]), list(&body["input"])].concat().into_iter().flat_map(split);
    let mut blocks: Vec<_> =
        [list(&body["tools"]), list(&body["system"])].concat().into_iter().chain(messages).collect();
    blocks.iter_mut().for_each(|block| drop(block.as_object_mut().unwrap().shift_remove("cache_control")));
    blocks
}

/// Returns what `later` adds.
#[track_caller]
fn assert_extends(later: &Value, earlier: &Value) -> String {
    let (whole, prefix) = (prompt_of(later), prompt_of(earlier));
    assert_eq!(whole[..prefix.len()], prefix);
    let settings = |request: &Value| {
        let mut body = request["body"].as_object().unwrap().clone();
        body.retain(|key, _| {
            !key.starts_with("max_")
                && !["messages", "input", "tools", "system", "thread"].contains(&key.as_str())
        });
        let routing =
            ["session-id", "session_id", "x-session-affinity", "x-session-id", "x-client-request-id"];
        (body, routing.map(|name| request["headers"][name].clone()))
    };
    assert_eq!(settings(later), settings(earlier));
    json!(whole[prefix.len()..]).to_string()
}

fn last_request(world: &World) -> Value {
    world.model().requests().pop().unwrap()
}

/// Adds the provider `more`, with models that take other APIs or keep state.
fn add_models(world: &World) {
    let origin = format!("http://127.0.0.1:{}", world.model().port);
    let claims = json!({ "https://api.openai.com/auth": { "chatgpt_account_id": "account" } }).to_string();
    let token = format!("a.{}.b", base64::Engine::encode(&base64::prelude::BASE64_STANDARD, claims));
    let affinity = json!({ "sendSessionAffinityHeaders": true });
    let models = json!([
        { "id": "completions", "api": "openai-completions", "compat": affinity },
        { "id": "responses", "api": "openai-responses" },
        { "id": "azure", "api": "azure-openai-responses" },
        { "id": "codex", "api": "openai-codex-responses" },
        { "id": "messages", "api": "anthropic-messages", "compat": affinity, "reasoning": true },
        { "id": "threads", "api": "anthropic-messages", "compat": { "supportsMessageThreads": true } },
    ]);
    world.edit_pi_file("models.json", |file| {
        file["providers"]["more"] = json!({ "baseUrl": origin, "apiKey": token, "models": models });
    });
}

#[test]
fn a_side_call_extends_the_last_request_and_leaves_the_next_alone() {
    let world = World::new();
    add_models(&world);
    world.edit_pi_file("settings.json", |settings| settings["transport"] = "sse".into());
    let pi = world.rpc("api", &["-e", &extension("stamper")]);
    for model in ["completions", "responses", "azure", "codex", "messages"] {
        pi.call(json!({ "type": "set_model", "provider": "more", "modelId": model }));
        world.ask("api", "@say the reply");
        let main = last_request(&world);
        assert_eq!(main["body"]["stamp"], "edited");
        let first = world.json(&["btw", "api", "first aside", "--new"]);
        assert_eq!((&first["replayed"], &first["reason"]), (&json!(true), &Value::Null), "{model}");
        let added = assert_extends(&last_request(&world), &main);
        assert!(added.contains("the reply") && added.contains("first aside"), "{added}");

        // In a tool, whose call has no result yet.
        let command = format!("touch {model}; while [ -e {model} ]; do sleep 0.02; done");
        let id = world.send("api", &tool("bash", json!({ "command": command })), "follow_up");
        let flag = world.home.join("project").join(model);
        until("the tool to run", || flag.exists());
        let busy = last_request(&world);
        assert!(!assert_extends(&busy, &main).contains("aside"));
        world.model().next(&tool("bash", json!({ "command": "touch never" })));
        assert_eq!(world.json(&["btw", "api", "second aside"])["replayed"], true, "{model}");
        let added = assert_extends(&last_request(&world), &busy);
        assert!(added.contains("first aside") && added.contains("second aside"), "{added}");
        std::fs::remove_file(flag).unwrap();
        world.pix(&["mail", "wait", &id]).ok();
        assert!(!assert_extends(&last_request(&world), &busy).contains("aside"));
    }
    assert!(!world.home.join("project/never").exists());
    let file = std::fs::read_to_string(text(&pi.session["file"])).unwrap();
    assert_eq!((file.matches(r#""type":"usage""#).count(), file.contains("aside")), (10, false));
}

#[test]
fn an_anthropic_thread_and_a_codex_socket_go_on_after_a_side_call() {
    let world = World::new();
    add_models(&world);
    let pi = world.rpc("api", &[]);
    for (model, link) in
        [("threads", "/body/thread/previous_message_id"), ("codex", "/body/previous_response_id")]
    {
        pi.call(json!({ "type": "set_model", "provider": "more", "modelId": model }));
        world.ask("api", "one");
        let reply = format!("reply{}", world.model().requests().len());
        assert_eq!(world.json(&["btw", "api", "aside"])["replayed"], true);
        assert_eq!(last_request(&world).pointer(link), None);
        world.ask("api", "two");
        assert_eq!(last_request(&world).pointer(link), Some(&json!(reply)), "{model}");
    }
}

#[test]
fn without_a_usable_capture_the_call_is_rebuilt_and_says_why() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    let reason = || {
        let call = world.json(&["btw", "api", "aside", "--new"]);
        assert_eq!(call["replayed"], false);
        text(&call["reason"])
    };
    assert_has(&reason(), "no request since");
    world.ask("api", "remember this");
    world.model().next("@fail 400 1 no such prefix");
    assert_has(&reason(), "no such prefix");
    assert_has(&last_request(&world)["body"].to_string(), "echo: remember this");
    pi.call(json!({ "type": "set_model", "provider": "scripted", "modelId": "messages" }));
    assert_has(&reason(), "no request since");
    world.ask("api", "again");
    let long = world.pix_with_input(&["btw", "api"], "word ".repeat(13_000).as_bytes());
    assert_has(&long.stderr, "too little room");
    world.pix(&["clear", "api"]).ok();
    assert_has(&reason(), "no request since");

    world.ask("api", "once more");
    world.model().next("@stall late");
    world.pix(&["btw", "api", "aside", "--timeout", "1"]).fails(124, "the model did not answer");
    world.model().next("@stall interrupted");
    let asking = world.start(&["btw", "api", "aside"]);
    world.model().wait_for_stall("interrupted");
    asking.signal(Signal::INT);
    assert_eq!(asking.finish().code, Some(130));
    until("both requests to be cancelled", || {
        json_lines(&world.home.join(".pi/agent/abandoned.jsonl")).len() == 2
    });
    assert_eq!(last_request(&world)["stall"], "interrupted", "a cancelled replay is not rebuilt");
}

#[test]
fn people_and_other_sessions_ask_and_get_recaps() {
    let world = World::new();
    world.model().count_cache();
    let terminal = world.tui("api", &[]);
    let _other = world.rpc("other", &[]);
    world.ask("api", "hello");
    world.model().next("@say on the side");
    terminal.enter("/btw what's going on?");
    terminal.wait_for("on the side");
    terminal.wait_for("input tokens came from the cache");
    let asked =
        tool("send_to_session", json!({ "sessionName": "api", "action": "btw", "message": "from other" }));
    world.ask("other", &asked);
    assert_has(&last_request(&world)["body"]["messages"].to_string(), "echo: This is a side question");

    world.model().next("@say Goal.\\n\\nNext.\\nMore.");
    let recap = world.json(&["recap", "api"]);
    assert!(recap["tokens"]["cache_read"].as_u64() > recap["tokens"]["input"].as_u64(), "{recap}");
    until("the recap to be published", || world.session("api")["fields"]["recap"] == "Goal.\nNext.");
    assert_eq!(world.json(&["summary", "api"])["replayed"], true);

    world.config("[plugins.recap]\nafter_idle = 0.05");
    until("an automatic recap", || {
        world.ask("api", "go on");
        text(&world.session("api")["fields"]["recap"]).starts_with("echo: Someone")
    });
}

#[test]
fn a_side_call_sees_shell_commands_and_escape_cancels_it_before_the_run() {
    let world = World::new();
    let terminal = world.tui("api", &[]);
    world.ask("api", "first");
    world.client("api").call(json!({ "type": "bash", "command": "echo ZEBRA$((40+2))" }));
    assert_eq!(world.json(&["btw", "api", "what did it print?"])["replayed"], true);
    assert_has(&world.model().last_body().to_string(), "ZEBRA42");

    world.occupy("api", "run");
    world.model().next("@stall side");
    terminal.enter("/btw how far?");
    terminal.wait_for("esc cancels");
    terminal.press("Escape");
    terminal.wait_for("Cancelled /btw");
    world.model().release("run");
    world.wait_for_states(&["answered", "answered"]);
}

#[test]
fn compaction_is_written_by_replay_or_left_to_pi() {
    let world = World::new();
    world.edit_pi_file("settings.json", |settings| settings["compaction"] = json!({ "keepRecentTokens": 1 }));
    let pi = world.rpc("api", &[]);
    let talk = || {
        world.ask("api", &tool("write", json!({ "path": "made.txt", "content": "x" })));
        world.ask("api", "second");
        last_request(&world)
    };
    let main = talk();
    world.model().next("@say the summary");
    let report = world.json(&["compact", "api", "mind the tests"]);
    assert_has(&assert_extends(&last_request(&world), &main), "mind the tests");
    assert_eq!(
        (&report["replayed"], &report["text"]),
        (&json!(true), &json!("the summary\n\n<modified-files>\nmade.txt\n</modified-files>"))
    );
    assert_eq!(world.json(&["btw", "api", "aside"])["replayed"], false);
    assert_has(&talk()["body"].to_string(), "the summary");

    world.model().next("@cut\n@say half a summ");
    let outcome = world.pix(&["compact", "api"]);
    assert_has(&outcome.ok(), "Compacted");
    assert_has(&outcome.stderr, "Not replayed: the replay gave no whole summary");

    talk();
    world.model().next("@stall cancelled");
    let compacting = world.start(&["compact", "api"]);
    world.model().wait_for_stall("cancelled");
    compacting.signal(Signal::INT);
    world.pix(&["wait", "api"]).ok();
    let is_by_replay =
        || text(&pi.call(json!({ "type": "compact" }))["summary"]).starts_with("echo: The earlier part");
    assert!(!is_by_replay(), "Pi's own compactions are its own");
    world.config("[plugins.compact]\nautomatic = true");
    until("the setting to apply", || {
        talk();
        is_by_replay()
    });
}

#[test]
fn a_fork_sends_its_parents_request_and_keeps_its_own_limits() {
    let world = World::new();
    add_models(&world);
    world.agent("reader.md", "---\nexclude-tools: bash\n---\nOnly read.");
    let parent = world.rpc("parent", &[]);
    for model in ["completions", "responses", "messages"] {
        parent.call(json!({ "type": "set_model", "provider": "more", "modelId": model }));
        let before = world.model().requests().len();
        let arguments =
            json!({ "agent": "reader", "task": "the task", "fork": true, "wait": true, "label": model });
        world.model().next(&tool("delegate", arguments));
        world.model().next(&tool("bash", json!({ "command": "touch never" })));
        let answer = world.ask("parent", "hand it over");
        assert!(
            answer.contains("Tool bash not found") && !answer.contains("not on its parent's cache"),
            "{answer}"
        );
        let requests = world.model().requests().split_off(before);
        let added = assert_extends(&requests[1], &requests[0]);
        for part in ["still running in the parent", "Only read.", "/project", "the task"] {
            assert_has(&added, part);
        }
        assert_extends(&requests[2], &requests[1]);
    }
    assert!(!world.home.join("project/never").exists());

    let args = ["--json", "delegate", "general", "task", "--fork", "--wait", "--model", "scripted/responses"];
    let other = world.pix_inside(&parent.session, &args).json();
    assert_has(&text(&other["fork"]["reason"]), "its model is not more/messages");
    assert_has(&last_request(&world)["body"].to_string(), "hand it over");
    assert!(!text(&other["result"]["text"]).contains("Status: done"), "its parent's replies are not its own");
    world.pix(&["delegate", "general", "task", "--fork"]).fails(2, "needs a calling session");
}

#[test]
fn the_scripted_model_refuses_what_providers_refuse() {
    let world = World::new();
    let marked = json!({ "type": "text", "text": "x", "cache_control": {} });
    let call = json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "a" }] });
    let effort = json!({ "type": "configuration_update" });
    let out_of_place = json!([{ "role": "user" }, { "role": "system" }, { "role": "user" }]);
    for (path, body, said) in [
        ("messages", json!({ "messages": [{ "role": "user", "content": vec![marked; 5] }] }), "at most 4"),
        ("messages", json!({ "max_tokens": 2000, "thinking": { "budget_tokens": 2000 } }), "must be greater"),
        ("messages", json!({ "messages": [call] }), "has no result"),
        ("messages", json!({ "messages": out_of_place }), "must follow"),
        ("responses", json!({ "input": [effort, effort] }), "in a row"),
        ("chat/completions", json!({ "messages": [{ "role": "tool", "tool_call_id": "a" }] }), "must answer"),
    ] {
        let url = format!("http://127.0.0.1:{}/v1/{path}", world.model().port);
        let script = "fetch(process.argv[1], { method: 'POST', body: process.argv[2] }).then((r) => r.text()).then(console.log)";
        assert_has(
            &Running::start(world.command("node").args(["-e", script, &url, &body.to_string()]), b"")
                .finish()
                .ok(),
            said,
        );
    }
}

#[test]
fn side_calls_and_forks_keep_the_rules_of_every_model_in_pis_catalogue() {
    let world = World::new();
    let (script, port) = (format!("{ROOT}/tests/catalogue/main.ts"), world.model().port.to_string());
    let report = world.command("node").args([&script, &port]).output().unwrap();
    let said = String::from_utf8_lossy(&[report.stdout, report.stderr].concat()).into_owned();
    assert!(report.status.success(), "{said}");
    assert!(said.split(' ').next().unwrap().parse::<u32>().unwrap() > 80, "{said}");
}

#[test]
fn a_fork_whose_replay_is_refused_sends_its_own_request_and_says_so() {
    let world = World::new();
    let parent = world.rpc("parent", &[]);
    world.ask("parent", "@tokens 900000\n@say expensive");
    world.model().next("@fail 400 1 no such prefix");
    world.model().next("@tokens 10\n@say forked");
    let forking = ["--json", "delegate", "general", "task", "--fork", "--wait", "--no-auto-exit"];
    let delegation = world.pix_inside(&parent.session, &forking).json();
    assert_eq!(
        (&delegation["result"]["text"], &delegation["fork"]["replayed"]),
        (&json!("forked"), &json!(false))
    );
    assert_has(&text(&delegation["fork"]["reason"]), "no such prefix");
    assert!(delegation["result"]["cost"].as_f64().unwrap() < 0.01, "its parent's cost is not its own");
    let window = text(&delegation["window"]);
    until("the notice", || {
        world.tmux(&["capture-pane", "-pJ", "-t", &window]).ok().contains("no longer reads")
    });
}

#[test]
fn a_fork_in_a_worktree_is_told_its_folder_and_kept_out_of_its_parents() {
    let world = World::new();
    world.repository();
    let (parent, checkout) = (world.rpc("parent", &[]), world.home.join("project"));
    world.ask("parent", "hello");
    let write = |path: &str| tool("write", json!({ "path": path, "content": "x" }));
    let calls = [
        write(&format!("{}/sub/new", checkout.display())),
        write("@~/project/sub/../new"),
        tool(
            "edit",
            json!({ "path": checkout.join("sub/file"), "edits": [{ "oldText": "one", "newText": "two" }] }),
        ),
        tool("bash", json!({ "command": format!("cd '{}' && touch new", checkout.display()) })),
        write("sub/new"),
    ];
    calls.iter().for_each(|call| world.model().next(call));
    let forking = ["--json", "delegate", "general", "task", "--fork", "--worktree", "--wait"];
    let tree = text(&world.pix_inside(&parent.session, &forking).json()["worktree"]);
    let seen = world.model().last_body().to_string();
    assert_has(&seen, &format!("HAS CHANGED. Your folder is {tree}"));
    assert_has(&seen, &format!("so use {tree}/sub/new"));
    assert_eq!(seen.matches("read-only for you").count(), 4);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert!(std::path::Path::new(&tree).join("sub/new").exists());
}

#[test]
fn a_compaction_that_another_extension_wrote_is_not_called_replayed() {
    let world = World::new();
    world.edit_pi_file("settings.json", |settings| settings["compaction"] = json!({ "keepRecentTokens": 1 }));
    let summarizer = "export default (pi) => pi.on('session_before_compact', ({ preparation }) =>
        ({ compaction: { ...preparation, summary: 'theirs' } }));";
    world.write(".pi/agent/extensions/z-summarizer.ts", summarizer);
    let _pi = world.rpc("api", &[]);
    ["first", "second"].iter().for_each(|prompt| drop(world.ask("api", prompt)));
    let report = world.json(&["compact", "api"]);
    assert_eq!((&report["text"], &report["replayed"]), (&json!("theirs"), &json!(false)));
    assert!(report["cost"].as_f64().unwrap() > 0.0, "the replay was paid for: {report}");
}
