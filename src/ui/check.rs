//! One line of `pix doctor`.

use serde::{Deserialize, Serialize};

use super::Style;
use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Error,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Health,
    pub message: String,
    pub hint: Option<String>,
}

impl Check {
    pub fn ok(name: &str, message: impl Into<String>) -> Self {
        Self { name: name.into(), status: Health::Ok, message: message.into(), hint: None }
    }

    pub fn warning(name: &str, message: impl Into<String>, hint: &str) -> Self {
        Self { status: Health::Warning, hint: Some(hint.into()), ..Self::ok(name, message) }
    }

    pub fn error(name: &str, message: impl Into<String>, hint: &str) -> Self {
        Self { status: Health::Error, ..Self::warning(name, message, hint) }
    }

    pub fn from_error(name: &str, error: Error) -> Self {
        Self::error(
            name,
            error.to_string(),
            error.hint.as_deref().unwrap_or("Mend that, then run `pix doctor` again."),
        )
    }

    pub fn draw(&self, colour: bool) -> String {
        let mark = match self.status {
            Health::Ok => Style::Green.paint("✓", colour),
            Health::Warning => Style::Yellow.paint("!", colour),
            Health::Error => Style::Red.paint("✗", colour),
        };
        let hint = self.hint.as_ref().map(|hint| format!("\n{:12}{hint}", "")).unwrap_or_default();
        format!("{mark} {:<9} {}{hint}", self.name, self.message)
    }
}
