//! How each session was last started, so that waking it gives it the same guards and tool limits.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::columns::{Json, Text};
use super::session::SessionId;
use crate::base::error::{Context, Result};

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
        let sql = "SELECT flags, withheld, closed_at FROM session_starts WHERE session = ?1";
        let stored = db.query_row(sql, [session.as_str()], |row| {
            Ok(Self {
                flags: row.get::<_, Json<_>>(0)?.0,
                withheld: row.get::<_, Json<_>>(1)?.0,
                closed_at: row.get::<_, Option<Text<_>>>(2)?.map(|time| time.0),
            })
        });
        stored
            .optional()
            .map(Option::unwrap_or_default)
            .context(|| "cannot read a session's stored flags".into())
    }

    pub fn write(&self, db: &Connection, session: &SessionId) -> Result<()> {
        let values = params![session.0, Json(&self.flags), Json(&self.withheld), self.closed_at.map(Text)];
        Ok(db.execute("REPLACE INTO session_starts VALUES (?1, ?2, ?3, ?4)", values).map(drop)?)
    }
}
