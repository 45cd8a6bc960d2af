//! `state.db`: what cannot be rebuilt. It is migrated, and never deleted or replaced.

use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::base::paths::Paths;

/// Append only: `user_version` counts the ones that have been applied.
const MIGRATIONS: &[&str] = &[include_str!("migrations/v1.sql"), include_str!("migrations/v2.sql")];

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub fn open(paths: &Paths) -> Result<Connection> {
    files::private_folder(&paths.state)?;
    let file = paths.state_db();
    let unusable = |cause: rusqlite::Error| {
        Error::failed(format!("cannot use {}: {cause}", file.display()))
            .hint("pix leaves the file as it is. Check the disk, or move the file aside to start afresh.")
    };
    // SQLite would make the file world-readable; its side files copy the mode.
    if !file.exists() {
        files::private_file()
            .append(true)
            .open(&file)
            .context(|| format!("cannot make {}", file.display()))?;
    }
    let mut db = Connection::open(&file).map_err(unusable)?;
    db.busy_timeout(BUSY_TIMEOUT).map_err(unusable)?;
    // A checkpoint at every exit would cost each short-lived process two syncs.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(unusable)?;
    let found = version(&db).map_err(unusable)?;
    if found > MIGRATIONS.len() {
        return Err(Error::failed(format!("{} was written by a newer pix (format {found})", file.display()))
            .hint("Upgrade pix. The file has not been touched."));
    }
    db.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA journal_size_limit = 4194304",
    )
    .map_err(unusable)?;
    if found < MIGRATIONS.len() {
        // Switching to WAL does not wait for other connections, so processes take turns here.
        let _turn = files::lock_folder(&paths.state)?;
        migrate(&mut db).map_err(unusable)?;
    }
    Ok(db)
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
        Error::failed(format!("database error: {cause}")).hint("Check the disk, then run `pix doctor`.")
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
