//! `index.db`: what listings and sums need.

use rusqlite::{Connection, Result, params};

use super::charges;
use super::layer::{FileId, Layer, Part};
use crate::harness::history::facts::Facts;
use crate::harness::history::format::{Format, Tallied};
use crate::state::session::Tokens;

/// Packed charges, for each run of calls to one model.
#[derive(Default)]
pub struct Accounts(Vec<(String, Vec<u8>)>);

impl Layer for Accounts {
    const NAME: &str = "index";
    const SCHEMA: &str = include_str!("accounts.sql");
    const IS_SLOW_TO_WRITE: bool = false;
    type Memory = Facts;

    fn add(&mut self, facts: &mut Facts, format: &dyn Format, line: &[u8], _: u64) -> Tallied {
        format.tally(line, facts, &mut |model, charge| {
            if self.0.last().is_none_or(|(latest, _)| latest != model) {
                self.0.push((model.to_owned(), Vec::new()));
            }
            self.0.last_mut().into_iter().for_each(|(_, packed)| charges::pack(&charge, packed));
        })
    }

    fn store(db: &Connection, part: &Part<Self>) -> Result<()> {
        for (model, packed) in &part.rows.0 {
            db.prepare_cached("INSERT INTO charges VALUES (?1, ?2, ?3)")?
                .execute(params![part.file, model, packed])?;
        }
        for problem in &part.problems {
            db.prepare_cached("INSERT INTO problems (file, text) VALUES (?1, ?2)")?
                .execute(params![part.file, problem])?;
        }
        if part.position.memory.id.is_empty() { Ok(()) } else { store_session(db, part) }
    }

    fn forget(db: &Connection, file: FileId) -> Result<()> {
        ["charges", "problems", "sessions"].iter().try_for_each(|table| {
            db.prepare_cached(&format!("DELETE FROM {table} WHERE file = ?1"))?.execute([file]).map(drop)
        })
    }
}

fn store_session(db: &Connection, part: &Part<Accounts>) -> Result<()> {
    let facts = &part.position.memory;
    let Tokens { input, output, cache_read, cache_write } = facts.tokens;
    let [messages, input, output, cache_read, cache_write] =
        [facts.messages, input, output, cache_read, cache_write].map(u64::cast_signed);
    let mut insert = db.prepare_cached(
        "REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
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
            facts.cost,
            input,
            output,
            cache_read,
            cache_write,
            facts.started_at,
            facts.updated_at.or(facts.started_at).unwrap_or(i64::MIN),
            facts.id.get(facts.id.len().saturating_sub(8)..).unwrap_or_default(),
        ])
        .map(drop)
}
