//! Sums cost and tokens, counting once what forks have copied from their parents.

use std::collections::HashMap;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Index;
use super::charge::Charge;
use super::sessions::Listed;
use crate::base::moment;
use crate::harness::pi::session_file::entry::Usage;
use crate::state::session::{Session, Tokens};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    #[default]
    Day,
    Model,
    Project,
    Session,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Sum {
    pub cost: f64,
    pub tokens: Tokens,
    /// The share of input that came from the cache.
    pub cache_hit_rate: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Row {
    /// A date, `provider/id`, a folder or a session's id.
    pub key: String,
    /// What to call it in a table.
    pub label: String,
    #[serde(flatten)]
    pub sum: Sum,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Stats {
    pub by: By,
    pub total: Sum,
    pub rows: Vec<Row>,
}

impl Sum {
    fn add(&mut self, usage: Usage) {
        self.cost += usage.cost;
        self.tokens += usage.tokens;
        let Tokens { input, cache_read, cache_write, .. } = self.tokens;
        let all_input = input as f64 + cache_read as f64 + cache_write as f64;
        self.cache_hit_rate = (all_input > 0.0).then(|| cache_read as f64 / all_input);
    }
}

impl Index {
    /// A copied charge belongs to the oldest session that still has it, whether or not that one is `wanted`.
    pub fn stats(
        &self,
        by: By,
        roll_up: bool,
        all: &[Listed],
        wanted: impl Fn(&Session) -> bool,
        period: &Range<i64>,
    ) -> rusqlite::Result<Stats> {
        let mut oldest_first: Vec<_> = all.iter().collect();
        oldest_first.sort_by_key(|listed| (listed.is_fork, listed.session.started_at, &listed.session.id));
        let has_forks = oldest_first.last().is_some_and(|listed| listed.is_fork);
        let (mut total, mut rows, mut days) =
            (Sum::default(), HashMap::<String, Row>::new(), Days::default());
        let mut seen = HashMap::<u64, u64>::new();
        let mut query =
            self.db.prepare("SELECT model, packed FROM charges WHERE file = ?1 ORDER BY rowid")?;
        let by_id: HashMap<_, _> =
            all.iter().filter(|_| roll_up).map(|listed| (&listed.session.id, &listed.session)).collect();
        for Listed { file, is_fork, is_delegate, session } in oldest_first {
            let forked_at = session.started_at.map_or(i64::MIN, Timestamp::as_millisecond);
            let parent = session.parent.as_ref().filter(|_| *is_delegate).and_then(|id| by_id.get(id));
            let session = parent.copied().unwrap_or(session);
            let (is_wanted, mut own) = (wanted(session), Vec::new());
            let mut of_file = query.query([file])?;
            while let Some(row) = of_file.next()? {
                let model = row.get_ref(0)?.as_str()?;
                for charge in Charge::unpack(row.get_ref(1)?.as_blob()?) {
                    // Pi makes up new ids each time that it migrates format 1, so they cannot always be compared.
                    let is_copy =
                        |id: &u64| *id == charge.id || *id == 0 || charge.id == 0 || charge.at < forked_at;
                    if *is_fork && seen.get(&charge.likeness).is_some_and(is_copy) {
                        continue;
                    }
                    own.extend(has_forks.then_some((charge.likeness, charge.id)));
                    if !is_wanted || !period.contains(&charge.at) {
                        continue;
                    }
                    let key = match by {
                        By::Day => days.of(charge.at),
                        By::Model => model,
                        By::Project => session.cwd.as_ref().and_then(|cwd| cwd.to_str()).unwrap_or("unknown"),
                        By::Session => session.id.as_str(),
                    };
                    if !rows.contains_key(key) {
                        rows.insert(
                            key.into(),
                            Row { key: key.into(), label: label(by, key, session), sum: Sum::default() },
                        );
                    }
                    rows.get_mut(key)
                        .map(|row| &mut row.sum)
                        .into_iter()
                        .chain([&mut total])
                        .for_each(|sum| sum.add(charge.usage));
                }
            }
            seen.extend(own);
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by(|a, b| {
            if by == By::Day {
                a.key.cmp(&b.key)
            } else {
                b.sum.cost.total_cmp(&a.sum.cost).then(a.key.cmp(&b.key))
            }
        });
        Ok(Stats { by, total, rows })
    }
}

fn label(by: By, key: &str, session: &Session) -> String {
    match (by, session.name.as_ref().or(session.title.as_ref())) {
        (By::Session, name) => format!("{}  {}", session.short_id, name.map_or("", String::as_str)),
        _ => key.to_owned(),
    }
}

/// Local dates. Charges come in order, so most are on the day of the one before.
#[derive(Default)]
struct Days {
    quarter_hour: Option<i64>,
    date: String,
}

impl Days {
    fn of(&mut self, at: i64) -> &str {
        // In every time zone midnight falls on a quarter of an hour, so the date cannot change within one.
        let quarter_hour = at.div_euclid(15 * 60 * 1000);
        if self.quarter_hour.replace(quarter_hour) != Some(quarter_hour) {
            let zone = moment::local_zone();
            self.date =
                zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default()).date().to_string();
        }
        &self.date
    }
}
