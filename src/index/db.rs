//! `index.db` and its rows.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Result, params};

use super::ingest::{Part, Position};
use super::places::{self, FileId};
use crate::base::files;
use crate::state::locks;
use crate::state::session::Tokens;

/// Raise it with any change to the schema, or to what is made of a file. An index with another is built anew.
const FORMAT: u32 = 2;

const SCHEMA: &str = include_str!("schema.sql");

pub fn path(cache: &Path) -> PathBuf {
    cache.join("index.db")
}

fn connect(path: &Path) -> Result<Connection> {
    let mut db = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // `index.lock` keeps pix processes apart, so only another program can be in the way.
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

pub fn create(path: &Path) -> Result<Connection> {
    for suffix in ["", "-journal", "-wal", "-shm"] {
        let _ = fs::remove_file(format!("{}{suffix}", path.display()));
    }
    let _ = files::private_file().append(true).open(path);
    let db = connect(path)?;
    db.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT"))?;
    Ok(db)
}

/// Whether the error shows that the index's content is wrong. A full disk, a lock or a failed query does not.
pub fn is_damage(path: &Path, error: &rusqlite::Error) -> bool {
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
        (SqlInputError { .. }, _) | (_, Some(ErrorCode::Unknown)) => has_other_tables(path),
        _ => false,
    }
}

fn has_other_tables(path: &Path) -> bool {
    let tables = |db: Connection| -> Result<Vec<Option<String>>> {
        db.prepare("SELECT sql FROM sqlite_schema ORDER BY name")?.query_map([], |row| row.get(0))?.collect()
    };
    let expected =
        Connection::open_in_memory().and_then(|db| db.execute_batch(SCHEMA).and_then(|()| tables(db)));
    match connect(path).and_then(tables) {
        Ok(found) => expected.is_ok_and(|expected| found != expected),
        // Such as "unsupported file format".
        Err(error) => error.sqlite_error_code() == Some(ErrorCode::Unknown),
    }
}

/// Each indexed file's row id, the hash of its path, and its stamp.
pub fn files(db: &Connection) -> Result<Vec<(FileId, i64, Option<i64>)>> {
    db.prepare("SELECT id, key, stamp FROM files")?.query_map([], |row| row.try_into())?.collect()
}

pub fn position(db: &Connection, file: FileId) -> Result<Option<Position>> {
    let mut query = db.prepare_cached("SELECT position FROM positions WHERE file = ?1")?;
    Ok(query
        .query_row([file], |row| row.get::<_, String>(0))
        .optional()?
        .and_then(|json| serde_json::from_str(&json).ok()))
}

pub fn forget(db: &Connection, file: FileId) -> Result<()> {
    places::forget(db, file)?;
    for table in ["charges", "problems", "sessions", "positions"] {
        db.prepare_cached(&format!("DELETE FROM {table} WHERE file = ?1"))?.execute([file])?;
    }
    db.prepare_cached("DELETE FROM files WHERE id = ?1")?.execute([file]).map(drop)
}

pub fn store(db: &Connection, part: &Part) -> Result<()> {
    let known = db
        .prepare_cached("SELECT id FROM files WHERE key = ?1")?
        .query_row([part.key], |row| row.get(0))
        .optional()?;
    if let Some(file) = known.filter(|_| part.starts_over) {
        forget(db, file)?;
    }
    let file = match known.filter(|_| !part.starts_over) {
        Some(file) => db
            .prepare_cached("UPDATE files SET stamp = ?2 WHERE id = ?1")?
            .execute(params![file, part.stamp])
            .map(|_| file)?,
        None => db
            .prepare_cached("INSERT INTO files (key, stamp) VALUES (?1, ?2)")?
            .insert(params![part.key, part.stamp])?,
    };
    let position = serde_json::to_string(&part.position).unwrap_or_default();
    db.prepare_cached("REPLACE INTO positions VALUES (?1, ?2)")?.execute(params![file, position])?;
    store_session(db, file, part)?;
    places::store(db, file, &part.texts)?;
    for (model, packed) in &part.charges {
        db.prepare_cached("INSERT INTO charges VALUES (?1, ?2, ?3)")?
            .execute(params![file, model, packed])?;
    }
    for problem in &part.problems {
        db.prepare_cached("INSERT INTO problems (file, text) VALUES (?1, ?2)")?
            .execute(params![file, problem])?;
    }
    Ok(())
}

fn store_session(db: &Connection, file: FileId, part: &Part) -> Result<()> {
    let Some(facts) = &part.position.facts else { return Ok(()) };
    let Tokens { input, output, cache_read, cache_write } = facts.tokens;
    let [messages, input, output, cache_read, cache_write] =
        [facts.messages, input, output, cache_read, cache_write].map(u64::cast_signed);
    let id_end = facts.id.get(facts.id.len().saturating_sub(8)..).unwrap_or_default();
    // Not REPLACE: that opens a savepoint, at which FTS5 writes out all that it has gathered.
    db.prepare_cached("DELETE FROM sessions WHERE file = ?1")?.execute([file])?;
    let mut insert = db.prepare_cached(
        "INSERT OR FAIL INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    insert
        .execute(params![
            file,
            part.path.to_string_lossy(),
            facts.id,
            facts.name,
            facts.cwd,
            facts.model,
            facts.title,
            facts.parent,
            messages,
            facts.cost,
            input,
            output,
            cache_read,
            cache_write,
            facts.started_at,
            facts.updated_at.or(facts.started_at).unwrap_or(i64::MIN),
            id_end,
            facts.delegator,
        ])
        .map(drop)
}

pub fn problems(db: &Connection, only_new: bool) -> Result<Vec<String>> {
    let mut query = db.prepare("SELECT text FROM problems WHERE NOT (?1 AND told) ORDER BY text")?;
    let problems: Vec<String> = query.query_map([only_new], |row| row.get(0))?.collect::<Result<_>>()?;
    if only_new && !problems.is_empty() {
        // If this fails, the only harm is that the user is warned again.
        let _ = db.execute("UPDATE problems SET told = 1 WHERE NOT told", []);
    }
    Ok(problems)
}
