//! Runs the handlers of events and socket requests.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use mlua::MultiValue;
use serde::Deserialize;
use serde_json::{Value, json};

use super::commands::{as_json, context};
use super::json::{self, Data, Nulls};
use super::loader::Need;
use super::plugin::{Handler, Plugin};
use super::runtime::Runtime;
use super::scope::{Scope, Via};
use crate::base::error::{Context, Error, Result};
use crate::base::log::Level;
use crate::client::launch::Plan;

/// The bridge passes these on while something listens.
pub const FROM_PI: &[&str] = &[
    "input",
    "before_agent_start",
    "agent_start",
    "tool_call",
    "tool_result",
    "turn_end",
    "agent_settled",
    "session_before_compact",
];
/// pix raises these.
pub const FROM_HOST: &[&str] = &["session_start", "session_shutdown", "status", "message", "launch"];

/// For the handlers that Pi waits for.
const ANSWER_TIME: Duration = Duration::from_secs(10);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    #[serde(deserialize_with = "crate::base::json::list")]
    args: Vec<String>,
    env: BTreeMap<String, String>,
}

struct Listener {
    scope: Scope,
    handler: Handler,
}

impl Listener {
    async fn call(&self, event: &Value, default_limit: Option<Duration>) -> Result<MultiValue> {
        let args = (Data(event), context(&self.scope, Via::Event)?);
        match self.handler.timeout.or(default_limit) {
            Some(limit) => self.scope.call_within(limit, &self.handler.function, args).await,
            None => self.scope.call(&self.handler.function, args).await,
        }
    }

    async fn ask(&self, event: &Value) -> Result<Value> {
        let answer = self.call(event, Some(ANSWER_TIME)).await?.pop_front().unwrap_or_default();
        as_json(&self.scope.runtime.vm.lua, &answer)
    }

    fn report(&self, error: &Error) {
        self.scope.report(&format!("its {} handler", self.handler.name), error);
    }
}

