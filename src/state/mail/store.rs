//! Messages in `state.db`.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};

use super::queue::Seq;
use super::{Change, Message, MessageId, State};
use crate::base::error::{Error, Kind, Result};
use crate::base::limits;
use crate::base::paths::Paths;
use crate::state::columns::{Listing, Text};
use crate::state::db::{self, Database};
use crate::state::session::SessionId;

const COLUMNS: &str =
    "id, session, sender, mode, state, answer, reason, created_at, updated_at, title, hops, expires_at";
const IS_UNFINISHED: &str = "state IN ('queued', 'accepted', 'delivered')";

pub struct Unfinished {
    pub message: Message,
    pub seq: Seq,
    pub owner: Option<String>,
}

pub enum Stored {
    New(Seq),
    /// It was sent before, and now stands like this.
    Repeat(Box<Message>),
}

pub struct MailStore {
    pub db: Database,
}

impl MailStore {
    pub fn open(paths: &Paths) -> Result<Self> {
        db::open(paths).map(|db| Self { db })
    }

    /// Moves on to a new `state.db` if the open one has been deleted or replaced, and returns whether it did.
    pub fn follow_file(&mut self, paths: &Paths) -> Result<bool> {
        Ok(self.db.successor(paths)?.map(|successor| self.db = successor).is_some())
    }

    pub fn checkpoint(&self) {
        db::checkpoint(&self.db);
    }

    /// `queued` is how many others wait for the session.
    pub fn insert(
        &self,
        message: &Message,
        text: &str,
        owner: Option<&str>,
        queued: usize,
    ) -> Result<Stored> {
        limits::check_message(text.len())?;
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        if let Some(known) = self.earlier(message, text)? {
            return Ok(Stored::Repeat(known.into()));
        }
        if queued >= limits::QUEUED_MESSAGES {
            let full =
                format!("the session already has the limit of {} queued messages", limits::QUEUED_MESSAGES);
            return Err(Error::new(Kind::Limit, full));
        }
        transaction
            .prepare_cached(
                "INSERT INTO messages (id, session, sender, mode, state, owner, created_at, updated_at, title, hops, expires_at)
                 VALUES (?1, ?2, ?3, ?4, 'queued', ?5, ?6, ?6, ?7, ?8, ?9)",
            )?
            .execute(params![
                message.id.0,
                message.session.0,
                message.from.as_ref().map(SessionId::as_str),
                message.mode.to_string(),
                owner,
                message.created_at.as_millisecond(),
                message.title,
                message.hops,
                message.expires_at.map(Timestamp::as_millisecond),
            ])?;
        let seq = transaction.last_insert_rowid();
        transaction
            .prepare_cached("INSERT INTO message_texts VALUES (?1, ?2)")?
            .execute(params![seq, text])?;
        transaction.commit()?;
        Ok(Stored::New(seq))
    }

    /// The stored message with the same id, if this is a retry. The same id with another text or session is an error.
    pub fn earlier(&self, message: &Message, text: &str) -> Result<Option<Message>> {
        let Some(known) = self.get(&message.id)? else { return Ok(None) };
        let difference = match known.session == message.session {
            false => "session",
            true if super::unsigned(&self.text(&known.id)?) != super::unsigned(text) => "text",
            true => return Ok(Some(known)),
        };
        Err(Error::failed(format!("message id {} was used for another {difference}", message.id))
            .hint("Nothing was sent. A new message needs a new id."))
    }

    pub fn get(&self, id: &MessageId) -> Result<Option<Message>> {
        get(&self.db, id)
    }

