//! A session, as JSON and Lua show it.

use std::fmt;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

pub use super::harness::Harness;
use crate::base::error::Error;
use crate::base::{moment, text};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
#[cfg_attr(test, derive(ts_rs::TS))]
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

/// What a session did to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Touched {
    Read,
    Edited,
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
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write].into_iter().fold(0, u64::saturating_add)
    }

    pub fn hash(self) -> u64 {
        xxh3_64(
            [self.input, self.output, self.cache_read, self.cache_write].map(u64::to_le_bytes).as_flattened(),
        )
    }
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
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct ContextUse {
    /// Unknown right after a compaction.
    pub tokens: Option<u64>,
    pub window: u64,
    pub percent: Option<f64>,
}

/// A question that a session has for a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Dialog {
    pub id: String,
    /// `confirm`, `select` and `input` can be answered from elsewhere, and `editor` and `custom` cannot.
    pub kind: String,
    pub title: Option<String>,
    pub message: Option<String>,
    pub options: Option<Vec<String>>,
    /// Some of it is too long for the record, so it can be refused from elsewhere, and not approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(skip))]
    pub is_cut: bool,
}

/// Of the budgets that cover a session, the one with the least left. In dollars.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    /// Whose it is: a session's or a workflow's name, or `today`.
    pub of: String,
    pub limit: f64,
    pub spent: f64,
    /// Why it holds mail back or has cut a run off.
    pub stopped: Option<String>,
}

/// A session's provider has refused for now, and its harness or pix will try again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub reason: String,
    #[serde(serialize_with = "moment::serialize")]
    pub until: Option<Timestamp>,
}

impl Waiting {
    pub fn detail(until: Option<Timestamp>) -> String {
        let end = until.map(|until| format!(" until {}", moment::on_clock(until)));
        format!("waits for its provider{}", end.unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: SessionId,
    /// A short target that matches only this session.
    pub short_id: String,
    pub harness: Harness,
    pub name: Option<String>,
    pub cwd: Option<PathBuf>,
    /// In a list: the repository that its folder belongs to, or else that folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    /// In a list for one file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub touched: Option<Touched>,
    pub live: bool,
    pub status: Status,
    /// The running tools, the open dialog's title, or why the last run failed.
    pub detail: Option<String>,
    pub dialog: Option<Box<Dialog>>,
    pub budget: Option<Box<Budget>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Box<Waiting>>,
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
    /// The start of its last reply, while it runs.
    pub last_answer: Option<String>,
    /// Whether Pi knows a price for its model, while it runs.
    pub has_price: Option<bool>,
    /// Why pix cannot tell what it spends, while it runs. No budget can stop it then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncounted: Option<String>,
    pub messages: u64,
    pub cost: f64,
    /// Its harness records no cost, so that was worked out from tokens and list prices.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// The models that the estimate leaves out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpriced: Vec<String>,
    pub tokens: Tokens,
    #[serde(serialize_with = "moment::serialize")]
    pub started_at: Option<Timestamp>,
    #[serde(serialize_with = "moment::serialize")]
    pub updated_at: Option<Timestamp>,
    pub parent: Option<SessionId>,
    /// Its `parent` runs it for a task, through another extension or as a feature of its harness.
    pub subagent: bool,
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
        Self {
            live: false,
            status,
            detail: None,
            dialog: None,
            budget: None,
            waiting: None,
            uncounted: None,
            settled: false,
            unseen: false,
            work,
            ..self
        }
    }

    /// Why a budget keeps it from working.
    pub fn stopped_by_budget(&self) -> Option<&str> {
        self.budget.as_ref()?.stopped.as_deref()
    }

    /// Fails if a budget could not stop it.
    pub fn require_countable(&self) -> Result<(), Error> {
        let refusal = |why| Error::failed(format!("no budget can stop {}, because {why}", self.label()));
        self.uncounted.as_ref().map(refusal).map_or(Ok(()), Err)
    }

    /// What to call it in a sentence.
    pub fn label(&self) -> String {
        text::one_line(self.name.as_deref().unwrap_or(&self.short_id))
    }
}

/// Pi names a session's file `<time>_<id>.jsonl`.
pub fn id_in_name(file: &Path) -> Option<SessionId> {
    Some(SessionId(file.file_stem()?.to_str()?.split_once('_')?.1.to_owned()))
}
