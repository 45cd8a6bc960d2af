//! Outside tmux, a process of pix stays as the parent of a window's program, and ends with it.
//!
//! So pix can tell whether a window is open, close it, and learn why a start failed, whatever the layer can do itself.
//! Without a terminal the keeper also holds Pi's stdin open, as Pi's RPC mode quits when that ends.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::base::error::{Context, Result};
use crate::base::process::Process;
use crate::base::{files, json};
use crate::state::session_state::START_WAIT;
use crate::window::environment::WINDOW_VARIABLE;
use crate::window::terminal::Terminal;

pub const HOLD_NOTICE: &str = "Press Enter to close this window.";
const LOG_BYTES: u64 = 1024 * 1024;
/// The program's own children can keep its stderr open after it has ended.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
pub struct Keeper {
    pub layer: String,
    /// Holds a `Report`. The caller makes the file, and removes it when it stops watching the start.
    pub report: PathBuf,
    /// Without a terminal: where the program's stderr goes.
    pub log: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub keeper: Process,
    /// The ids that the window has in its environment, which not every layer tells when it opens one.
    pub variables: Terminal,
    /// Such as `exit status 1`.
    pub ending: Option<String>,
}

impl Report {
    pub fn read(file: &Path) -> Option<Self> {
        fs::read_to_string(file).ok()?.lines().rev().find_map(|line| serde_json::from_str(line).ok())
    }

    /// False if nobody watches any more.
    fn add_to(&self, file: &Path) -> bool {
        OpenOptions::new()
            .append(true)
            .open(file)
            .and_then(|mut file| file.write_all(&json::line(self)))
            .is_ok()
    }
}

impl Keeper {
    pub fn has_terminal(&self) -> bool {
        self.log.is_none()
    }

    /// With `is_watched`, a window whose program fails to start stays open.
    pub fn keep(&self, mut program: Command, marker: &str, is_watched: bool) -> Result<()> {
        let own = Process::own()?;
        let signals = Signals::new([SIGHUP, SIGTERM, SIGINT, SIGQUIT]).context(|| "cannot start".into())?;
        // The layer may itself run inside tmux, but this window is not that pane.
        program.env_remove("TMUX").env_remove("TMUX_PANE");
        program.env(WINDOW_VARIABLE, Terminal::kept_by(&own, &self.layer, marker).to_variable());
        let variables = if self.has_terminal() { Terminal::from_variables() } else { Terminal::default() };
        let (started, mut report) = (Instant::now(), Report { keeper: own, variables, ending: None });
        report.add_to(&self.report);

        let was_closed = Arc::new(OnceLock::new());
        let ending = match self.run(&mut program, signals, was_closed.clone()) {
            Ok(status) => status.signal().map_or_else(
                || format!("exit status {}", status.code().unwrap_or_default()),
                |signal| format!("signal {signal}"),
            ),
            Err(error) => format!("cannot run {}: {error}", program.get_program().display()),
        };
        report.ending = Some(ending.clone());
        let is_failed_start = report.add_to(&self.report) && started.elapsed() < START_WAIT;
        if is_watched && is_failed_start && self.has_terminal() && was_closed.get().is_none() {
            // The caller reads the screen and closes the window. Where the layer cannot read it, a person has to.
            let _ = writeln!(io::stdout(), "\n[{ending}] {HOLD_NOTICE}");
            let _ = io::stdin().read(&mut [0]);
        }
        Ok(())
    }

    fn run(
        &self,
        program: &mut Command,
        mut signals: Signals,
        was_closed: Arc<OnceLock<()>>,
    ) -> io::Result<ExitStatus> {
        if !self.has_terminal() {
            program.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        }
        let child = program.spawn();
        let process = child.as_ref().ok().and_then(|child| Process::find(child.id()));
        thread::spawn(move || {
            // The terminal sends Ctrl+C and Ctrl+\ to the program itself.
            for signal in signals.forever().filter(|signal| matches!(*signal, SIGHUP | SIGTERM)) {
                was_closed.get_or_init(|| ());
                match process.as_ref().filter(|process| process.is_running()) {
                    Some(process) => {
                        process.signal(if signal == SIGHUP { Signal::HUP } else { Signal::TERM })
                    }
                    None => signal_hook::low_level::exit(0),
                }
            }
        });
        let mut child = child?;
        let (_held_open, (copying, copied)) = (child.stdin.take(), mpsc::channel());
        if let Some((stderr, log)) = child.stderr.take().zip(self.log.clone()) {
            thread::spawn(move || copying.send(copy_to_log(stderr, &log)));
        } else {
            drop(copying);
        }
        let status = child.wait()?;
        let _ = copied.recv_timeout(LAST_OUTPUT_WAIT);
        if let Some(log) = self.log.as_ref().filter(|_| status.success() && !self.report.exists()) {
            let _ = fs::remove_file(log);
        }
        Ok(status)
    }
}

/// The file is made at the first output, and starts over when it is full. A failure to write must not stop the reading,
/// or the program would block.
fn copy_to_log(mut stderr: ChildStderr, log: &Path) -> io::Result<()> {
    let (mut file, mut buffer) = (None::<File>, [0; 8192]);
    while let count @ 1.. = stderr.read(&mut buffer)? {
        if file.as_mut().is_none_or(|file| file.stream_position().is_ok_and(|at| at > LOG_BYTES)) {
            let _ = files::make_folder(&log.with_file_name(""));
            file = files::private_file().truncate(true).open(log).ok();
        }
        let _ = file.as_mut().map(|file| file.write_all(&buffer[..count]));
    }
    Ok(())
}
