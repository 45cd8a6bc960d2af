//! A session, as JSON and Lua show it.

use std::fmt;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::{moment, text};

const TITLE_CHARACTERS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionId(pub String);

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Working,
    NeedsYou,
    Closed,
    /// It runs only the session-control extension, whose protocol reports no status.
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextUse {
    /// Unknown right after a compaction.
    pub tokens: Option<u64>,
    pub window: u64,
    pub percent: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: SessionId,
    /// A short target that matches only this session.
    pub short_id: String,
    pub name: Option<String>,
    pub cwd: Option<PathBuf>,
    pub live: bool,
    pub status: Status,
    /// The running tools, the open dialog's title, or why the last run failed.
    pub detail: Option<String>,
    /// When the status last changed.
    #[serde(serialize_with = "moment::serialize")]
    pub status_at: Option<Timestamp>,
    /// No run, no dialog, and nothing waiting that would start a run.
    pub settled: bool,
    pub unseen: bool,
    pub context: Option<ContextUse>,
    /// When Pi last loaded its extensions.
    #[serde(serialize_with = "moment::serialize")]
    pub loaded_at: Option<Timestamp>,
    pub pid: Option<u32>,
    /// The mode that Pi runs in: `tui`, `rpc`, `print` or `json`.
    pub mode: Option<String>,
    pub model: Option<String>,
    /// The thinking level, while it runs.
    pub thinking: Option<String>,
    pub file: Option<PathBuf>,
    pub title: Option<String>,
    pub messages: u64,
    pub cost: f64,
    pub tokens: Tokens,
    #[serde(serialize_with = "moment::serialize")]
    pub started_at: Option<Timestamp>,
    #[serde(serialize_with = "moment::serialize")]
    pub updated_at: Option<Timestamp>,
    pub parent: Option<SessionId>,
    pub priority: Option<u8>,
    pub terminal: Option<Map<String, Value>>,
    pub work: Vec<Value>,
    pub fields: Map<String, Value>,
}

impl Session {
    /// Whether both are the same session in the same process.
    pub fn is_same_pi(&self, other: &Self) -> bool {
        self.id == other.id && self.pid == other.pid
    }

    /// The session after its Pi has ended. `pid`, `mode` and `terminal` stay, to say which Pi that was.
    pub fn closed(self) -> Self {
        let (status, work) = (Status::Closed, Vec::new());
        Self { live: false, status, detail: None, settled: false, unseen: false, work, ..self }
    }

    /// What to call it in a sentence.
    pub fn label(&self) -> String {
        text::one_line(self.name.as_deref().unwrap_or(&self.short_id))
    }
}

pub fn title_of(prompt: &str) -> Option<String> {
    let line = prompt.trim_start().lines().next()?;
    Some(line.chars().take(TITLE_CHARACTERS).collect::<String>().trim_end().to_owned())
}

/// Pi names a session's file `<time>_<id>.jsonl`.
pub fn id_in_name(file: &Path) -> Option<SessionId> {
    Some(SessionId(file.file_stem()?.to_str()?.split_once('_')?.1.to_owned()))
}
