//! Sums cost and tokens in groups, counting each call once however many files have a copy of it.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use jiff::civil::Date;
use rusqlite::Result;
use serde::{Deserialize, Serialize};

use super::Index;
use super::costs::account::{self, AccountId, Payer};
use super::costs::calendar::Calendar;
use super::costs::settle;
use super::costs::subtotal::Subtotal;
use super::costs::sum::{Pricer, Sum};
use super::sessions::DEEPEST_SUBAGENT;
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

/// Gets a session's id and folder.
pub type IsWanted<'a> = dyn Fn(&SessionId, Option<&Path>) -> bool + 'a;

pub struct Question<'a> {
    pub by: By,
    pub then_by: Option<By>,
    /// A delegate's cost counts as its parent's.
    pub roll_up: bool,
    /// In Unix milliseconds.
    pub period: Range<i64>,
    pub prices: &'a Prices,
    /// None for all.
    pub is_wanted: Option<&'a IsWanted<'a>>,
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

/// What a row's keys are made of. Each part is left empty unless the question groups by it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Group {
    date: Date,
    /// Its place in `Tally::models`.
    model: usize,
    payer: AccountId,
    harness: &'static str,
}

/// The sums so far.
struct Tally<'a> {
    question: &'a Question<'a>,
    pricer: Pricer<'a>,
    calendar: Calendar,
    models: HashMap<String, usize>,
    sums: HashMap<Group, Sum>,
}

impl Index {
    /// A copied call belongs to the oldest session that has had it, whether or not that one is wanted.
    /// Each row's labels are its keys.
    pub fn stats(&self, question: &Question) -> Result<Stats> {
        let is_by_payer = question.has(|by| matches!(by, By::Project | By::Session));
        // Reading these would be most of the time of a sum that does not need them.
        let needs_payers = is_by_payer || question.roll_up || question.is_wanted.is_some();
        let payers = if needs_payers { self.payers()? } else { Vec::new() };
        let billed = billed_payers(&payers, question.roll_up);
        let mut tally = Tally::new(question);
        let mut query = self.accounts.prepare("SELECT account, packed FROM subtotals WHERE harness = ?1")?;
        for harness in &self.harnesses {
            let mut rows = query.query([harness.id()])?;
            while let Some(row) = rows.next()? {
                let (id, mut group) = (row.get(0)?, Group { harness: harness.id(), ..Group::default() });
                if let Some((billed_id, payer)) = billed.get(&id) {
                    if question.is_wanted.is_some_and(|is_wanted| !is_wanted(&payer.id, payer.cwd.as_deref()))
                    {
                        continue;
                    }
                    group = Group {
                        payer: if is_by_payer { *billed_id } else { 0 },
                        harness: payer.harness.id(),
                        ..group
                    };
                }
                if !tally.add(*harness, group, &account::unpack(row.get_ref(1)?.as_blob()?)?) {
                    let runs = settle::counted_runs(&self.accounts, id)?;
                    let calls: Vec<_> =
                        account::calls_in(&runs).map(|(model, call)| Subtotal::of(model, call)).collect();
                    tally.add(*harness, group, &calls);
                }
            }
        }
        Ok(arrange(tally.by_keys(&billed), question.by, question.then_by))
    }

    /// The newest last, and one whose file has gone before one as new.
    fn payers(&self) -> Result<Vec<(AccountId, Payer)>> {
        let mut payers =
            account::payers(&self.accounts, &format!("{} AND file IS NULL", self.in_scope()), [])?;
        payers.extend(account::payers(
            &self.accounts,
            &format!("{} AND file IS NOT NULL", self.in_scope()),
            [],
        )?);
        payers.sort_by_key(|(_, payer)| payer.updated_at);
        Ok(payers)
    }
}

/// For each account, the one whose session it counts for: a subagent's parent, and with `roll_up` a delegate's.
/// Of a session's accounts, the newest says which folder it is in.
fn billed_payers(payers: &[(AccountId, Payer)], roll_up: bool) -> HashMap<AccountId, &(AccountId, Payer)> {
    let by_session: HashMap<_, _> = payers.iter().map(|entry| (entry.1.id.as_str(), entry)).collect();
    let billed = |account| {
        let (_, payer): &(_, Payer) = account;
        let own = Some(by_session[payer.id.as_str()])
            .filter(|(_, newest)| newest.harness == payer.harness)
            .unwrap_or(account);
        let owners = std::iter::successors(Some(own), |(_, part): &&(_, Payer)| {
            by_session.get(part.owner.as_deref()?).copied()
        });
        let whole = owners.take(DEEPEST_SUBAGENT).last().unwrap_or(own);
        let delegator = whole.1.delegator.as_deref().filter(|_| roll_up);
        delegator.and_then(|id| by_session.get(id)).copied().unwrap_or(whole)
    };
    payers.iter().map(|own| (own.0, billed(own))).collect()
}

