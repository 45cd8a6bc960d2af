//! Claude Code's transcripts, written by hand.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::World;

pub const TIME: &str = "2026-03-01T12:00:00.000Z";

pub fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

pub fn prompt(text: &str) -> (&'static str, Value) {
    ("user", json!({ "role": "user", "content": text }))
}

/// It has a million tokens of input.
pub fn response(id: &str, model: &str, output: u64) -> (&'static str, Value) {
    using(id, model, json!({ "input_tokens": 1_000_000, "output_tokens": output }))
}

pub fn using(id: &str, model: &str, usage: Value) -> (&'static str, Value) {
    (
        "assistant",
        json!({ "id": id, "model": model, "usage": usage, "content": [{ "type": "text", "text": id }] }),
    )
}

impl World {
    /// Each row follows the one before it.
    pub fn claude_file(&self, folder: &str, id: &str, rows: &[(&str, Value)]) -> PathBuf {
        let row = |(at, (kind, message)): (usize, &(&str, Value))| {
            json!({
                "type": kind, "message": message, "uuid": format!("{id}-{at}"), "sessionId": id, "requestId": message["id"], "timestamp": TIME,
                "parentUuid": at.checked_sub(1).map(|before| format!("{id}-{before}")), "cwd": self.home.join("project"),
            })
        };
        let rows: Vec<_> = rows.iter().enumerate().map(row).collect();
        self.write(&format!("{folder}/projects/slug/{id}.jsonl"), &lines(&rows))
    }
}
