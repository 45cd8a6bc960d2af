//! Messages to sessions: what they are, where they are stored, and whose turn it is.

pub mod oversized;
pub mod queue;
pub mod store;

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::session::{Session, SessionId};
use crate::base::error::{Error, Result};
use crate::base::moment;

pub const WITHDRAWN: &str = "it was withdrawn";
pub const EXPIRED: &str = "it expired";

const LONGEST_ID: usize = 256;
const SIGNATURE: &str = "\n\n<sender_info>";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MessageId(pub String);

impl MessageId {
    pub fn random() -> Self {
        Self(format!("m{:015x}", crate::base::random() >> 4))
    }

    /// For an id that a sender chose.
    pub fn check(&self) -> Result<()> {
        if !(1..=LONGEST_ID).contains(&self.0.len()) || self.0.contains(char::is_control) {
            return Err(Error::usage(format!(
                "Invalid messageId: it has 1 to {LONGEST_ID} bytes, all printable"
            )));
        }
        Ok(())
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Mode {
    Steer,
    FollowUp,
    Now,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Pi does not have it.
    Queued,
    /// Handed to Pi.
    Accepted,
    /// In the transcript.
    Delivered,
    Answered,
    Failed,
    Aborted,
    Cancelled,
}

impl State {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Accepted | Self::Delivered)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A message's next state, with what goes with it.
#[derive(Clone, Debug)]
pub struct Change {
    pub state: State,
    /// The answer, or the reason why there is none.
    pub text: Option<String>,
    pub stop_reason: Option<String>,
}

impl Change {
    pub fn to(state: State) -> Self {
        Self { state, text: None, stop_reason: None }
    }

    pub fn because(state: State, reason: &str) -> Self {
        Self { text: Some(reason.into()), ..Self::to(state) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub session: SessionId,
    pub from: Option<SessionId>,
    pub mode: Mode,
    pub state: State,
    pub answer: Option<String>,
    /// Why it ended without an answer.
    pub reason: Option<String>,
    /// Why the model ended the answer, in Pi's words. `length` means that it was cut off.
    pub stop_reason: Option<String>,
    /// Where the recipient finds a text that is too large to show. Only a receipt has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// The first line of its text.
    pub title: Option<String>,
    /// How many messages between sessions led to it, itself included. None leaves the recipient's count as it is.
    pub hops: Option<u32>,
    #[serde(serialize_with = "moment::serialize")]
    pub created_at: Timestamp,
    #[serde(serialize_with = "moment::serialize")]
    pub updated_at: Timestamp,
    #[serde(serialize_with = "moment::serialize")]
    pub expires_at: Option<Timestamp>,
}

impl Message {
    pub fn new(id: MessageId, session: SessionId, mode: Mode, text: &str) -> Self {
        let now = Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default();
        Self {
            id,
            session,
            from: None,
            mode,
            state: State::Queued,
            answer: None,
            reason: None,
            stop_reason: None,
            file: None,
            title: super::title::of(text),
            hops: None,
            created_at: now,
            updated_at: now,
            expires_at: None,
        }
    }

    /// Shows a message as cancelled once it has expired. Only a host writes that to the store, and a closed
    /// session has no host.
    pub fn with_expiry_applied(self) -> Self {
        match self.expires_at.filter(|end| self.state == State::Queued && *end <= Timestamp::now()) {
            Some(end) => {
                Self { updated_at: end, ..self.moved_to(&Change::because(State::Cancelled, EXPIRED)) }
            }
            None => self,
        }
    }

    pub fn moved_to(self, change: &Change) -> Self {
        let Change { state, text, stop_reason } = change.clone();
        let (answer, reason) = if state == State::Answered { (text, None) } else { (None, text) };
        Self { state, answer, reason, stop_reason, ..self }
    }
}

pub fn signed(text: &str, sender: &Session) -> String {
    let mut info = serde_json::json!({ "sessionId": sender.id });
    if let Some(name) = &sender.name {
        info["sessionName"] = name.as_str().into();
    }
    format!("{text}{SIGNATURE}{info}</sender_info>")
}

fn unsigned(text: &str) -> &str {
    text.rsplit_once(SIGNATURE).filter(|_| text.ends_with("</sender_info>")).map_or(text, |(body, _)| body)
}
