use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::Api::{
    AnthropicMessages as Anthropic, OpenaiCodexResponses as Codex, OpenaiCompletions as Completions,
};
use super::*;

const MARK: &str = r#""cache_control":{"type":"ephemeral"}"#;

fn marked(text: &str) -> String {
    text.replace("MARK", MARK)
}

#[test]
fn everything_else_stays_byte_for_byte() {
    let capture = r#"{ "z":1.50, "max_tokens" : 5000,"messages":[ {"content":[{MARK, "text":"\ud83d","type":"text"}],"role":"user"} ],"a":1e2}"#;
    let tail = r#"{"messages":[{"role":"assistant","content":"hi"},{"role":"user","content":[{"type":"text",MARK}]}]}"#;
    let expected = r#"{ "z":1.50, "max_tokens" : 2000,"messages":[ {"content":[{"text":"\ud83d","type":"text"}],"role":"user"},{"role":"assistant","content":[{"type":"text","text":"hi",MARK}]},{"role":"user","content":[{"type":"text"}]} ],"a":1e2}"#;
    assert_eq!(extend(Anthropic, &marked(capture), &marked(tail), Some(2000)).unwrap(), marked(expected));
}

#[test]
fn user_turns_are_joined_also_across_an_effort_setting() {
    let effort = r#"{"role":"system","content":[],"output_config":{"effort":"high"}}"#;
    let body = |messages: &str| format!(r#"{{"messages":[{}]}}"#, messages.replace("EFFORT", effort));
    let capture = body(r#"{"role":"user","content":"a"},EFFORT"#);
    let joined =
        r#"{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]},EFFORT"#;
    assert_eq!(
        extend(Anthropic, &capture, &body(r#"{"role":"user","content":"b"},EFFORT"#), None).unwrap(),
        body(joined)
    );
    let reply = r#"EFFORT,{"role":"assistant","content":"b"}"#;
    let expected = body(&format!(r#"{{"role":"user","content":"a"}},{reply}"#));
    assert_eq!(extend(Anthropic, &capture, &body(reply), None).unwrap(), expected);
}

#[test]
fn a_system_update_moves_behind_the_question_and_a_fork_keeps_its_own() {
    let body = |messages: &str| marked(&format!(r#"{{"messages":[{messages}]}}"#));
    let (update, reply) =
        (r#"{"role":"system","content":[{"type":"text",MARK}]}"#, r#"{"role":"assistant"}"#);
    let capture = body(&format!(r#"{{"role":"user","content":[1]}},{update}"#));
    let spliced =
        extend(Anthropic, &capture, &body(&format!(r#"{{"role":"user","content":[2]}},{reply}"#)), None);
    assert_eq!(spliced.unwrap(), body(&format!(r#"{{"role":"user","content":[1,2]}},{update},{reply}"#)));

    let own = body(
        r#"{"role":"developer","content":"prompt"},{"role":"user"},{"role":"developer","content":"later"}"#,
    );
    let spliced = Fork::default().splice(Completions, &body(reply), &own).unwrap();
    assert_eq!(
        spliced,
        body(&format!(r#"{reply},{{"role":"user"}},{{"role":"developer","content":"later"}}"#))
    );
}

#[test]
fn two_efforts_never_follow_each_other() {
    let body = |items: &str| {
        format!(r#"{{"input":[{}]}}"#, items.replace('E', r#"{"type":"configuration_update"}"#))
    };
    assert_eq!(extend(Codex, &body("1,E"), &body("E,2,3,E"), None).unwrap(), body("1,E,2,3,E"));
    assert_eq!(Fork::default().splice(Codex, &body("1,E"), &body("E,2,E")).unwrap(), body("1,E,2,E"));
}

#[test]
fn the_cap_has_a_floor_and_stays_above_a_thinking_budget() {
    let cap = |api: Api, fields: Value, tail_fields: Value, limit| {
        let body = |mut fields: Value| {
            (fields["messages"], fields["input"]) =
                (json!([{ "role": "user" }]), json!([{ "role": "user" }]));
            fields.to_string()
        };
        let spliced: Value =
            serde_json::from_str(&extend(api, &body(fields), &body(tail_fields), limit).ok()?).unwrap();
        Some(
            ["max_tokens", "max_completion_tokens", "max_output_tokens"]
                .map(|key| spliced[key].as_u64().unwrap_or(0)),
        )
    };
    let thinking = |max: u64| json!({ "max_tokens": max, "thinking": { "budget_tokens": 8000 } });
    assert_eq!(cap(Anthropic, thinking(20_000), json!({}), Some(1024)), Some([9024, 0, 0]));
    assert_eq!(cap(Anthropic, thinking(8002), json!({}), None), None);
    assert_eq!(cap(Completions, json!({ "max_tokens": 2000 }), json!({}), Some(5000)), Some([1996, 0, 0]));
    assert_eq!(cap(Completions, json!({ "max_tokens": 1025 }), json!({}), None), None);
    assert_eq!(cap(Completions, json!({}), json!({ "max_completion_tokens": 1 }), None), Some([0, 8192, 0]));
    assert_eq!(cap(Codex, json!({}), json!({}), Some(2000)), Some([0, 0, 0]));
}

#[test]
fn a_fork_gains_only_tools_that_are_new_or_referenced() {
    let body = |tools: &[&str], content: Value| {
        let tools: Vec<_> = tools.iter().map(|name| json!({ "name": name, "cache_control": {} })).collect();
        let messages =
            json!([{ "role": "system", "content": "prompt" }, { "role": "user", "content": content }]);
        json!({ "tools": tools, "messages": messages, "max_tokens": 4000 }).to_string()
    };
    let (mut fork, capture) = (Fork::default(), body(&["read"], "a".into()));
    let mut tools = |own: String| {
        let spliced: Value = serde_json::from_str(&fork.splice(Anthropic, &capture, &own).unwrap()).unwrap();
        assert_eq!(spliced["messages"].as_array().unwrap().len(), 2);
        spliced["tools"].as_array().unwrap()[1..].to_vec()
    };
    assert!(tools(body(&["read", "own"], "b".into())).is_empty());
    assert_eq!(tools(body(&["own", "later"], "b".into())), [json!({ "name": "later" })]);
    let found =
        json!([{ "type": "tool_result", "content": [{ "type": "tool_reference", "tool_name": "own" }] }]);
    assert_eq!(tools(body(&["own"], found)), [json!({ "name": "own" })]);
    assert!(fork.splice(Anthropic, &capture, &body(&[], "long ".repeat(3000).into())).is_err());
}

/// Real markers hold `ephemeral`; those that are only data hold `data`.
fn conversation(first: usize) -> impl Strategy<Value = Value> {
    let data = json!({ "cache_control": "data", "content": [{ "cache_control": "data" }] });
    let input = data.clone();
    let block = (0..3, "[a-z\"\\\\é{}]{0,6}", any::<bool>()).prop_map(move |(kind, text, is_marked)| {
        let mut block = match kind {
            0 => json!({ "type": "text", "text": text }),
            1 => json!({ "type": "tool_use", "input": input }),
            _ => json!({ "type": "tool_result", "content": [{ "type": "text", "text": text }] }),
        };
        if is_marked {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
        block
    });
    let turns = prop::collection::vec(prop::collection::vec(block, 1..4), 1..5);
    (turns, 0..20_000_u64, 0..9000_u64).prop_map(move |(turns, cap, budget)| {
        let turn = |(at, content)| json!({ "role": (["user", "assistant"][(first + at) % 2]), "content": content });
        json!({
            "tools": [{ "name": "t", "input_schema": { "properties": data }, "cache_control": { "type": "ephemeral" } }],
            "messages": turns.into_iter().enumerate().map(turn).collect::<Value>(),
            "max_tokens": cap,
            "thinking": { "budget_tokens": budget },
        })
    })
}

fn blocks_unmarked(body: &Value) -> Vec<Value> {
    let messages = body["messages"].as_array().unwrap().iter();
    let mut blocks: Vec<_> =
        messages.flat_map(|message| message["content"].as_array().unwrap().clone()).collect();
    blocks.iter_mut().for_each(|block| drop(block.as_object_mut().unwrap().shift_remove("cache_control")));
    blocks
}

/// The rules that hold for both kinds of splice. Returns how many markers there are.
fn check(capture: &Value, tail: &Value, spliced: &str) -> usize {
    let body: Value = serde_json::from_str(spliced).unwrap();
    assert_eq!(blocks_unmarked(&body), [blocks_unmarked(capture), blocks_unmarked(tail)].concat());
    assert_eq!(body["tools"][0]["input_schema"], capture["tools"][0]["input_schema"]);
    let roles: Vec<_> = body["messages"].as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert!(roles.windows(2).all(|pair| pair != ["user", "user"]));
    let [cap, captured, budget] =
        [&body["max_tokens"], &capture["max_tokens"], &capture["thinking"]["budget_tokens"]]
            .map(|n| n.as_u64().unwrap());
    assert!(cap >= 1024 && cap > budget && cap < captured);
    spliced.matches("ephemeral").count()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn generated_bodies_keep_the_rules(capture in conversation(0), tail in (0..2_usize).prop_flat_map(conversation), limit in prop::option::of(0..9000_u64)) {
        let (text, own) = (format!("{capture:#}"), tail.to_string());
        match extend(Anthropic, &text, &own, limit) {
            Ok(spliced) => prop_assert!(check(&capture, &tail, &spliced) <= text.matches("ephemeral").count()),
            Err(error) => prop_assert_eq!(error.kind, crate::base::error::Kind::Limit),
        }
        if let Ok(spliced) = Fork::default().splice(Anthropic, &text, &own) {
            let offered = text.matches("ephemeral").count() + tail["messages"].to_string().matches("ephemeral").count();
            prop_assert_eq!(check(&capture, &tail, &spliced), offered.min(4));
        }
    }

    #[test]
    fn damaged_bodies_are_errors_or_json(body in conversation(0), damage in prop::collection::vec((any::<prop::sample::Index>(), "[\\[\\]{}\",:0a]{0,2}|null"), 1..4)) {
        let (whole, mut damaged) = (body.to_string(), body.to_string().into_bytes());
        for (place, text) in damage {
            let at = place.index(damaged.len());
            damaged.splice(at..=at, text.bytes());
        }
        let damaged = String::from_utf8_lossy(&damaged);
        for (capture, tail) in [(&*damaged, &*whole), (&whole, &damaged)] {
            for spliced in [extend(Anthropic, capture, tail, None), Fork::default().splice(Anthropic, capture, tail)].into_iter().flatten() {
                prop_assert!(serde_json::from_str::<Value>(&spliced).is_ok(), "{}", spliced);
            }
        }
    }
}
