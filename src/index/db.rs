//! Opening one of the index's databases, and its record of which files it has read.

use std::fs;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Result, params};

use super::layer::{FileId, Layer, Part, Position};
use crate::base::files;
use crate::state::locks;
use crate::state::session::Harness;

/// Raise it with any change to a schema, or to what is made of a file. A database with another is built anew.
const FORMAT: u32 = 6;

const FILES: &str = include_str!("files.sql");

fn connect(path: &Path) -> Result<Connection> {
    let mut db = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // Its lock file keeps pix processes apart, so only another program can be in the way.
    db.busy_handler(Some(|attempts| locks::wait(attempts, "another program to unlock the session index")))?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}

/// None if there is no index of this format.
pub fn open(path: &Path) -> Result<Option<Connection>> {
    if path.try_exists().is_ok_and(|exists| !exists) {
        return Ok(None);
    }
    let db = connect(path)?;
    let format: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok((format == FORMAT).then_some(db))
}

pub fn remove(path: &Path) {
    for suffix in ["", "-journal", "-wal", "-shm"] {
        let _ = fs::remove_file(format!("{}{suffix}", path.display()));
    }
}

pub fn create<L: Layer>(path: &Path) -> Result<Connection> {
    remove(path);
    let _ = files::private_file().append(true).open(path);
    let db = connect(path)?;
    add_tables::<L>(&db).map(|()| db)
}

pub fn in_memory<L: Layer>() -> Result<Connection> {
    let db = Connection::open_in_memory()?;
    db.pragma_update(None, "temp_store", "MEMORY")?;
    add_tables::<L>(&db).map(|()| db)
}

fn add_tables<L: Layer>(db: &Connection) -> Result<()> {
    db.execute_batch(&format!("BEGIN; {FILES} {} PRAGMA user_version = {FORMAT}; COMMIT", L::SCHEMA))
}

/// Whether the error shows that the index's content is wrong. A full disk, a lock or a failed query does not.
pub fn is_damage<L: Layer>(path: &Path, error: &rusqlite::Error) -> bool {
    use rusqlite::Error::*;
    match (error, error.sqlite_error_code()) {
        (
            QueryReturnedNoRows
            | InvalidColumnType(..)
            | FromSqlConversionFailure(..)
            | IntegralValueOutOfRange(..)
            | Utf8Error(..),
            _,
        ) => true,
        (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::ConstraintViolation)) => {
            true
        }
        // SQLite has one code both for a query that it cannot run and for a table that is missing.
        (SqlInputError { .. }, _) | (_, Some(ErrorCode::Unknown)) => has_other_tables::<L>(path),
        _ => false,
    }
}

fn has_other_tables<L: Layer>(path: &Path) -> bool {
    let tables = |db: Connection| -> Result<Vec<Option<String>>> {
        db.prepare("SELECT sql FROM sqlite_schema ORDER BY name")?.query_map([], |row| row.get(0))?.collect()
    };
    let expected = in_memory::<L>().and_then(tables);
    match connect(path).and_then(tables) {
        Ok(found) => expected.is_ok_and(|expected| found != expected),
        // Such as "unsupported file format".
        Err(error) => error.sqlite_error_code() == Some(ErrorCode::Unknown),
    }
}

/// The harness's indexed files, each with its stamp.
pub fn files(db: &Connection, harness: Harness) -> Result<Vec<(FileId, Option<i64>)>> {
    let mut query = db.prepare_cached("SELECT file, stamp FROM files WHERE harness = ?1")?;
    query.query_map([harness.id()], |row| row.try_into())?.collect()
}

pub fn position<L: Layer>(db: &Connection, file: FileId) -> Result<Option<Position<L::Memory>>> {
    let mut query = db.prepare_cached("SELECT position FROM positions WHERE file = ?1")?;
    Ok(query
        .query_row([file], |row| row.get::<_, String>(0))
        .optional()?
        .and_then(|json| serde_json::from_str(&json).ok()))
}

pub fn forget<L: Layer>(db: &Connection, file: FileId) -> Result<()> {
    if db.prepare_cached("DELETE FROM files WHERE file = ?1")?.execute([file])? == 0 {
        return Ok(());
    }
    let any_was_read = "SELECT 1 FROM positions WHERE file = ?1 AND position ->> 'offset' > 0";
    db.prepare_cached(&format!("INSERT OR IGNORE INTO erasures {any_was_read}"))?.execute([file])?;
    db.prepare_cached("DELETE FROM positions WHERE file = ?1")?.execute([file])?;
    L::forget(db, file)
}

/// If text has been forgotten, writes the file anew without it. It commits the transaction, and begins another.
pub fn erase_forgotten<L: Layer>(db: &Connection) -> Result<()> {
    if db.prepare("SELECT 1 FROM erasures")?.exists([])? {
        L::purge(db)?;
        db.execute_batch("COMMIT; VACUUM; BEGIN IMMEDIATE; DELETE FROM erasures")?;
    }
    Ok(())
}

pub fn store<L: Layer>(db: &Connection, part: &Part<L>) -> Result<()> {
    if part.starts_over {
        forget::<L>(db, part.file)?;
    }
    let position = serde_json::to_string(&part.position).unwrap_or_default();
    db.prepare_cached("REPLACE INTO files VALUES (?1, ?2, ?3)")?.execute(params![
        part.file,
        part.harness.id(),
        part.stamp
    ])?;
    db.prepare_cached("REPLACE INTO positions VALUES (?1, ?2)")?.execute(params![part.file, position])?;
    L::store(db, part)
}
