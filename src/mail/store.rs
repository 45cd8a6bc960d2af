//! Messages in `state.db`.

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;

use super::queue::Seq;
use super::{Message, MessageId, State};
use crate::error::Result;
use crate::paths::Paths;
use crate::session::SessionId;
use crate::state;

const COLUMNS: &str = "id, session, sender, mode, state, answer, reason, created_at, updated_at";

pub struct Unfinished {
    pub message: Message,
    pub seq: Seq,
    pub owner: Option<String>,
}

pub struct Store {
    db: Connection,
}

impl Store {
    pub fn open(paths: &Paths) -> Result<Self> {
        state::open(paths).map(|db| Self { db })
    }

    pub fn insert(&self, message: &Message, text: &str, owner: Option<&str>) -> Result<Seq> {
        let transaction = self.db.unchecked_transaction()?;
        transaction
            .prepare_cached(
                "INSERT INTO messages (id, session, sender, mode, state, owner, created_at, updated_at)
                 VALUES (?1, ?2, ?3, ?4, 'queued', ?5, ?6, ?6)",
            )?
            .execute(params![
                message.id.0,
                message.session.0,
                message.from.as_ref().map(SessionId::as_str),
                message.mode.to_string(),
                owner,
                message.created_at.as_millisecond(),
            ])?;
        let seq = transaction.last_insert_rowid();
        transaction
            .prepare_cached("INSERT INTO message_texts VALUES (?1, ?2)")?
            .execute(params![seq, text])?;
        transaction.commit()?;
        Ok(seq)
    }

    pub fn get(&self, id: &MessageId) -> Result<Option<Message>> {
        let mut query = self.db.prepare_cached(&format!("SELECT {COLUMNS} FROM messages WHERE id = ?1"))?;
        Ok(query.query_row([&id.0], read).optional()?)
    }

    pub fn text(&self, id: &MessageId) -> Result<String> {
        let sql = "SELECT text FROM message_texts JOIN messages USING (seq) WHERE id = ?1";
        Ok(self.db.prepare_cached(sql)?.query_row([&id.0], |row| row.get(0))?)
    }

    pub fn owner(&self, id: &MessageId) -> Result<Option<String>> {
        Ok(self.db.query_row("SELECT owner FROM messages WHERE id = ?1", [&id.0], |row| row.get(0))?)
    }

    /// In order of arrival.
    pub fn unfinished(&self, session: &SessionId) -> Result<Vec<Unfinished>> {
        let mut query = self.db.prepare_cached(&format!(
            "SELECT {COLUMNS}, seq, owner FROM messages
             WHERE session = ?1 AND state IN ('queued', 'accepted', 'delivered') ORDER BY seq"
        ))?;
        let rows = query.query_map([&session.0], |row| {
            Ok(Unfinished { message: read(row)?, seq: row.get("seq")?, owner: row.get("owner")? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// False if someone else took it first.
    pub fn change_owner(&self, id: &MessageId, from: Option<&str>, to: Option<&str>) -> Result<bool> {
        let sql = "UPDATE messages SET owner = ?3 WHERE id = ?1 AND owner IS ?2";
        Ok(self.db.prepare_cached(sql)?.execute(params![id.0, from, to])? == 1)
    }

    /// Moves a message to `state` if that can follow its present one. `text` is the answer or the reason.
    pub fn advance(&self, id: &MessageId, state: State, text: Option<&str>) -> Result<Option<Message>> {
        let before = match state {
            State::Accepted | State::Cancelled => "'queued'",
            State::Queued | State::Delivered => "'accepted'",
            State::Answered | State::Failed | State::Aborted => "'queued', 'accepted', 'delivered'",
        };
        let (answer, reason) = state.answer_and_reason(text);
        let mut update = self.db.prepare_cached(&format!(
            "UPDATE messages SET state = ?2, answer = ?3, reason = ?4, updated_at = ?5
             WHERE id = ?1 AND state IN ({before}) RETURNING {COLUMNS}"
        ))?;
        let values = params![id.0, state.to_string(), answer, reason, Timestamp::now().as_millisecond()];
        // Read to the end: the commit, and its failure, come after the last row.
        let mut changed: Vec<_> = update.query_map(values, read)?.collect::<Result<_, _>>()?;
        Ok(changed.pop())
    }
}

fn read(row: &Row) -> rusqlite::Result<Message> {
    let time = |column| row.get(column).map(|ms| Timestamp::from_millisecond(ms).unwrap_or_default());
    Ok(Message {
        id: MessageId(row.get(0)?),
        session: SessionId(row.get(1)?),
        from: row.get::<_, Option<_>>(2)?.map(SessionId),
        mode: variant(row, 3)?,
        state: variant(row, 4)?,
        answer: row.get(5)?,
        reason: row.get(6)?,
        created_at: time(7)?,
        updated_at: time(8)?,
    })
}

fn variant<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into())
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, cause.into()))
}
