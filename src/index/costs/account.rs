//! A transcript's paid calls, and whose they are. It has no text of the conversation.

use std::path::PathBuf;

use rusqlite::types::Type;
use rusqlite::{Connection, Error, Result, params};
use serde::{Deserialize, Serialize};

use crate::harness::history::charge::Charge;
use crate::state::session::{Harness, SessionId};

/// A hash of the file's path and of the line that first names its session, since a new file may take a path over.
pub type AccountId = i64;

/// `costs.db` stores it as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Payer {
    pub harness: Harness,
    pub id: SessionId,
    pub path: String,
    pub cwd: Option<PathBuf>,
    pub is_fork: bool,
    /// The sessions that it is a fork of, a subagent of, and a delegate of.
    pub origin: Option<String>,
    pub owner: Option<String>,
    pub delegator: Option<String>,
    /// Those that its origin descends from, as far as the file says.
    pub earlier_origins: Vec<String>,
    pub started_at: Option<i64>,
    pub updated_at: Option<i64>,
}

impl Payer {
    /// The sessions whose calls it may start with.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        self.origin.iter().chain(&self.owner).chain(&self.earlier_origins).map(String::as_str)
    }
}

/// Calls to one model, one after another. `costs.db` stores it by the order of its fields.
#[derive(Debug, Serialize, Deserialize)]
pub struct Run {
    pub model: String,
    pub charges: Vec<Charge>,
}

/// Each call with its model.
pub fn calls_in(runs: &[Run]) -> impl Iterator<Item = (&str, &Charge)> {
    runs.iter().flat_map(|run| run.charges.iter().map(|charge| (run.model.as_str(), charge)))
}

/// `counted` says for each call whether it stays.
pub fn keep_counted(runs: &mut [Run], counted: &[bool]) {
    let mut counted = counted.iter();
    runs.iter_mut().for_each(|run| run.charges.retain(|_| counted.next() == Some(&true)));
}

/// Packed lists can be joined end to end.
pub fn pack<T: Serialize>(items: &[T]) -> Vec<u8> {
    items.iter().fold(Vec::new(), |packed, item| postcard::to_extend(item, packed).unwrap_or_default())
}

pub fn unpack<'a, T: Deserialize<'a>>(mut packed: &'a [u8]) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !packed.is_empty() {
        let item;
        (item, packed) = postcard::take_from_bytes(packed).map_err(damaged)?;
        items.push(item);
    }
    Ok(items)
}

pub fn damaged(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::FromSqlConversionFailure(0, Type::Blob, cause.into())
}

/// `file` is None for an account whose file has gone.
pub fn store(
    db: &Connection,
    account: AccountId,
    file: Option<i64>,
    payer: &Payer,
    packed: &[u8],
) -> Result<()> {
    db.prepare_cached("REPLACE INTO accounts VALUES (?1, ?2, ?3, 0, ?4)")?.execute(params![
        account,
        payer.harness.id(),
        file,
        pack(&[payer])
    ])?;
    if !packed.is_empty() {
        db.prepare_cached("INSERT INTO calls VALUES (?1, ?2)")?.execute(params![account, packed])?;
    }
    Ok(())
}

pub fn mark_changed(db: &Connection, account: AccountId) -> Result<()> {
    db.prepare_cached("INSERT OR IGNORE INTO unsettled VALUES (?1)")?.execute([account]).map(drop)
}

pub fn drop_calls(db: &Connection, account: AccountId) -> Result<()> {
    db.prepare_cached("DELETE FROM calls WHERE account = ?1")?.execute([account]).map(drop)
}

pub fn packed_calls(db: &Connection, account: AccountId) -> Result<Vec<u8>> {
    let mut query = db.prepare_cached("SELECT packed FROM calls WHERE account = ?1 ORDER BY rowid")?;
    let (mut rows, mut packed) = (query.query([account])?, Vec::new());
    while let Some(row) = rows.next()? {
        packed.extend(row.get_ref(0)?.as_blob()?);
    }
    Ok(packed)
}

/// Empty while the account is left out.
pub fn runs(db: &Connection, account: AccountId) -> Result<Vec<Run>> {
    let is_left_out =
        db.prepare_cached("SELECT 1 FROM accounts WHERE account = ?1 AND is_left_out")?.exists([account])?;
    if is_left_out { Ok(Vec::new()) } else { unpack(&packed_calls(db, account)?) }
}

/// Those whose row in `accounts` meets an SQL condition.
pub fn payers(
    db: &Connection,
    condition: &str,
    values: impl rusqlite::Params,
) -> Result<Vec<(AccountId, Payer)>> {
    let mut query = db.prepare_cached(&format!("SELECT account, payer FROM accounts WHERE {condition}"))?;
    let read = |row: &rusqlite::Row| {
        Ok((row.get(0)?, postcard::from_bytes(row.get_ref(1)?.as_blob()?).map_err(damaged)?))
    };
    query.query_map(values, read)?.collect()
}
