//! What can happen to a delegation. Any event may be reported twice.
//!
//! Who moves a delegation to each phase, and with which events:
//!
//! - `queued`, `blocked`, `starting`: The queue. `pix delegate` carries out a start that gets its turn at once.
//!   `GotNoTurn`, `GotTurn`.
//! - `working`: The delegate's host, when its session opens or begins a run. `Opened`, `RunBegan`.
//! - `needs_you`, and back: That host, at a dialog or a spent budget. `Held`.
//! - `waiting`: That host, when the run has ended with its provider's refusal. `RunEnded`.
//! - `checking`: The host reports the end of the run, and a worker reads the answer and the changes. `RunEnded`,
//!   `Read`.
//! - `ready`, `landing`, `done`, `failed`, or `working` for a retry: The worker that ran the check. Without a check,
//!   the one that read the answer. `Checked`, `Read`.
//! - `failed`, when its program has died: Its host. If that died too, the runner, or the next command.
//!   `ProgramEnded`.
//! - `stopped`: The host after an abort, the runner at the deadline, or `delegation_close`. `RunEnded`, `Tick`,
//!   `Closed`.
//! - `in_review`, and from there to a round or `needs_you`: `pix pr` or the worker that pushes, and then the worker
//!   that polls. `Published`, `Polled`.
//! - `landed`, `discarded`: `pix merge`, the worker that lands it or polls, `pix discard`. `Merged`, `PrEnded`,
//!   `WorktreeRemoved`.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::assignment::Needs;
use super::effect::Effect;
use super::publication::{Feedback, PullRequest, Push, Route};
use super::round::{Debrief, Ending, How, MergeFailure, Verdict};
use super::state::{Delegation, Fork, Hold, News};
use super::worktree::{Changes, Merged};
use crate::base::duration;
use crate::base::process::Process;
use crate::state::mail::MessageId;
use crate::state::session::SessionId;

/// A program that has opened the session.
#[derive(Clone, Debug)]
pub struct Opening {
    pub program: Process,
    pub file: Option<PathBuf>,
    /// Only a window that pix opened.
    pub terminal: Option<Map<String, Value>>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub cost: f64,
}

#[cfg(test)]
impl Opening {
    pub fn of(program: Process) -> Self {
        Self { program, file: None, terminal: None, model: None, thinking: None, cost: 0.0 }
    }
}

/// What the transcript and git say of a round that has ended.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reading {
    /// Its final replies, if it ended with one.
    pub replies: Option<String>,
    /// The time of its last message. None if the transcript has nothing of it.
    pub read_to: Option<String>,
    /// The model has said anything in it, even just a call of a tool.
    pub has_responses: bool,
    /// The whole session's.
    pub cost: Option<f64>,
    /// The models that `cost` leaves out.
    pub unpriced: Option<Vec<String>>,
    pub changes: Option<Changes>,
}

/// What has become of a worktree's contents.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Removal {
    /// The ref that has its work. Unless that was merged, it counts as discarded.
    pub kept: Option<String>,
    pub origin: Option<String>,
    pub kept_files: Option<PathBuf>,
    /// Its commits had reached a branch without pix.
    pub has_landed: bool,
}

/// What the forge has said of an open pull request.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Poll {
    pub number: u32,
    /// Until the next.
    #[serde(deserialize_with = "duration::optional")]
    pub wait: Option<SignedDuration>,
    pub feedback: Option<Feedback>,
    /// What needs a person unless there is feedback, such as a failed CI run that the delegate has been told of.
    pub obstacle: Option<String>,
    /// Why the forge could not be asked.
    pub trouble: Option<String>,
}