impl Question<'_> {
    fn has(&self, is_it: impl Fn(By) -> bool) -> bool {
        is_it(self.by) || self.then_by.is_some_and(is_it)
    }
}

impl<'a> Tally<'a> {
    fn new(question: &'a Question) -> Self {
        let pricer = Pricer::new(question.prices);
        Self {
            question,
            pricer,
            calendar: Calendar::default(),
            models: HashMap::default(),
            sums: HashMap::default(),
        }
    }

    /// Adds none and returns false if a subtotal has calls on both sides of midnight, of the period's edge or of a
    /// price's tier. The subtotal of one call never has.
    fn add(&mut self, harness: Harness, group: Group, subtotals: &[Subtotal]) -> bool {
        let Question { period, .. } = self.question;
        let is_by_time = self.question.has(By::is_time);
        let mut sums = Vec::with_capacity(subtotals.len());
        for subtotal in
            subtotals.iter().filter(|one| one.times[1] >= period.start && one.times[0] < period.end)
        {
            let [date, last_date] =
                subtotal.times.map(|at| if is_by_time { self.calendar.date_of(at) } else { group.date });
            let is_whole = date == last_date && subtotal.times.iter().all(|at| period.contains(at));
            let Some(sum) = self.pricer.sum(harness, subtotal).filter(|_| is_whole) else { return false };
            let model =
                if self.question.has(|by| by == By::Model) { self.number_of(subtotal.model) } else { 0 };
            sums.push((Group { date, model, ..group }, sum));
        }
        sums.iter().for_each(|(group, sum)| self.sums.entry(*group).or_default().add(sum));
        true
    }

    fn number_of(&mut self, model: &str) -> usize {
        let next = self.models.len();
        self.models.get(model).copied().unwrap_or_else(|| *self.models.entry(model.into()).or_insert(next))
    }

    /// In a fixed order, so that the rounding of the totals is the same each time.
    fn by_keys(
        self,
        payers: &HashMap<AccountId, &(AccountId, Payer)>,
    ) -> BTreeMap<(String, Option<String>), Sum> {
        let models: HashMap<_, _> =
            self.models.iter().map(|(model, number)| (*number, model.as_str())).collect();
        let payers: HashMap<_, _> = payers.values().map(|(id, payer)| (*id, payer)).collect();
        let mut sums: Vec<_> = self.sums.into_iter().collect();
        sums.sort_unstable_by_key(|(group, _)| (group.date, group.model, group.payer, group.harness));
        let mut by_keys = BTreeMap::<_, Sum>::new();
        for (group, sum) in sums {
            let (date, payer) = (group.date, payers.get(&group.payer));
            let key = |by| match by {
                By::Day => date.to_string(),
                By::Week => format!("{}-W{:02}", date.iso_week_date().year(), date.iso_week_date().week()),
                By::Month => format!("{}-{:02}", date.year(), date.month()),
                By::Model => models[&group.model].into(),
                By::Project => (payer.and_then(|payer| payer.cwd.as_deref()))
                    .map_or("unknown".into(), |cwd| (self.question.project_of)(cwd).to_string_lossy().into()),
                By::Session => payer.map(|payer| payer.id.to_string()).unwrap_or_default(),
                By::Harness => group.harness.into(),
            };
            by_keys.entry((key(self.question.by), self.question.then_by.map(key))).or_default().add(&sum);
        }
        by_keys
    }
}

impl By {
    fn is_time(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month)
    }

    /// Times in their order, and anything else with the costliest first.
    fn order(self, (a, a_cost): (&str, f64), (b, b_cost): (&str, f64)) -> Ordering {
        if self.is_time() { a.cmp(b) } else { b_cost.total_cmp(&a_cost).then(a.cmp(b)) }
    }
}

fn arrange(sums: BTreeMap<(String, Option<String>), Sum>, by: By, then_by: Option<By>) -> Stats {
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
