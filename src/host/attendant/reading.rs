//! Reads a session's transcript as it grows: for its totals, and to learn what became of each message.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::Path;

use jiff::Timestamp;

use super::journal::Journal;
use crate::base::config::Config;
use crate::base::paths::Paths;
use crate::client::sessions::prices;
use crate::harness::history::facts::{Charge, Facts};
use crate::harness::history::format::Format;
use crate::harness::history::item::{Detail, Item, Role};
use crate::harness::history::prices::Prices;
use crate::harness::history::reader::Reader;
use crate::harness::live::{Look, Program};
use crate::harness::pi::bridge::frames::SessionFacts;
use crate::state::session::{SessionId, Tokens};

/// How much of what was written before the attendant came is searched for the last answer.
const RECENT_BYTES: u64 = 1 << 20;

pub struct Reading {
    format: &'static dyn Format,
    program: &'static dyn Program,
    prices: Prices,
    offset: u64,
    facts: Facts,
    /// By response, because a later row may correct an earlier one's usage.
    paid: HashMap<u64, (Tokens, f64)>,
    unpriced: BTreeSet<String>,
    pub last_answer: Option<Item>,
}

impl Reading {
    pub fn new(paths: &Paths, format: &'static dyn Format, program: &'static dyn Program) -> Self {
        let (catalogue, config) =
            (prices::cached(paths).unwrap_or_default(), Config::load(paths).unwrap_or_default());
        Self {
            format,
            program,
            prices: Prices { catalogue: catalogue.prices, configured: config.prices },
            offset: 0,
            facts: Facts::default(),
            paid: HashMap::new(),
            unpriced: BTreeSet::new(),
            last_answer: None,
        }
    }

    /// Returns whether there was anything new.
    pub fn catch_up(&mut self, path: Option<&Path>, journal: &mut Journal) -> io::Result<bool> {
        let file = match path.map(File::open) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            opened => opened.and_then(Result::ok),
        };
        let length = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|about| about.len()))?;
        let followed = journal.offset.get_or_insert(length);
        let Some(file) = file else { return Ok(false) };
        // The harness has rewritten the file, and only what it adds from now on is news.
        (self.offset, *followed) = (self.offset.min(length), length.min(*followed));
        let (mut reader, before) = (Reader::new(&file, self.offset), self.offset);
        while let Some(line) = reader.next_line()?.filter(|line| line.is_terminated) {
            self.offset = line.end;
            let Some(bytes) = line.bytes else { continue };
            self.tally(bytes);
            if line.end + RECENT_BYTES < *followed {
                continue;
            }
            let item = self.format.node(bytes, Detail::Outline).and_then(|node| node.item);
            if line.end > *followed {
                item.iter().for_each(|item| journal.deliveries.observe(item));
                self.program.marks(bytes).into_iter().for_each(|mark| journal.deliveries.follow(mark));
                *followed = line.end;
            }
            let answer = item.filter(|item| item.role == Role::Assistant && !item.text.trim().is_empty());
            self.last_answer = answer.or(self.last_answer.take());
        }
        Ok(self.offset > before)
    }

    fn tally(&mut self, line: &[u8]) {
        let Self { format, prices, paid, unpriced, facts, .. } = self;
        format.tally(line, facts, &mut |model, charge: Charge| {
            let price = prices.find(model, format.priced_as());
            unpriced.extend(price.is_none().then(|| model.to_owned()));
            paid.insert(charge.id, (charge.tokens, price.map_or(0.0, |price| price.of(&charge))));
        });
    }

    pub fn session(&self, id: &SessionId, look: &Look, since: Timestamp) -> SessionFacts {
        let Facts { name, title, messages, started_at, updated_at, .. } = self.facts.clone();
        let model =
            self.facts.model.clone().filter(|model| !model.ends_with("/unknown")).or(look.model.clone());
        let (mut tokens, mut microdollars) = (Tokens::default(), 0);
        for (used, cost) in self.paid.values() {
            tokens += *used;
            // Whole numbers give the same sum in any order.
            microdollars += (cost * 1e6).round() as u64;
        }
        let time = |at: Option<i64>| at.and_then(|at| Timestamp::from_millisecond(at).ok()).or(Some(since));
        SessionFacts {
            id: id.clone(),
            name: look.name.clone().or(name),
            cwd: look.cwd.clone(),
            has_price: model.as_ref().map(|model| self.prices.find(model, self.format.priced_as()).is_some()),
            model,
            file: look.file.clone(),
            title,
            last_answer: self.last_answer.as_ref().map(|item| item.text.clone()),
            messages,
            cost: microdollars as f64 / 1e6,
            unpriced: self.unpriced.iter().cloned().collect(),
            tokens,
            started_at: time(started_at),
            updated_at: time(updated_at),
            ..SessionFacts::default()
        }
    }
}
