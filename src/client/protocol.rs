//! Newline-delimited JSON, a superset of the session-control extension's. See `docs/protocol.md`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::error::{Error, Kind, Result};
use crate::base::json;
use crate::state::session::Session;

pub const VERSION: u32 = 1;

/// The request types that the host answers itself.
pub const CORE_REQUESTS: &[&str] = &[
    "send",
    "get_message",
    "get_summary",
    "clear",
    "abort",
    "subscribe",
    "hello",
    "status",
    "cancel_message",
    "check_mail",
    "get_models",
    "get_parent",
    "stop",
    "rpc",
    "prompt",
    "stop_prompt",
    "side_call",
    "get_capture",
    "inherit",
    "compact",
    "reload",
    "mark_seen",
    "mark_unseen",
    "check_budget",
    ANSWER_DIALOG,
    EVAL,
];

pub const ANSWER_DIALOG: &str = "answer_dialog";

/// Asks the session's guards about a tool call of a harness other than Pi.
pub const JUDGE_CALL: &str = "pix.judge_call";

/// Asks for a sign of life.
pub const PROBE: &str = "pix.probe";

/// With a prefix, because a plugin may already handle `eval`.
pub const EVAL: &str = "pix.eval";

/// The RPC commands that take a client to another session.
pub const MOVES: &[&str] = &["new_session", "switch_session", "fork", "clone"];

/// Fields stay unparsed until they are asked for, so that a huge field which nobody reads is not built into values.
#[derive(Debug)]
pub struct Request {
    pub command: String,
    pub id: Option<String>,
    fields: BTreeMap<String, Box<RawValue>>,
}

impl Request {
    pub fn parse(line: &[u8]) -> Result<Self> {
        let fields: BTreeMap<String, Box<RawValue>> =
            json::parse(line).map_err(|error| match json::parse::<Box<RawValue>>(line) {
                Ok(array) if array.get().starts_with('[') => unparsable("Missing command type"),
                Ok(_) => unparsable("Invalid command"),
                Err(_) => unparsable(error),
            })?;
        let mut request = Self { command: String::new(), id: None, fields };
        request.command = request.lenient("type").ok_or_else(|| unparsable("Missing command type"))?;
        request.id = request.lenient("id");
        Ok(request)
    }

    /// None when absent or null.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(raw) = self.fields.get(name) else { return Ok(None) };
        let value: Value = json::parse(raw.get().as_bytes()).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| Error::usage(format!("Invalid {name}: {error}")))
    }

    pub fn raw(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(|raw| raw.get())
    }

    pub fn whole(&self) -> Value {
        self.fields
            .keys()
            .filter(|name| *name != "cancelOnClose")
            .map(|name| (name.as_str(), self.lenient::<Value>(name).unwrap_or_default()))
            .collect()
    }

    /// None also when it has another type.
    pub fn lenient<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        json::parse(self.fields.get(name)?.get().as_bytes()).ok()
    }
}

pub fn unsupported(command: &str) -> Error {
    Error::failed(format!("Unsupported command: {command}"))
}

pub fn unparsable(why: impl std::fmt::Display) -> Error {
    Error::usage(format!("Failed to parse command: {why}"))
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Response(Response),
    Event(Event),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    pub command: String,
    pub success: bool,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub data: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl Response {
    pub fn new(command: &str, id: Option<String>, result: Result<Value>) -> Self {
        let response = Self { command: command.to_owned(), id, ..Self::default() };
        match result {
            Ok(data) => Self { success: true, data, ..response },
            Err(error) => {
                // Other errors get no `kind`, so that they look exactly as the session-control extension's do.
                let kind = Some(error.kind).filter(|kind| matches!(kind, Kind::Limit | Kind::Timeout));
                Self { error: Some(error.to_string()), kind, hint: error.hint, ..response }
            }
        }
    }

    pub fn into_result(self) -> Result<Value> {
        if self.success {
            return Ok(self.data);
        }
        let error =
            Error::new(self.kind.unwrap_or_default(), self.error.unwrap_or_else(|| "unknown error".into()));
        Err(Error { hint: self.hint, ..error })
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub event: String,
    pub data: Value,
    pub subscription_id: String,
}

/// The data of the `status` request and event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StatusReport {
    pub session: Session,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_errors_read_as_the_extension_words_them() {
        let error = |line: &str| Request::parse(line.as_bytes()).unwrap_err().message;
        assert_eq!(error("42"), "Failed to parse command: Invalid command");
        assert_eq!(error("null"), "Failed to parse command: Invalid command");
        assert_eq!(error("[]"), "Failed to parse command: Missing command type");
        assert_eq!(error(r#"{"type":7}"#), "Failed to parse command: Missing command type");
        assert!(error(r#"{"type":"#).starts_with("Failed to parse command: EOF"));
    }

    #[test]
    fn only_a_string_id_is_echoed() {
        assert_eq!(Request::parse(br#"{"type":"abort","id":"7"}"#).unwrap().id.as_deref(), Some("7"));
        assert_eq!(Request::parse(br#"{"type":"abort","id":7}"#).unwrap().id, None);
    }
}
