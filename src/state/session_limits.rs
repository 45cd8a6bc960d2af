//! The record of what a session may do. Delegating, waking and restoring all start from it.

use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::columns::{Json, Text};
use super::session::SessionId;
use crate::base::error::{Context, Result};

/// The running program describes itself in this form, and its host stores the latest description.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Limits {
    /// The flags that choose its tools, guards, rules and prompts.
    pub flags: Vec<String>,
    /// Those that give it more than usual. It gets them again when it is woken, and its delegates do not.
    #[cfg_attr(test, ts(skip))]
    pub own_flags: Vec<String>,
    /// Flags whose values may be secrets. Only the running program tells them, and they are never stored.
    pub secret_flags: Vec<String>,
    /// The names of those that may be limits.
    pub withheld: Vec<String>,
    /// The names of the others.
    pub left_out: Vec<String>,
    /// In words: whatever else may limit it, and cannot be given to another start.
    #[cfg_attr(test, ts(skip))]
    pub unknown: Vec<String>,
    /// Its permission mode, sandbox and approval policy, in its harness's own terms.
    #[cfg_attr(test, ts(skip))]
    pub mode: Map<String, Value>,
    /// Tools that it would offer, had not a flag, a setting or an extension switched them off.
    pub taken_tools: Vec<String>,
    /// The made-up calls that a guard holds back in its present mode. Each name starts with the tool's.
    pub held_calls: Vec<String>,
    /// Tools that only read, which it has and a session does not have by default.
    pub reading_tools: Vec<String>,
    /// The extensions that can block a tool call or change its result. None if that is not known.
    pub guards: Option<Vec<String>>,
    pub project_extensions: Vec<PathBuf>,
    /// The trusted projects whose `.pix` applies to it.
    #[cfg_attr(test, ts(skip))]
    pub projects: Vec<PathBuf>,
    pub cwd: PathBuf,
    pub endpoint: Option<Endpoint>,
    /// It may do less than a session that was started without flags.
    pub is_narrowed: bool,
    /// When its last host ended. Whatever wrote to its file after that ran without pix.
    #[serde(skip)]
    #[cfg_attr(test, ts(skip))]
    pub closed_at: Option<Timestamp>,
}

/// Where a session's requests go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Endpoint {
    /// The model or the provider that the address is for.
    pub of: String,
    /// The part of the address that is no secret.
    pub shown: String,
    /// Of the whole address.
    pub digest: String,
}

/// What a program that pix starts has to check or to set by itself, since no flag does it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Carried {
    pub endpoint: Option<Endpoint>,
    /// It had guards from its project, which Pi loads only while it trusts that.
    pub needs_trust: bool,
    pub taken_tools: Vec<String>,
    pub held_calls: Vec<String>,
    pub reading_tools: Vec<String>,
    #[cfg_attr(test, ts(skip))]
    pub mode: Map<String, Value>,
    /// Where it writes why it does not start: a line with the reason, and then the advice.
    pub refusal_file: Option<PathBuf>,
}

impl Limits {
    /// None for a session that has never had a host.
    pub fn read(db: &Connection, session: &SessionId) -> Result<Option<Self>> {
        let sql = "SELECT limits, closed_at FROM session_starts WHERE session = ?1";
        let stored = db.query_row(sql, [session.as_str()], |row| {
            let closed_at = row.get::<_, Option<Text<_>>>(1)?.map(|time| time.0);
            Ok(Self { closed_at, ..row.get::<_, Json<_>>(0)?.0 })
        });
        stored.optional().context(|| "cannot read a session's stored limits".into())
    }

    pub fn write(&self, db: &Connection, session: &SessionId) -> Result<()> {
        let stored = Self { secret_flags: Vec::new(), ..self.clone() };
        let values = params![session.0, Json(stored), self.closed_at.map(Text)];
        Ok(db.execute("REPLACE INTO session_starts VALUES (?1, ?2, ?3)", values).map(drop)?)
    }
}
