//! The events that wait for the plugins, and how the answers of several handlers add up.
//!
//! Their names and shapes are Pi's, for every harness. `pi/extension/events.ts` turns the outcome into what Pi expects.

mod answers;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use crate::base::tier::Tier;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Input,
    UserBash,
    BeforeAgentStart,
    Context,
    ToolCall,
    ToolResult,
    BeforeCompact,
    /// Pi is about to fork or switch its session.
    BeforeLeaving,
    /// Pi waits for the handlers, and takes no answer.
    Notice,
}

pub const HOOKS: &[(&str, Hook)] = &[
    ("input", Hook::Input),
    ("user_bash", Hook::UserBash),
    ("before_agent_start", Hook::BeforeAgentStart),
    ("turn_start", Hook::Notice),
    ("context", Hook::Context),
    ("tool_call", Hook::ToolCall),
    ("tool_result", Hook::ToolResult),
    ("model_select", Hook::Notice),
    ("session_before_compact", Hook::BeforeCompact),
    ("session_before_fork", Hook::BeforeLeaving),
    ("session_before_switch", Hook::BeforeLeaving),
    ("session_tree", Hook::Notice),
];

/// The events of Pi that it does not wait for.
pub const NEWS: &[&str] = &["agent_start", "turn_end", "agent_settled"];

impl Hook {
    pub fn named(event: &str) -> Option<Self> {
        HOOKS.iter().find(|(name, _)| *name == event).map(|(_, hook)| *hook)
    }

    /// Whether a handler that fails, or cannot be asked, stops what it was asked about.
    pub fn fails_closed(self) -> bool {
        self.can_hide_text() || matches!(self, Self::ToolCall | Self::UserBash)
    }

    /// Such a handler guards only if it has an answer to give.
    pub fn can_hide_text(self) -> bool {
        matches!(self, Self::Input | Self::Context | Self::ToolResult)
    }

    /// Whether a handler that has no answer to give is left to run beside Pi, for as long as it likes.
    pub fn has_watchers(self) -> bool {
        matches!(self, Self::Input | Self::ToolResult)
    }
}

/// What is wrong with an answer.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    /// It, or a part of it, has no effect.
    Ignored(String),
    /// It was probably meant to change something, so it counts as a failure.
    Unusable(String),
}

/// One event on its way through the handlers.
pub struct Chain {
    hook: Hook,
    tier: Tier,
    /// With the changes so far, for the next handler.
    pub event: Value,
    outcome: Map<String, Value>,
    /// No later handler is asked.
    pub is_decided: bool,
}

impl Chain {
    pub fn new(hook: Hook, event: Value, tier: Tier) -> Self {
        Self { hook, tier, event, outcome: Map::new(), is_decided: false }
    }

    /// `why` continues "because the pix plugin NAME".
    pub fn fail(&mut self, plugin: &str, why: &str) {
        let because = format!("because the pix plugin {plugin} {why}");
        match self.hook {
            Hook::ToolCall | Hook::UserBash => self.block(format!("Blocked, {because}")),
            Hook::Input | Hook::Context => self.block(format!("Not sent to the model, {because}")),
            Hook::ToolResult => self.decide(json!({
                "content": [text_block(&format!("The tool ran, and its output is withheld, {because}"))],
                "details": {},
                "isError": true,
            })),
            _ => {}
        }
    }

    /// Null if nothing has changed.
    pub fn outcome(self) -> Value {
        if self.outcome.is_empty() { Value::Null } else { self.outcome.into() }
    }

    /// For later handlers and for Pi.
    fn change(&mut self, key: &str, value: Value) {
        self.event[key] = value.clone();
        self.outcome.insert(key.into(), value);
    }

    fn append(&mut self, key: &str, item: Value) {
        if let Value::Array(items) = self.outcome.entry(key).or_insert(json!([])) {
            items.push(item);
        }
    }

    fn append_text(&mut self, key: &str, text: &str) {
        let before = self.outcome.get(key).and_then(Value::as_str);
        let joined = before.map_or_else(|| text.to_owned(), |before| format!("{before}\n\n{text}"));
        self.outcome.insert(key.into(), joined.into());
    }

    fn decide(&mut self, outcome: Value) {
        self.outcome = outcome.as_object().cloned().unwrap_or_default();
        self.is_decided = true;
    }

    fn block(&mut self, reason: String) {
        self.decide(match self.hook {
            Hook::UserBash => {
                json!({ "result": { "output": reason, "exitCode": 1, "cancelled": false, "truncated": false } })
            }
            _ => json!({ "block": true, "reason": reason }),
        });
    }
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}
