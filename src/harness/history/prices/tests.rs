use serde_json::json;

use super::*;
use crate::state::session::Tokens;

fn prices() -> Prices {
    let large =
        json!({ "inputTokensAbove": 4_000_000, "input": 4, "output": 20, "cacheRead": 1, "cacheWrite": 5 });
    let catalogue = json!({
        "maker/big": { "input": 2, "output": 10, "cacheRead": 0.5, "cacheWrite": 2.5, "tiers": [large] },
        "gateway/big": { "input": 0, "output": 0 },
        "maker/mine": { "input": 9 },
        "maker/claude-opus-4-8": { "input": 5 },
        "maker/gpt-5.5": { "input": 6 },
        "maker/gpt-4o": { "input": 2.5 },
        "maker/gpt-4o-2024-05-13": { "input": 5 },
        "amazon-bedrock/eu.anthropic.claude-opus-4-8": { "input": 5.5 },
        "cheap/gpt-5": { "input": 1 },
        "cheap/deepseek-v4": { "input": 1 },
        "dear/deepseek-v4": { "input": 8 },
        "one/DeepSeek-V4": { "input": 3 },
        "two/lab/deepseek-v4": { "input": 3 },
    });
    let dollars = |input: u8| json!({ "input": input, "output": 0, "cache_read": input });
    let configured = json!({ "mine": dollars(1), "mine:fast": dollars(7), "local/free": dollars(0) });
    Prices {
        catalogue: Catalogue::new(serde_json::from_value(catalogue).unwrap()),
        configured: serde_json::from_value(configured).unwrap(),
        costless: ["local/unpriced".into()].into(),
    }
}

fn input_price(model: &str, speed: Speed) -> Option<f64> {
    prices().find(model, speed, &["maker"]).map(|price| price.input)
}

#[test]
fn large_requests_long_caching_searches_and_a_region_cost_more() {
    let cost = |input, charge: Charge| {
        let tokens = Tokens { input, output: 1_000_000, cache_read: 1_000_000, cache_write: 2_000_000 };
        let (charge, price) =
            (Charge { tokens, ..charge }, prices().find("maker/big", Speed::Standard, &["maker"]));
        price.unwrap().at_context(charge.context()).of(&charge)
    };
    assert_eq!(cost(1_000_000, Charge::default()), 17.5);
    assert_eq!(cost(1_000_000, Charge { long_cache_write: 1_000_000, ..Charge::default() }), 19.0);
    assert_eq!(cost(1_000_000, Charge { searches: 50, is_us_only: true, ..Charge::default() }), 19.75);
    assert_eq!(cost(2_000_000, Charge::default()), 39.0);
}

#[test]
fn a_model_has_its_price_under_each_of_its_ids() {
    for (id, price) in [
        ("claude-opus-4-8-20260528", 5.0),
        ("claude-opus-4-8@20260528", 5.0),
        ("claude-opus-4-8@default", 5.0),
        ("claude-opus-4-8[1m]", 5.0),
        ("openrouter/anthropic/claude-opus-4.8", 5.0),
        ("global.anthropic.claude-opus-4-8-20260528-v1:0", 5.0),
        ("eu.anthropic.claude-opus-4-8", 5.5),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-8", 5.5),
        ("claude-3-5-sonnet-v2@20241022", 3.0),
        ("apac.anthropic.claude-sonnet-4-20250514-v1:0", 3.0),
        ("openai.gpt-5.5", 6.0),
        ("gpt-5.5-2026-04-23", 6.0),
        ("gpt-4o-2024-05-13", 5.0),
        ("gpt-5", 1.25),
        ("claude-3-7-sonnet-latest", 3.0),
        ("deepseek-v4", 3.0),
        ("big-20260131", 2.0),
        ("anthropic/mine-20260131", 1.0),
    ] {
        assert_eq!(input_price(&format!("gateway/{id}"), Speed::Standard), Some(price), "{id}");
    }
}

#[test]
fn a_similar_name_or_a_local_server_gives_no_price() {
    for id in [
        "claude-opus-4-9",
        "claude-opus-4-8-mini",
        "my-claude-opus-4-8",
        "deepseek-v5",
        "deepseek",
        "big-1234",
        "",
    ] {
        assert_eq!(input_price(&format!("gateway/{id}"), Speed::Standard), None, "{id}");
    }
    assert_eq!(input_price("ollama/deepseek-v4", Speed::Standard), None);
    assert_eq!(input_price("anthropic/lmstudio/lab/deepseek-v4", Speed::Standard), None);
}

#[test]
fn a_speed_has_its_own_rate_or_none() {
    assert_eq!(input_price("maker/us.anthropic.claude-opus-4-8", Speed::Fast), Some(10.0));
    assert_eq!(input_price("maker/gpt-5.5", Speed::Fast), Some(15.0));
    assert_eq!(input_price("maker/gpt-5.5", Speed::Flex), Some(3.0));
    assert_eq!(input_price("maker/mine", Speed::Fast), Some(7.0));
    assert_eq!(
        [input_price("maker/big", Speed::Fast), input_price("maker/gpt-5.5", Speed::Other)],
        [None; 2]
    );
}

#[test]
fn only_the_config_or_the_harness_can_make_a_model_free() {
    assert_eq!(
        [input_price("local/free", Speed::Fast), input_price("other/free", Speed::Standard)],
        [Some(0.0), None]
    );
    let call =
        Charge { cost: Some(0.0), tokens: Tokens { input: 1, ..Tokens::default() }, ..Charge::default() };
    assert_eq!(
        ["plan/big", "local/unpriced"].map(|model| prices().recorded(model, &call)),
        [Some(0.0), None]
    );
}
