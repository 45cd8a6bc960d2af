//! What some calls of models cost together.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::Serialize;

use super::subtotal::Subtotal;
use crate::harness;
use crate::harness::history::charge::Speed;
use crate::harness::history::prices::Prices;
use crate::harness::history::prices::price::Price;
use crate::state::session::{Harness, Tokens};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Sum {
    pub cost: f64,
    pub tokens: Tokens,
    /// The share of input that came from the cache.
    pub cache_hit_rate: Option<f64>,
    /// Some of the cost was worked out from tokens and list prices.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// The models whose tokens are counted, but not their cost.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unpriced: BTreeSet<String>,
}

impl Sum {
    pub fn add(&mut self, other: &Self) {
        self.cost += other.cost;
        self.tokens += other.tokens;
        self.estimated |= other.estimated;
        self.unpriced.extend(other.unpriced.iter().cloned());
        let Tokens { input, cache_read, cache_write, .. } = self.tokens;
        let all_input = input as f64 + cache_read as f64 + cache_write as f64;
        self.cache_hit_rate = (all_input > 0.0).then(|| cache_read as f64 / all_input);
    }
}

/// Looks each price up once.
pub struct Pricer<'a> {
    prices: &'a Prices,
    found: HashMap<(&'static str, Speed), HashMap<String, Option<Price>>>,
}

impl<'a> Pricer<'a> {
    pub fn new(prices: &'a Prices) -> Self {
        Self { prices, found: HashMap::default() }
    }

    /// None if some of its calls have the price for a long context and some do not. One call always has a sum.
    pub fn sum(&mut self, harness: Harness, subtotal: &Subtotal) -> Option<Sum> {
        let Subtotal { model, sum: charge, contexts, .. } = subtotal;
        let known = Sum { tokens: charge.tokens, ..Sum::default() };
        if let Some(cost) = self.prices.recorded(model, charge) {
            return Some(Sum { cost, ..known });
        }
        let found = self.found.entry((harness.id(), charge.speed)).or_default();
        if !found.contains_key(*model) {
            let makers = harness::format_of(harness).priced_as();
            found.insert(model.to_string(), self.prices.find(model, charge.speed, makers));
        }
        let Some(price) = &found[*model] else {
            let unpriced = [[model, charge.speed.suffix()].concat()].into();
            return Some(Sum { estimated: charge.cost.is_none(), unpriced, ..known });
        };
        let [lowest, highest] = contexts.map(|tokens| price.at_context(tokens));
        std::ptr::eq(lowest, highest).then(|| Sum { cost: lowest.of(charge), estimated: true, ..known })
    }
}
