//! `state.db`: what cannot be rebuilt. It is migrated, and never deleted or replaced.

use std::time::Instant;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::locks;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::waiting::{Deadline, Holdup};
use crate::base::{files, limits};

/// Append only: `user_version` counts the ones that have been applied.
const MIGRATIONS: &[&str] = &[include_str!("migrations/v1.sql"), include_str!("migrations/v2.sql")];

/// Past this size, the next process to open the database empties the write-ahead log.
const LOG_BYTES: u64 = 4 * 1024 * 1024;
const LOCK_HOLDER: &str = "another program to unlock state.db";

pub fn open(paths: &Paths) -> Result<Connection> {
    let _span = tracing::debug_span!("open state.db").entered();
    files::private_folder(&paths.state)?;
    let file = paths.state_db();
    let unusable = |cause: rusqlite::Error| match is_busy(&cause) {
        true => cause.into(),
        false => Error::failed(format!("cannot use {}: {cause}", file.display()))
            .hint("pix leaves the file as it is. Check the disk, or move the file aside to start afresh.")
            .caused_by(cause),
    };
    // SQLite would make the file world-readable; its side files copy the mode.
    if !file.exists() {
        files::private_file()
            .append(true)
            .open(&file)
            .context(|| format!("cannot make {}", file.display()))?;
    }
    let mut db = Connection::open(&file).map_err(unusable)?;
    db.busy_handler(Some(|attempts| locks::wait(attempts, LOCK_HOLDER))).map_err(unusable)?;
    // Closing the last connection moves the log into the file, which must not happen to a file that pix refuses.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(unusable)?;
    let found = version(&db).map_err(unusable)?;
    if found > MIGRATIONS.len() {
        return Err(Error::failed(format!("{} was written by a newer pix (format {found})", file.display()))
            .hint("Upgrade pix. The file has not been touched."));
    }
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map_err(unusable)?;
    db.execute_batch(&format!(
        "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA journal_size_limit = {LOG_BYTES}"
    ))
    .map_err(unusable)?;
    if found < MIGRATIONS.len() {
        // Switching to WAL does not wait for other connections, so processes take turns here.
        let _turn = files::lock_folder(&paths.state)?;
        migrate(&mut db).map_err(unusable)?;
    }
    // Processes that exit without closing the database each add to the log, and SQLite never starts it over.
    if file.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
        checkpoint(&db);
    }
    Ok(db)
}

/// Moves the write-ahead log into `state.db`, so that a copy of that file alone holds everything.
pub fn checkpoint(db: &Connection) {
    let moving = || db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    if let Err(error) = locks::waiting_until(Instant::now() + locks::USUAL_WAIT, moving) {
        tracing::warn!("cannot move the write-ahead log into state.db: {error}");
    }
}

/// Runs `write`, and again while the database is locked. The thread goes on with its other tasks meanwhile.
pub async fn patiently<T>(since: Instant, write: impl Fn() -> Result<T>) -> Result<T> {
    let (mut holdup, blocks_until) = (Holdup::new(LOCK_HOLDER), Instant::now() + locks::USUAL_WAIT);
    loop {
        match locks::waiting_until(blocks_until, &write) {
            Err(error) if is_locked(&error) && since.elapsed() < limits::LOCK_WAIT => holdup.pause().await?,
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

fn version(db: &Connection) -> rusqlite::Result<usize> {
    db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).map(|version| version as usize)
}

fn migrate(db: &mut Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(version(&transaction)?) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", index as u32 + 1)?;
    }
    transaction.commit()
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
    fn a_first_format_file_keeps_its_rows() {
        let mut db = Connection::open_in_memory().unwrap();
        db.execute_batch(MIGRATIONS[0]).unwrap();
        db.execute_batch(
            "PRAGMA user_version = 1;
             INSERT INTO messages VALUES (1, 'm', 's', NULL, 'steer', 'queued', NULL, NULL, NULL, 0, 0)",
        )
        .unwrap();
        migrate(&mut db).unwrap();
        assert_eq!(version(&db).unwrap(), MIGRATIONS.len());
        assert!(
            db.prepare("SELECT 1 FROM messages WHERE id = 'm' AND expires_at IS NULL")
                .unwrap()
                .exists([])
                .unwrap()
        );
    }
}
