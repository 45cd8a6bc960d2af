//! What the running Lua code is part of: its plugin, how it was called, and what cancels it.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use mlua::{Function, IntoLuaMulti, MultiValue};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::errors;
use super::plugin::Plugin;
use super::runtime::{Runtime, Surface};
use crate::base::error::{Error, Kind, Result};
use crate::base::log::{self, Level};
use crate::base::waiting::Deadline;
use crate::base::{duration, limits};
use crate::client::circle::Waiter;
use crate::client::sessions;
use crate::client::wait::Observer;
use crate::harness::wire::frames::Stuck;
use crate::state::session::SessionId;
use crate::state::workflow::Place;
use crate::ui;
use crate::work::reach;

tokio::task_local! {
    static CURRENT: Scope;
}

/// How the code was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Cli,
    Tool,
    Slash,
    Key,
    Call,
    Event,
    Request,
    Load,
}

#[derive(Clone)]
pub struct Scope {
    pub runtime: Rc<Runtime>,
    pub plugin: Rc<Plugin>,
    /// Stays the same through `pix.call`.
    pub origin: Via,
    /// The bridge's call that notes on progress belong to.
    pub call_id: Option<u64>,
    /// This call, or one around it, failed or was dropped.
    pub cancelled: CancellationToken,
    /// The outermost call is over, one way or another. None between calls.
    pub ended: Option<CancellationToken>,
    /// How many questions to a person are open.
    pub dialogs: Rc<Cell<usize>>,
    pub unasked: Option<Rc<Unasked>>,
    /// Where in a workflow it runs.
    pub place: Place,
    /// Gathers what `print` writes, for a caller in another process.
    pub printed: Option<Rc<RefCell<Vec<u8>>>>,
}

/// Gathers a guard's questions where pix cannot put them to a person itself.
pub struct Unasked {
    pub questions: RefCell<Vec<String>>,
    /// Otherwise the guard ends at its question.
    pub assumes_yes: bool,
}

impl Unasked {
    pub const ENDED: &str = "nobody has answered the guard's question yet";
}

impl Scope {
    pub fn new(runtime: &Rc<Runtime>, plugin: &Rc<Plugin>, origin: Via) -> Self {
        Self {
            runtime: runtime.clone(),
            plugin: plugin.clone(),
            origin,
            call_id: None,
            cancelled: CancellationToken::new(),
            ended: None,
            dialogs: Rc::default(),
            unasked: None,
            place: Place::default(),
            printed: None,
        }
    }

    pub fn current() -> Result<Self> {
        CURRENT.try_with(Self::clone).map_err(|_| Error::failed("pix cannot be called from a finalizer"))
    }

    /// Unless the function returns, the tasks that it started are cancelled.
    pub async fn call(&self, function: &Function, args: impl IntoLuaMulti) -> Result<MultiValue> {
        let vm = &self.runtime.vm;
        let ended = self.ended.clone().unwrap_or_default();
        let _ending = self.ended.is_none().then(|| ended.clone().drop_guard());
        let inner = Self { cancelled: self.cancelled.child_token(), ended: Some(ended), ..self.clone() };
        let mut unfinished = Unfinished(Some(inner.clone()));
        let mut call = pin!(CURRENT.scope(inner, vm.call(function, args)));
        let result =
            poll_fn(|context| vm.guard.stretch(|| self.as_culprit(), || call.as_mut().poll(context))).await;
        let ran_out = result.as_ref().is_err_and(errors::is_out_of_memory);
        vm.guard.check_memory(&vm.lua, ran_out);
        if result.is_ok() {
            unfinished.0 = None;
        }
        result.map_err(|error| match ran_out {
            true => {
                limits::too_large(&format!("the memory that {} needs", self.plugin.name()), limits::LUA_BYTES)
            }
            false => error,
        })
    }

    /// For what only a person may do. It catches mistakes, and is no sandbox.
    pub fn refuse_unless_person(&self, action: &str) -> Result<()> {
        if self.is_for_model() { Err(sessions::only_a_person(action)) } else { Ok(()) }
    }

    /// See `work::reach`. What a person or a plugin does in a delegate's session is not the delegate's doing.
    pub fn check_reach(&self, target: Option<&SessionId>, request: &str) -> Result<()> {
        match self.is_for_model() {
            true => reach::check(&self.runtime.directory, &self.runtime.config(), target, request),
            false => Ok(()),
        }
    }

