//! Sums cost and tokens in groups, counting each call once however many files have a copy of it.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::civil::Date;
use rusqlite::Result;
use serde::{Deserialize, Serialize};

use super::Index;
use super::charges::{Charges, Counted};
use super::layer::FileId;
use super::sessions::DEEPEST_SUBAGENT;
use super::sum::Sum;
use crate::base::moment;
use crate::harness;
use crate::harness::history::prices::Prices;
use crate::state::session::{Harness, SessionId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    #[default]
    Day,
    Week,
    Month,
    Model,
    Project,
    Session,
    Harness,
}

pub struct Question<'a> {
    pub by: By,
    pub then_by: Option<By>,
    /// A delegate's cost counts as its parent's.
    pub roll_up: bool,
    /// In Unix milliseconds.
    pub period: Range<i64>,
    pub prices: &'a Prices,
    /// Gets a session's id and folder.
    pub is_wanted: &'a dyn Fn(&SessionId, Option<&Path>) -> bool,
    pub project_of: &'a dyn Fn(&Path) -> PathBuf,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Row {
    /// A date, `provider/id`, a folder, a session's id or a harness.
    pub key: String,
    /// What to call it in a table.
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then_label: Option<String>,
    #[serde(flatten)]
    pub sum: Sum,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Stats {
    pub by: By,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then_by: Option<By>,
    pub total: Sum,
    pub rows: Vec<Row>,
}

/// The little of a transcript's row that a sum needs. Reading whole sessions would take most of its time.
struct Payer {
    file: FileId,
    harness: Harness,
    id: SessionId,
    cwd: Option<PathBuf>,
    is_fork: bool,
    /// The session that ran it as a subagent, and the one that delegated to it.
    owner: Option<String>,
    delegator: Option<String>,
    started_at: Option<i64>,
    updated_at: i64,
}

impl Index {
    /// A copied charge belongs to the oldest session that still has it, whether or not that one is wanted.
    /// Each row's labels are its keys.
    pub fn stats(&self, question: &Question) -> Result<Stats> {
        let Question { by, then_by, ref period, .. } = *question;
        let payers = self.payers()?;
        let by_id: HashMap<_, _> = payers.iter().map(|payer| (payer.id.as_str(), payer)).collect();
        let has_forks = payers.last().is_some_and(|payer| payer.is_fork);
        let is_by_time = by.is_time() || then_by.is_some_and(By::is_time);
        let (mut sums, mut calendar) = (HashMap::<_, Sum>::default(), Calendar::default());
        let (mut charges, mut counted) = (Charges::default(), Counted::default());
        let mut price_of = HashMap::default();
        for own in &payers {
            let format = harness::format_of(own.harness);
            charges.read(&self.accounts, own.file)?;
            if format.has_response_ids() {
                counted.drop_repeats(&mut charges);
            } else if has_forks {
                counted.drop_inherited(&mut charges, own.is_fork.then(|| own.started_at.unwrap_or(i64::MIN)));
            }
            let owners = std::iter::successors(Some(own), |part| by_id.get(part.owner.as_deref()?).copied());
            let whole = owners.take(DEEPEST_SUBAGENT).last().unwrap_or(own);
            let delegator = whole.delegator.as_deref().filter(|_| question.roll_up);
            let payer = delegator.and_then(|id| by_id.get(id)).copied().unwrap_or(whole);
            if !(question.is_wanted)(&payer.id, payer.cwd.as_deref()) {
                continue;
            }
            for (model, mut rest) in charges.runs() {
                let estimate = Some(format.priced_as()).filter(|makers| !makers.is_empty()).map(|makers| {
                    &*price_of
                        .entry((makers, model.to_owned()))
                        .or_insert_with(|| question.prices.find(model, makers))
                });
                while let Some(first) = rest.first() {
                    let (date, day) =
                        if is_by_time { calendar.day_of(first.at) } else { (Date::ZERO, i64::MIN..i64::MAX) };
                    let is_counted = period.contains(&first.at);
                    let is_alike = |at: i64| day.contains(&at) && period.contains(&at) == is_counted;
                    let alike;
                    (alike, rest) =
                        rest.split_at(1 + rest[1..].iter().take_while(|next| is_alike(next.at)).count());
                    if is_counted {
                        let key = |by: By| by.key(date, model, payer, question);
                        let sum = Sum::of(alike, model, estimate);
                        sums.entry((key(by), then_by.map(key))).or_default().add(&sum);
                    }
                }
            }
        }
        Ok(arrange(sums, by, then_by))
    }

