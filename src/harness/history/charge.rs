//! One paid call of a model.
//!
//! `costs.db` in the state folder stores these by the order of their fields and variants. Add variants at the end; any
//! other change needs a migration there.

use serde::{Deserialize, Serialize};

use super::field::Field;
use crate::state::session::Tokens;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    /// A hash of what `identity` names.
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    pub identity: Identity,
    /// Unix milliseconds.
    pub at: i64,
    /// `input` is without what came from the cache or went into it.
    pub tokens: Tokens,
    /// The part of `tokens.cache_write` that is kept for an hour, which costs more.
    pub long_cache_write: u64,
    /// Web searches that the provider made for it.
    pub searches: u64,
    pub speed: Speed,
    /// It was not to leave the United States, which costs more.
    pub is_us_only: bool,
    /// In dollars, if the harness records it.
    pub cost: Option<f64>,
}

/// How a call is told from a copy of it in another file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Identity {
    /// By the response's id, which no other response has.
    #[default]
    Response,
    /// By its entry's id, which is too short to go by alone. It is 0 in Pi's format 1, whose entries have no ids.
    Entry,
    /// By its session's tokens so far, which an unrelated session may have reached too.
    RunningTotal,
}

/// The tier of service that a call was billed at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Speed {
    #[default]
    Standard,
    Fast,
    Ultrafast,
    Flex,
    /// One that pix does not know.
    Other,
}

impl Speed {
    pub fn named(name: Field) -> Self {
        match name.quoted().unwrap_or_default() {
            b"" | b"standard" | b"default" | b"auto" => Self::Standard,
            b"fast" | b"priority" => Self::Fast,
            b"ultrafast" => Self::Ultrafast,
            b"flex" => Self::Flex,
            _ => Self::Other,
        }
    }

    /// What follows a model's name in `[prices]`, and where it is named as unpriced.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Standard => "",
            Self::Fast => ":fast",
            Self::Ultrafast => ":ultrafast",
            Self::Flex => ":flex",
            Self::Other => ":other-tier",
        }
    }
}

impl Charge {
    /// Of the rows that tell of one response, the one with the most is complete.
    pub fn amount(&self) -> u64 {
        self.tokens.total().saturating_add(self.searches)
    }

    /// The size of its request, in tokens.
    pub fn context(&self) -> u64 {
        Tokens { output: 0, ..self.tokens }.total()
    }
}
