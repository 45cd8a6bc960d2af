//! The sessions that the index knows. A session may have several transcripts: its subagents', and those that rewinds left.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::costs::account::{self, AccountId};
use super::costs::copies::Copies;
use super::costs::subtotal::Subtotal;
use super::costs::sum::{Pricer, Sum};
use super::layer::FileId;
use super::{Index, touches};
use crate::harness;
use crate::state::session::{self, Harness, Session, SessionId, Status, Tokens, Touched};

/// Subagents of subagents, beyond which none is looked for. It also ends a circle.
pub(super) const DEEPEST_SUBAGENT: usize = 16;
const IS_WHOLE: &str = "(owner IS NULL OR NOT EXISTS (SELECT 1 FROM sessions WHERE id = own.owner))";

/// One transcript.
#[derive(Clone, Debug)]
pub struct Listed {
    pub account: AccountId,
    /// Its harness has not recorded its whole cost.
    needs_prices: bool,
    /// It may start with a copy of another session's messages.
    pub may_be_fork: bool,
    /// Without a short id.
    pub session: Session,
}

impl Index {
    /// One row for each session, which is that of its newest file.
    fn select(&self, condition: &str) -> String {
        self.select_newest("", condition)
    }

    /// One row for each file, but of copies only the newest.
    fn select_parts(&self, condition: &str) -> String {
        self.select_newest("AND part = own.part", condition)
    }

