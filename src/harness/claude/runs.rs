//! What the rows of a Claude Code transcript tell of its runs. They are not documented.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::receipt;
use crate::base::json;
use crate::harness::history::field::Markers;
use crate::harness::live::event::{Ending, RunEvent, Work};
use crate::state::refusal::{Refusal, RefusalKind};

/// Claude Code goes on by itself after a plan's limit, unless that resets later than this.
const LONGEST_OWN_WAIT: SignedDuration = SignedDuration::from_hours(24);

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
            let reason: String = texts(content).collect();
            Some(RunEvent::ProviderFailed { refusal: refusal_in(&row, &reason), reason })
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

fn refusal_in(row: &Value, reason: &str) -> Option<Refusal> {
    let kind = match (row["error"].as_str(), row["apiErrorStatus"].as_u64()) {
        (Some("billing_error" | "authentication_failed"), _) => RefusalKind::Account,
        (Some("rate_limit"), _) => RefusalKind::Limit,
        (_, Some(status)) => RefusalKind::of_status(status)?,
        (Some("server_error"), None) => RefusalKind::Unreachable,
        _ => return None,
    };
    let until =
        row["quotaLimits"]["resetsAt"].as_i64().and_then(|second| Timestamp::from_second(second).ok());
    let written_at = row["timestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    let is_soon =
        until.zip(written_at).is_some_and(|(until, at)| until.duration_since(at) < LONGEST_OWN_WAIT);
    Some(Refusal {
        kind,
        reason: reason.into(),
        until,
        goes_on: row["apiError"] == "usage_limit_reached" && is_soon,
    })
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
