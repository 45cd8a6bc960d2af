//! What a delegation waits for between its rounds.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::round::Cause;
use crate::state::refusal::Refusal;

/// A round that pix will begin when the queue gives it a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    /// The number of the round that it follows. Any later round replaces it, unless that turns out to be empty.
    pub follows: u32,
    pub cause: Cause,
    pub retry: u32,
    pub restarts: bool,
    /// One of those in `after` has ended badly.
    pub is_blocked: bool,
    /// It waits for its provider until then.
    pub not_before: Option<Timestamp>,
    pub halt: Option<Halt>,
}

/// Why it gets no turn until a person has acted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub kind: HaltKind,
    pub reason: String,
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HaltKind {
    /// An empty balance or a refused key.
    Account,
    Stall,
    /// The runner has none with the keys that it needs.
    Environment,
}

/// From a provider's first refusal until it answers again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Timestamp,
    /// That of the first model which was tried since the last pause.
    pub refusal: Refusal,
    /// How many more models have been tried since then.
    pub models_tried: usize,
    pub pauses: u32,
    /// When the present pause ends.
    pub until: Option<Timestamp>,
    /// The round after which pix stopped waiting.
    pub given_up_after: Option<u32>,
}
