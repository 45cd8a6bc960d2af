//! One run of a delegate, with its answer and its check.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::base::duration;
use crate::state::mail::{Message, MessageId, State};
use crate::state::refusal::Refusal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    Task,
    /// The round before it failed its check.
    Check,
    /// The merge queue has handed its work back.
    Merge,
    /// Its pull request has new comments, or has failed its CI.
    Review,
    /// It was cut off, and pix or its harness has told it to go on.
    Resume,
    Message,
    /// A prompt that was typed there, or came from an editor or `pix prompt`.
    Prompt,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Done,
    Failed,
    Stopped,
    /// Its program ended before it replied. No result has this status.
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Answered,
    Failed,
    Aborted,
    /// A run without a message has ended, and only the transcript tells how.
    Settled,
    /// Its program has ended.
    CutOff,
    Deadline,
}

impl How {
    pub fn of_message(state: State) -> Option<Self> {
        match state {
            State::Queued | State::Accepted | State::Delivered => None,
            State::Answered => Some(Self::Answered),
            State::Failed => Some(Self::Failed),
            State::Aborted | State::Cancelled => Some(Self::Aborted),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub how: How,
    /// The rules set it.
    #[serde(serialize_with = "crate::base::moment::serialize")]
    pub at: Timestamp,
    /// The message that the run was on.
    pub message: Option<MessageId>,
    /// Its answer, or why it has none. It is dropped once the round has been read.
    pub text: Option<String>,
    pub stop_reason: Option<String>,
    /// If its provider is why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
}

impl Ending {
    pub fn new(how: How, text: Option<String>) -> Self {
        Self { how, at: Timestamp::UNIX_EPOCH, message: None, text, stop_reason: None, refusal: None }
    }

    /// None while the message can still be answered.
    pub fn of_message(message: Message) -> Option<Self> {
        let how = How::of_message(message.state)?;
        let Message { id, answer, reason, stop_reason, .. } = message;
        Some(Self { message: Some(id), stop_reason, ..Self::new(how, answer.or(reason)) })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub status: Status,
    pub text: String,
    pub stop_reason: Option<String>,
    /// The time of the last message in the transcript that belongs to this round.
    pub read_to: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub passed: bool,
    pub output: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
}

impl Verdict {
    pub fn skipped() -> Self {
        Self { passed: false, output: "The check was not run.".into(), skipped: true }
    }
}

/// What a delegate says of its work, in its model's own words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Debrief {
    /// For a commit with all of it.
    pub subject: Option<String>,
    /// For a commit with what its pull request lacks.
    pub follow_up_subject: Option<String>,
    pub text: String,
    /// It has been given more work since.
    pub is_outdated: bool,
}

/// Why a round's work has not been merged, or pushed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MergeFailure {
    pub message: String,
    pub hint: Option<String>,
    /// What the delegate could do about it. Without one, a person has to act.
    pub request: Option<String>,
    /// It may go at a later try, as when the forge could not be reached.
    pub may_pass: bool,
    /// How long the forge wants to be left alone.
    #[serde(deserialize_with = "duration::optional")]
    pub wait: Option<SignedDuration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Round {
    pub number: u32,
    pub cause: Cause,
    /// How many failed checks and merges in a row have led to it.
    pub retry: u32,
    /// The message that pix itself sends for it.
    pub awaits: Option<MessageId>,
    /// Its session has all that it needs to begin.
    pub is_sent: bool,
    /// Its program has to be started anew for it, with another model or other keys.
    pub restarts: bool,
    /// It has shown no sign of life, and is being ended.
    pub is_stalled: bool,
    /// A person or a command has ended its program.
    pub was_quit: bool,
    pub started_at: Timestamp,
    pub ending: Option<Ending>,
    pub answer: Option<Answer>,
    #[serde(skip)]
    pub check: Option<Verdict>,
    pub checked_at: Option<Timestamp>,
    pub merge_failure: Option<MergeFailure>,
    /// What the delegation had cost by its end.
    pub cost: Option<f64>,
}

impl Round {
    /// None until it has been read.
    pub fn status(&self) -> Option<Status> {
        self.answer.as_ref().map(|answer| answer.status)
    }

    /// It has an answer, and has failed neither a check nor a merge.
    pub fn has_gone_well(&self) -> bool {
        self.status() == Some(Status::Done)
            && self.check.as_ref().is_none_or(|verdict| verdict.passed)
            && self.merge_failure.is_none()
    }
}
