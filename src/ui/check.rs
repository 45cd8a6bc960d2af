//! The findings of `pix doctor` and `pix plugin check`.

use serde::{Deserialize, Serialize};

use super::Style;
use crate::base::error::{Error, Result};
use crate::base::streams;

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

    fn draw(&self, width: usize, colour: bool) -> String {
        let mark = match self.status {
            Health::Ok => Style::Green.paint("✓", colour),
            Health::Warning => Style::Yellow.paint("!", colour),
            Health::Error => Style::Red.paint("✗", colour),
        };
        let text =
            [Some(&self.message), self.hint.as_ref()].into_iter().flatten().flat_map(|text| text.lines());
        let indented = text.collect::<Vec<_>>().join(&format!("\n{:1$}", "", width + 4));
        format!("{mark} {:<width$}  {indented}", self.name).trim_end().to_owned()
    }
}

/// Prints them, and fails if any did.
pub fn conclude(checks: &[Check], wants_json: bool) -> Result<()> {
    let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    match wants_json {
        true => super::print_json(&serde_json::json!(checks)),
        false => {
            checks.iter().for_each(|check| super::print(&check.draw(width, streams::stdout().has_colour)))
        }
    }
    match checks.iter().filter(|check| check.status == Health::Error).count() {
        0 => Ok(()),
        1 => Err(Error::failed("1 check failed")),
        count => Err(Error::failed(format!("{count} checks failed"))),
    }
}
