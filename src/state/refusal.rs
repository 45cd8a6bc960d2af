//! A provider's refusal to answer, as a harness has marked it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum RefusalKind {
    /// A rate limit, a usage limit or an overload, which pass with time.
    Limit,
    /// No answer came.
    Unreachable,
    /// An empty balance or a refused key, which only a person can mend.
    Account,
}

impl RefusalKind {
    /// None for a status that is about the request itself. The bridge's half is in `harness/pi/extension/provider.ts`.
    pub fn of_status(status: u64) -> Option<Self> {
        match status {
            401..=403 => Some(Self::Account),
            408 | 429 | 500 | 502.. => Some(Self::Limit),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Refusal {
    pub kind: RefusalKind,
    /// The harness's own error.
    pub reason: String,
    /// When the limit resets, or the harness tries again.
    #[cfg_attr(test, ts(optional, type = "string"))]
    pub until: Option<Timestamp>,
    /// The harness will try again without a prompt.
    pub goes_on: bool,
}
