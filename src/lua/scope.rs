//! What the running Lua code is part of: its plugin, how it was called, and what cancels it.

use std::rc::Rc;
use std::time::Duration;

use mlua::{Function, IntoLuaMulti, MultiValue};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::loader::Plugin;
use super::{Runtime, Surface};
use crate::bridge::frames::Level;
use crate::control::wait::Observer;
use crate::error::{Error, Result};
use crate::session::Session;

tokio::task_local! {
    static CURRENT: Scope;
}

/// What set the code going.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Cli,
    Tool,
    Slash,
    Call,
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
}

impl Scope {
    pub fn new(runtime: &Rc<Runtime>, plugin: &Rc<Plugin>, origin: Via) -> Self {
        Self { runtime: runtime.clone(), plugin: plugin.clone(), origin, call_id: None }
    }

    pub fn current() -> Result<Self> {
        CURRENT.try_with(Self::clone).map_err(|_| Error::failed("pix cannot be called from a finalizer"))
    }

    pub async fn call(&self, function: &Function, args: impl IntoLuaMulti) -> Result<MultiValue> {
        CURRENT.scope(self.clone(), self.runtime.vm.call(function, args)).await
    }

    /// Says how the work is going, to whoever waits for it.
    pub fn note(&self, text: &str) {
        match (&self.runtime.surface, self.call_id) {
            (Surface::Host { link, .. }, Some(id)) => {
                link.notify("progress", json!({ "id": id, "text": text }))
            }
            (Surface::Host { .. }, None) => tracing::info!("{}: {text}", self.plugin.source.name),
            (Surface::Shell, _) => self.runtime.say(text, Level::Info),
        }
    }

    pub fn observer<'a>(&self, note: &'a dyn Fn(&str), timeout: Option<Duration>) -> Observer<'a> {
        let steered = match &self.runtime.surface {
            Surface::Host { steered, .. } if self.origin == Via::Tool => Some(steered.clone()),
            _ => None,
        };
        Observer { note, timeout, steered }
    }

    /// A tool or a shell command holds up its session's run, so that run would never end.
    pub fn check_not_waiting_on_itself(&self, session: &Session) -> Result<()> {
        let is_own = self.runtime.directory.caller.as_ref().is_some_and(|caller| caller.is(session));
        if is_own && matches!(self.origin, Via::Tool | Via::Cli) {
            return Err(
                Error::failed("a session cannot wait for itself").hint("Send the message without waiting.")
            );
        }
        Ok(())
    }
}
