//! What the rows of a Claude Code transcript tell of its runs. They are not documented.

use serde_json::Value;

use super::receipt;
use crate::base::json;
use crate::harness::history::field::Markers;
use crate::harness::live::event::{Ending, RunEvent, Work};

static MAY_MARK: Markers = Markers::anywhere(&[
    r#""queue-operation""#,
    r#""origin":"#,
    r#""type":"system""#,
    r#""async_launched""#,
    r#""backgroundTaskId""#,
    r#""toolUseResult":{"taskId""#,
    r#""isApiErrorMessage":true"#,
    "[Request interrupted by user",
]);

pub fn events_in(line: &[u8]) -> Vec<RunEvent> {
    let row = MAY_MARK.mark(line).then(|| json::parse::<Value>(line).ok()).flatten();
    let Some(row) = row.filter(|row| row["isSidechain"] != true) else { return Vec::new() };
    let (content, attachment) = (&row["message"]["content"], &row["attachment"]);
    let starts_with = |content, start| texts(content).next().is_some_and(|text| text.starts_with(start));
    let mark = match row["type"].as_str().unwrap_or_default() {
        "queue-operation" if row["operation"] == "enqueue" => {
            row["content"].as_str().and_then(receipt::id_in).map(RunEvent::Queued)
        }
        // What is removed by name has joined the turn, and a later row tells of that.
        "queue-operation" => (row["reason"] != "absorbed_mid_turn").then_some(RunEvent::Drawn),
        "user" if row["origin"].is_object() => {
            let turn = row["turnPromptId"].as_str().or(row["promptId"].as_str());
            return prompts(content, &row["origin"], turn);
        }
        "user" if row["toolUseResult"]["status"] == "async_launched" => {
            Some(RunEvent::HandedOn(Work::Subagent))
        }
        "user" if ["backgroundTaskId", "taskId"].iter().any(|key| row["toolUseResult"][key].is_string()) => {
            Some(RunEvent::HandedOn(Work::Command))
        }
        "user" => starts_with(content, "[Request interrupted by user")
            .then_some(RunEvent::Ended(Ending::Aborted { dropping: None })),
        "attachment" if attachment["type"] == "queued_command" => {
            return prompts(&attachment["prompt"], &attachment["origin"], None);
        }
        "assistant" if row["isApiErrorMessage"] == true => {
            Some(RunEvent::ProviderRefused(texts(content).collect()))
        }
        "system" if row["subtype"] == "turn_duration" => {
            let is_pending =
                |(key, count): (&String, &Value)| key.starts_with("pending") && count.as_u64() > Some(0);
            let has_subagents = row.as_object().is_some_and(|fields| fields.iter().any(is_pending));
            Some(RunEvent::Ended(if has_subagents { Ending::Paused } else { Ending::Answered }))
        }
        "system" => starts_with(&row["content"], "Held peer message").then_some(RunEvent::Held),
        _ => None,
    };
    mark.into_iter().collect()
}

fn prompts(content: &Value, origin: &Value, turn: Option<&str>) -> Vec<RunEvent> {
    let is_typed = origin["kind"] == "human";
    let mut tags: Vec<_> =
        texts(content).filter(|_| !is_typed).filter_map(receipt::id_in).map(Some).collect();
    tags.extend(tags.is_empty().then_some(None));
    tags.into_iter()
        .map(|message| RunEvent::Received { message, is_typed, run: turn.map(Into::into) })
        .collect()
}

fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let blocks = content.as_array().into_iter().flatten();
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str()))
}