    pub fn is_for_model(&self) -> bool {
        match self.runtime.surface {
            Surface::Shell { .. } => self.runtime.directory.caller.is_some() || self.origin == Via::Tool,
            // A model's shell can make requests, `pix eval --in` among them.
            Surface::Host(_) => matches!(self.origin, Via::Tool | Via::Request),
        }
    }

    pub fn as_culprit(&self) -> Stuck {
        Stuck {
            plugin: self.plugin.name().into(),
            version: self.plugin.version.get().cloned(),
            was_loading: self.origin == Via::Load,
        }
    }

    /// The time that a person takes to answer does not count.
    pub async fn call_within(
        &self,
        limit: Duration,
        function: &Function,
        args: impl IntoLuaMulti,
    ) -> Result<MultiValue> {
        let patience = async {
            let mut steps_left = 20;
            while steps_left > 0 {
                tokio::time::sleep(limit / 20).await;
                steps_left -= u32::from(self.dialogs.get() == 0);
            }
        };
        tokio::select! {
            result = self.call(function, args) => result,
            () = patience => Err(Error::new(Kind::Timeout, format!("it did not answer in {}", duration::brief(limit)))),
        }
    }

    /// When work left in the background must stop: its plugin was replaced, and its call is over.
    pub async fn outdated(&self) {
        self.plugin.retired.cancelled().await;
        if let Some(ended) = &self.ended {
            ended.cancelled().await;
        }
    }

    /// Says how the work is going, to whoever waits for it.
    pub fn note(&self, text: &str) {
        match (&self.runtime.surface, self.call_id) {
            (Surface::Host(host), Some(id)) => {
                host.link.notify("progress", json!({ "id": id, "text": text }))
            }
            _ => self.log(Level::Info, text),
        }
    }

    pub fn log(&self, level: Level, text: &str) {
        match self.runtime.surface {
            Surface::Host(_) => log::from_lua(level, Some(self.plugin.name()), text),
            Surface::Shell { .. }
                if self.runtime.is_worker.get()
                    || (level == Level::Debug && tracing::enabled!(tracing::Level::DEBUG)) =>
            {
                log::from_lua(level, Some(self.plugin.name()), text)
            }
            Surface::Shell { .. } => ui::say(text, level),
        }
    }

    /// `text` is about the error. The log gets its traceback, and a shell does under `PIX_DEBUG`.
    pub fn log_failure(&self, text: &str, error: &Error) {
        let is_host = self.runtime.surface.is_host();
        self.log(Level::Error, &if is_host { error.with_traceback(text) } else { ui::debugged(error, text) });
    }

    /// For a failure that no caller will see.
    pub fn report(&self, what: &str, error: &Error) {
        let text = format!("{what} failed: {}", error.explain());
        self.log_failure(&text, error);
        self.runtime.background_failure.replace(Some(error.clone().within(&format!("{what} failed"))));
        self.notice_once(error.location.as_ref().unwrap_or(&error.message), &text);
    }

    pub fn warn(&self, problem: &Error) {
        self.log(Level::Warning, &problem.explain());
        self.runtime.background_failure.replace(Some(problem.clone()));
        self.notice_once(&problem.to_string(), &problem.explain());
    }

    /// In Pi, each problem is a notice only the first time.
    fn notice_once(&self, problem: &str, text: &str) {
        if let Surface::Host(host) = &self.runtime.surface
            && self.plugin.is_news(problem)
        {
            host.link.say(&format!("pix plugin {}: {text}", self.plugin.name()), Level::Warning);
        }
    }

    pub fn observer<'a>(&self, note: &'a dyn Fn(&str), timeout: Option<Duration>) -> Observer<'a> {
        let steered = match &self.runtime.surface {
            Surface::Host(host) if self.origin == Via::Tool => Some(host.steered.clone()),
            _ => None,
        };
        let session =
            self.runtime.directory.caller.clone().filter(|_| matches!(self.origin, Via::Tool | Via::Cli));
        let holds_up = session.map(|session| Waiter { session, gives_way: steered.is_some() });
        Observer { note, deadline: timeout.map(Deadline::after), steered, holds_up }
    }
}

struct Unfinished(Option<Scope>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        let Some(scope) = &self.0 else { return };
        scope.cancelled.cancel();
        // A pix call that waits inside the plugin's own coroutine is only cancelled when that coroutine is collected.
        let vm = &scope.runtime.vm;
        let _ = vm.guard.stretch(|| scope.as_culprit(), || vm.lua.gc_collect());
    }
}
