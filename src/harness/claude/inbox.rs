//! What pix uses of Claude Code that is not documented: its record of each running session, and the line that its
//! messaging socket takes. `pix doctor` probes both.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{self, AsyncWriteExt};

use super::receipt;
use crate::base::error::{Context, Error, Result};
use crate::base::process::Process;
use crate::base::{files, json, socket};
use crate::harness::live::Pace;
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

/// `sessions/<pid>.json`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub pid: u32,
    pub session_id: SessionId,
    pub cwd: PathBuf,
    /// For a session that runs in the background.
    pub job_id: Option<String>,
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

    /// Between its runs, while a command or a monitor runs in the background.
    pub fn runs_commands(&self) -> bool {
        self.status.as_deref() == Some("shell")
    }

    /// Whether it shows a question of a tool's, as against a menu or a notice.
    pub fn is_prompting(&self) -> bool {
        self.waiting_for().is_some_and(|what| what != "dialog open")
    }

    /// A session in the background runs in a process that was started ahead of it, and without its flags.
    pub fn flags_of_job(&self, home: &Path) -> Option<Vec<String>> {
        let job: Value = json::read_file(&home.join("jobs").join(self.job_id.as_ref()?).join("state.json"))?;
        Vec::deserialize(&job["respawnFlags"]).ok()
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

    /// Claude Code drops the message if it has just gone on from `session` to another.
    pub async fn send(&self, session: &SessionId, id: &MessageId, text: &str, mode: Mode) -> Result<()> {
        let message = json!({ "role": "user", "content": receipt::added(text, id) });
        let mut line = json!({ "type": "user", "message": message, "from": "pix", "msg_id": uuid::Uuid::new_v4().to_string() });
        line["session_id"] = json!(session);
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

/// When the last of the timers that fire once is due, by the event `Stop`. One that repeats never ends.
pub fn last_timer(event: &Value) -> Option<Timestamp> {
    let timers = event["session_crons"].as_array()?.iter().filter(|timer| timer["recurring"] == false);
    timers.filter_map(|timer| Timestamp::from_millisecond(timer["next_fire_at"].as_f64()? as i64).ok()).max()
}
