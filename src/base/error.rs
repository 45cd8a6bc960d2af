//! The one error type: what happened, what kind of thing that is, and what to do next.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Usage,
    /// An unknown, ambiguous or closed session.
    Target,
    Timeout,
    Limit,
    /// A waiting tool gave way to a message for its own session.
    Interrupted,
    #[default]
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Error {
    #[serde(default)]
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// `file:line` in a user's Lua.
    pub location: Option<String>,
    /// What `--json` prints in spite of the failure.
    pub data: Option<Box<Value>>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), ..Self::default() }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn target(message: impl Into<String>) -> Self {
        Self::new(Kind::Target, message)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn data(mut self, data: impl Serialize) -> Self {
        self.data = serde_json::to_value(data).ok().map(Box::new);
        self
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::Failed | Kind::Limit | Kind::Interrupted => 1,
            Kind::Usage => 2,
            Kind::Target => 3,
            Kind::Timeout => 124,
        }
    }

    /// Everything, for a person or a model.
    pub fn explain(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{self}\n{hint}"),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub trait Context<T> {
    /// Prefixes the cause with what was being done.
    fn context(self, doing: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn context(self, doing: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("{}: {cause}", doing())))
    }
}
