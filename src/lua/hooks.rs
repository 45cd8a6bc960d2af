//! Asks the handlers of an event that Pi waits for, one after another.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::commands::as_json;
use super::events::{ANSWER_TIME, Listener};
use super::json::{self, Nulls};
use super::runtime::Runtime;
use super::scope::Unasked;
use crate::base::error::{Error, Result};
use crate::harness::hooks::{Chain, Flaw, Hook};

/// The `source` of an input that is a side call's question.
pub const SIDE_CALL: &str = "side_call";

impl Runtime {
    /// Returns what Pi should do about it.
    pub async fn handle_event(self: &Rc<Self>, event: Value) -> Value {
        match event["isTrial"] == true {
            true => self.with_questions(event, false).await,
            false => self.ask_handlers(event, None).await,
        }
    }

    /// For a tool call where pix can show no dialog. The outcome is that of a yes to each guard's question, which it
    /// has as `question` for the harness to ask.
    pub async fn judge_unasked(self: &Rc<Self>, call: Value) -> Value {
        let (mut outcome, tool) =
            (self.with_questions(call.clone(), true).await, call["toolName"].to_string());
        if outcome["question"].is_string() {
            // A guard that does not ask again has remembered a yes that nobody has given.
            if self.with_questions(call, false).await["question"].is_null() {
                self.tools_to_ask_about.borrow_mut().insert(tool);
            }
        } else if self.tools_to_ask_about.borrow().contains(&tool) {
            outcome["question"] = "A pix guard remembers approvals, and cannot see yours here.".into();
        }
        outcome
    }

    async fn with_questions(self: &Rc<Self>, call: Value, assumes_yes: bool) -> Value {
        let unasked = Rc::new(Unasked { questions: RefCell::default(), assumes_yes });
        let mut outcome = self.ask_handlers(call, Some(&unasked)).await;
        if !unasked.questions.borrow().is_empty() {
            outcome["question"] = unasked.questions.borrow().join("\n").into();
        }
        outcome
    }

    async fn ask_handlers(self: &Rc<Self>, event: Value, unasked: Option<&Rc<Unasked>>) -> Value {
        let name = event["type"].as_str().unwrap_or_default().to_owned();
        let Some(hook) = Hook::named(&name) else {
            self.announce(&self.loaded_plugins(), &name, &event).await;
            return Value::Null;
        };
        let mut chain = Chain::new(hook, event, self.tier().unwrap_or_default());
        if let Some((plugin, _)) = self.broken_guards().iter().find(|(_, event)| *event == name) {
            chain.fail(plugin, &format!("checks {} and does not load.", subject(hook)));
        }
        let mut listeners = self.listeners(&self.loaded_plugins(), &name);
        // A handler that asks a side question would otherwise be asked about that, and ask again.
        let asker = chain.event["messages"].as_array().and_then(|all| all.last()?["pixAsker"].as_str());
        listeners.retain(|listener| Some(listener.scope.plugin.name()) != asker);
        if chain.event["source"] == SIDE_CALL {
            listeners.retain(|listener| listener.handler.may_answer);
        }
        // The bridge wants to know the mode of the guards that a person can change, and no call is made.
        let is_trial = chain.event["isTrial"] == true;
        listeners.retain(|listener| !is_trial || listener.scope.plugin.registered.borrow().can_be_switched());
        listeners.iter_mut().for_each(|listener| listener.scope.unasked = unasked.cloned());
        let questions = || unasked.map_or(0, |unasked| unasked.questions.borrow().len());
        // The first summary wins, and a user's plugin should win over the built-in one.
        if hook == Hook::BeforeCompact {
            listeners.reverse();
        }
        for listener in listeners {
            if chain.is_decided {
                break;
            }
            let (plugin, questions_before) = (listener.scope.plugin.name(), questions());
            let answer = match hook.has_watchers() && !listener.handler.may_answer {
                true => listener.watch(hook, &chain.event).map(|()| Value::Null),
                false => listener.ask(hook, &chain.event).await,
            };
            let failure = match answer.map(|answer| chain.take(plugin, answer)) {
                Ok(Ok(())) => continue,
                Ok(Err(Flaw::Ignored(why))) => {
                    listener.warn(&why);
                    continue;
                }
                Ok(Err(Flaw::Unusable(why))) => listener.blame(Error::failed(why)),
                Err(error) if questions() > questions_before && error.message.contains(Unasked::ENDED) => {
                    continue;
                }
                Err(error) => error,
            };
            listener.report(&failure);
            if listener.handler.is_guard() || hook == Hook::ToolResult {
                chain.fail(plugin, &explain(hook, &failure));
            }
        }
        chain.outcome()
    }