/// Lua reports those that can be deserialized.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Event {
    /// Only time has passed.
    #[serde(skip)]
    Tick,

    // From its host, or after a crash from whoever looks first.
    #[serde(skip)]
    Opened(Opening),
    /// It is in a run, or has mail that will start one.
    #[serde(skip)]
    RunBegan {
        /// The newest message, if it has any.
        mail: Option<MessageId>,
    },
    #[serde(skip)]
    RunEnded(Ending),
    /// It is in no run now, and may have had one while no host was there to say so.
    #[serde(skip)]
    FoundIdle {
        last_message_at: Timestamp,
    },
    #[serde(skip)]
    Held(Option<Hold>),
    /// Its harness has written a transcript, or moved to another.
    #[serde(skip)]
    FileChanged(PathBuf),
    #[serde(skip)]
    ProgramEnded {
        cost: Option<f64>,
        /// A person or a command has ended it.
        was_quit: bool,
    },

    // From the queue.
    #[serde(skip)]
    GotTurn,
    #[serde(skip)]
    GotNoTurn {
        is_blocked: bool,
    },

    // From the effects.
    /// For an effect that has nothing more to say.
    #[serde(skip)]
    Finished(Effect),
    /// It has failed, and will not be tried again.
    #[serde(skip)]
    GaveUp {
        effect: Effect,
        reason: String,
    },
    /// The runner has no environment in which its program could be started.
    #[serde(skip)]
    LacksEnvironment {
        reason: String,
    },
    /// Its harness has chosen an id for its session.
    SessionReserved {
        session: SessionId,
    },
    /// Its worktree is about to be made from this commit.
    Based {
        base: String,
        on_top_of: Option<String>,
    },
    Probed {
        /// For how long it has shown no sign of life. None if it did not answer.
        #[serde(default, deserialize_with = "duration::optional")]
        quiet: Option<SignedDuration>,
        tool: Option<String>,
        /// Its run has ended, and `tool` is a command that it has left in the background.
        #[serde(default)]
        is_background: bool,
    },
    /// Its backlog is about to be forgotten.
    LeftBacklog,
    NotMerged {
        round: u32,
        failure: MergeFailure,
    },
    Debriefed {
        round: u32,
        debrief: Option<Debrief>,
        /// The whole session's.
        cost: Option<f64>,
    },
    /// `pushing` is about to be pushed, and is missing after a refusal. `pushed` is what the remote has been found to have.
    Pushing {
        route: Route,
        pushed: Option<Push>,
        pushing: Option<Push>,
    },
    /// That push is on the remote, and has this pull request.
    Published {
        round: u32,
        pr: PullRequest,
        upstream: String,
        /// By a person or a script.
        was_asked: bool,
    },
    Polled(Poll),
    /// It was merged or closed. `merged_as` is missing if the merge lacks pix's last push.
    PrEnded {
        pr: PullRequest,
        merged_as: Option<String>,
        /// Someone may have changed its branch on the forge.
        into: String,
        upstream: String,
    },
    Read {
        round: u32,
        reading: Reading,
    },
    Checked {
        round: u32,
        verdict: Verdict,
    },

    // From commands.
    /// Its start was cancelled, or its caller has seen that fail.
    #[serde(skip)]
    Withdrawn,
    /// A resumed workflow wants it to finish what was cut off.
    #[serde(skip)]
    GoOn,
    /// A person wants it to go on where it waits for one. With `needs`, their environment replaces its first.
    #[serde(skip)]
    AskedAgain {
        needs: Option<Needs>,
    },
    /// Its backlog's file has changed.
    #[serde(skip)]
    Reordered {
        after: Vec<String>,
    },
    Closed,
    /// The parent or a waiting caller has got the news.
    Told {
        news: News,
    },
    /// A waiting tool has, whose output can still be lost.
    Returned {
        news: News,
    },
    /// The parent's transcript has been searched for that output.
    Confirmed {
        has_arrived: bool,
    },
    Inspected {
        changes: Changes,
    },
    Forked {
        fork: Option<Fork>,
        inherited_by: Option<u32>,
    },
    /// With `base`, it was made again after it had been removed.
    WorktreeMade {
        base: Option<String>,
        lacks_setup: bool,
    },
    /// The work of the rounds up to `round` is on the branch. After a crash, this can come when later rounds have run.
    Merged {
        round: u32,
        merged: Merged,
        origin: String,
    },
    Noted {
        text: String,
    },
    /// Its work has landed, and only its own program keeps its worktree from being removed.
    WorktreeInUse,
    /// It is out of use, and may be deleted from now on.
    WorktreeRemoved(Removal),
}

impl Delegation {
    /// What nobody has reported, given the program that has its session open now, how `awaited_message` has ended,
    /// and the time of its transcript's last message.
    pub fn missed_events(
        &self,
        present: Option<Opening>,
        awaited: Option<Ending>,
        last_message_at: Option<Timestamp>,
    ) -> Vec<Event> {
        let mut events = Vec::new();
        if present.as_ref().is_some_and(|present| Some(&present.program) == self.program.as_ref()) {
            return events;
        }
        if self.program.is_some() || (present.is_none() && self.expects_program()) {
            // A message also fails when its program ends, and then the delegate is gone and has not failed.
            events.extend(awaited.filter(|ending| ending.how != How::Failed).map(Event::RunEnded));
            events.extend(last_message_at.map(|last_message_at| Event::FoundIdle { last_message_at }));
            events.push(Event::ProgramEnded { cost: None, was_quit: false });
        }
        events.extend(present.map(Event::Opened));
        events
    }
}
