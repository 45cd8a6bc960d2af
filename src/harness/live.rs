//! The live half of a harness that cannot load pix's bridge. An attendant plays the bridge for it, through these traits.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::Notify;

use crate::base;
use crate::base::confinement::Confinement;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::state::mail::{MessageId, Mode};
use crate::state::session::{Dialog, Harness, SessionId};
use crate::state::session_limits::{Endpoint, Limits};

/// How long a program that pix has started may take until its session can be attended.
pub const START_WAIT: Duration = Duration::from_secs(120);

/// Which session an attendant is to serve.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AttendedSession {
    pub harness: Harness,
    pub id: SessionId,
    /// The program in the window, if pix opened that.
    pub launched: Option<Process>,
    /// The arguments that pix started it with.
    pub args: Vec<String>,
    /// The transcript and the model, if whoever found the session knows them.
    pub file: Option<PathBuf>,
    pub model: Option<String>,
    /// The thinking level, for a harness that takes it with a message.
    pub thinking: Option<String>,
    /// Its parent's mode, for a harness that has no flags for all of that.
    pub mode: Map<String, Value>,
    /// It was found idle in a harness that keeps sessions loaded for a while after their window has closed.
    pub may_be_left: bool,
}

/// What the harness says of a session just now.
#[derive(Clone, Debug, Default)]
pub struct Look {
    pub is_working: bool,
    /// What it waits for from a person, and the question itself if pix has it.
    pub waiting_for: Option<String>,
    pub dialog: Option<Dialog>,
    pub name: Option<String>,
    pub cwd: PathBuf,
    pub file: Option<PathBuf>,
    pub model: Option<String>,
    /// The transcripts of its subagents.
    pub subagent_files: Vec<PathBuf>,
}

/// A question for yes or no, which shows each of the `facts` on a line.
pub fn permission_dialog<'a>(title: String, facts: impl Iterator<Item = (&'a str, &'a Value)>) -> Dialog {
    let line = |(name, value): (&str, &Value)| match value.as_str() {
        Some(text) => format!("{name}: {text}"),
        None => format!("{name}: {value}"),
    };
    Dialog {
        id: format!("{:08x}", base::random() as u32),
        kind: "confirm".into(),
        title: Some(title),
        message: Some(facts.map(line).collect::<Vec<_>>().join("\n")),
        ..Dialog::default()
    }
}

/// The position of the dialog that an answer is for.
pub fn answerable<'a>(id: &str, mut open: impl Iterator<Item = &'a Dialog>) -> Result<usize> {
    open.position(|dialog| dialog.id == id && dialog.kind == "confirm")
        .ok_or_else(|| Error::failed(format!("the dialog {id} is no longer open, so nothing was answered")))
}

/// What a line of a transcript tells of messages and turns.
#[derive(Debug, PartialEq)]
pub enum Mark {
    /// The harness has put the message in its own queue.
    Queued(MessageId),
    /// Something has left that queue.
    Drawn,
    /// The harness keeps a message back until its user consents.
    Held,
    /// `turn` is None for a prompt that joins whichever turn is running.
    Prompt {
        tag: Option<MessageId>,
        is_typed: bool,
        turn: Option<String>,
    },
    /// The model's last text is a remark on its way, and no answer.
    Aside,
    /// The turn has started a subagent in the background.
    HandedOn,
    /// The turn has ended while subagents run, its own or an earlier turn's. Their reports start another.
    Paused,
    Ended(Ending),
}

pub fn receipts_among(marks: impl IntoIterator<Item = Mark>) -> Vec<MessageId> {
    marks
        .into_iter()
        .filter_map(|mark| if let Mark::Prompt { tag, .. } = mark { tag } else { None })
        .collect()
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Answered,
    Failed(String),
    /// `dropping` names the turn if the messages that waited to join it are gone with it.
    Aborted {
        dropping: Option<String>,
    },
}

