//! The changes of delegations and workflows that plugins' handlers have yet to hear of, in their order.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;

use super::columns::Json;
use crate::base::error::Result;

pub const DELEGATION: &str = "delegation";
pub const WORKFLOW: &str = "workflow";

pub struct Announcement {
    pub seq: i64,
    pub event: String,
    /// None if it is damaged.
    pub payload: Option<Value>,
}

pub struct Announcements<'a>(pub &'a Connection);

impl Announcements<'_> {
    /// Call it in the transaction that stores the change.
    pub fn add(&self, event: &str, subject: &str, folder: Option<&Path>, payload: &Value) -> Result<()> {
        let sql = "INSERT INTO announcements (event, subject, folder, payload) VALUES (?1, ?2, ?3, ?4)";
        let folder = folder.map(Path::to_string_lossy);
        Ok(self.0.prepare_cached(sql)?.execute(params![event, subject, folder, Json(payload)]).map(drop)?)
    }

    /// Those that have any.
    pub fn subjects(&self) -> Result<Vec<String>> {
        let mut query = self.0.prepare_cached("SELECT DISTINCT subject FROM announcements")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Whose project's plugins hear of them.
    pub fn folder(&self, subject: &str) -> Result<Option<String>> {
        let sql = "SELECT max(folder) FROM announcements WHERE subject = ?1";
        Ok(self.0.query_row(sql, [subject], |row| row.get(0))?)
    }

    pub fn first(&self, subject: &str) -> Result<Option<Announcement>> {
        let sql = "SELECT seq, event, payload FROM announcements WHERE subject = ?1 ORDER BY seq LIMIT 1";
        let read = |row: &rusqlite::Row| {
            let payload = row.get::<_, Json<_>>(2).ok().map(|json| json.0);
            Ok(Announcement { seq: row.get(0)?, event: row.get(1)?, payload })
        };
        Ok(self.0.prepare_cached(sql)?.query_row([subject], read).optional()?)
    }

    pub fn remove(&self, seq: i64) -> Result<()> {
        Ok(self.0.execute("DELETE FROM announcements WHERE seq = ?1", [seq]).map(drop)?)
    }
}
