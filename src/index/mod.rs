//! The session index: a cache in SQLite of what Pi's files hold, brought up to date by whoever opens it.

mod charge;
mod db;
pub mod hit;
mod ingest;
mod lock;
mod places;
mod query;
mod scan;
pub mod search;
pub mod sessions;
pub mod stats;
mod tokens;
pub mod update;
pub mod walk;

use std::sync::Arc;

use rusqlite::Connection;
use tokio::task::spawn_blocking;

use self::lock::Lock;
use self::update::{Progress, Report};
use self::walk::Sources;
use crate::base::error::{Context, Error, Result};
use crate::base::waiting::{self, Deadline};

/// While one exists, nobody else writes to the index.
pub struct Index {
    db: Connection,
    pub report: Report,
}

/// How to get at the index.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub rebuild: bool,
    pub progress: Option<Progress>,
    pub deadline: Option<Deadline>,
    /// The thread has nothing else to serve, so an index that is current is read without starting another.
    pub may_block: bool,
}

/// Runs `read` on a current index. One that is damaged, or has another format, is built anew.
pub async fn with<T: Send + 'static>(
    sources: Sources,
    access: Access,
    read: impl Fn(&Index) -> rusqlite::Result<T> + Send + Sync + 'static,
) -> Result<T> {
    let (cache, job) = (sources.cache.clone(), Arc::new((sources, read)));
    let lost = || "reading the history failed".into();
    if !access.rebuild {
        let (lock, job) = (Lock::to_read(&cache, access.deadline).await?, job.clone());
        let reading = move || read_if_current(lock, &job.0, &job.1);
        let value = if access.may_block { reading() } else { spawn_blocking(reading).await.context(lost)? };
        if let Some(value) = value {
            return Ok(value);
        }
    }
    let lock = Lock::to_write(&cache, access.deadline).await?;
    let updating = spawn_blocking(move || update_and_read(lock, &job.0, access, &job.1));
    let what = "the session index to catch up";
    let result = Deadline::bound(access.deadline, what, waiting::said_in_a_pipe(what, updating)).await?;
    result.context(lost)?.map_err(|cause| {
        Error::failed(format!("cannot use the index {}: {cause}", db::path(&cache).display()))
            .hint("Check the disk. The file is a cache, and can be deleted.")
            .caused_by(cause)
    })
}

fn read_if_current<T>(
    _lock: Lock,
    sources: &Sources,
    read: impl Fn(&Index) -> rusqlite::Result<T>,
) -> Option<T> {
    let _span = tracing::debug_span!("read the index").entered();
    let db = db::open(&db::path(&sources.cache)).ok()??;
    update::is_current(&db, &walk::find(sources)).ok()?.then_some(())?;
    read(&Index { db, report: Report::default() }).ok()
}

fn update_and_read<T>(
    _lock: Lock,
    sources: &Sources,
    access: Access,
    read: impl Fn(&Index) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let _span = tracing::debug_span!("update the index").entered();
    let (path, progress) = (db::path(&sources.cache), access.progress.unwrap_or(|_| {}));
    let attempt = |from_nothing: bool| {
        let existing = if from_nothing { None } else { db::open(&path)? };
        let rebuilt = existing.is_none();
        let db = existing.map_or_else(|| db::create(&path), Ok)?;
        // The files are listed again, since they may have changed during the wait for the lock.
        let report = Report { rebuilt, ..update::catch_up(&db, walk::find(sources), progress)? };
        tracing::debug!(rebuilt, files = report.files_read, bytes = report.bytes_read, "caught up");
        read(&Index { db, report })
    };
    let result = attempt(access.rebuild)
        .or_else(|error| if db::is_damage(&path, &error) { attempt(true) } else { Err(error) });
    progress(None);
    result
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
