//! `index.db`: what listings and sums need.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::costs::account::{self, Payer, Run};
use super::costs::settle;
use super::layer::{FileId, Layer, Part};
use crate::base::error::Error;
use crate::harness::history::facts::Facts;
use crate::harness::history::format::{Format, Tallied};
use crate::state::session::{Harness, SessionId, Tokens};

#[derive(Default)]
pub struct Accounts {
    runs: Vec<Run>,
    /// This stretch has the line that first names the session, so the calls of an earlier reading no longer hold.
    opens_account: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    facts: Facts,
    /// A hash of the line that first names the session.
    first_line: u64,
    /// What the harness has recorded, which spares a listing the reading of the calls unless they need prices.
    cost: f64,
    tokens: Tokens,
    needs_prices: bool,
}

impl Layer for Accounts {
    const NAME: &str = "index";
    const SCHEMA: &str = include_str!("accounts.sql");
    const IS_SLOW_TO_WRITE: bool = false;
    type Memory = Memory;

    fn add(&mut self, memory: &mut Memory, format: &dyn Format, line: &[u8], _: u64) -> Tallied {
        let was_unknown = memory.facts.id.is_empty();
        let tallied = format.tally(line, &mut memory.facts, &mut |model, charge| {
            memory.cost += charge.cost.unwrap_or(0.0);
            memory.tokens += charge.tokens;
            memory.needs_prices |= charge.cost.is_none_or(|cost| cost == 0.0 && charge.amount() > 0);
            match self.runs.last_mut().filter(|run| run.model == model) {
                Some(run) => run.charges.push(charge),
                None => self.runs.push(Run { model: model.into(), charges: vec![charge] }),
            }
        });
        if was_unknown && !memory.facts.id.is_empty() {
            (memory.first_line, self.opens_account) = (xxh3_64(line), true);
        }
        tallied
    }

    fn store(db: &Connection, part: &Part<Self>) -> Result<()> {
        for problem in &part.problems {
            db.prepare_cached("INSERT INTO problems (file, text) VALUES (?1, ?2)")?
                .execute(params![part.file, problem])?;
        }
        let Memory { facts, first_line, .. } = &part.position.memory;
        if facts.id.is_empty() {
            return Ok(());
        }
        let id = xxh3_64_with_seed(&part.file.to_le_bytes(), *first_line).cast_signed();
        if part.rows.opens_account {
            account::drop_calls(db, id)?;
        }
        if part.rows.opens_account || !part.rows.runs.is_empty() {
            account::mark_changed(db, id)?;
        }
        account::store(db, id, Some(part.file), &payer(part), &account::pack(&part.rows.runs))?;
        store_session(db, part, id)
    }

    /// The file's account stays.
    fn forget(db: &Connection, file: FileId) -> Result<()> {
        db.prepare_cached("DELETE FROM problems WHERE file = ?1")?.execute([file])?;
        let mut delete = db.prepare_cached("DELETE FROM sessions WHERE file = ?1 RETURNING account")?;
        let Some(id) = delete.query_row([file], |row| row.get(0)).optional()? else { return Ok(()) };
        db.prepare_cached("UPDATE accounts SET file = NULL WHERE account = ?1")?.execute([id])?;
        account::mark_changed(db, id)
    }

    fn finish(db: &Connection, harness: Harness, state: &Path) -> Result<Option<Error>> {
        settle::settle(db, harness, state)
    }
}

fn payer(part: &Part<Accounts>) -> Payer {
    let facts = &part.position.memory.facts;
    Payer {
        harness: part.harness,
        id: SessionId(facts.id.clone()),
        path: part.path.to_string_lossy().into(),
        cwd: facts.cwd.as_ref().map(Into::into),
        is_fork: facts.origin.is_some() || facts.origin_file.is_some(),
        origin: facts.origin.clone(),
        earlier_origins: facts.earlier_origins.clone(),
        owner: facts.owner.clone(),
        delegator: facts.delegator.clone(),
        started_at: facts.started_at,
        updated_at: facts.updated_at,
    }
}

fn store_session(db: &Connection, part: &Part<Accounts>, account: i64) -> Result<()> {
    let Memory { facts, cost, tokens, needs_prices, .. } = &part.position.memory;
    let Tokens { input, output, cache_read, cache_write } = *tokens;
    let [messages, input, output, cache_read, cache_write] =
        [facts.messages, input, output, cache_read, cache_write].map(u64::cast_signed);
    let mut insert = db.prepare_cached(
        "REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    insert
        .execute(params![
            part.file,
            part.harness.id(),
            part.path.to_string_lossy(),
            facts.id,
            facts.name,
            facts.cwd,
            facts.model,
            facts.title,
            facts.origin_file,
            facts.origin,
            facts.delegator,
            facts.owner,
            messages,
            (!needs_prices).then_some(cost),
            input,
            output,
            cache_read,
            cache_write,
            facts.started_at,
            facts.updated_at.or(facts.started_at).unwrap_or(i64::MIN),
            facts.id.get(facts.id.len().saturating_sub(8)..).unwrap_or_default(),
            facts.part,
            account,
        ])
        .map(drop)
}
