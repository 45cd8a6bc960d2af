//! How capable a model is, and texts that differ by that.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use wildmatch::WildMatch;

/// What makers call the cheap and fast members of a family.
const SMALL_WORDS: &[&str] = &["nano", "micro", "mini", "tiny", "lite", "small", "haiku", "luna"];
const MOST_SMALL_BILLIONS: f64 = 35.0;
const MOST_SMALL_CONTEXT: f64 = 32_768.0;
const LEAST_LARGE_PRICE: f64 = 20.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Tier {
    Large,
    #[default]
    Medium,
    Small,
}

/// From a model's entry in the catalogue.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct ModelFacts {
    /// `provider/id`
    pub name: String,
    pub context_window: Option<f64>,
    /// In dollars for a million tokens.
    pub output_price: Option<f64>,
}

impl Tier {
    /// `overrides` are by patterns for `provider/id`, of which the longest that matches applies.
    pub fn of(model: &ModelFacts, overrides: &BTreeMap<String, Self>) -> Self {
        let name = model.name.to_lowercase();
        let id = name.split_once('/').map_or(name.as_str(), |(_, id)| id);
        let matching = overrides.iter().filter(|(pattern, _)| {
            let pattern = WildMatch::new(&pattern.trim().to_lowercase());
            pattern.matches(&name) || pattern.matches(id)
        });
        if let Some((_, tier)) = matching.max_by_key(|(pattern, _)| pattern.len()) {
            *tier
        } else if has_small_name(id) || model.context_window.is_some_and(|size| size <= MOST_SMALL_CONTEXT) {
            Self::Small
        } else if model.output_price.is_some_and(|price| price >= LEAST_LARGE_PRICE) {
            Self::Large
        } else {
            Self::Medium
        }
    }
}

/// Such as `gpt-5-mini`, `qwen3:8b` and `smollm2-135m`.
fn has_small_name(id: &str) -> bool {
    let is_small = |word: &str| {
        let count = |unit| word.strip_suffix(unit)?.parse::<f64>().ok();
        // `1m` is the size of a context, and not a count of parameters.
        SMALL_WORDS.contains(&word)
            || count('b').is_some_and(|billions| billions <= MOST_SMALL_BILLIONS)
            || count('m').is_some_and(|millions| millions >= 100.0)
    };
    id.split(|character: char| !character.is_ascii_alphanumeric() && character != '.').any(is_small)
}

/// A text, or a table of texts by tier. As a `str` it is the default one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tiered(Texts);

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Texts {
    default: String,
    large: Option<String>,
    medium: Option<String>,
    small: Option<String>,
}

impl Tiered {
    pub fn for_tier(&self, tier: Tier) -> &str {
        let own = match tier {
            Tier::Large => &self.0.large,
            Tier::Medium => &self.0.medium,
            Tier::Small => &self.0.small,
        };
        own.as_deref().unwrap_or(self)
    }
}

impl From<String> for Tiered {
    fn from(default: String) -> Self {
        Self(Texts { default, ..Texts::default() })
    }
}

impl Deref for Tiered {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.default
    }
}

impl<'de> Deserialize<'de> for Tiered {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrTable;
        impl<'de> Visitor<'de> for TextOrTable {
            type Value = Tiered;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string, or a table of strings by tier")
            }

            fn visit_str<E>(self, text: &str) -> Result<Tiered, E> {
                Ok(text.to_owned().into())
            }

            fn visit_map<A: MapAccess<'de>>(self, texts: A) -> Result<Tiered, A::Error> {
                Texts::deserialize(MapAccessDeserializer::new(texts)).map(Tiered)
            }
        }
        deserializer.deserialize_any(TextOrTable)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Tier::{Large, Medium, Small};
    use super::*;

    fn model(name: &str, context_window: u32, output_price: f64) -> ModelFacts {
        ModelFacts {
            name: name.into(),
            context_window: Some(context_window.into()),
            output_price: Some(output_price),
        }
    }

    #[test]
    fn the_tier_follows_from_the_catalogue() {
        for (name, context, price, expected) in [
            ("anthropic/claude-opus-4-5", 200_000, 25.0, Large),
            ("anthropic/claude-sonnet-4-5-1m", 1_000_000, 15.0, Medium),
            ("anthropic/claude-haiku-4-5", 200_000, 5.0, Small),
            ("openai/gpt-5-mini", 400_000, 2.0, Small),
            ("minimax/MiniMax-M2", 200_000, 1.2, Medium),
            ("google/gemini-2.5-pro", 1_000_000, 10.0, Medium),
            ("ollama/qwen2.5-coder:1.5b", 128_000, 0.0, Small),
            ("local/SmolLM2-135M", 128_000, 0.0, Small),
            ("groq/qwen3-235b-a22b", 128_000, 1.0, Medium),
            ("local/mine", 8_192, 0.0, Small),
        ] {
            assert_eq!(Tier::of(&model(name, context, price), &BTreeMap::new()), expected, "{name}");
        }
    }

    #[test]
    fn the_longest_pattern_wins() {
        let overrides = BTreeMap::from([("local/*".into(), Small), ("Local/big-*".into(), Large)]);
        let tier = |name| Tier::of(&model(name, 200_000, 0.0), &overrides);
        assert_eq!(["local/org/one", "local/big-one", "other/one"].map(tier), [Small, Large, Medium]);
    }

    #[test]
    fn a_tier_without_a_text_gets_the_default() {
        let texts = Tiered::deserialize(json!({ "default": "a", "small": "b" })).unwrap();
        assert_eq!([Large, Small].map(|tier| texts.for_tier(tier)), ["a", "b"]);
        assert!(Tiered::deserialize(json!({ "small": "b" })).unwrap_err().to_string().contains("`default`"));
        assert!(Tiered::deserialize(json!({ "default": "a", "tiny": "b" })).is_err());
    }
}