    /// The oldest first, and forks after all others. Of files with the same id, only the newest.
    fn payers(&self) -> Result<Vec<Payer>> {
        let mut query = self.accounts.prepare(&format!(
            "SELECT file, harness, id, cwd, coalesce(origin_file, origin) IS NOT NULL, owner, delegator, started_at,
                updated_at FROM sessions WHERE {}",
            self.in_scope()
        ))?;
        let read = |row: &rusqlite::Row| {
            Ok(Payer {
                file: row.get(0)?,
                harness: row.get(1)?,
                id: SessionId(row.get(2)?),
                cwd: row.get::<_, Option<String>>(3)?.map(PathBuf::from),
                is_fork: row.get(4)?,
                owner: row.get(5)?,
                delegator: row.get(6)?,
                started_at: row.get(7)?,
                updated_at: row.get(8)?,
            })
        };
        let mut payers: Vec<Payer> = query.query_map([], read)?.collect::<Result<_>>()?;
        let (mut first_with_id, mut hidden) = (HashMap::default(), foldhash::HashSet::default());
        for payer in &payers {
            match first_with_id.entry(&payer.id) {
                Entry::Vacant(new) => _ = new.insert(payer.file),
                Entry::Occupied(known) => {
                    for file in [payer.file, *known.get()] {
                        hidden.extend(self.transcript(file)?.is_none().then_some(file));
                    }
                }
            }
        }
        payers.retain(|payer| !hidden.contains(&payer.file));
        payers.sort_unstable_by(|a, b| {
            let age = |payer: &Payer| (payer.is_fork, payer.started_at, payer.updated_at);
            age(a).cmp(&age(b)).then_with(|| a.id.cmp(&b.id))
        });
        Ok(payers)
    }
}

impl By {
    fn is_time(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month)
    }

    fn key(self, date: Date, model: &str, payer: &Payer, question: &Question) -> String {
        match self {
            Self::Day => date.to_string(),
            Self::Week => format!("{}-W{:02}", date.iso_week_date().year(), date.iso_week_date().week()),
            Self::Month => format!("{}-{:02}", date.year(), date.month()),
            Self::Model => model.into(),
            Self::Project => (payer.cwd.as_deref())
                .map_or("unknown".into(), |cwd| (question.project_of)(cwd).to_string_lossy().into()),
            Self::Session => payer.id.to_string(),
            Self::Harness => payer.harness.id().into(),
        }
    }

    /// Times in their order, and anything else with the costliest first.
    fn order(self, (a, a_cost): (&str, f64), (b, b_cost): (&str, f64)) -> Ordering {
        if self.is_time() { a.cmp(b) } else { b_cost.total_cmp(&a_cost).then(a.cmp(b)) }
    }
}

fn arrange(sums: HashMap<(String, Option<String>), Sum>, by: By, then_by: Option<By>) -> Stats {
    // In a fixed order, so that the rounding of the totals is the same each time.
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let (mut total, mut of_group) = (Sum::default(), HashMap::<String, f64>::default());
    let row = |((key, then_key), sum): ((String, Option<String>), Sum)| {
        total.add(&sum);
        *of_group.entry(key.clone()).or_default() += sum.cost;
        Row { label: key.clone(), then_label: then_key.clone(), key, then_key, sum }
    };
    let mut rows: Vec<_> = sums.into_iter().map(row).collect();
    rows.sort_by(|a, b| {
        let [a_inner, b_inner] =
            [a, b].map(|row| (row.then_key.as_deref().unwrap_or_default(), row.sum.cost));
        let outer = by.order((&a.key, of_group[&a.key]), (&b.key, of_group[&b.key]));
        outer.then_with(|| then_by.unwrap_or(by).order(a_inner, b_inner))
    });
    Stats { by, then_by, total, rows }
}

/// Local days. Charges come in order, so most are on the day of the one before.
#[derive(Default)]
struct Calendar {
    latest: (Date, Range<i64>),
}

impl Calendar {
    /// The date, and the Unix milliseconds that it spans.
    fn day_of(&mut self, at: i64) -> (Date, Range<i64>) {
        if !self.latest.1.contains(&at) {
            let zone = moment::local_zone();
            let date = zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default()).date();
            let start = |date: Date| Some(zone.to_timestamp(date.into()).ok()?.as_millisecond());
            let span = start(date).zip(date.tomorrow().ok().and_then(start));
            self.latest = (date, span.map_or(at..at, |(start, end)| start..end));
        }
        self.latest.clone()
    }
}