    /// The unfinished messages and the `recent` latest ones, in order of arrival.
    pub fn list(&self, session: Option<&SessionId>, recent: usize) -> Result<Listing<Message>> {
        let is_wanted = if session.is_some() { "session = ?1" } else { "?1 IS NULL" };
        let mut query = self.db.prepare(&format!(
            "SELECT {COLUMNS} FROM messages WHERE seq IN (
                SELECT seq FROM messages WHERE {is_wanted} AND {IS_UNFINISHED} AND {}
                UNION SELECT * FROM (SELECT seq FROM messages WHERE {is_wanted} ORDER BY seq DESC LIMIT ?2)
             ) ORDER BY seq",
            is_fresh()
        ))?;
        let values = params![session.map(SessionId::as_str), i64::try_from(recent).unwrap_or(i64::MAX)];
        Listing::of(
            query.query_map(values, |row| Ok((row.get(0)?, read(row).map(Message::with_expiry_applied))))?,
        )
    }

    /// Deletes what ended before then, or only counts it.
    pub fn forget_finished(&self, before: Timestamp, only_counts: bool) -> Result<usize> {
        let old = format!(
            "FROM messages WHERE (NOT {IS_UNFINISHED} AND updated_at <= ?1) OR (state = 'queued' AND owner IS NULL AND expires_at <= ?1)"
        );
        let before = [before.as_millisecond()];
        if only_counts {
            return Ok(self
                .db
                .query_row(&format!("SELECT count(*) {old}"), before, |row| row.get::<_, u32>(0))?
                as usize);
        }
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        transaction.execute(&format!("DELETE FROM message_texts WHERE seq IN (SELECT seq {old})"), before)?;
        let count = transaction.execute(&format!("DELETE {old}"), before)?;
        Ok(transaction.commit().map(|()| count)?)
    }

    pub fn count_unfinished(&self, session: &SessionId) -> Result<usize> {
        let sql = format!(
            "SELECT count(*) FROM messages WHERE session = ?1 AND {IS_UNFINISHED} AND {}",
            is_fresh()
        );
        Ok(self.db.query_row(&sql, [&session.0], |row| row.get::<_, u32>(0))? as usize)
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
            "SELECT {COLUMNS}, seq, owner FROM messages INDEXED BY unfinished_messages
             WHERE session = ?1 AND {IS_UNFINISHED} ORDER BY seq"
        ))?;
        let rows = query.query_map([&session.0], |row| {
            Ok(Unfinished { message: read(row)?, seq: row.get("seq")?, owner: row.get("owner")? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Whether the session has an unfinished message that another owner has, or none.
    pub fn has_unfinished_of_others(&self, session: &SessionId, owner: &str) -> Result<bool> {
        let mut query = self.db.prepare_cached(&format!(
            "SELECT 1 FROM messages INDEXED BY unfinished_messages
             WHERE session = ?1 AND {IS_UNFINISHED} AND owner IS NOT ?2"
        ))?;
        Ok(query.exists([session.as_str(), owner])?)
    }

    /// Returns false if the owner is no longer `from`, because another host took the message first.
    pub fn change_owner(&self, id: &MessageId, from: Option<&str>, to: Option<&str>) -> Result<bool> {
        let sql = "UPDATE messages SET owner = ?3 WHERE id = ?1 AND owner IS ?2";
        Ok(self.db.prepare_cached(sql)?.execute(params![id.0, from, to])? == 1)
    }

    /// Does nothing unless the new state can follow the message's present one.
    pub fn advance(&self, id: &MessageId, change: &Change) -> Result<Option<Message>> {
        let Change { state, text, stop_reason } = change;
        let before = match state {
            State::Accepted | State::Cancelled => "'queued'",
            State::Queued | State::Delivered => "'accepted'",
            State::Answered | State::Failed | State::Aborted => "'queued', 'accepted', 'delivered'",
        };
        // An answered message has no other use for the column `reason`, so it holds why the model stopped.
        let (answer, reason) = if *state == State::Answered { (text, stop_reason) } else { (&None, text) };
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

pub fn get(db: &Connection, id: &MessageId) -> Result<Option<Message>> {
    let mut query = db.prepare_cached(&format!("SELECT {COLUMNS} FROM messages WHERE id = ?1"))?;
    Ok(query.query_row([&id.0], read).optional()?.map(Message::with_expiry_applied))
}

fn is_fresh() -> String {
    format!("(state != 'queued' OR expires_at IS NULL OR expires_at > {})", Timestamp::now().as_millisecond())
}

fn read(row: &Row) -> rusqlite::Result<Message> {
    let time = |column| row.get(column).map(|ms| Timestamp::from_millisecond(ms).unwrap_or_default());
    let state: State = row.get::<_, Text<_>>(4)?.0;
    let (reason, stop_reason) =
        if state == State::Answered { (None, row.get(6)?) } else { (row.get(6)?, None) };
    Ok(Message {
        id: MessageId(row.get(0)?),
        session: SessionId(row.get(1)?),
        from: row.get::<_, Option<_>>(2)?.map(SessionId),
        mode: row.get::<_, Text<_>>(3)?.0,
        state,
        answer: row.get(5)?,
        reason,
        stop_reason,
        file: None,
        created_at: time(7)?,
        updated_at: time(8)?,
        title: row.get(9)?,
        hops: row.get(10)?,
        expires_at: row.get::<_, Option<_>>(11)?.and_then(|ms| Timestamp::from_millisecond(ms).ok()),
    })
}
