//! `costs.db` in the state folder: the accounts, for when both a transcript and the index have gone.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, TransactionBehavior, params};

use super::account::{self, AccountId, Payer, Run};
use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::state::locks;
use crate::state::session::Harness;

/// A change to the table, or to the order of the fields in `Run` and `Charge`, needs a new one and a migration.
const VERSION: u32 = 1;
const SCHEMA: &str = "CREATE TABLE accounts (
    account INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    payer TEXT NOT NULL,
    calls BLOB NOT NULL
) STRICT;
CREATE INDEX accounts_by_harness ON accounts (harness)";

/// An account with its packed calls.
pub type Saved = (AccountId, Payer, Vec<u8>);

pub struct Store {
    file: PathBuf,
}

impl Store {
    pub fn in_folder(state: &Path) -> Self {
        Self { file: state.join("costs.db") }
    }

    pub fn exists(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.len() > 0)
    }

    pub fn read(&self, harness: Harness, is_wanted: impl Fn(AccountId) -> bool) -> Result<Vec<Saved>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        self.with(TransactionBehavior::Deferred, |db| {
            let mut query = db.prepare("SELECT account FROM accounts WHERE harness = ?1")?;
            let all: Vec<AccountId> =
                query.query_map([harness.id()], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
            let mut query = db.prepare("SELECT account, payer, calls FROM accounts WHERE account = ?1")?;
            let read = |row: &rusqlite::Row| {
                let payer = serde_json::from_str(row.get_ref(1)?.as_str()?).map_err(account::damaged)?;
                account::unpack::<Run>(row.get_ref(2)?.as_blob()?)?;
                Ok((row.get(0)?, payer, row.get(2)?))
            };
            all.into_iter().filter(|id| is_wanted(*id)).map(|id| query.query_row([id], read)).collect()
        })
    }

    pub fn write(&self, accounts: &[Saved]) -> Result<()> {
        self.file.parent().map_or(Ok(()), files::private_folder)?;
        if !self.file.exists() {
            files::private_file().append(true).open(&self.file).context(|| self.doing())?;
        }
        self.with(TransactionBehavior::Immediate, |db| {
            let mut insert = db.prepare("REPLACE INTO accounts VALUES (?1, ?2, ?3, ?4)")?;
            for (account, payer, calls) in accounts {
                let json = serde_json::to_string(&payer).unwrap_or_default();
                insert.execute(params![account, payer.harness.id(), json, calls])?;
            }
            Ok(())
        })
    }

    fn doing(&self) -> String {
        format!("cannot use {}, which keeps the costs of deleted transcripts", self.file.display())
    }

    fn with<T>(
        &self,
        behaviour: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let in_transaction = || {
            let mut db = Connection::open(&self.file)?;
            db.busy_handler(Some(|attempts| locks::wait(attempts, "another program to unlock costs.db")))?;
            db.pragma_update(None, "synchronous", "NORMAL")?;
            let db = db.transaction_with_behavior(behaviour)?;
            match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
                0 => db.execute_batch(&format!("{SCHEMA}; PRAGMA user_version = {VERSION}"))?,
                VERSION => {}
                _ => return Ok(None),
            }
            let outcome = work(&db)?;
            db.commit().map(|()| Some(outcome))
        };
        match in_transaction() {
            Err(error) if is_damage(&error) => {
                let aside = self.file.with_extension(format!("db.damaged-{}", Timestamp::now().as_second()));
                fs::rename(&self.file, &aside).context(|| self.doing())?;
                Err(Error::failed(format!(
                    "{}: it is damaged, and was moved to {}",
                    self.doing(),
                    aside.display()
                )))
            }
            outcome => outcome
                .context(|| self.doing())?
                .ok_or_else(|| Error::failed(format!("{}: a newer pix wrote it", self.doing()))),
        }
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error, rusqlite::Error::FromSqlConversionFailure(..))
        || matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
