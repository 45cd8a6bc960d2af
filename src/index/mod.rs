//! The session index: a cache in SQLite of what Pi's files hold, brought up to date by whoever opens it.

pub mod charge;
mod db;
pub mod hit;
mod ingest;
mod places;
mod query;
mod scan;
pub mod search;
pub mod sessions;
pub mod stats;
mod tokens;
pub mod update;
pub mod walk;

use std::fs::File;

use rusqlite::Connection;

use self::update::{Progress, Report};
use self::walk::Sources;
use crate::base::error::{Context, Error, Result};
use crate::base::files;

/// While one exists, nobody writes to the index.
pub struct Index {
    db: Connection,
    _lock: File,
    pub report: Report,
}

/// Runs `read` on a current index. One that is damaged, or has another format, is built anew.
pub fn with<T>(
    sources: &Sources,
    rebuild: bool,
    progress: Progress,
    read: impl Fn(&Index) -> rusqlite::Result<T>,
) -> Result<T> {
    files::make_folder(&sources.cache)?;
    let (path, lock_path) = (sources.cache.join("index.db"), sources.cache.join("index.lock"));
    let take = |lock: fn(&File) -> std::io::Result<()>| {
        let opened = files::private_file().truncate(false).open(&lock_path);
        opened
            .and_then(|file| lock(&file).map(|()| file))
            .context(|| format!("cannot lock {}", lock_path.display()))
    };
    if !rebuild {
        let (found, _lock) = (walk::find(sources), take(File::lock_shared)?);
        let current =
            db::open(&path).ok().flatten().filter(|db| update::is_current(db, &found).unwrap_or(false));
        if let Some(Ok(value)) = current.map(|db| read(&Index { db, _lock, report: Report::default() })) {
            return Ok(value);
        }
    }
    // Whoever had the lock before may have done the work, so look again.
    let lock = take(File::lock)?;
    let attempt = |from_nothing: bool| {
        let existing = if from_nothing { None } else { db::open(&path)? };
        let rebuilt = existing.is_none();
        let db = existing.map_or_else(|| db::create(&path), Ok)?;
        let report = Report { rebuilt, ..update::catch_up(&db, walk::find(sources), progress)? };
        let _lock =
            lock.try_clone().map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?;
        read(&Index { db, _lock, report })
    };
    let result =
        attempt(rebuild).or_else(|error| if db::is_damage(&error) { attempt(true) } else { Err(error) });
    progress(None);
    result.map_err(|cause| {
        Error::failed(format!("cannot use the index {}: {cause}", path.display()))
            .hint("Check the disk. The file is a cache, and can be deleted.")
    })
}

impl Index {
    /// Spares each query in `read` from taking SQLite's locks anew.
    pub fn in_one_go<T>(&self, read: impl FnOnce() -> rusqlite::Result<T>) -> rusqlite::Result<T> {
        let _reading = self.db.unchecked_transaction()?;
        read()
    }

    /// What is wrong with the files, or only what has not been asked for before.
    pub fn problems(&self, only_new: bool) -> rusqlite::Result<Vec<String>> {
        db::problems(&self.db, only_new)
    }
}

#[cfg(test)]
mod tests;
