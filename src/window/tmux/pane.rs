//! One pane. Ids start over with each server, so a pane that pix opened is also known by a marker.

use std::env;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::WINDOW_VARIABLE;
use crate::base::error::{Error, Result};

/// As a session's `terminal` has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pane {
    #[serde(rename = "tmux_socket")]
    pub socket: String,
    #[serde(rename = "tmux_pane")]
    pub id: String,
    #[serde(rename = "tmux_window", skip_serializing_if = "Option::is_none")]
    pub window: Option<String>,
    /// A random word in the command that started the pane. A pane option would not do, as it can only be set
    /// after the start.
    #[serde(rename = "tmux_marker", skip_serializing_if = "Option::is_none")]
    pub marker: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Open,
    /// Its program has ended, and tmux keeps it on screen.
    Dead,
    Gone,
}

impl Pane {
    pub fn of_this_process() -> Option<Self> {
        let opened = env::var(WINDOW_VARIABLE).unwrap_or_default();
        let (window, marker) =
            opened.split_once(' ').map(|(window, marker)| (window.into(), marker.into())).unzip();
        Some(Self { socket: super::own_socket()?, id: env::var("TMUX_PANE").ok()?, window, marker })
    }

    pub fn describe(&self) -> Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).unwrap_or_default()
    }

    /// Runs a command that takes a pane as its target.
    pub async fn run(&self, command: &str, args: &[&str]) -> Result<String> {
        super::run(Some(&self.socket), &[&[command, "-t", &self.id], args].concat()).await
    }

    /// Whether a terminal is attached to its tmux session, or to one grouped with that.
    pub async fn has_client(&self) -> Result<bool> {
        let counts =
            self.run("display-message", &["-p", "#{session_attached}#{session_group_attached}"]).await?;
        Ok(counts.contains(|digit| digit != '0'))
    }

    /// Whether a terminal shows it.
    pub async fn is_visible(&self) -> Result<bool> {
        let format = "#{?session_attached,#{?window_active,#{?window_zoomed_flag,#{pane_active},1},0},0}";
        Ok(self.run("display-message", &["-p", format]).await? == "1")
    }

    /// Fails when tmux cannot be asked, which says nothing about the pane.
    pub async fn state(&self) -> Result<State> {
        let args = ["list-panes", "-a", "-F", "#{pane_id} #{pane_dead} #{pane_start_command}"];
        match super::attempt(Some(&self.socket), &args).await? {
            Ok(listing) => Ok(self.state_in(&listing)),
            Err(said) if means_no_panes(&said) => Ok(State::Gone),
            Err(said) => Err(super::failure(&args, &said)),
        }
    }

    fn state_in(&self, listing: &str) -> State {
        let mut same_id = listing.lines().filter_map(|line| line.strip_prefix(&self.id)?.strip_prefix(' '));
        match same_id.find(|rest| rest.contains(self.marker.as_deref().unwrap_or_default())) {
            Some(rest) if rest.starts_with('1') => State::Dead,
            Some(_) => State::Open,
            None => State::Gone,
        }
    }

    /// Returns whether it was still there. A pane that someone has split off beside it stays.
    pub async fn kill(&self) -> Result<bool> {
        if self.marker.is_none() {
            return Err(Error::failed("pix only closes the tmux panes that it opened"));
        }
        if self.state().await? == State::Gone {
            return Ok(false);
        }
        match self.run("kill-pane", &[]).await {
            Err(error) if self.state().await? != State::Gone => Err(error),
            _ => Ok(true),
        }
    }
}

fn means_no_panes(said: &str) -> bool {
    said.starts_with("no server running")
        || said.starts_with("no current target")
        || (said.starts_with("error connecting to") && said.ends_with("(No such file or directory)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pane_with_the_same_id_and_another_marker_is_not_ours() {
        let pane = Pane { socket: String::new(), id: "%1".into(), window: None, marker: Some("ours".into()) };
        assert_eq!(pane.state_in("%10 0 pix ours\n%1 0 vim"), State::Gone);
        assert_eq!(pane.state_in("%1 0 pix ours"), State::Open);
        assert_eq!(pane.state_in("%1 1 pix ours"), State::Dead);
    }
}
