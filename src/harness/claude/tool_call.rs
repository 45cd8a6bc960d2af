//! Puts Claude Code's tool calls in Pi's words, so that one Lua guard serves both, and a guard's verdict in Claude Code's.

use serde_json::{Map, Value, json};

use super::command_line::PIX_TOOLS;

/// Claude Code's tool, Pi's, and the key in which Claude Code has the path.
const TOOLS: [(&str, &str, &str); 11] = [
    ("Bash", "bash", ""),
    ("Monitor", "bash", ""),
    ("PowerShell", "powershell", ""),
    ("Read", "read", "file_path"),
    ("Write", "write", "file_path"),
    ("Edit", "edit", "file_path"),
    ("MultiEdit", "edit", "file_path"),
    ("NotebookEdit", "edit", "notebook_path"),
    ("Grep", "grep", "path"),
    ("Glob", "find", "path"),
    ("LS", "ls", "path"),
];
const EDIT_KEYS: [(&str, &str); 2] = [("old_string", "oldText"), ("new_string", "newText")];

fn translation(event: &Value) -> Option<(&'static str, &'static str, &'static str)> {
    let found = TOOLS.into_iter().find(|(own, ..)| event["tool_name"] == *own);
    found.filter(|(_, in_pi, _)| *in_pi != "bash" || event["tool_input"]["command"].is_string())
}

/// The event `tool_call` for a hook's event, if that is about to run a tool.
pub fn in_pis_words(event: &Value) -> Option<Value> {
    let own = event["tool_name"].as_str().filter(|_| event["hook_event_name"] == "PreToolUse")?;
    let mut input = event["tool_input"].as_object().cloned().unwrap_or_default();
    let (_, name, path_key) =
        translation(event).unwrap_or((own, own.strip_prefix(PIX_TOOLS).unwrap_or(own), ""));
    rename(&mut input, path_key, "path");
    if name == "edit" {
        let mut one = Map::new();
        one.extend(
            EDIT_KEYS.iter().filter_map(|(key, _)| Some(((*key).to_owned(), input.shift_remove(*key)?))),
        );
        one.extend(input.get("new_source").map(|text| ("new_string".to_owned(), text.clone())));
        let edits = input.entry("edits").or_insert(json!([one]));
        each_edit(edits, |edit| EDIT_KEYS.iter().for_each(|(own, in_pi)| rename(edit, own, in_pi)));
    }
    scale_timeout(&mut input, name, 0.001);
    Some(json!({ "type": "tool_call", "toolName": name, "toolCallId": event["tool_use_id"], "input": input }))
}

/// What the hook is to print. It never says `allow`, which would skip Claude Code's own permission rules.
pub fn verdict(event: &Value, outcome: &Value) -> Option<Value> {
    let mut output = json!({ "hookEventName": "PreToolUse" });
    let mut decide = |decision: &str, reason: &Value| {
        (output["permissionDecision"], output["permissionDecisionReason"]) =
            (decision.into(), reason.clone());
    };
    match (&outcome["block"], &outcome["question"]) {
        (Value::Bool(true), _) => decide("deny", &outcome["reason"]),
        (_, question @ Value::String(_)) => decide("ask", question),
        _ => {}
    }
    let input = outcome["input"].as_object().map(|input| Value::from(in_own_words(event, input.clone())));
    if let Some(changed) = input.filter(|input| *input != event["tool_input"]) {
        output["updatedInput"] = changed;
    }
    let mut printed = json!({ "hookSpecificOutput": output });
    if outcome["terminate"] == true {
        (printed["continue"], printed["stopReason"]) = (false.into(), outcome["reason"].clone());
    }
    Some(printed).filter(|_| !outcome.is_null())
}

fn in_own_words(event: &Value, mut input: Map<String, Value>) -> Map<String, Value> {
    let Some((own, name, path_key)) = translation(event) else { return input };
    if !path_key.is_empty() {
        rename(&mut input, "path", path_key);
    }
    if let Some(edits) = input.get_mut("edits").filter(|_| name == "edit") {
        each_edit(edits, |edit| EDIT_KEYS.iter().for_each(|(own, in_pi)| rename(edit, in_pi, own)));
        if own != "MultiEdit" {
            let mut first =
                input.shift_remove("edits").and_then(|all| all[0].as_object().cloned()).unwrap_or_default();
            if own == "NotebookEdit" {
                rename(&mut first, "new_string", "new_source");
            }
            input.extend(first);
        }
    }
    scale_timeout(&mut input, name, 1000.0);
    input
}

fn rename(object: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = object.shift_remove(from) {
        object.insert(to.into(), value);
    }
}

fn each_edit(edits: &mut Value, change: impl Fn(&mut Map<String, Value>)) {
    edits.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut).for_each(change);
}

/// Pi counts in seconds, and Claude Code in milliseconds.
fn scale_timeout(input: &mut Map<String, Value>, tool: &str, factor: f64) {
    if let Some(time) = input.get("timeout").and_then(Value::as_f64).filter(|_| tool == "bash") {
        let scaled = time * factor;
        input.insert(
            "timeout".into(),
            if scaled.fract() == 0.0 { json!(scaled as u64) } else { json!(scaled) },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(tool: &str, input: &Value) -> Value {
        json!({ "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input })
    }

    #[test]
    fn a_call_reads_as_in_pi_and_comes_back_unchanged() {
        let edits = json!([{ "oldText": "a", "newText": "b" }]);
        for (tool, input, name, in_pi) in [
            (
                "Bash",
                json!({ "command": "ls", "timeout": 2000 }),
                "bash",
                json!({ "command": "ls", "timeout": 2 }),
            ),
            (
                "Write",
                json!({ "file_path": "/f", "content": "c" }),
                "write",
                json!({ "path": "/f", "content": "c" }),
            ),
            (
                "Edit",
                json!({ "file_path": "/f", "old_string": "a", "new_string": "b" }),
                "edit",
                json!({ "path": "/f", "edits": edits }),
            ),
            ("Glob", json!({ "pattern": "*" }), "find", json!({ "pattern": "*" })),
            ("mcp__plugin_pix_pix__delegate", json!({ "task": "t" }), "delegate", json!({ "task": "t" })),
            ("WebFetch", json!({ "url": "u" }), "WebFetch", json!({ "url": "u" })),
        ] {
            let (event, expected) = (event(tool, &input), json!([name, in_pi]));
            let call = in_pis_words(&event).unwrap();
            assert_eq!(json!([call["toolName"], call["input"]]), expected);
            let printed = verdict(&event, &json!({ "input": call["input"] })).unwrap();
            // Any difference from the call's own input would show as `updatedInput`.
            assert_eq!(printed["hookSpecificOutput"], json!({ "hookEventName": "PreToolUse" }));
        }
    }

    #[test]
    fn a_guard_can_deny_or_ask_and_never_allow() {
        let decision = |outcome: Value| {
            verdict(&event("Bash", &json!({})), &outcome)
                .map(|printed| printed["hookSpecificOutput"]["permissionDecision"].clone())
        };
        assert_eq!(
            decision(json!({ "block": true, "reason": "no", "question": "Sure?" })),
            Some("deny".into())
        );
        assert_eq!(decision(json!({ "question": "Sure?" })), Some("ask".into()));
        assert_eq!(decision(Value::Null), None);
    }
}
