//! The live half of a harness that cannot load a bridge. It reports events to an attendant, which speaks to the host.

pub mod dialog;
pub mod event;
pub mod standing;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::event::{Leaving, RunEvent};
use self::standing::Reports;
use super::history::item::Item;
use crate::base::confinement::Confinement;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::state::mail::{MessageId, Mode};
use crate::state::session::{Harness, SessionId};
use crate::state::session_limits::{Endpoint, Limits};

/// Which session an attendant is to serve.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AttendedSession {
    pub harness: Harness,
    pub id: SessionId,
    /// The name and the folder that pix started it with.
    pub name: Option<String>,
    pub cwd: PathBuf,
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
    /// pix is opening it just now, so its arguments and its parent's mode are yet to be applied.
    pub is_opening: bool,
    /// A person has opened it in a window that pix started for another session.
    pub is_successor: bool,
    /// See `Live::owns_process`. The attendant sets it for its host.
    pub owns_process: bool,
}

impl AttendedSession {
    /// Whether pix started its window for this very session.
    pub fn is_launched(&self) -> bool {
        self.launched.is_some() && !self.is_successor
    }
}

/// What a harness has done with a message.
pub enum Taken {
    /// With the run that it is for, if the harness tells.
    Yes(Option<String>),
    /// It has to be offered again.
    NotNow,
}

pub struct Hook {
    pub session: AttendedSession,
    /// As much of the event as the attendant needs.
    pub event: Value,
    pub wait: HookWait,
    /// The session is ending, so it gets no attendant if it has none.
    pub is_parting: bool,
}

/// How long a hook holds its session up for the attendant's reply.
#[derive(Clone, Copy, PartialEq)]
pub enum HookWait {
    Never,
    Briefly,
    ForPerson,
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

    /// Whether ending that process ends the session and no other, for good.
    fn owns_process(&self) -> bool {
        true
    }

    /// What the harness has told once, and a later attendant could not learn again.
    fn memory(&self) -> Value {
        Value::Null
    }

    fn recall(&self, _memory: &Value) {}

    /// Whether the attendant's own terminal variables are those of the session's window.
    fn has_terminal(&self) -> bool;

    /// Reports what the harness does not announce by itself. The attendant calls it before each of its steps.
    fn look(&self) {}

    /// When the passing of time alone calls for another look.
    fn next_look(&self) -> Option<Instant> {
        None
    }

    /// Asked once the session is over.
    async fn leaving(&self) -> Leaving;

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

    async fn deliver(&self, id: &MessageId, text: &str, mode: Mode) -> Result<Taken>;

    /// Only for a harness with that capability.
    async fn abort(&self) -> Result<()> {
        Err(Error::failed("it cannot be aborted"))
    }

    /// It must not end another session that runs in the same process.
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
    /// For a harness that tells of its runs only in its transcript: what a line there says. `item` is its message.
    fn events_in(&self, _line: &[u8], _item: Option<&Item>) -> Vec<RunEvent> {
        Vec::new()
    }

    /// Runs the program in the window that pix has opened, and returns its exit code. `found` hears of other sessions
    /// that a person opens there, if no hook would.
    async fn run_in_window(
        &self,
        _: &Paths,
        _: &AttendedSession,
        mut program: Command,
        _found: &dyn Fn(AttendedSession),
    ) -> Result<i32> {
        Err(program.exec()).context(|| format!("cannot run {}", program.get_program().display()))
    }

    /// Waits for a session that is still starting, for as long as the program that pix has launched runs.
    async fn attach(
        &self,
        paths: &Paths,
        attended: &AttendedSession,
        reports: Rc<Reports>,
    ) -> Result<Rc<dyn Live>>;

    /// What a hook is to do with its event, unless that is about a session which pix leaves alone.
    fn read_hook(&self, _event: &Value) -> Option<Hook> {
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

    /// Whether a hook's event is the start of a session.
    fn is_start(&self, _event: &Value) -> bool {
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

    /// The session and its event `tool_call`, if a hook's event is about to run a tool.
    fn tool_call(&self, _event: &Value) -> Option<(SessionId, Value)> {
        None
    }

    /// What that hook is to print for the guards' outcome.
    fn verdict(&self, _event: &Value, _outcome: &Value) -> Option<Value> {
        None
    }
}
