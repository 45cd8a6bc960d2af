//! A Pi between the opening of its window and its session being reachable.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::file::Written;
use crate::base::backoff::Backoff;
use crate::base::error::{Error, Kind, Result};
use crate::base::process::Process;
use crate::base::{duration, text, waiting};
use crate::client::sessions::Directory;
use crate::state::session::Session;
use crate::window::tmux;
use crate::window::tmux::pane::Pane;

const START_WAIT: Duration = Duration::from_secs(90);
const SLOWEST_LOOK: Duration = Duration::from_millis(10);
const SCREEN_LOOK: Duration = Duration::from_secs(1);
const TRUST_PROMPT: &str = "Trust project folder?";
const MOST_LINES: usize = 40;

#[derive(Serialize, Deserialize)]
pub struct Starting {
    pane: Pane,
    /// None if it ended at once.
    process: Option<Process>,
    #[serde(skip)]
    _file: Option<Written>,
}

impl Starting {
    pub fn new(pane: Pane, pid: u32, file: Written) -> Self {
        Self { pane, process: Process::find(pid), _file: Some(file) }
    }

    pub fn is_running(&self) -> bool {
        self.process.as_ref().is_some_and(Process::is_running)
    }

    /// A failure closes the window.
    pub async fn finish(self, directory: &Directory) -> Result<Session> {
        let _release = Release(&self.pane);
        let outcome = waiting::shown("Pi to start", self.watch(directory)).await;
        match &outcome {
            // If Pi has already ended, `remain-on-exit` has kept its pane, and nothing else would remove it.
            Ok(_) if self.is_running() => {}
            _ => drop(self.pane.kill().await),
        }
        outcome
    }

    async fn watch(&self, directory: &Directory) -> Result<Session> {
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(SLOWEST_LOOK));
        let mut looked = started;
        let is_in_pane = |session: &Session| {
            let marker = session.terminal.as_ref().and_then(|terminal| terminal.get("tmux_marker")?.as_str());
            marker == self.pane.marker.as_deref()
        };
        loop {
            if let Some(session) = directory.live()?.into_iter().map(|peer| peer.session).find(is_in_pane) {
                return Ok(session);
            }
            if !self.is_running() {
                return Err(self.with_screen(Error::failed("Pi ended before it was reachable")).await);
            }
            if started.elapsed() > START_WAIT {
                let late = format!("Pi was not reachable after {}", duration::brief(START_WAIT));
                return Err(self.with_screen(Error::new(Kind::Timeout, late)).await);
            }
            // Pi shows its trust prompt before it loads the bridge, so only the screen can tell.
            if looked.elapsed() > SCREEN_LOOK {
                looked = Instant::now();
                if self.screen().await.iter().any(|line| line.trim() == TRUST_PROMPT) {
                    return Err(Error::failed("Pi stopped at its prompt about whether to trust the project folder")
                        .hint("Start `pi` in that folder once, and answer it. `pix spawn` also takes `-- --approve`."));
                }
            }
            backoff.pause().await;
        }
    }

    async fn screen(&self) -> Vec<String> {
        let screen = self.pane.run("capture-pane", &["-p", "-J", "-S", "-200"]).await.unwrap_or_default();
        let lines = screen.lines().map(|line| text::one_line(line.trim_end()));
        lines.filter(|line| !line.is_empty() && !line.starts_with("Pane is dead")).collect()
    }

    async fn with_screen(&self, error: Error) -> Error {
        let lines = self.screen().await;
        let message = match &lines[lines.len().saturating_sub(MOST_LINES)..] {
            [] => format!("{}, and printed nothing", error.message),
            last => format!("{}. It printed:\n  {}", error.message, last.join("\n  ")),
        };
        Error { message, ..error }
    }
}

/// Lets the pane close with its program again, also when the caller has given up.
struct Release<'a>(&'a Pane);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        let (Pane { socket, id, .. }, Ok(tmux)) = (self.0, tmux::program()) else { return };
        let mut unset = Command::new(tmux);
        unset.args(["-S", socket, "set-option", "-p", "-u", "-t", id, "remain-on-exit"]);
        if let Ok(mut child) = unset.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        {
            let _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}
