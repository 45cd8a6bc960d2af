//! Rust values in SQLite's columns, and rows that cannot be read.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ToSql, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::error::Result;
use crate::base::json;

/// A value as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?.to_sql(parameter)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        json::parse_own(value.as_bytes()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A value whose JSON is a string, such as a state or a time, as that string.
pub struct Text<T>(pub T);

impl<T: Serialize> ToSql for Text<T> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_value(&self.0).and_then(serde_json::from_value::<String>);
        text.map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?.to_sql(parameter)
    }
}

impl<T: DeserializeOwned> FromSql for Text<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(Value::from(value.as_str()?)).map(Self).map_err(FromSqlError::other)
    }
}

/// Whether the error is about one row's content, and not about the database.
pub fn is_damage(error: &rusqlite::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    matches!(error, FromSqlConversionFailure(..) | InvalidColumnType(..) | IntegralValueOutOfRange(..))
}

/// What a listing could read, and the names of the records that it could not.
pub struct Listing<T> {
    pub found: Vec<T>,
    pub damaged: Vec<String>,
}

impl<T> Listing<T> {
    /// Each row comes with its name. A damaged one must not hide the others.
    pub fn of(rows: impl Iterator<Item = rusqlite::Result<(String, rusqlite::Result<T>)>>) -> Result<Self> {
        let mut listing = Self { found: Vec::new(), damaged: Vec::new() };
        for row in rows {
            match row? {
                (name, Err(error)) if is_damage(&error) => listing.damaged.push(name),
                (_, read) => listing.found.push(read?),
            }
        }
        Ok(listing)
    }
}

/// Runs `work` in a transaction that holds the write lock from its start, or in the one that is already open.
pub fn at_once<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if !db.is_autocommit() {
        return work();
    }
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    let result = work()?;
    transaction.commit()?;
    Ok(result)
}