impl Runtime {
    fn listeners(self: &Rc<Self>, plugins: &[Rc<Plugin>], event: &str) -> Vec<Listener> {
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
                outcome = listener.call(event, None) => outcome.map(drop).unwrap_or_else(|error| listener.report(&error)),
                // The next version's handler starts the same work.
                () = listener.scope.plugin.retired.cancelled(), if name == "session_start" => {}
            }
        });
        futures_util::future::join_all(calls).await;
    }

    /// Returns what Pi should do about it.
    pub async fn handle_event(self: &Rc<Self>, event: &Value) -> Value {
        match event["type"].as_str().unwrap_or_default() {
            "tool_call" => self.screen_tool_call(event).await,
            "before_agent_start" => self.gather_context(event).await,
            "session_before_compact" => self.gather_summary(event).await,
            name => {
                self.announce(&self.loaded_plugins(), name, event).await;
                Value::Null
            }
        }
    }

    /// The plugins that guarded tool calls under an earlier host and no longer load. Their last good version
    /// ended with that host.
    pub fn broken_guards(&self) -> Vec<String> {
        let slots = self.slots.borrow();
        let broken = slots
            .iter()
            .filter(|slot| slot.good.is_none() && slot.failed.is_some())
            .map(|slot| &slot.source.name);
        broken.filter(|name| self.handover.guards.contains(name)).cloned().collect()
    }

    /// A `tool_call` handler that fails or cannot be loaded blocks the call.
    async fn screen_tool_call(self: &Rc<Self>, event: &Value) -> Value {
        if let Some(name) = self.broken_guards().first() {
            return json!({ "block": true, "reason": format!("Blocked, because the pix plugin {name} checks tool calls and does not load.") });
        }
        for listener in self.listeners(&self.loaded_plugins(), "tool_call") {
            let name = listener.scope.plugin.name();
            let reason = match listener.ask(event).await {
                Ok(Value::String(reason)) => reason,
                Ok(verdict) if matches!(verdict["block"], Value::Null | Value::Bool(false)) => continue,
                Ok(verdict) => verdict["reason"]
                    .as_str()
                    .map_or_else(|| format!("Blocked by the pix plugin {name}."), Into::into),
                Err(error) => {
                    listener.report(&error);
                    format!("Blocked, because the pix plugin {name} failed to check this call: {error}")
                }
            };
            return json!({ "block": true, "reason": reason });
        }
        Value::Null
    }

    async fn gather_context(self: &Rc<Self>, event: &Value) -> Value {
        let (mut context, mut system) = (Vec::new(), Vec::new());
        for listener in self.listeners(&self.loaded_plugins(), "before_agent_start") {
            match listener.ask(event).await {
                Ok(Value::Null | Value::Bool(false)) => {}
                Ok(Value::String(text)) => context.push(text),
                Ok(answer) if answer["context"].is_string() || answer["system"].is_string() => {
                    context.extend(answer["context"].as_str().map(str::to_owned));
                    system.extend(answer["system"].as_str().map(str::to_owned));
                }
                Ok(_) => listener.report(&Error::failed("it returned neither text nor { context = text }")),
                Err(error) => listener.report(&error),
            }
        }
        json!({ "context": context.join("\n\n"), "system": system.join("\n\n") })
    }

    /// A user's plugin is asked before a built-in one.
    async fn gather_summary(self: &Rc<Self>, event: &Value) -> Value {
        for listener in self.listeners(&self.loaded_plugins(), "session_before_compact").iter().rev() {
            match listener.ask(event).await {
                Ok(answer) if answer["summary"].is_string() => return answer,
                Ok(_) => {}
                Err(error) => listener.report(&error),
            }
        }
        Value::Null
    }

    /// A handler that fails stops the launch, since what it would have added may be a restriction.
    pub async fn amend_launch(self: &Rc<Self>, mut plan: Plan) -> Result<Plan> {
        for Listener { scope, handler } in self.listeners(&self.plugins(Need::LaunchHandlers), "launch") {
            let amending = async {
                let event = json::to_lua(&self.vm.lua, &json!(plan), Nulls::AsNil)?;
                let args = (&event, context(&scope, Via::Event)?);
                let limit = handler.timeout.unwrap_or(ANSWER_TIME);
                let returned = scope.call_within(limit, &handler.function, args).await?.pop_front();
                let read = |value: &mlua::Value| {
                    let extras = serde_json::from_value::<Option<Extras>>(as_json(&self.vm.lua, value)?);
                    extras.map(Option::unwrap_or_default).context(|| "`args` and `env` hold text".into())
                };
                Ok::<_, Error>([
                    read(&event)?,
                    read(&returned.filter(|value| *value != event).unwrap_or_default())?,
                ])
            };
            let [edited, added] = amending.await.map_err(|error| {
                error.within(&format!("the launch handler of {} failed", scope.plugin.name()))
            })?;
            plan.args = [edited.args, added.args].concat();
            plan.env = edited.env.into_iter().chain(added.env).collect();
        }
        Ok(plan)
    }

    pub async fn handle_request(self: &Rc<Self>, request: &Value) -> Result<Value> {
        let name = request["type"].as_str().unwrap_or_default();
        let find = |plugin: Rc<Plugin>| {
            let handler =
                plugin.registered.borrow().requests.iter().find(|handler| handler.name == name).cloned();
            handler.map(|handler| (plugin, handler))
        };
        let found = self.loaded_plugins().into_iter().rev().find_map(find);
        let (plugin, handler) = found.ok_or_else(|| crate::client::protocol::unsupported(name))?;
        let scope = Scope::new(self, &plugin, Via::Request);
        let args = (json::to_lua(&self.vm.lua, request, Nulls::AsNil)?, context(&scope, Via::Request)?);
        let answer = scope.call(&handler.function, args).await;
        let answer =
            answer.and_then(|mut results| as_json(&self.vm.lua, &results.pop_front().unwrap_or_default()));
        answer.inspect_err(|error| scope.log(Level::Error, &format!("the request {name} failed: {error}")))
    }
}
