//! `pix.store` in `state.db`: JSON values by plugin and key.

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;

use super::columns::{Json, Listing};
use crate::base::error::{Context, Result};
use crate::base::{json, limits};

pub struct PluginStore<'a> {
    pub db: &'a Connection,
    pub plugin: &'a str,
}

/// A value as `get` read it, which `replace` compares with what is stored by then.
pub struct Seen(Option<String>);

impl Seen {
    pub fn value(&self) -> Result<Option<Value>> {
        self.0.as_deref().map(decode).transpose()
    }
}

fn decode(text: &str) -> Result<Value> {
    json::parse(text.as_bytes()).context(|| "a stored value is damaged".into())
}

/// As JSON text, unless that is too large to store.
pub(super) fn encode(value: &Value) -> Result<String> {
    Some(value.to_string())
        .filter(|text| text.len() <= limits::STORED_BYTES)
        .ok_or_else(|| limits::too_large("the value", limits::STORED_BYTES))
}

impl PluginStore<'_> {
    pub fn get(&self, key: &str) -> Result<Seen> {
        let mut query =
            self.db.prepare_cached("SELECT value FROM plugin_store WHERE plugin = ?1 AND key = ?2")?;
        Ok(Seen(query.query_row([self.plugin, key], |row| row.get(0)).optional()?))
    }

    /// None deletes.
    pub fn set(&self, key: &str, value: Option<&Value>) -> Result<()> {
        self.write(key, value.map(encode).transpose()?)
    }

    fn write(&self, key: &str, text: Option<String>) -> Result<()> {
        match text {
            Some(text) => self
                .db
                .execute("REPLACE INTO plugin_store VALUES (?1, ?2, ?3)", params![self.plugin, key, text]),
            None => {
                self.db.execute("DELETE FROM plugin_store WHERE plugin = ?1 AND key = ?2", [self.plugin, key])
            }
        }?;
        Ok(())
    }

    /// False if someone has changed it since. No lock is held while Lua works out the new value.
    pub fn replace(&self, key: &str, seen: &Seen, value: Option<&Value>) -> Result<bool> {
        let text = value.map(encode).transpose()?;
        if text == seen.0 {
            return Ok(true);
        }
        let transaction =
            rusqlite::Transaction::new_unchecked(self.db, rusqlite::TransactionBehavior::Immediate)?;
        if self.get(key)?.0 != seen.0 {
            return Ok(false);
        }
        self.write(key, text)?;
        transaction.commit()?;
        Ok(true)
    }

    pub fn list(&self, prefix: &str) -> Result<Listing<(String, Value)>> {
        let mut query = self.db.prepare_cached(
            "SELECT key, value FROM plugin_store WHERE plugin = ?1 AND key >= ?2 AND key < ?2 || CAST(x'ff' AS TEXT) ORDER BY key",
        )?;
        Listing::of(query.query_map([self.plugin, prefix], |row| {
            let key: String = row.get(0)?;
            Ok((key.clone(), row.get(1).map(|Json(value)| (key, value))))
        })?)
    }
}