    fn select_newest(&self, among: &str, condition: &str) -> String {
        format!(
            "SELECT *, (SELECT id FROM sessions WHERE path = own.origin_file),
                part != 0 AND EXISTS (SELECT 1 FROM sessions WHERE id = own.id AND part != own.part)
            FROM sessions AS own WHERE {}
            AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = own.id AND harness = own.harness {among}
                AND (updated_at, path) > (own.updated_at, own.path)) AND {condition}",
            self.in_scope()
        )
    }

    /// The most recently active first. A subagent is listed only if its parent's file is gone.
    pub fn sessions(&self, wanted: impl Fn(&Session) -> bool, limit: usize) -> Result<Vec<Listed>> {
        let mut query = self
            .accounts
            .prepare(&self.select(&format!("{IS_WHOLE} ORDER BY updated_at DESC, path DESC")))?;
        let rows = query.query_map([], |row| self.read(row))?;
        rows.filter(|row| row.as_ref().ok().is_none_or(|listed| wanted(&listed.session)))
            .take(limit)
            .collect()
    }

    pub fn all_sessions(&self) -> Result<Vec<Listed>> {
        self.sessions(|_| true, usize::MAX)
    }

    pub fn session(&self, id: &SessionId) -> Result<Option<Listed>> {
        self.accounts
            .prepare_cached(&self.select("id = ?1"))?
            .query_row([id.as_str()], |row| self.read(row))
            .optional()
    }

    pub(super) fn transcript(&self, file: FileId) -> Result<Option<Listed>> {
        self.accounts
            .prepare_cached(&self.select_parts("file = ?1"))?
            .query_row([file], |row| self.read(row))
            .optional()
    }

    /// The session that a transcript is a part of, which for most is their own.
    pub(super) fn whole_of(&self, part: &Listed) -> Result<Listed> {
        let mut whole = self.session(&part.session.id)?.unwrap_or_else(|| part.clone());
        for _ in 0..DEEPEST_SUBAGENT {
            let Some(owner) = whole.session.parent.as_ref().filter(|_| whole.session.subagent) else { break };
            let Some(found) = self.session(owner)? else { break };
            whole = found;
        }
        Ok(whole)
    }

    /// All of a session's transcripts: its own, the newest first, and then those of its subagents and of theirs.
    pub fn parts(&self, id: &SessionId) -> Result<Vec<Listed>> {
        let mut own = self.accounts.prepare_cached(&self.select_parts("id = ?1 ORDER BY updated_at DESC"))?;
        let mut owned = self.accounts.prepare_cached(&self.select_parts("owner = ?1 ORDER BY started_at"))?;
        let mut found: Vec<_> = own.query_map([id.as_str()], |row| self.read(row))?.collect::<Result<_>>()?;
        let (mut owners, mut seen) = (vec![id.clone()], HashSet::from([id.clone()]));
        while let Some(owner) = owners.pop() {
            for listed in owned.query_map([owner.as_str()], |row| self.read(row))? {
                let listed = listed?;
                owners.extend(seen.insert(listed.session.id.clone()).then(|| listed.session.id.clone()));
                found.extend((listed.session.id != *id).then_some(listed));
            }
        }
        Ok(found)
    }

    /// With an estimate of its cost and its subagents', if its harness has recorded none.
    pub fn priced(&self, listed: Listed, pricer: &mut Pricer) -> Result<Session> {
        if !listed.needs_prices {
            return Ok(listed.session);
        }
        let (mut sum, mut payers) = (Sum::default(), Vec::new());
        for part in self.parts(&listed.session.id)? {
            payers.extend(account::payers(&self.accounts, "account = ?1", [part.account])?);
        }
        let mut copies = Copies::sort(&mut payers);
        for (id, payer) in &payers {
            let mut runs = account::runs(&self.accounts, *id)?;
            let counted = copies.counted(payer, &runs);
            account::keep_counted(&mut runs, &counted);
            let sums = account::calls_in(&runs)
                .filter_map(|(model, call)| pricer.sum(payer.harness, &Subtotal::of(model, call)));
            sums.for_each(|one| sum.add(&one));
        }
        let Sum { cost, tokens, estimated, unpriced, .. } = sum;
        let estimated = estimated || listed.session.estimated;
        Ok(Session { cost, tokens, estimated, unpriced: unpriced.into_iter().collect(), ..listed.session })
    }

    /// The most that each session did to a file. `is_it` gets a session's folder, and a path that ends in `name`.
    pub fn touched(
        &self,
        name: &str,
        is_it: impl Fn(&Path, &str) -> bool,
    ) -> Result<HashMap<SessionId, Touched>> {
        let mut found = HashMap::new();
        let in_shards = self.words.iter().map(|shard| touches::of_name(shard, name));
        for touches in in_shards.collect::<Result<Vec<_>>>()?.concat().chunk_by(|a, b| a.0 == b.0) {
            let Some(part) = self.transcript(touches[0].0)? else { continue };
            let cwd = part.session.cwd.as_deref().unwrap_or("/".as_ref());
            if let Some(how) =
                touches.iter().filter(|(_, _, path)| is_it(cwd, path)).map(|touch| touch.1).max()
            {
                let most = found.entry(self.whole_of(&part)?.session.id).or_insert(how);
                *most = how.max(*most);
            }
        }
        Ok(found)
    }

    /// The folders of all sessions.
    pub fn folders(&self) -> Result<Vec<PathBuf>> {
        let mut query = self.accounts.prepare("SELECT DISTINCT cwd FROM sessions WHERE cwd IS NOT NULL")?;
        query.query_map([], |row| row.get::<_, String>(0).map(PathBuf::from))?.collect()
    }

    /// Whether it holds any session of the harness, even one that it does not answer for.
    pub fn has_read(&self, harness: Harness) -> Result<bool> {
        let has_files = |db: &Connection| {
            db.prepare_cached("SELECT 1 FROM files WHERE harness = ?1")?.exists([harness.id()])
        };
        [&self.accounts]
            .into_iter()
            .chain(&self.words)
            .try_fold(false, |found, db| Ok(found || has_files(db)?))
    }

    /// A line for each file that another with the same id hides.
    pub fn copies(&self) -> Result<Vec<String>> {
        let mut query = self.accounts.prepare(&format!(
            "SELECT own.path || ' is left out, because ' || max(other.path) || ' has the same session id'
             FROM sessions AS own JOIN sessions AS other USING (id, harness, part)
             WHERE (other.updated_at, other.path) > (own.updated_at, own.path) AND {} GROUP BY own.path",
            self.in_scope()
        ))?;
        query.query_map([], |row| row.get(0))?.collect()
    }

    /// Whether `short`, the last 8 characters of `id`, also names another session.
    pub fn is_shared(&self, short: &str, id: &SessionId) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions WHERE id_end = ?1 AND id != ?2
            UNION ALL SELECT 1 FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) AND id != ?2
            UNION ALL SELECT 1 FROM sessions WHERE name = ?1";
        self.accounts.prepare_cached(sql)?.exists([short, id.as_str()])
    }

    /// The columns are in the order of `accounts.sql`.
    fn read(&self, row: &Row) -> Result<Listed> {
        let text = |column| row.get::<_, Option<String>>(column);
        let count = |column| row.get(column).map(i64::cast_unsigned);
        let time = |column| row.get::<_, Option<i64>>(column).map(|ms| Timestamp::from_millisecond(ms?).ok());
        let (harness, id) = (row.get(1)?, SessionId(row.get(3)?));
        let (origin_file, origin, delegator, owner) = (text(8)?, text(9)?, text(10)?, text(11)?);
        let (format, cost) = (harness::format_of(harness), row.get::<_, Option<f64>>(13)?);
        let mut session = Session {
            harness,
            file: text(2)?.map(PathBuf::from),
            name: text(4)?.or_else(|| self.names.get(id.as_str()).cloned()),
            id,
            cwd: text(5)?.map(PathBuf::from),
            model: text(6)?,
            title: text(7)?,
            subagent: owner.is_some(),
            parent: (owner.or(delegator).or(origin).or(text(23)?).map(SessionId))
                .or_else(|| session::id_in_name(origin_file.as_ref()?.as_ref())),
            messages: count(12)?,
            cost: cost.unwrap_or(0.0),
            estimated: !format.priced_as().is_empty(),
            tokens: Tokens {
                input: count(14)?,
                output: count(15)?,
                cache_read: count(16)?,
                cache_write: count(17)?,
            },
            started_at: time(18)?,
            updated_at: time(19)?,
            status: Status::Closed,
            ..Session::default()
        };
        if row.get(24)? {
            self.add_other_parts(&mut session)?;
        }
        Ok(Listed {
            account: row.get(22)?,
            needs_prices: cost.is_none() || session.estimated,
            may_be_fork: origin_file.is_some() || !format.marks_forks(),
            session,
        })
    }

    /// A session that was rewound has its beginning in an earlier file.
    fn add_other_parts(&self, session: &mut Session) -> Result<()> {
        let mut query = self.accounts.prepare_cached(
            "SELECT max(messages), title, model, started_at FROM sessions WHERE id = ?1 GROUP BY part ORDER BY started_at",
        )?;
        let mut oldest_first = query.query([session.id.as_str()])?;
        (session.messages, session.title, session.started_at) = (0, None, None);
        while let Some(part) = oldest_first.next()? {
            let (messages, title, model, started_at): (i64, _, Option<String>, Option<i64>) =
                part.try_into()?;
            session.messages += messages.cast_unsigned();
            session.title = session.title.take().or(title);
            session.model = model.filter(|model| !model.ends_with("/unknown")).or(session.model.take());
            session.started_at =
                session.started_at.or(started_at.and_then(|ms| Timestamp::from_millisecond(ms).ok()));
        }
        Ok(())
    }
}
