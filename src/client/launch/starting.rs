//! A harness between the opening of its window and its session being reachable.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{fmt, fs};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::keeper::{HOLD_NOTICE, Report};
use super::window::{self, Window};
use crate::base::backoff::Backoff;
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{duration, files, json, text, waiting};
use crate::client::attendant;
use crate::client::sessions::Directory;
use crate::harness;
use crate::harness::adapter::Adapter;
use crate::harness::live::{AttendedSession, dialog};
use crate::state::session::{Harness, Session, SessionId};
use crate::state::session_state::START_WAIT;
use crate::window::layer::Layer;
use crate::window::layers::Layers;
use crate::window::terminal::{HEADLESS, Terminal};

const SLOWEST_LOOK: Duration = Duration::from_millis(10);
const SCREEN_LOOK: Duration = Duration::from_secs(1);
const DRAWING_WAIT: Duration = Duration::from_secs(3);
const KEYS: &str = r"(?i)\b(enter|esc|press|y/n)\b";
const MOST_LINES: usize = 40;

/// The cause of a start that stopped at a trust prompt.
#[derive(Debug)]
pub struct AskedAboutTrust;

impl fmt::Display for AskedAboutTrust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it asks whether to trust the folder")
    }
}

impl std::error::Error for AskedAboutTrust {}

#[derive(Serialize, Deserialize)]
pub struct Starting {
    pub harness: Harness,
    #[serde(default)]
    id: Option<SessionId>,
    terminal: Terminal,
    /// None if it ended at once.
    process: Option<Process>,
    /// Where it says why it has refused to start.
    #[serde(default)]
    refusal_file: PathBuf,
    /// Only the caller that opened the window has it.
    #[serde(skip)]
    window: Option<Window>,
}

impl Starting {
    pub fn new(window: Window, harness: Harness, id: Option<SessionId>, refusal_file: PathBuf) -> Self {
        Self {
            id,
            refusal_file,
            harness,
            terminal: window.terminal.clone(),
            process: window.process.clone(),
            window: Some(window),
        }
    }

    pub fn is_running(&self, paths: &Paths) -> bool {
        self.process.as_ref().is_some_and(Process::is_running) && self.reported_ending(paths).is_none()
    }

    fn reported_ending(&self, paths: &Paths) -> Option<String> {
        Report::read(&window::report_file(paths, self.terminal.marker()?))?.ending
    }

    /// A failure closes the window, unless only the window can show its cause.
    pub async fn finish(self, directory: &Directory, layers: &Layers) -> Result<Session> {
        let watched =
            Watched { layer: layers.of(&self.terminal)?, terminal: &self.terminal, harness: self.harness };
        let outcome = waiting::shown(
            &format!("{} to start", harness::title(self.harness)),
            self.watch(directory, &watched),
        )
        .await;
        let is_needless = match &outcome {
            // If Pi has already ended, its window was held open, and nothing else would remove it.
            Ok(_) => !self.is_running(&directory.paths),
            Err(_) => self.terminal.keeper().is_none() || watched.screen().await.is_some(),
        };
        if is_needless {
            let _ = layers.close(&self.terminal).await;
        }
        outcome
    }

