//! The prices and rates that Pi's catalogue lacks. Models go by their plain names, as `spelling::plain_name` gives them.

use wildmatch::WildMatch;

use super::price::Price;
use crate::harness::history::charge::Speed;

/// Input, output, cache reads and cache writes, for models that their maker's entry in the catalogue no longer has.
const RETIRED: &[(&[&str], [f64; 4])] = &[
    // Source: the price list inside ccusage 20.0.24. Claude Code 2.1.358 reports the same costs for Haiku 3.5, and for
    // Sonnet from 3.5 on.
    (&["claude-3-5-haiku"], [0.8, 4.0, 0.08, 1.0]),
    (
        &[
            "claude-3-sonnet",
            "claude-3-5-sonnet",
            "claude-3-7-sonnet",
            "claude-sonnet-4",
            "claude-sonnet-4-5",
        ],
        [3.0, 15.0, 0.3, 3.75],
    ),
    (&["claude-3-haiku"], [0.25, 1.25, 0.03, 0.3]),
    (&["claude-3-opus", "claude-opus-4", "claude-opus-4-1"], [15.0, 75.0, 1.5, 18.75]),
    // Source: the same list. These models have no cache writes.
    (&["gpt-5", "gpt-5-codex", "gpt-5-1-codex", "gpt-5-1-codex-max"], [1.25, 10.0, 0.125, 0.0]),
    (&["gpt-5-mini", "gpt-5-1-codex-mini"], [0.25, 2.0, 0.025, 0.0]),
    (&["gpt-4o-2024-05-13"], [5.0, 15.0, 5.0, 0.0]),
    (&["gpt-5-nano"], [0.05, 0.4, 0.005, 0.0]),
    (&["gpt-5-2-codex"], [1.75, 14.0, 0.175, 0.0]),
];

/// Above this much input, these models cost twice as much, and their output one and a half times. Source: Vercel's entry
/// for Sonnet 4.5 in Pi's catalogue, and ccusage 20.0.24 for both.
const LONG_CONTEXT: (&[&str], u64) = (&["claude-sonnet-4", "claude-sonnet-4-5"], 200_000);

/// What a tier multiplies all of a model's prices by. The first row that matches applies.
const SPEEDS: &[(Speed, &[&str], f64)] = &[
    // Source: the costs that Claude Code 2.1.358 reports for a response with `"speed": "fast"`.
    (Speed::Fast, &["claude-opus-4-6", "claude-opus-4-7"], 6.0),
    (
        Speed::Fast,
        &["claude-opus-4-8", "claude-opus-5", "claude-opus-5-5", "claude-opus-5-6", "claude-fable-5-2"],
        2.0,
    ),
    // Source: the rule by which Pi prices its own calls to OpenAI, in `openai-responses.js` of the pi-ai package.
    (Speed::Fast, &["gpt-5-5"], 2.5),
    (Speed::Fast, &["gpt-5*", "gpt-6*"], 2.0),
    (Speed::Flex, &["gpt-5*", "gpt-6*"], 0.5),
    // Source: ccusage's guide for Codex, which quotes OpenAI's price list.
    (Speed::Ultrafast, &["gpt-6-astra", "gpt-6-1-sol"], 6.0),
];

pub fn retired(name: &str) -> Option<Price> {
    RETIRED.iter().find(|(names, _)| names.contains(&name)).map(|(_, prices)| Price::new(*prices))
}

/// Some of the catalogue's entries for a model lack the tier that it has.
pub fn with_long_context(name: &str, mut price: Price) -> Price {
    let (names, tokens) = LONG_CONTEXT;
    if price.tiers.is_empty() && names.contains(&name) {
        price.tiers.push(Price {
            input_tokens_above: Some(tokens),
            output: price.output * 1.5,
            ..price.times(2.0)
        });
    }
    price
}

pub fn factor(name: &str, speed: Speed) -> Option<f64> {
    let has_name = |patterns: &[&str]| patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name));
    let row = SPEEDS.iter().find(|(of, patterns, _)| *of == speed && has_name(patterns));
    row.map(|(_, _, factor)| *factor).or((speed == Speed::Standard).then_some(1.0))
}
