//! How each session was last started, so that waking it gives it the same guards and tool limits.

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::plugin_store::PluginStore;
use super::session::SessionId;
use crate::base::error::{Context, Result};

/// In the plugins' table, under a name that no plugin's file can have.
const OWNER: &str = "pix/start";

/// What pix stores, to wake or restore a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Start {
    /// The flags that choose Pi's tools, extensions, prompts and skills.
    pub flags: Vec<String>,
    /// The names of extensions' flags whose values are not stored, as they may be secrets.
    pub withheld: Vec<String>,
    /// When its last host ended. Whatever wrote to its file after that ran without pix.
    #[cfg_attr(test, ts(skip))]
    pub closed_at: Option<Timestamp>,
}

impl Start {
    /// Empty for a session that has never had a host.
    pub fn read(db: &Connection, session: &SessionId) -> Result<Self> {
        let stored = PluginStore { db, plugin: OWNER }.get(session.as_str())?.value()?;
        let parsed = stored.map(serde_json::from_value).transpose();
        parsed.map(Option::unwrap_or_default).context(|| "a session's stored flags are damaged".into())
    }

    pub fn write(&self, db: &Connection, session: &SessionId) -> Result<()> {
        PluginStore { db, plugin: OWNER }.set(session.as_str(), Some(&json!(self)))
    }
}