/// How fast a harness takes messages from outside: `burst` at once, and then one in each `interval`.
#[derive(Clone, Copy)]
pub struct Pace {
    pub burst: u32,
    pub interval: Duration,
}

/// One running session.
#[async_trait(?Send)]
pub trait Live {
    fn process(&self) -> &Process;

    /// Whether the attendant's own terminal variables are those of the session's window.
    fn has_terminal(&self) -> bool;

    /// None once the session is over.
    fn look(&self) -> Option<Look>;

    /// The files whose change calls for another look.
    fn watched(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// What it may do, as far as pix has seen.
    fn limits(&self) -> Limits;

    /// Asks the program for what `limits` cannot see by itself.
    async fn refresh_limits(&self) -> Result<()> {
        Ok(())
    }

    /// Returns when the harness has the message, with the turn that it is for if the harness tells.
    async fn deliver(&self, id: &MessageId, text: &str, mode: Mode) -> Result<Option<String>>;

    /// Only for a harness with that capability.
    async fn abort(&self) -> Result<()> {
        Err(Error::failed("it cannot be aborted"))
    }

    async fn stop(&self) -> Result<()>;

    async fn answer(&self, dialog: &str, is_allowed: bool) -> Result<()>;

    /// While there is a reason, the run is cut off at the first chance.
    async fn brake(&self, reason: Option<String>);

    /// What a hook is to print. The future is dropped when the hook has gone.
    async fn hook(&self, _event: Value) -> Option<Value> {
        None
    }
}

/// The program as a whole.
#[async_trait(?Send)]
pub trait Program: Sync {
    fn marks(&self, line: &[u8]) -> Vec<Mark>;

    /// Waits for a session that is still starting. `changed` is notified when another look is due.
    async fn attach(
        &self,
        paths: &Paths,
        attended: &AttendedSession,
        changed: Rc<Notify>,
    ) -> Result<Rc<dyn Live>>;

    /// The session that a hook's event is about, unless it is one that pix leaves alone.
    fn session_of_hook(&self, _event: &Value) -> Option<AttendedSession> {
        None
    }

    /// For a harness without hooks: reports each running session, for as long as it can.
    async fn scout(&self, _paths: &Paths, _found: &dyn Fn(AttendedSession)) -> Result<()> {
        Ok(())
    }

    /// The session of this harness that runs pix, as a command or as its MCP server. `meta` is a tool call's `_meta`.
    fn caller(&self, paths: &Paths, meta: Option<&Value>) -> Option<SessionId>;

    /// Where it would send its requests for that provider, if it were started from this process with `args`.
    fn endpoint(&self, paths: &Paths, args: &[String], provider: &str) -> Endpoint;

    /// Why pix would not be asked before each tool call of a session that was started in the same way.
    fn why_no_tool_hook(&self, _: &Paths, _args: &[String]) -> Option<String> {
        None
    }

    /// The variables with which such a session confines its shell.
    fn confining(&self, _paths: &Paths, _args: &[String], _: &Confinement) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// What keeps a delegate of this harness in its worktree, for `pix doctor`.
    fn about_confinement(&self) -> &'static str;

    /// Whether the harness has started this process for a hook or a server, and not for the model's shell.
    fn is_running_own_helper(&self) -> bool {
        false
    }

    /// If a hook's event starts a session that gets no attendant: its limits, for a later wake.
    fn limits_of_unattended(&self, _: &Paths, _event: &Value) -> Option<(SessionId, Limits)> {
        None
    }

    /// The folder that the session of the running hook was started in.
    fn project_of_hook(&self) -> Option<PathBuf> {
        None
    }

    /// Pi's event `tool_call`, if a hook's event is about to run a tool.
    fn tool_call(&self, _event: &Value) -> Option<Value> {
        None
    }

    /// What that hook is to print for the guards' outcome.
    fn verdict(&self, _event: &Value, _outcome: &Value) -> Option<Value> {
        None
    }
}
