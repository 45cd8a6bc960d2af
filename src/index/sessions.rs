//! The sessions that the index knows. A subagent's file counts as a part of the session that ran it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Result, Row};

use super::charges::{Charges, Counted};
use super::layer::FileId;
use super::sum::Sum;
use super::{Index, touches};
use crate::harness;
use crate::harness::history::prices::Prices;
use crate::state::session::{self, Harness, Session, SessionId, Status, Tokens, Touched};

/// Subagents of subagents, beyond which none is looked for. It also ends a circle.
pub(super) const DEEPEST_SUBAGENT: usize = 16;
const IS_WHOLE: &str = "(owner IS NULL OR NOT EXISTS (SELECT 1 FROM sessions WHERE id = own.owner))";

/// One transcript.
#[derive(Clone, Debug)]
pub struct Listed {
    pub file: FileId,
    /// It may start with a copy of another session's messages.
    pub may_be_fork: bool,
    /// Without a short id.
    pub session: Session,
}

impl Index {
    /// Of files with the same id, as copies have, only the newest counts.
    fn select(&self, condition: &str) -> String {
        format!(
            "SELECT *, (SELECT id FROM sessions WHERE path = own.origin_file) FROM sessions AS own WHERE {}
            AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = own.id AND harness = own.harness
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
            .prepare_cached(&self.select("file = ?1"))?
            .query_row([file], |row| self.read(row))
            .optional()
    }

    /// The session that a transcript is a part of, which for most is their own.
    pub(super) fn whole_of(&self, part: &Listed) -> Result<Listed> {
        let mut whole = part.clone();
        for _ in 0..DEEPEST_SUBAGENT {
            let Some(owner) = whole.session.parent.as_ref().filter(|_| whole.session.subagent) else { break };
            let Some(found) = self.session(owner)? else { break };
            whole = found;
        }
        Ok(whole)
    }

    /// The transcripts of a session's subagents, and of theirs.
    pub fn subagents(&self, id: &SessionId) -> Result<Vec<Listed>> {
        let mut query = self.accounts.prepare_cached(&self.select("owner = ?1 ORDER BY started_at"))?;
        let (mut found, mut owners) = (Vec::<Listed>::new(), vec![id.clone()]);
        while let Some(owner) = owners.pop() {
            for listed in query.query_map([owner.as_str()], |row| self.read(row))? {
                let listed = listed?;
                if listed.session.id != *id {
                    owners.push(listed.session.id.clone());
                    found.push(listed);
                }
            }
        }
        Ok(found)
    }

    /// With an estimate of its cost and its subagents', if its harness records none.
    pub fn priced(&self, listed: Listed, prices: &Prices) -> Result<Session> {
        let makers = harness::format_of(listed.session.harness).priced_as();
        if makers.is_empty() {
            return Ok(listed.session);
        }
        let (mut sum, mut charges, mut counted) = (Sum::default(), Charges::default(), Counted::default());
        for file in
            [listed.file].into_iter().chain(self.subagents(&listed.session.id)?.iter().map(|part| part.file))
        {
            charges.read(&self.accounts, file)?;
            counted.drop_repeats(&mut charges);
            charges
                .runs()
                .for_each(|(model, run)| sum.add(&Sum::of(run, model, Some(&prices.find(model, makers)))));
        }
        let Sum { cost, tokens, unpriced, .. } = sum;
        Ok(Session {
            cost,
            tokens,
            estimated: true,
            unpriced: unpriced.into_iter().collect(),
            ..listed.session
        })
    }

    /// The most that each session did to a file. `is_it` gets a session's folder, and a path that ends in `name`.
    pub fn touched(
        &self,
        name: &str,
        is_it: impl Fn(&Path, &str) -> bool,
    ) -> Result<HashMap<SessionId, Touched>> {
        let mut found = HashMap::new();
        for touches in touches::of_name(self.words()?, name)?.chunk_by(|a, b| a.0 == b.0) {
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
        self.accounts.prepare_cached("SELECT 1 FROM files WHERE harness = ?1")?.exists([harness.id()])
    }

    /// A line for each file that another with the same id hides.
    pub fn copies(&self) -> Result<Vec<String>> {
        let mut query = self.accounts.prepare(&format!(
            "SELECT own.path || ' is left out, because ' || max(other.path) || ' has the same session id'
             FROM sessions AS own JOIN sessions AS other USING (id, harness)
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
        let session = Session {
            harness,
            file: text(2)?.map(PathBuf::from),
            name: text(4)?.or_else(|| self.names.get(id.as_str()).cloned()),
            id,
            cwd: text(5)?.map(PathBuf::from),
            model: text(6)?,
            title: text(7)?,
            subagent: owner.is_some(),
            parent: (owner.or(delegator).or(origin).or(text(21)?).map(SessionId))
                .or_else(|| session::id_in_name(origin_file.as_ref()?.as_ref())),
            messages: count(12)?,
            cost: row.get(13)?,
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
        let may_be_fork = origin_file.is_some() || harness::format_of(harness).has_response_ids();
        Ok(Listed { file: row.get(0)?, may_be_fork, session })
    }
}
