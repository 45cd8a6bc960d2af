//! What the rows of a Codex transcript tell of its runs.

use std::path::Path;

use serde_json::Value;

use crate::base::json;
use crate::harness::history::field::Markers;
use crate::harness::history::reader::{self, Reader};
use crate::harness::live::event::{Ending, RunEvent, Work};
use crate::state::mail::MessageId;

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
    let row = MAY_MARK.mark(line).then(|| json::parse::<Value>(line).ok())??;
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
            Some(why) => RunEvent::ProviderRefused(why.into()),
            None => RunEvent::Ended(Ending::Answered),
        },
        "turn_aborted" => RunEvent::Ended(Ending::Aborted { dropping: turn }),
        _ => return None,
    })
}
