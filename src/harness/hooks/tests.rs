use super::*;

fn after(event: &str, answers: Value) -> (Value, Vec<Flaw>) {
    let mut chain = Chain::new(Hook::named(event).unwrap(), json!({ "type": event }), Tier::Small);
    let mut flaws = Vec::new();
    for answer in answers.as_array().unwrap() {
        if !chain.is_decided {
            flaws.extend(chain.take("one", answer.clone()).err());
        }
    }
    (chain.outcome(), flaws)
}

fn outcome(event: &str, answers: Value) -> Value {
    let (outcome, flaws) = after(event, answers);
    assert_eq!(flaws, []);
    outcome
}

#[test]
fn no_answer_changes_nothing() {
    for (event, _) in HOOKS {
        assert_eq!(outcome(event, json!([null, false])), Value::Null, "{event}");
    }
}

#[test]
fn a_later_handler_sees_the_changes_and_a_decision_ends_the_chain() {
    let mut chain = Chain::new(Hook::Input, json!({ "text": "a" }), Tier::Medium);
    chain.take("one", json!({ "action": "transform", "text": "b" })).unwrap();
    assert_eq!((&chain.event["text"], chain.is_decided), (&json!("b"), false));
    assert_eq!(chain.outcome(), json!({ "action": "transform", "text": "b" }));
    let answers = json!([{ "input": { "a": 1 } }, "no", { "input": { "a": 2 } }]);
    assert_eq!(outcome("tool_call", answers), json!({ "block": true, "reason": "no" }));
    let answers = json!([{ "action": "handled" }, { "action": "transform", "text": "b" }]);
    assert_eq!(outcome("input", answers), json!({ "action": "handled" }));
}

#[test]
fn a_string_will_do_as_content() {
    let expected = json!({ "content": [{ "type": "text", "text": "x" }] });
    for answer in [json!("x"), json!({ "content": "x" }), json!({ "content": ["x"] }), expected.clone()] {
        assert_eq!(outcome("tool_result", json!([answer])), expected);
    }
}

#[test]
fn additions_to_a_run_add_up_and_follow_the_tier() {
    let answers = json!([
        "one",
        { "default": "long", "small": "two" },
        { "system": "role", "message": { "content": "shown", "display": true } },
        { "systemPrompt": { "default": "long", "small": "short" } },
    ]);
    let added = outcome("before_agent_start", answers);
    assert_eq!(
        [&added["context"], &added["system"], &added["systemPrompt"]],
        ["one\n\ntwo", "role", "short"]
    );
    assert_eq!(added["messages"][0]["content"][0]["text"], "shown");
    let veto = outcome("before_agent_start", json!(["one", { "cancel": true }]));
    assert_eq!(veto, json!({ "block": true, "reason": "Blocked by the pix plugin one." }));
}

#[test]
fn what_a_guard_may_have_meant_is_never_consent() {
    for (event, answer, part) in [
        ("tool_call", json!({ "blocked": true }), "Did you mean `block`?"),
        ("tool_call", json!({ "block": false, "deny": true }), "`deny`"),
        ("tool_call", json!(["no"]), "a list"),
        ("tool_call", json!({ "input": "ls" }), "`input` must be"),
        ("user_bash", json!({ "result": {} }), "`output`"),
        ("tool_result", json!({ "a": 1, "contents": "x" }), "Did you mean `content`?"),
        ("tool_result", json!({ "text": "x" }), "`text`"),
        ("context", json!({ "message": [] }), "`messages`"),
        ("tool_result", json!({ "content": [{ "type": "text" }] }), "`content` must be"),
    ] {
        let (outcome, flaws) = after(event, json!([answer]));
        assert!(matches!(&flaws[..], [Flaw::Unusable(why)] if why.contains(part)), "{answer}: {flaws:?}");
        assert_eq!(outcome, Value::Null);
    }
}

#[test]
fn other_answers_without_effect_are_pointed_out() {
    for (event, answer) in [
        ("tool_call", json!(true)),
        ("tool_call", json!({ "reason": "no" })),
        ("tool_call", json!({ "block": true, "why": "no" })),
        ("tool_result", json!({ "ok": true, "code": 0 })),
        ("tool_call", json!({ "terminate": true, "reason": "no" })),
        ("tool_result", json!({})),
        ("input", json!("text")),
        ("turn_start", json!({ "block": true })),
    ] {
        assert!(matches!(after(event, json!([answer])).1[..], [Flaw::Ignored(_)]), "{event} {answer}");
    }
}

#[test]
fn a_failure_drops_the_output_and_earlier_changes() {
    let mut chain = Chain::new(Hook::ToolResult, json!({}), Tier::Medium);
    chain.take("one", json!({ "content": "secret", "structuredContent": "secret" })).unwrap();
    chain.fail("two", "failed");
    let outcome = chain.outcome();
    assert!(outcome["isError"] == true && !outcome.to_string().contains("secret"), "{outcome}");
}
