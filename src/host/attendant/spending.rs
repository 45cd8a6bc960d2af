//! What a session and its subagents have spent, worked out from the tokens in their transcripts.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::base::config::Config;
use crate::base::paths::Paths;
use crate::base::{log, stamp};
use crate::client::sessions::prices;
use crate::harness::history::charge::{Charge, Speed};
use crate::harness::history::facts::Facts;
use crate::harness::history::format::Format;
use crate::harness::history::prices::Prices;
use crate::harness::history::reader::Reader;
use crate::harness::live::standing::Standing;
use crate::harness::wire::frames::SessionFacts;
use crate::state::session::Tokens;

pub struct Spending {
    paths: Paths,
    format: &'static dyn Format,
    prices: Prices,
    /// Of config.toml, when its prices were read.
    config_stamp: Option<i64>,
    /// By response, because a later row may correct an earlier one's usage. Each has its model and its cost.
    paid: HashMap<u64, (String, Charge, Option<f64>)>,
    /// How far each subagent's transcript has been read, and each earlier part of the session's own.
    others: HashMap<PathBuf, (u64, Facts)>,
}

impl Spending {
    pub async fn new(paths: &Paths, format: &'static dyn Format) -> Self {
        let catalogue = match prices::cached(paths) {
            Some(cached) => cached,
            None => prices::current(paths, log::failure).await,
        };
        let prices = Prices { catalogue, ..Prices::default() };
        let mut spending = Self {
            paths: paths.clone(),
            format,
            prices,
            config_stamp: None,
            paid: HashMap::new(),
            others: HashMap::new(),
        };
        spending.follow_config();
        spending
    }

    pub fn tally(&mut self, line: &[u8], facts: &mut Facts) {
        self.format.tally(line, facts, &mut |model, charge: Charge| {
            let cost = cost_of(&self.prices, self.format, model, &charge);
            self.paid.insert(charge.id, (model.into(), charge, cost));
        });
    }

    /// Returns whether a subagent has written anything.
    pub fn catch_up(&mut self, standing: &Standing) -> bool {
        self.follow_config();
        let mut has_grown = false;
        for file in &standing.subagents {
            let (mut offset, mut facts) = self.others.remove(file).unwrap_or_default();
            let before = offset;
            // One that cannot be read yet is read again at the next look.
            let _ = self.read_other(file, &mut offset, &mut facts);
            has_grown |= offset > before;
            self.others.insert(file.clone(), (offset, facts));
        }
        has_grown
    }

    /// A rewind may have left the session's beginning in other files, and what it spent there stays spent.
    pub fn add_earlier_parts(&mut self, path: &Path, file: &File, session: &str) -> Option<()> {
        let (earlier, _) =
            self.format.continues(path, file).filter(|(earlier, _)| !self.others.contains_key(earlier))?;
        let (file, mut header) = (self.format.open(&earlier).ok()?, Facts::default());
        self.format.tally(Reader::new(&file, 0).next_line().ok()??.bytes?, &mut header, &mut |_, _| {});
        // A fork continues another session, which has paid for that part.
        if header.id != session {
            return None;
        }
        let (mut offset, mut facts) = Default::default();
        self.read_other(&earlier, &mut offset, &mut facts).ok()?;
        self.others.insert(earlier.clone(), (offset, facts));
        self.add_earlier_parts(&earlier, &file, session)
    }

    fn read_other(&mut self, path: &Path, offset: &mut u64, facts: &mut Facts) -> io::Result<()> {
        let file = self.format.open(path)?;
        if file.metadata()?.len() <= *offset {
            return Ok(());
        }
        // Its first lines may be a copy of its parent's, which has paid for those.
        let (own_start, mut reader) = (self.format.own_start(&file)?, Reader::new(&file, *offset));
        while let Some(line) = reader.next_line()?.filter(|line| line.is_terminated) {
            if let Some(bytes) = line.bytes.filter(|_| line.offset == 0 || line.offset >= own_start) {
                self.tally(bytes, facts);
            }
            *offset = line.end;
        }
        Ok(())
    }

    /// A price that the user adds must free a session that was held for the lack of it.
    fn follow_config(&mut self) {
        let now = self.paths.config_file().metadata().ok().as_ref().map(stamp::of);
        if std::mem::replace(&mut self.config_stamp, now) != now
            && let Ok(config) = Config::load(&self.paths)
        {
            self.prices.configured = config.prices;
            for (model, charge, cost) in self.paid.values_mut() {
                *cost = cost_of(&self.prices, self.format, model, charge);
            }
        }
    }

    /// Only the fields about money are filled in. `model` is the one that the session uses now.
    pub fn facts(&self, model: Option<&str>) -> SessionFacts {
        let (mut tokens, mut microdollars, mut unpriced) = (Tokens::default(), 0, BTreeSet::new());
        for (model, charge, cost) in self.paid.values() {
            tokens += charge.tokens;
            // Whole numbers give the same sum in any order.
            microdollars += (cost.unwrap_or(0.0) * 1e6).round() as u64;
            unpriced.extend(cost.is_none().then(|| [model, charge.speed.suffix()].concat()));
        }
        let has_price =
            model.map(|model| self.prices.find(model, Speed::Standard, self.format.priced_as()).is_some());
        let lacking =
            model.filter(|_| has_price == Some(false)).or(unpriced.first().map(|model| model.as_str()));
        let advise = |model| {
            format!(
                "pix has no price for {model}. Give it one under `[prices]` in pix's config.toml, with zeros if it is free."
            )
        };
        SessionFacts {
            has_price,
            uncounted: lacking.map(advise),
            cost: microdollars as f64 / 1e6,
            unpriced: unpriced.into_iter().collect(),
            tokens,
            ..SessionFacts::default()
        }
    }
}

fn cost_of(prices: &Prices, format: &dyn Format, model: &str, charge: &Charge) -> Option<f64> {
    Some(prices.find(model, charge.speed, format.priced_as())?.at_context(charge.context()).of(charge))
}
