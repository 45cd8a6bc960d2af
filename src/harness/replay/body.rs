//! A request body as each API lays it out.

use serde::{Deserialize, Serialize};

use super::raw::{Edits, Object};
use crate::base::error::{Error, Kind, Result};

/// A replay that would leave less room for its answer is not worth sending.
const LEAST_OUTPUT: u64 = 1024;
/// Pi's estimate for an image, in bytes of text.
const IMAGE_BYTES: usize = 4800;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    AnthropicMessages,
    OpenaiCompletions,
    OpenaiResponses,
    AzureOpenaiResponses,
    OpenaiCodexResponses,
}

impl Api {
    pub fn named(name: &str) -> Result<Self> {
        serde_json::from_value(name.into())
            .map_err(|_| Error::failed(format!("the API {name} cannot be replayed")))
    }

    fn list_key(self) -> &'static str {
        if matches!(self, Self::AnthropicMessages | Self::OpenaiCompletions) { "messages" } else { "input" }
    }

    fn cap_keys(self) -> &'static [&'static str] {
        match self {
            Self::AnthropicMessages => &["max_tokens"],
            Self::OpenaiCompletions => &["max_completion_tokens", "max_tokens"],
            _ => &["max_output_tokens"],
        }
    }
}

pub struct Body<'a> {
    pub api: Api,
    pub fields: Object<'a>,
    /// Never empty.
    pub messages: Vec<&'a str>,
}

impl<'a> Body<'a> {
    pub fn read(api: Api, text: &'a str, what: &str) -> Result<Self> {
        let (fields, messages) = Object::read_with_list(text, Some(api.list_key()))
            .map_err(|error| Error::failed(format!("{what} is malformed: {error}")))?;
        match messages.is_empty() {
            true => Err(Error::failed(format!("{what} has no `{}`", api.list_key()))),
            false => Ok(Self { api, fields, messages }),
        }
    }

    /// The output cap and its field.
    pub fn cap(&self) -> Option<(&'static str, u64)> {
        self.api.cap_keys().iter().find_map(|key| Some((*key, self.fields.number(key)?)))
    }

    pub fn thinking_budget(&self) -> u64 {
        let nested =
            self.fields.get("thinking").and_then(|thinking| Object::read(thinking).number("budget_tokens"));
        nested.or_else(|| self.fields.number("thinking_token_budget")).unwrap_or(0)
    }

    pub fn set_cap(&self, edits: &mut Edits<'a>, key: &str, cap: u64) -> Result<()> {
        if cap < LEAST_OUTPUT || cap <= self.thinking_budget() {
            return Err(Error::new(Kind::Limit, "too little room is left for an answer"));
        }
        if self.fields.number(key) != Some(cap) {
            edits.set(&self.fields, key, cap.to_string());
        }
        Ok(())
    }
}

/// Four bytes to a token. A long run without a space is an image's data, which costs far less.
pub fn tokens_in(items: &[String]) -> u64 {
    let words = items.iter().flat_map(|item| item.split([' ', '"']));
    let bytes: usize =
        words.map(|word| if word.is_ascii() { word.len().min(IMAGE_BYTES) } else { word.len() } + 1).sum();
    bytes.div_ceil(4) as u64
}
