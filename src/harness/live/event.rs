//! What a harness reports of a running session, in words that hold for every harness.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::harness::history::item::Item;
use crate::state::mail::MessageId;
use crate::state::refusal::Refusal;
use crate::state::session::Dialog;

#[derive(Debug)]
pub enum Event {
    Described(Description),
    StateChanged(State),
    /// It replaces any that was open.
    DialogOpened(Dialog),
    DialogClosed,
    BackgroundBegan(Work),
    /// The last work of that kind has.
    BackgroundEnded(Work),
    /// If the earlier transcript is still there, this one continues it. Otherwise it is the same one, renamed.
    TranscriptMoved(PathBuf),
    /// By its transcript.
    SubagentFound(PathBuf),
    Run(RunEvent),
    /// A person has gone on to the session with this transcript, and the harness has taken its queue along.
    Succeeded(PathBuf),
    /// The session is over, although its process may go on.
    Closed,
}

/// What tells of messages and their answers. These must come in the order in which they happened.
#[derive(Debug)]
pub enum RunEvent {
    /// The harness has put the message in its own queue.
    Queued(MessageId),
    /// Something has left that queue.
    Drawn,
    /// The harness keeps a message back until its user consents.
    Held,
    /// The harness has begun a run by itself, with no prompt.
    Began {
        run: Option<String>,
    },
    /// A prompt has reached the model. `message` is None unless it is pix's, and `run` is None if it joins whichever
    /// run is under way.
    Received {
        message: Option<MessageId>,
        is_typed: bool,
        run: Option<String>,
    },
    Said(Box<Item>),
    /// The model's last text is a remark on its way, and no answer.
    Aside,
    /// The run has started work that goes on after it.
    HandedOn(Work),
    /// The harness waits to try a request again.
    Retrying(Refusal),
    /// Its provider's limit has been reached, and resets then.
    LimitReached(Timestamp),
    /// It ends the run. There is no refusal if the request itself was at fault.
    ProviderFailed {
        reason: String,
        refusal: Option<Refusal>,
    },
    Ended(Ending),
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Answered,
    /// It has answered, but subagents still run. A harness that reports those as background work need not say so.
    Paused,
    Failed(String),
    /// `dropping` names the run if the messages that waited to join it are gone with it.
    Aborted {
        dropping: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub name: Option<String>,
    pub cwd: PathBuf,
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Idle,
    Working,
    /// It can take no message just now, as while it compacts.
    Occupied,
}

/// What goes on between runs, and what the model will hear back from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Work {
    Subagent,
    Goal,
    Command,
    Timer,
}

impl Work {
    /// For a session's status.
    pub fn detail(self) -> &'static str {
        match self {
            Self::Subagent => "waits for a subagent",
            Self::Goal => "works on its goal",
            Self::Command => "waits for a command in the background",
            Self::Timer => "waits for a timer that it has set",
        }
    }
}

/// How a session came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Leaving {
    Quit,
    /// A person has gone on to another session in its window.
    Switched,
    /// As when its window closes, or the machine shuts down.
    Signalled,
    Died,
}

/// The messages of pix's that these events bring to the model.
pub fn receipts(events: impl IntoIterator<Item = RunEvent>) -> Vec<MessageId> {
    let receipt = |event| if let RunEvent::Received { message, .. } = event { message } else { None };
    events.into_iter().filter_map(receipt).collect()
}
