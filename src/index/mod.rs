//! The session index: a cache in SQLite of what the transcripts hold, brought up to date by whoever opens it.
//!
//! A writer takes a database's lock for itself, and readers share it. FTS5 holds only words, so a snippet is read
//! from the session's file by its offset. A database that has forgotten a file is written anew, because SQLite leaves
//! deleted text in its pages. A sum reads an account's calls only where midnight, the period's edge or a price's tier
//! runs through a subtotal.

mod accounts;
pub mod costs;
#[cfg(test)]
mod database_tests;
mod db;
pub mod hit;
mod ingest;
pub mod kept;
mod layer;
pub mod lock;
pub mod open;
mod places;
mod query;
mod rank;
mod scan;
pub mod search;
pub mod sessions;
mod shards;
pub mod stats;
mod tokens;
mod touches;
pub mod update;
pub mod walk;
mod words;

use std::collections::HashMap;
use std::path::Path;

use rusqlite::Connection;

use self::accounts::Accounts;
use self::shards::Shard;
use self::update::Report;
use self::words::Words;
use crate::state::session::Harness;

/// While one exists, nobody else writes to the index.
pub struct Index {
    accounts: Connection,
    /// The shards of the full-text index. Empty unless it was asked for.
    words: Vec<Connection>,
    /// The harnesses that it answers for. It may hold others.
    harnesses: Vec<Harness>,
    /// The names that a harness keeps outside its transcripts, by session id.
    pub names: HashMap<String, String>,
    pub report: Report,
}

pub fn exists(cache: &Path) -> bool {
    Shard::WHOLE.path::<Accounts>(cache).exists()
}

/// Whether a search has ever built the full-text index.
pub fn has_words(cache: &Path) -> bool {
    Shard::WHOLE.path::<Words>(cache).exists()
}

impl Index {
    /// Spares each query in `read` from taking SQLite's locks anew.
    pub fn in_one_go<T>(&self, read: impl FnOnce() -> rusqlite::Result<T>) -> rusqlite::Result<T> {
        let databases = [&self.accounts].into_iter().chain(&self.words);
        let _reading =
            databases.map(Connection::unchecked_transaction).collect::<rusqlite::Result<Vec<_>>>()?;
        read()
    }

    /// An SQL condition for the rows of the harnesses that it answers for.
    fn in_scope(&self) -> String {
        let quoted = |harness: &Harness| format!("'{}'", harness.id().replace('\'', "''"));
        // The `+` keeps SQLite from reading the table by this column, which narrows little.
        format!("+harness IN ({})", self.harnesses.iter().map(quoted).collect::<Vec<_>>().join(", "))
    }

    /// What is wrong with the files, or only what has not been asked for before.
    pub fn problems(&self, only_new: bool) -> rusqlite::Result<Vec<String>> {
        let wanted = format!(
            "NOT (?1 AND told) AND (SELECT {} FROM files WHERE file = problems.file)",
            self.in_scope()
        );
        let mut query =
            self.accounts.prepare(&format!("SELECT text FROM problems WHERE {wanted} ORDER BY text"))?;
        let problems: Vec<String> =
            query.query_map([only_new], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        if only_new && !problems.is_empty() {
            // If this fails, the only harm is that the user is warned again.
            let _ = self.accounts.execute(&format!("UPDATE problems SET told = 1 WHERE {wanted}"), [true]);
        }
        Ok(problems)
    }
}

#[cfg(test)]
mod tests;