    async fn watch(&self, directory: &Directory, watched: &Watched<'_>) -> Result<Session> {
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(SLOWEST_LOOK));
        let (mut looked, mut last_screen) = (started, Vec::new());
        let is_in_window = |session: &Session| Terminal::of(session).marker() == self.terminal.marker();
        loop {
            if let Some(session) = directory.live()?.into_iter().map(|peer| peer.session).find(is_in_window) {
                // The host learns a plugin's own fields a moment after it is reachable.
                let terminal = self.terminal.clone().and(Terminal::of(&session)).into_field();
                return Ok(Session { terminal, ..session });
            }
            if !self.is_running(&directory.paths) {
                return Err(self.why_it_ended(&directory.paths, watched).await);
            }
            if started.elapsed() > START_WAIT {
                let late = format!(
                    "{} was not reachable after {}",
                    harness::title(self.harness),
                    duration::brief(START_WAIT)
                );
                return Err(watched.with_screen(Error::new(Kind::Timeout, late)).await);
            }
            if looked.elapsed() > SCREEN_LOOK {
                let screen = watched.screen().await.unwrap_or_default();
                self.check_trust(&screen)?;
                if std::mem::replace(&mut last_screen, screen.clone()) == screen {
                    self.pass_question_on(&directory.paths, &screen)?;
                }
                looked = Instant::now();
            }
            backoff.pause().await;
        }
    }

    fn check_trust(&self, screen: &[String]) -> Result<()> {
        let Adapter { title, launcher, .. } = harness::of(self.harness)?;
        let Some(advice) = launcher.trust_advice(screen) else { return Ok(()) };
        Err(Error::failed(format!("{title} stopped at its prompt about whether to trust the project folder"))
            .hint(advice)
            .caused_by(AskedAboutTrust))
    }

    /// For a screen that has stopped changing. If it names keys to press, the attendant lists the session as needing a
    /// person. A start that was only slow goes on from there all the same.
    fn pass_question_on(&self, paths: &Paths, screen: &[String]) -> Result<()> {
        let (screen, keys) =
            (screen.join("\n"), Regex::new(KEYS).context(|| "cannot read the screen".into())?);
        let question = dialog::from_screen(dialog::AT_START, &screen).filter(|_| keys.is_match(&screen));
        let id = self.id.clone().filter(|_| harness::program_of(self.harness).is_some());
        let Some((id, question)) = id.zip(question) else { return Ok(()) };
        let attended = AttendedSession { harness: self.harness, id, ..AttendedSession::default() };
        files::replace(&attendant::question_file(paths, &attended), &json::line(&question))
    }

    async fn why_it_ended(&self, paths: &Paths, watched: &Watched<'_>) -> Error {
        if self.window.as_ref().is_some_and(|window| window.launch_file.0.exists()) {
            return window::never_ran(watched.layer.name());
        }
        if let Ok(refusal) = fs::read_to_string(&self.refusal_file) {
            let _ = fs::remove_file(&self.refusal_file);
            let (reason, advice) = refusal.trim_end().split_once('\n').unzip();
            return Error { hint: advice.map(Into::into), ..Error::failed(reason.unwrap_or(&refusal)) };
        }
        let ending = match self.reported_ending(paths) {
            None => watched.layer.ending(&self.terminal).await,
            reported => {
                watched.until_held().await;
                reported
            }
        };
        let how = ending.map(|ending| format!(" ({ending})")).unwrap_or_default();
        watched
            .with_screen(Error::failed(format!(
                "{} ended before it was reachable{how}",
                harness::title(self.harness)
            )))
            .await
    }
}

/// Tells the layer when the start is over, also when the caller has given up.
struct Watched<'a> {
    layer: Rc<dyn Layer>,
    terminal: &'a Terminal,
    harness: Harness,
}

impl Watched<'_> {
    /// The keeper reports an ending before the terminal has drawn the program's last output. Its notice comes after that.
    async fn until_held(&self) {
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(Duration::from_millis(100)));
        while self.terminal.layer() != Some(HEADLESS)
            && started.elapsed() < DRAWING_WAIT
            && self.layer.capture(self.terminal).await.is_ok_and(|screen| !screen.contains(HOLD_NOTICE))
        {
            backoff.pause().await;
        }
    }

    /// None if the layer cannot read it.
    async fn screen(&self) -> Option<Vec<String>> {
        let screen = self.layer.capture(self.terminal).await.ok()?;
        let lines = screen.lines().map(|line| text::one_line(line.trim_end()));
        let is_pis = |line: &String| !line.starts_with("Pane is dead") && !line.ends_with(HOLD_NOTICE);
        Some(lines.filter(|line| !line.is_empty() && is_pis(line)).collect())
    }

    async fn with_screen(&self, error: Error) -> Error {
        let (layer, failure) = (self.layer.name(), &error.message);
        let is_held = self.terminal.keeper().is_some_and(|keeper| keeper.is_running());
        let (message, hint) = match self.screen().await.as_deref() {
            None if is_held => (
                format!("{failure}. Its window shows why, and stays open"),
                Some(format!("pix cannot read a window's screen in this {layer}.")),
            ),
            None => (
                format!("{failure}. Something closed its window"),
                Some(format!(
                    "Look for a setting or hook of {layer} that closes windows, or use `--window none`."
                )),
            ),
            Some([]) => (
                format!("{failure}, and printed nothing"),
                Some(format!(
                    "Run `{}` in that folder to see whether it starts, and `pix doctor`.",
                    self.harness
                )),
            ),
            Some(lines) => {
                let last = &lines[lines.len().saturating_sub(MOST_LINES)..];
                (format!("{failure}. It printed:\n  {}", last.join("\n  ")), None)
            }
        };
        Error { message, hint, ..error }
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        self.layer.start_is_over(self.terminal);
    }
}
