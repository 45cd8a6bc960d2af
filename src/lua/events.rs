//! Runs the handlers of events and socket requests. `hooks.rs` has the events that Pi waits for.

use std::rc::Rc;
use std::time::Duration;

use mlua::{IntoLua, MultiValue};
use serde::Deserialize;
use serde_json::{Value, json};

use super::commands::{as_json, context};
use super::console::Question;
use super::errors;
use super::json::{self, Data, Nulls};
use super::plugin::{Handler, Plugin};
use super::runtime::Runtime;
use super::scope::{Scope, Via};
use crate::base::error::{Context, Error, Result};
use crate::client::protocol;

/// pix raises these.
pub const FROM_HOST: &[&str] = &[
    "session_start",
    "session_shutdown",
    "status",
    "session_change",
    "message",
    "launch",
    "delegation",
    "workflow",
    "delegation_effect",
];

/// For the handlers that Pi waits for.
pub const ANSWER_TIME: Duration = Duration::from_secs(10);

/// What results of Pi's events have, and the values of pix's API do not.
const ANSWER_KEYS: &[&str] = &[
    "block",
    "cancel",
    "action",
    "content",
    "input",
    "message",
    "continue",
    "entries",
    "systemPrompt",
    "system",
];

#[derive(Clone)]
pub struct Listener {
    pub scope: Scope,
    pub handler: Handler,
}

impl Listener {
    pub async fn call(&self, event: impl IntoLua, default_limit: Option<Duration>) -> Result<MultiValue> {
        let args = (event, context(&self.scope, Via::Event)?);
        match self.handler.timeout.or(default_limit) {
            Some(limit) => self.scope.call_within(limit, &self.handler.function, args).await,
            None => self.scope.call(&self.handler.function, args).await,
        }
    }

    pub fn report(&self, error: &Error) {
        self.scope.report(&format!("its {} handler", self.handler.name), error);
    }

    /// Places an error about the handler's result at its first line.
    pub fn blame(&self, error: Error) -> Error {
        Error { location: errors::first_line_of(&self.handler.function), ..error }
    }

    /// For a result that has no effect.
    pub fn warn(&self, why: &str) {
        let warning = self
            .blame(Error::failed(format!("pix ignores what its {} handler does: {why}", self.handler.name)));
        self.scope.warn(&warning);
    }

    async fn tell(&self, event: &Value) {
        match self.call(Data(event), None).await.map(|mut results| results.pop_front()) {
            // A handler may end in `return pix.store.update(…)`, so only what looks like an answer is pointed out.
            Ok(Some(mlua::Value::Table(answer))) if looks_like_answer(&answer) => {
                self.warn("this event takes no result.")
            }
            Ok(_) => {}
            Err(error) => self.report(&error),
        }
    }
}

fn looks_like_answer(table: &mlua::Table) -> bool {
    ANSWER_KEYS.iter().any(|key| table.raw_get::<mlua::Value>(*key).is_ok_and(|value| !value.is_nil()))
}

impl Runtime {
    pub fn listeners(self: &Rc<Self>, plugins: &[Rc<Plugin>], event: &str) -> Vec<Listener> {
        let of = |plugin: &Rc<Plugin>| {
            let registered = plugin.registered.borrow();
            let handlers = registered.events.iter().filter(|handler| handler.name == event).cloned();
            handlers
                .map(|handler| Listener { scope: Scope::new(self, plugin, Via::Event), handler })
                .collect::<Vec<_>>()
        };
        plugins.iter().flat_map(of).collect()
    }

    /// The handlers start in order, and none waits for another.
    pub async fn announce(self: &Rc<Self>, plugins: &[Rc<Plugin>], name: &str, event: &Value) {
        let listeners = self.listeners(plugins, name);
        let calls = listeners.iter().map(async |listener| {
            tokio::select! {
                biased;
                () = listener.tell(event) => {}
                // The next version's handler starts the same work.
                () = listener.scope.plugin.retired.cancelled(), if name == "session_start" => {}
            }
        });
        futures_util::future::join_all(calls).await;
    }

    pub async fn handle_request(self: &Rc<Self>, request: &Value) -> Result<Value> {
        let name = request["type"].as_str().unwrap_or_default();
        if name == protocol::EVAL {
            let question = Question::deserialize(request).context(|| "cannot read the request".into())?;
            return Ok(json!(self.answer_console(question).await));
        }
        if name == protocol::JUDGE_CALL {
            return Ok(self.judge_unasked(request["call"].clone()).await);
        }
        let find = |plugin: Rc<Plugin>| {
            let handler =
                plugin.registered.borrow().requests.iter().find(|handler| handler.name == name).cloned();
            handler.map(|handler| (plugin, handler))
        };
        let found = self.loaded_plugins().into_iter().rev().find_map(find);
        let (plugin, handler) = found.ok_or_else(|| protocol::unsupported(name))?;
        let scope = Scope::new(self, &plugin, Via::Request);
        let args = (json::to_lua(&self.vm.lua, request, Nulls::AsNil)?, context(&scope, Via::Request)?);
        let answer = scope.call(&handler.function, args).await;
        let answer =
            answer.and_then(|mut results| as_json(&self.vm.lua, &results.pop_front().unwrap_or_default()));
        answer.inspect_err(|error| scope.log_failure(&format!("the request {name} failed: {error}"), error))
    }
}
