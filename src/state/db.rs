//! `state.db`: what cannot be rebuilt. It is migrated, and never deleted or replaced.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

use super::live::record::FORMAT;
use super::{locks, migrations, salvage};
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::waiting::{Deadline, PollingWait};
use crate::base::{files, limits};

/// Past this size, the next process to open the database empties the write-ahead log.
const LOG_BYTES: u64 = 4 * 1024 * 1024;
const LOCK_HOLDER: &str = "another program to unlock state.db";

/// A connection that can tell whether its files are still the ones that other processes find.
pub struct Database {
    connection: Connection,
    file: PathBuf,
    inode: Option<u64>,
    log_inode: Option<u64>,
}

impl Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Database {
    /// If the file has been deleted or replaced: the one that is there now, with what only this one held.
    pub fn successor(&self, paths: &Paths) -> Result<Option<Self>> {
        if inode(&self.file) == self.inode {
            return Ok(None);
        }
        let successor = open(paths)?;
        match salvage::copy_missing_rows(self, self.inode.unwrap_or_default(), &successor) {
            Err(error) if is_busy(&error) => return Err(error.into()),
            Err(error) => tracing::warn!("state.db was deleted or replaced, and its rows are lost: {error}"),
            Ok(()) => {
                tracing::warn!("state.db was deleted or replaced, so its rows were copied to the new one")
            }
        }
        Ok(Some(successor))
    }

    /// Whether its write-ahead log alone has been deleted. No other process sees what it writes from then on.
    pub fn has_lost_its_log(&self) -> bool {
        let log = inode(&log_of(&self.file));
        let has_lost_it =
            self.log_inode.is_some() && log != self.log_inode && inode(&self.file) == self.inode;
        // Unless another process has begun a new log, what the old one holds can still be saved.
        if has_lost_it && log.is_none() {
            checkpoint(self);
        }
        has_lost_it
    }
}

fn inode(file: &Path) -> Option<u64> {
    file.metadata().ok().map(|found| found.ino())
}

pub fn log_of(file: &Path) -> PathBuf {
    file.with_extension("db-wal")
}

fn create(paths: &Paths) -> Result<()> {
    let (file, _turn) = (paths.state_db(), files::lock_folder(&paths.state)?);
    if file.exists() {
        return Ok(());
    }
    // Processes that have a deleted state.db open still use its side files, which the new one must not share.
    for side_file in [log_of(&file), file.with_extension("db-shm")] {
        let _ = fs::remove_file(side_file);
    }
    // SQLite would make the file world-readable; its side files copy the mode.
    files::private_file()
        .append(true)
        .open(&file)
        .map(drop)
        .context(|| format!("cannot make {}", file.display()))
}

pub fn open(paths: &Paths) -> Result<Database> {
    let _span = tracing::debug_span!("open state.db").entered();
    files::private_folder(&paths.state)?;
    let file = paths.state_db();
    let unusable = |cause: rusqlite::Error| {
        match is_busy(&cause) {
        true => cause.into(),
        // SQLite's own words for this depend on whether its side files happen to be there.
        false if rustix::fs::access(&paths.state, rustix::fs::Access::WRITE_OK).is_err() => {
            Error::failed(format!("cannot use {}: its folder is readonly", file.display())).caused_by(cause)
        }
        false => Error::failed(format!("cannot use {}: {cause}", file.display()))
            .hint("pix leaves the file as it is. Check the disk, or close all sessions and move the file aside.")
            .caused_by(cause),
    }
    };
    if !file.exists() {
        create(paths)?;
    }
    let mut db = Connection::open(&file).map_err(unusable)?;
    db.busy_handler(Some(|attempts| locks::wait(attempts, LOCK_HOLDER))).map_err(unusable)?;
    // Closing the last connection moves the log into the file, which must not happen to a file that pix refuses.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(unusable)?;
    let found = migrations::version(&db).map_err(unusable)?;
    if found > FORMAT {
        return Err(Error::failed(format!("{} was written by a newer pix (format {found})", file.display()))
            .hint("Upgrade pix. The file has not been touched."));
    }
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map_err(unusable)?;
    db.execute_batch(&format!(
        "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA journal_size_limit = {LOG_BYTES}"
    ))
    .map_err(unusable)?;
    if found < FORMAT {
        // Switching to WAL does not wait for other connections, so processes take turns here.
        let _turn = files::lock_folder(&paths.state)?;
        migrations::run(&mut db, paths).map_err(unusable)?;
    }
    // Processes that exit without closing the database each add to the log, and SQLite never starts it over.
    if log_of(&file).metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
        checkpoint(&db);
    }
    Ok(Database { connection: db, inode: inode(&file), log_inode: inode(&log_of(&file)), file })
}

/// Moves the write-ahead log into `state.db`, so that a copy of that file alone holds everything.
pub fn checkpoint(db: &Connection) {
    let moving = || db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    if let Err(error) = locks::waiting_until(Instant::now() + locks::USUAL_WAIT, moving) {
        tracing::warn!("cannot move the write-ahead log into state.db: {error}");
    }
}

/// Runs `write`, and again while the database is locked. The thread goes on with its other tasks meanwhile.
pub async fn patiently<T>(since: Instant, mut write: impl FnMut() -> Result<T>) -> Result<T> {
    let (mut polling, blocks_until) = (PollingWait::new(LOCK_HOLDER), Instant::now() + locks::USUAL_WAIT);
    loop {
        match locks::waiting_until(blocks_until, &mut write) {
            Err(error) if is_locked(&error) && since.elapsed() < limits::LOCK_WAIT => polling.pause().await?,
            result => return result,
        }
    }
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn is_locked(error: &Error) -> bool {
    error.causes().any(|cause| cause.downcast_ref().is_some_and(is_busy))
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let error = Error::failed(format!("database error: {cause}"));
        let error = match (is_busy(&cause), Deadline::of_command()) {
            (true, Some(deadline)) if deadline.end() <= Instant::now() => deadline.error(LOCK_HOLDER),
            (true, _) => error.hint("Another program holds state.db, such as a backup or an open sqlite3."),
            (false, _) => error.hint("Check the disk, then run `pix doctor`."),
        };
        error.caused_by(cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_salvage_brings_no_deleted_row_back() {
        let [old, new] = [""; 2].map(migrations::in_memory);
        old.execute_batch("INSERT INTO plugin_store VALUES ('watch', 'a', '1')").unwrap();
        let delete_copy = || new.execute("DELETE FROM plugin_store WHERE plugin = 'watch'", []).unwrap();
        salvage::copy_missing_rows(&old, 1, &new).unwrap();
        assert_eq!(delete_copy(), 1);
        new.execute_batch("UPDATE salvages SET at = at - 60").unwrap();
        salvage::copy_missing_rows(&old, 1, &new).unwrap();
        assert_eq!(delete_copy(), 0);
    }
}
