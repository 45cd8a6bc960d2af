//! A session's `terminal`: the layer that it runs in, and whatever that layer needs to find its window again.

use std::env;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::json;
use crate::base::process::Process;
use crate::state::session::Session;

pub const TMUX: &str = "tmux";
pub const HEADLESS: &str = "none";

/// The variables in which terminals and other multiplexers identify a window or pane.
const PLACE_VARIABLES: &str = "REX_SERVER REX_SESSION REX_BLOCK ITERM_SESSION_ID TERM_SESSION_ID KITTY_WINDOW_ID \
    WEZTERM_PANE ZELLIJ_SESSION_NAME ZELLIJ_PANE_ID STY WINDOW TERM_PROGRAM";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Terminal(pub Map<String, Value>);

impl Terminal {
    pub fn of(session: &Session) -> Self {
        Self(session.terminal.clone().unwrap_or_default())
    }

    /// This process's own identifying variables, in lower case.
    pub fn from_variables() -> Self {
        let variable = |name: &str| Some((name.to_lowercase(), env::var(name).ok()?.into()));
        Self(PLACE_VARIABLES.split(' ').filter_map(variable).collect())
    }

    /// A window that pix opened outside tmux.
    pub fn kept_by(keeper: &Process, layer: &str, marker: &str) -> Self {
        Self::default().with("layer", layer).with("marker", marker).with("keeper", serde_json::json!(keeper))
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    /// The keys of `other` win.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn layer(&self) -> Option<&str> {
        self.text("layer")
    }

    /// A random word that tells a window that pix opened from a later one with the same id.
    pub fn marker(&self) -> Option<&str> {
        self.text("marker")
    }

    /// Outside tmux, the process of pix that started the window's program and ends with it.
    pub fn keeper(&self) -> Option<Process> {
        Process::deserialize(self.0.get("keeper")?).ok()
    }

    pub fn to_variable(&self) -> String {
        String::from_utf8_lossy(json::line(self).trim_ascii()).into_owned()
    }

    pub fn into_field(self) -> Option<Map<String, Value>> {
        Some(self.0).filter(|fields| !fields.is_empty())
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }
}
