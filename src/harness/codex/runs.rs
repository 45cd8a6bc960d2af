//! What the rows of a Codex transcript tell of its runs.

use std::path::Path;

use heck::ToSnakeCase;
use jiff::Timestamp;
use serde_json::Value;

use crate::base::json;
use crate::harness::history::field::Markers;
use crate::harness::history::reader::{self, Reader};
use crate::harness::live::event::{Ending, RunEvent, Work};
use crate::state::mail::MessageId;
use crate::state::refusal::{Refusal, RefusalKind};

/// Codex's own terminal gives its prompts ids too.
pub const TAG: &str = "pix:";

static MAY_MARK: Markers = Markers::within(
    400,
    &[
        r#""UserMessage""#,
        r#""type":"task_complete""#,
        r#""type":"turn_aborted""#,
        r#""turn_trigger":"goal""#,
        r#""CollabAgentToolCall""#,
        r#""SubAgentActivity""#,
    ],
);
static LIMIT: Markers = Markers::anywhere(&[r#""used_percent":10"#]);
static HAS_RUN: Markers = Markers::anywhere(&[r#""type":"turn_context""#, r#""history_base":{"#]);
static COMMENTARY: Markers = Markers::anywhere(&[r#""phase":"commentary""#]);

/// Whether the session has had a run, in this transcript or in the one that it continues.
pub fn has_any(transcript: &Path) -> bool {
    let Ok(file) = reader::open(transcript) else { return false };
    let mut lines = Reader::new(&file, 0);
    while let Ok(Some(line)) = lines.next_line() {
        if line.bytes.is_some_and(|bytes| HAS_RUN.mark(bytes)) {
            return true;
        }
    }
    false
}

pub fn event_in(line: &[u8]) -> Option<RunEvent> {
    if COMMENTARY.mark(line) {
        return Some(RunEvent::Aside);
    }
    let row = (MAY_MARK.mark(line) || LIMIT.mark(line)).then(|| json::parse::<Value>(line).ok())??;
    let event = Some(&row["payload"]).filter(|_| row["type"] == "event_msg")?;
    let turn = event["turn_id"].as_str().map(str::to_owned);
    Some(match event["type"].as_str()? {
        "item_completed" if event["item"]["type"] == "UserMessage" => {
            let tag = event["item"]["client_id"].as_str().and_then(|id| id.strip_prefix(TAG));
            RunEvent::Received {
                message: tag.map(|id| MessageId(id.into())),
                is_typed: tag.is_none(),
                run: turn,
            }
        }
        "item_completed"
            if matches!(event["item"]["type"].as_str()?, "CollabAgentToolCall" | "SubAgentActivity") =>
        {
            RunEvent::HandedOn(Work::Subagent)
        }
        "task_started" => RunEvent::Began { run: turn },
        "task_complete" => match event["error"]["message"].as_str() {
            Some(reason) => RunEvent::ProviderFailed {
                reason: reason.into(),
                refusal: refusal_in(&event["error"]["codex_error_info"], reason),
            },
            None => RunEvent::Ended(Ending::Answered),
        },
        "token_count" => {
            let is_spent = |window: &&Value| window["used_percent"].as_f64() >= Some(100.0);
            let spent =
                ["primary", "secondary"].into_iter().map(|name| &event["rate_limits"][name]).filter(is_spent);
            RunEvent::LimitReached(
                Timestamp::from_second(spent.filter_map(|one| one["resets_at"].as_i64()).max()?).ok()?,
            )
        }
        "turn_aborted" => RunEvent::Ended(Ending::Aborted { dropping: turn }),
        _ => return None,
    })
}

/// `mark` is a name, alone or with an HTTP status. The app server writes in camel case what the transcript has in snake case.
pub fn refusal_in(mark: &Value, reason: &str) -> Option<Refusal> {
    let (name, details) = match mark {
        Value::String(name) => (name, &Value::Null),
        other => other.as_object()?.iter().next()?,
    };
    let status = details["http_status_code"].as_u64().or(details["httpStatusCode"].as_u64());
    let kind = match (name.to_snake_case().as_str(), status) {
        (_, Some(status)) => RefusalKind::of_status(status)?,
        // A plan's limit has the same mark, and a row before it that tells of the reset.
        ("usage_limit_exceeded" | "unauthorized", _) => RefusalKind::Account,
        ("server_overloaded" | "internal_server_error" | "rate_limit_exceeded", _) => RefusalKind::Limit,
        (name, _) if name.starts_with("response_") || name == "http_connection_failed" => {
            RefusalKind::Unreachable
        }
        _ => return None,
    };
    Some(Refusal { kind, reason: reason.into(), until: None, goes_on: false })
}