    /// Lets the `input` handlers rewrite a text that Pi does not get as a prompt.
    pub async fn pass_input(self: &Rc<Self>, text: String, source: &str) -> Result<String> {
        let outcome = self.handle_event(json!({ "type": "input", "text": text, "source": source })).await;
        match (outcome["reason"].as_str(), outcome["text"].as_str()) {
            (Some(reason), _) => Err(Error::failed(reason)),
            _ if outcome["action"] == "handled" => {
                Err(Error::failed("a plugin's input handler has dropped it"))
            }
            (None, changed) => Ok(changed.map_or(text, Into::into)),
        }
    }

    /// The plugins that guarded an event and of which no version loads, each with that event.
    pub fn broken_guards(&self) -> Vec<(String, String)> {
        let slots = self.slots.borrow();
        let mut guards = Vec::new();
        for slot in slots.iter().filter(|slot| slot.good.is_none() && slot.failed.is_some()) {
            let name = &slot.source.name;
            let under_earlier_host = self.handover.guards.contains(name).then(|| "tool_call".to_owned());
            let events = slot.guarded.iter().cloned().chain(under_earlier_host);
            guards.extend(events.map(|event| (name.clone(), event)));
        }
        guards
    }
}

fn subject(hook: Hook) -> &'static str {
    match hook {
        Hook::ToolResult => "tools' output",
        Hook::UserBash => "shell commands",
        Hook::Input | Hook::Context => "what the model is sent",
        _ => "tool calls",
    }
}

fn explain(hook: Hook, failure: &Error) -> String {
    match hook {
        // The error may quote the very text that was to be hidden.
        _ if hook.can_hide_text() => "failed to check it. The user has been told why.".into(),
        _ => format!("failed to check this call: {failure}"),
    }
}

impl Listener {
    async fn ask(&self, hook: Hook, event: &Value) -> Result<Value> {
        let lua = &self.scope.runtime.vm.lua;
        let table = json::to_lua(lua, event, Nulls::AsNil)?;
        let mut results = self.call(&table, Some(ANSWER_TIME)).await?;
        let answer = results.pop_front().unwrap_or_default();
        if hook.fails_closed()
            && answer == mlua::Value::Boolean(false)
            && results.front().is_some_and(mlua::Value::is_string)
        {
            self.warn("`false` lets it through, whatever follows. Return the reason alone to stop it.");
        }
        if answer.is_nil() {
            self.warn_of_edits(hook, event, &table);
        }
        as_json(lua, &answer).map_err(|error| self.blame(error))
    }

    /// Runs the handler until it first waits, and leaves the rest to the background.
    fn watch(&self, hook: Hook, event: &Value) -> Result<()> {
        let table = json::to_lua(&self.scope.runtime.vm.lua, event, Nulls::AsNil)?;
        let (listener, argument) = (self.clone(), table.clone());
        let mut running = Box::pin(async move { listener.call(argument, None).await.map(drop) });
        let outcome = (&mut running).now_or_never().unwrap_or_else(|| {
            let listener = self.clone();
            spawn_local(async move { running.await.inspect_err(|error| listener.report(error)) });
            Ok(())
        });
        self.warn_of_edits(hook, event, &table);
        outcome
    }

    /// Pi's own extensions can make a change by editing the event, so people will try that.
    fn warn_of_edits(&self, hook: Hook, event: &Value, table: &mlua::Value) {
        let field = match hook {
            Hook::ToolCall => "input",
            Hook::ToolResult => "content",
            Hook::Context => "messages",
            _ => return,
        };
        let now = table.as_table().and_then(|table| table.raw_get(field).ok()).unwrap_or_default();
        if as_json(&self.scope.runtime.vm.lua, &now).is_ok_and(|now| now != event[field]) {
            self.warn(&format!(
                "it edits `event.{field}`. Return `{{ {field} = event.{field} }}` for that to count."
            ));
        }
    }
}
