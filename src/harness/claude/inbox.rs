//! What pix uses of Claude Code that is not documented: its record of each running session, the line that its
//! messaging socket takes, and the transcript's rows about messages. `pix doctor` probes the first two.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{self, AsyncWriteExt};

use super::receipt;
use crate::base::error::{Context, Error, Result};
use crate::base::process::Process;
use crate::base::{files, json, socket};
use crate::harness::history::field::Markers;
use crate::harness::live::{Ending, Mark, Pace};
use crate::state::mail::{MessageId, Mode};
use crate::state::session::SessionId;

const PROTOCOL: u64 = 1;
/// A little under the rate above which Claude Code drops one sender's messages.
pub const PACE: Pace = Pace { burst: 25, interval: Duration::from_millis(2500) };

/// Its socket drops a line of more than 1 MiB. This leaves room for what surrounds the text.
const LONGEST_TEXT: usize = 1_045_000;

pub fn takes_inline(text: &str) -> bool {
    text.len() <= LONGEST_TEXT && json::line(&text).len() <= LONGEST_TEXT
}

static MAY_MARK: Markers = Markers::anywhere(&[
    r#""queue-operation""#,
    r#""origin":"#,
    r#""type":"system""#,
    r#""async_launched""#,
    r#""isApiErrorMessage":true"#,
    "[Request interrupted by user",
]);

/// `sessions/<pid>.json`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub pid: u32,
    pub session_id: SessionId,
    pub cwd: PathBuf,
    name: Option<String>,
    name_source: Option<String>,
    kind: Option<String>,
    status: Option<String>,
    waiting_for: Option<String>,
    version: Option<String>,
    peer_protocol: Option<u64>,
    messaging_socket_path: Option<PathBuf>,
}

impl Record {
    pub fn file(home: &Path, pid: u32) -> PathBuf {
        home.join(format!("sessions/{pid}.json"))
    }

    pub fn read(file: &Path) -> Option<Self> {
        json::read_file(file)
    }

    /// Those whose process still runs.
    pub fn all(home: &Path) -> impl Iterator<Item = (Self, Process)> {
        let records = files::list(&home.join("sessions")).into_iter();
        records.filter(|file| files::has_extension(file, "json")).filter_map(|file| {
            let record = Self::read(&file)?;
            Process::find(record.pid).map(|process| (record, process))
        })
    }

    /// It has a status once it takes prompts.
    pub fn has_started(&self) -> bool {
        self.status.is_some()
    }

    pub fn is_working(&self) -> bool {
        self.status.as_deref() == Some("busy")
    }

    /// What it waits for from a person.
    pub fn waiting_for(&self) -> Option<&str> {
        (self.status.as_deref() == Some("waiting")).then(|| self.waiting_for.as_deref().unwrap_or("a dialog"))
    }

    pub fn is_in_terminal(&self) -> bool {
        self.kind.as_deref() == Some("interactive")
    }

    /// Claude Code makes up a name for a session that has none.
    pub fn given_name(&self) -> Option<String> {
        self.name.clone().filter(|_| self.name_source.as_deref() == Some("user"))
    }

    fn socket(&self) -> Result<&Path> {
        let version = self.version.as_deref().unwrap_or_default();
        match (&self.messaging_socket_path, self.peer_protocol) {
            (Some(socket), Some(PROTOCOL)) => Ok(socket),
            (None, _) => Err(Error::failed(format!("Claude Code {version} has no messaging socket")).hint(
                "Messages between sessions may be switched off in its settings, or it may be too old.",
            )),
            _ => Err(Error::failed(format!("Claude Code {version} has changed its messaging protocol"))
                .hint("Look for a newer pix.")),
        }
    }

    /// Returns when Claude Code has read all that was written to its socket before.
    pub async fn catch_up(&self) -> Result<()> {
        self.write(b"").await
    }

    pub async fn send(&self, id: &MessageId, text: &str, mode: Mode) -> Result<()> {
        let message = json!({ "role": "user", "content": receipt::added(text, id) });
        let mut line = json!({ "type": "user", "message": message, "from": "pix", "msg_id": uuid::Uuid::new_v4().to_string() });
        match mode {
            Mode::Steer => {}
            // So that it gets a turn of its own even if a person has just started one.
            Mode::FollowUp => line["priority"] = "later".into(),
            Mode::Now => line["priority"] = "now".into(),
        }
        self.write(&json::line(&line)).await
    }

    async fn write(&self, bytes: &[u8]) -> Result<()> {
        let path = self.socket()?;
        let writing = async {
            let mut stream = socket::connect(path).await?;
            stream.write_all(bytes).await?;
            // On macOS this fails if Claude Code has already read the line and closed.
            let _ = stream.shutdown().await;
            io::copy(&mut stream, &mut io::sink()).await.map(drop)
        };
        writing.await.context(|| "cannot reach Claude Code's messaging socket".into())
    }
}

pub fn marks(line: &[u8]) -> Vec<Mark> {
    let row = MAY_MARK.mark(line).then(|| json::parse::<Value>(line).ok()).flatten();
    let Some(row) = row.filter(|row| row["isSidechain"] != true) else { return Vec::new() };
    let (content, attachment) = (&row["message"]["content"], &row["attachment"]);
    let starts_with = |content, start| texts(content).next().is_some_and(|text| text.starts_with(start));
    let mark = match row["type"].as_str().unwrap_or_default() {
        "queue-operation" if row["operation"] == "enqueue" => {
            row["content"].as_str().and_then(receipt::id_in).map(Mark::Queued)
        }
        // What is removed by name has joined the turn, and a later row tells of that.
        "queue-operation" => (row["reason"] != "absorbed_mid_turn").then_some(Mark::Drawn),
        "user" if row["origin"].is_object() => {
            let turn = row["turnPromptId"].as_str().or(row["promptId"].as_str());
            return prompts(content, &row["origin"], turn);
        }
        "user" if row["toolUseResult"]["status"] == "async_launched" => Some(Mark::HandedOn),
        "user" => starts_with(content, "[Request interrupted by user")
            .then_some(Mark::Ended(Ending::Aborted { dropping: None })),
        "attachment" if attachment["type"] == "queued_command" => {
            return prompts(&attachment["prompt"], &attachment["origin"], None);
        }
        "assistant" if row["isApiErrorMessage"] == true => {
            Some(Mark::Ended(Ending::Failed(texts(content).collect())))
        }
        "system" if row["subtype"] == "turn_duration" => match row["pendingBackgroundAgentCount"].as_u64() {
            Some(1..) => Some(Mark::Paused),
            _ => Some(Mark::Ended(Ending::Answered)),
        },
        "system" => starts_with(&row["content"], "Held peer message").then_some(Mark::Held),
        _ => None,
    };
    mark.into_iter().collect()
}

fn prompts(content: &Value, origin: &Value, turn: Option<&str>) -> Vec<Mark> {
    let is_typed = origin["kind"] == "human";
    let mut tags: Vec<_> =
        texts(content).filter(|_| !is_typed).filter_map(receipt::id_in).map(Some).collect();
    tags.extend(tags.is_empty().then_some(None));
    tags.into_iter().map(|tag| Mark::Prompt { tag, is_typed, turn: turn.map(Into::into) }).collect()
}

fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let blocks = content.as_array().into_iter().flatten();
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str()))
}
