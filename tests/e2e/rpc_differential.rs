//! `pix rpc` on a terminal's session, against `pi --mode rpc`.

use std::collections::BTreeSet;
use std::io::Write;

use serde_json::{Value, json};

use crate::world::*;

/// One a line. `$SECOND` is the id of the second prompt, and `$FILE` the first session's file.
const COMMANDS: &str = r#"
{"type":"get_state","id":"text"}
{"type":"get_last_assistant_text","id":7}
{"type":"compact"}
{"type":"prompt","message":"@tool bash {\"command\":\"true\"}"} SETTLES
{"type":"prompt","message":"@say a\u2028b"} SETTLES
{"type":"prompt"}
{"type":"prompt","message":"/show"}
{"type":"prompt","message":"/break"}
{"type":"steer","message":"queued steer"}
{"type":"follow_up","message":"queued follow-up"}
{"type":"steer","message":"/show"}
{"type":"follow_up"}
{"type":"clear_queue"}
{"type":"abort"}
{"type":"get_available_models"}
{"type":"set_model","provider":"scripted","modelId":"thinker"}
{"type":"set_model","provider":"scripted","modelId":"none"}
{"type":"set_thinking_level","level":"high"}
{"type":"set_thinking_level","level":"bogus"}
{"type":"cycle_thinking_level"}
{"type":"get_available_thinking_levels"}
{"type":"cycle_model"}
{"type":"cycle_thinking_level"}
{"type":"set_steering_mode","mode":"all"}
{"type":"set_follow_up_mode","mode":"all"}
{"type":"set_auto_compaction","enabled":false}
{"type":"set_auto_retry","enabled":true}
{"type":"prompt","message":"@fail 500 1 overloaded KEY\n@say again"} SETTLES
{"type":"abort_retry"}
{"type":"bash","id":"b","command":"echo out; exit 3"}
{"type":"abort_bash"}
{"type":"set_session_name","name":" renamed "}
{"type":"set_session_name","name":" "}
{"type":"set_session_name"}
{"type":"get_session_stats"}
{"type":"export_html","outputPath":"out.html"}
{"type":"export_html","outputPath":"/nowhere/out.html"}
{"type":"get_fork_messages"}
{"type":"get_entries"}
{"type":"get_entries","since":"$SECOND"}
{"type":"get_entries","since":"none"}
{"type":"get_tree"}
{"type":"get_messages"}
{"type":"get_commands"}
{"type":"compact","customInstructions":"briefly"}
{"type":"get_state"}
{"type":"unheard_of","id":"u"}
{"id":"untyped"}
{"type":"get_state"
[]
{"type":"fork","entryId":"none"}
{"type":"switch_session"}
{"type":"switch_session","sessionPath":"out.html"}
{"type":"clone"}
{"type":"get_fork_messages"}
{"type":"fork","entryId":"$SECOND"}
{"type":"get_messages"}
{"type":"new_session","parentSession":"$FILE"}
{"type":"get_state"}
{"type":"switch_session","sessionPath":"$FILE"}
{"type":"get_last_assistant_text"}
"#;

/// What each command causes, up to its response or the end of its run.
fn play(rpc: &Rpc, key: &str) -> Vec<Value> {
    let file = text(&rpc.call(json!({ "type": "get_state" }))["sessionFile"]);
    let mut second = String::new();
    let mut outputs = Vec::new();
    for line in COMMANDS.trim().lines() {
        let (line, last) =
            line.strip_suffix(" SETTLES").map_or((line, "response"), |line| (line, "agent_settled"));
        let before = rpc.output().len();
        let line = line.replace("$SECOND", &second).replace("$FILE", &file).replace("KEY", key);
        writeln!(rpc.process.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        let output = eventually(&line, || {
            Some(rpc.output().split_off(before)).filter(|new| new.iter().any(|record| record["type"] == last))
        });
        if line.contains("get_fork_messages") {
            second = text(&output[0]["data"]["messages"][1]["entryId"]);
        }
        outputs
            .push(serde_json::from_str(&normalised(&output.into()).to_string().replace(key, "KEY")).unwrap());
    }
    outputs
}

#[test]
fn every_command_gets_the_same_response_and_events() {
    let world = World::new();
    let shower = extension("shower");
    let reset = || {
        world.edit_pi_file("settings.json", |settings| {
            *settings = json!({
                "defaultProvider": "scripted", "defaultModel": "completions",
                "retry": { "baseDelayMs": 10 }, "compaction": { "keepRecentTokens": 1 },
            })
        })
    };
    reset();
    let expected = play(&world.rpc("subject", &["-e", &shower]), "first-key");
    reset();
    let _terminal = world.tui("subject", &["-e", &shower]);
    let actual = play(&world.client("subject"), "other-key");

    for ((line, expected), actual) in COMMANDS.trim().lines().zip(&expected).zip(&actual) {
        let [actual, expected] = [actual, expected].map(|output| output.as_array().unwrap());
        for (actual, expected) in actual.iter().zip(expected) {
            assert!(actual == expected, "{line}\npix: {actual}\n Pi: {expected}");
        }
        assert_eq!(actual.len(), expected.len(), "{line}");
    }
    let responses = expected.iter().flat_map(|output| output.as_array().unwrap());
    let succeeded: BTreeSet<_> = responses
        .filter(|record| record["type"] == "response" && record["success"] == true)
        .map(|record| text(&record["command"]))
        .collect();
    assert_eq!(succeeded.len(), 33, "{succeeded:?}");
}

#[test]
fn pis_own_client_works_through_the_documented_shim() {
    let world = World::new();
    let _pi = world.rpc("api", &[]);
    let page = std::fs::read_to_string(format!("{ROOT}/docs/sharing.md")).unwrap();
    let shim = world.write("pix-rpc.mjs", page.split("```js\n").nth(1).unwrap().split("```").next().unwrap());
    let mut node = world.command("node");
    node.arg(extension("rpc-client")).arg(shim).arg("api");
    assert_eq!(Running::start(&mut node, b"").finish().ok(), "agent_settled, from the client, api");
}
