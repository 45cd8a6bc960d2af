//! The sum of an account's calls on one day, to one model, that are billed alike.

use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use crate::harness::history::charge::Charge;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Subtotal<'a> {
    pub model: &'a str,
    pub sum: Charge,
    /// The least and the most among its calls. A question that draws a line between them needs the calls themselves.
    pub times: [i64; 2],
    pub contexts: [u64; 2],
}

impl<'a> Subtotal<'a> {
    pub fn of(model: &'a str, call: &Charge) -> Self {
        let long_cache_write = call.long_cache_write.min(call.tokens.cache_write);
        let sum = Charge { id: 0, at: 0, long_cache_write, ..*call };
        Self { model, sum, times: [call.at; 2], contexts: [call.context(); 2] }
    }

    fn add(&mut self, other: &Self) {
        let (sum, more) = (&mut self.sum, other.sum);
        sum.tokens += more.tokens;
        sum.long_cache_write = sum.long_cache_write.saturating_add(more.long_cache_write);
        sum.searches = sum.searches.saturating_add(more.searches);
        sum.cost = sum.cost.zip(more.cost).map(|(cost, more)| cost + more);
        self.times = [self.times[0].min(other.times[0]), self.times[1].max(other.times[1])];
        self.contexts = [self.contexts[0].min(other.contexts[0]), self.contexts[1].max(other.contexts[1])];
    }
}

pub fn add_up<'a>(
    calls: impl Iterator<Item = (&'a str, &'a Charge)>,
    calendar: &mut Calendar,
) -> Vec<Subtotal<'a>> {
    let (mut subtotals, mut places) = (Vec::<Subtotal>::new(), foldhash::HashMap::default());
    for (model, call) in calls {
        let is_free = call.cost.map(|cost| cost == 0.0 && call.amount() > 0);
        let kind = (calendar.date_of(call.at), model, call.speed, call.is_us_only, is_free);
        let one = Subtotal::of(model, call);
        let place = *places.entry(kind).or_insert(subtotals.len());
        match subtotals.get_mut(place) {
            Some(known) => known.add(&one),
            None => subtotals.push(one),
        }
    }
    subtotals
}
