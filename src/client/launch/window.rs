//! Opens a window with a program in it, in any layer.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::file::{LaunchFile, Written};
use super::keeper::{Keeper, Report};
use crate::base::backoff::Backoff;
use crate::base::binary;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{self, files, text, waiting};
use crate::state::session_state::Ticket;
use crate::window::layer::{Layer, Opened, Opening, Split};
use crate::window::terminal::{HEADLESS, TMUX, Terminal};
use crate::window::{headless, tmux};

const NAME_COLUMNS: usize = 48;
/// For pix to start in a window that has opened.
const ARRIVAL_WAIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Order<'a> {
    pub argv: Vec<String>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    pub name: &'a str,
    pub split: Option<Split>,
    pub focus: bool,
    pub tmux_session: Option<&'a str>,
    pub position: Option<&'a Value>,
    /// The caller reads the screen if the program fails to start.
    pub is_watched: bool,
    pub ticket: Option<Ticket>,
}

pub struct Window {
    pub terminal: Terminal,
    /// The program or its keeper. None if it ended at once.
    pub process: Option<Process>,
    pub launch_file: Written,
    pub report: Option<Written>,
}

pub fn report_file(paths: &Paths, marker: &str) -> PathBuf {
    paths.launches().join(format!("{marker}.report"))
}

/// `from` is the caller's own window.
pub async fn open(paths: &Paths, layer: &dyn Layer, from: &Terminal, order: Order<'_>) -> Result<Window> {
    let Order { argv, env, cwd, name, split, focus, tmux_session, position, is_watched, ticket } = order;
    let (binary, marker) = (binary::own(paths), format!("{:016x}", base::random()));
    binary::check(&binary)?;
    let mut launch = LaunchFile {
        cwd: cwd.clone().into(),
        argv,
        env,
        ticket,
        is_unwatched: !is_watched,
        ..LaunchFile::default()
    };
    match layer.name() {
        TMUX => launch.tmux = tmux::program()?,
        other => {
            let log = (other == HEADLESS).then(|| headless::log_file(paths, &marker));
            launch.keeper = Some(Keeper { layer: other.into(), report: report_file(paths, &marker), log });
        }
    }
    let launch_file = launch.write(&paths.launches(), &marker)?;
    let report = launch.keeper.map(|keeper| Written(keeper.report));
    report.iter().try_for_each(|report| files::replace(&report.0, b""))?;

    let argv =
        [&binary.to_string_lossy(), "host", "--launch", &launch_file.0.to_string_lossy()].map(String::from);
    let name = text::fit(&text::one_line(name), NAME_COLUMNS).into_owned();
    let opening = Opening {
        argv: &argv,
        name: &name,
        cwd: &cwd,
        split,
        focus,
        from,
        marker: &marker,
        tmux_session,
        position,
    };
    let Opened { terminal, pid } = layer.open(&opening).await?;
    let window = Window { terminal, process: pid.and_then(Process::find), launch_file, report };
    let Some(report) = &window.report else { return Ok(window) };
    let is_hopeless = || pid.is_some() && !window.process.as_ref().is_some_and(Process::is_running);
    let Report { keeper, variables, .. } =
        wait_for(layer.name(), is_hopeless, || Report::read(&report.0)).await?;
    let terminal = variables.and(window.terminal).and(Terminal::kept_by(&keeper, layer.name(), &marker));
    Ok(Window { terminal, process: Some(keeper), ..window })
}

impl Window {
    /// Until then, dropping the window would take its launch file away.
    pub async fn until_launched(&self) -> Result<()> {
        let has_ended = || !self.process.as_ref().is_some_and(Process::is_running);
        let layer = self.terminal.layer().unwrap_or_default();
        wait_for(layer, has_ended, || (!self.launch_file.0.exists()).then_some(())).await
    }
}

async fn wait_for<T>(layer: &str, is_hopeless: impl Fn() -> bool, sign: impl Fn() -> Option<T>) -> Result<T> {
    let (started, mut backoff) = (Instant::now(), Backoff::up_to(Duration::from_millis(10)));
    let looking = async {
        loop {
            let is_last_look = is_hopeless() || started.elapsed() > ARRIVAL_WAIT;
            match sign() {
                Some(found) => return Ok(found),
                None if is_last_look => return Err(never_ran(layer)),
                None => backoff.pause().await,
            }
        }
    };
    waiting::said("the new window", looking).await
}

pub fn never_ran(layer: &str) -> Error {
    Error::failed(format!("pix did not run in the window that {layer} opened")).hint(format!(
        "{layer} must be able to run pix's binary and read its state folder, and must leave the window open, which tmux with \
         `exit-unattached on` does not. `--window none` needs no window."
    ))
}
