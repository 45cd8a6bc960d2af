//! The sessions that the index knows.

use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Result, Row};

use super::Index;
use super::places::FileId;
use crate::state::session::{self, Session, SessionId, Status, Tokens};

/// Of files with the same id, as copies have, only the newest counts.
const SELECT: &str = "SELECT *, (SELECT id FROM sessions WHERE path = own.parent) FROM sessions AS own
    WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE id = own.id AND (updated_at, path) > (own.updated_at, own.path))";

/// One session's file.
#[derive(Clone, Debug)]
pub struct Listed {
    pub file: FileId,
    pub is_fork: bool,
    /// It is a delegate of its `parent`, and not a fork of it.
    pub is_delegate: bool,
    /// Without a short id.
    pub session: Session,
}

impl Index {
    /// The most recently active first.
    pub fn sessions(&self, wanted: impl Fn(&Session) -> bool, limit: usize) -> Result<Vec<Listed>> {
        let mut query = self.db.prepare(&format!("{SELECT} ORDER BY updated_at DESC, path DESC"))?;
        let rows = query.query_map([], read)?;
        rows.filter(|row| row.as_ref().ok().is_none_or(|listed| wanted(&listed.session)))
            .take(limit)
            .collect()
    }

    pub fn all_sessions(&self) -> Result<Vec<Listed>> {
        self.sessions(|_| true, usize::MAX)
    }

    pub(super) fn session(&self, file: FileId) -> Result<Option<Listed>> {
        self.db.prepare_cached(&format!("{SELECT} AND file = ?1"))?.query_row([file], read).optional()
    }

    /// A line for each file that another with the same id hides.
    pub fn copies(&self) -> Result<Vec<String>> {
        let mut query = self.db.prepare(
            "SELECT own.path || ' is left out, because ' || max(other.path) || ' has the same session id'
             FROM sessions AS own JOIN sessions AS other USING (id)
             WHERE (other.updated_at, other.path) > (own.updated_at, own.path) GROUP BY own.path",
        )?;
        query.query_map([], |row| row.get(0))?.collect()
    }

    /// Whether `short`, the last 8 characters of `id`, also names another session.
    pub fn is_shared(&self, short: &str, id: &SessionId) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions WHERE id_end = ?1 AND id != ?2
            UNION ALL SELECT 1 FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) AND id != ?2
            UNION ALL SELECT 1 FROM sessions WHERE name = ?1";
        self.db.prepare_cached(sql)?.exists([short, id.as_str()])
    }
}

fn read(row: &Row) -> Result<Listed> {
    let path = |column| row.get::<_, Option<String>>(column).map(|path| path.map(PathBuf::from));
    let count = |column| row.get(column).map(i64::cast_unsigned);
    let time = |column| row.get::<_, Option<i64>>(column).map(|ms| Timestamp::from_millisecond(ms?).ok());
    let (parent_file, delegator) = (path(7)?, row.get::<_, Option<String>>(17)?);
    let is_delegate = delegator.is_some();
    let session = Session {
        file: path(1)?,
        id: SessionId(row.get(2)?),
        name: row.get(3)?,
        cwd: path(4)?,
        model: row.get(5)?,
        title: row.get(6)?,
        messages: count(8)?,
        cost: row.get(9)?,
        tokens: Tokens {
            input: count(10)?,
            output: count(11)?,
            cache_read: count(12)?,
            cache_write: count(13)?,
        },
        started_at: time(14)?,
        updated_at: time(15)?,
        parent: delegator
            .or(row.get(18)?)
            .map(SessionId)
            .or_else(|| session::id_in_name(parent_file.as_ref()?)),
        status: Status::Closed,
        ..Session::default()
    };
    Ok(Listed { file: row.get(0)?, is_fork: parent_file.is_some(), is_delegate, session })
}
