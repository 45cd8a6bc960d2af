//! What a model's tokens cost.

use serde::{Deserialize, Serialize};

use crate::harness::history::charge::Charge;
use crate::state::session::Tokens;

/// Both are what Claude Code 2.1.358 adds to the cost that it reports.
const DOLLARS_FOR_A_SEARCH: f64 = 0.01;
const US_ONLY_FACTOR: f64 = 1.1;

/// Dollars for a million tokens, as Pi's catalogue has them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    /// Other prices, for requests with more input than their `input_tokens_above`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Price>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens_above: Option<u64>,
}

impl Price {
    pub fn new([input, output, cache_read, cache_write]: [f64; 4]) -> Self {
        Self { input, output, cache_read, cache_write, ..Self::default() }
    }

    pub fn times(&self, factor: f64) -> Self {
        Self {
            tiers: self.tiers.iter().map(|tier| tier.times(factor)).collect(),
            input_tokens_above: self.input_tokens_above,
            ..Self::new(
                [self.input, self.output, self.cache_read, self.cache_write].map(|price| price * factor),
            )
        }
    }

    /// The price of all tokens in a request with so much input. Pi prices its own calls by the same rule.
    pub fn at_context(&self, tokens: u64) -> &Self {
        let reached = self.tiers.iter().filter(|tier| Some(tokens) > tier.input_tokens_above);
        reached.max_by_key(|tier| tier.input_tokens_above).unwrap_or(self)
    }

    /// Of one call, or of the sum of several that all have this tier.
    pub fn of(&self, charge: &Charge) -> f64 {
        let Tokens { input, output, cache_read, cache_write } = charge.tokens;
        let long_write = charge.long_cache_write.min(cache_write);
        let parts = [
            (input, self.input),
            (output, self.output),
            (cache_read, self.cache_read),
            (cache_write - long_write, self.cache_write),
            (long_write, 2.0 * self.input),
        ];
        let for_tokens = parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6;
        for_tokens * if charge.is_us_only { US_ONLY_FACTOR } else { 1.0 }
            + charge.searches as f64 * DOLLARS_FOR_A_SEARCH
    }
}
