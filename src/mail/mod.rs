//! Messages to sessions: what they are, where they are stored, and whose turn it is.

pub mod queue;
pub mod store;
pub mod transcript;

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::session::SessionId;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MessageId(pub String);

impl MessageId {
    pub fn random() -> Self {
        Self(format!("m{:015x}", crate::util::random() >> 4))
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    fn answer_and_reason<T>(self, text: Option<T>) -> (Option<T>, Option<T>) {
        if self == Self::Answered { (text, None) } else { (None, text) }
    }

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
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Message {
    pub fn new(id: MessageId, session: SessionId, from: Option<SessionId>, mode: Mode) -> Self {
        let now = Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default();
        let state = State::Queued;
        Self { id, session, from, mode, state, answer: None, reason: None, created_at: now, updated_at: now }
    }

    /// `text` is the answer or the reason.
    pub fn moved_to(self, state: State, text: Option<&str>) -> Self {
        let (answer, reason) = state.answer_and_reason(text.map(str::to_owned));
        Self { state, answer, reason, ..self }
    }
}
