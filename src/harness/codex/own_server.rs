//! Runs a Codex that pix has started on an app server of its own, for as long as its window is open.
//!
//! The shared daemon would give the session the environment of whoever started that daemon, would not tell which
//! session the window shows, and would go on with a run after the window has closed.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::sync::mpsc;

use super::command_line::Arguments;
use super::server::Client;
use super::{repository, scout};
use crate::base::backoff::Backoff;
use crate::base::children::{self, Output, Program};
use crate::base::error::{Context, Error, Result};
use crate::base::paths::{self, Paths};
use crate::base::process::Process;
use crate::base::{files, json, socket, text};
use crate::harness::live::event::Leaving;
use crate::state::session::SessionId;

/// Then a thread is loaded exactly while the window shows it or it has a run.
const UNLOAD_AT_ONCE: &str = "thread_unload_delay_secs=0";
const LOG_TAIL_BYTES: usize = 2000;
/// For the terminal's program to put the terminal in order.
const EXIT_WAIT: Duration = Duration::from_secs(2);

fn folder(paths: &Paths) -> PathBuf {
    paths.state.join("servers")
}

/// `window` is the process that runs this module. Codex makes the path a link to the socket itself.
pub fn socket_of(paths: &Paths, window: &Process) -> PathBuf {
    folder(paths).join(format!("{}.sock", window.pid))
}

/// How the window has ended, once it has.
pub fn leaving_of(socket: &Path) -> Option<Leaving> {
    json::read_file(&socket.with_extension("json"))
}

/// Returns the exit code of `terminal`, which is Codex's own command.
pub async fn run(paths: &Paths, cwd: &Path, terminal: Command, found: impl Fn(SessionId)) -> Result<i32> {
    let socket = socket_of(paths, &Process::own()?);
    files::private_folder(&folder(paths))?;
    sweep(&folder(paths));
    let args: Vec<_> = terminal.get_args().map(|word| word.to_string_lossy().into_owned()).collect();
    let (arguments, mut signals) = (Arguments::read(&args, cwd), ending_signals()?);
    let as_text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
    let env: Vec<_> = terminal.get_envs().map(|(name, value)| (as_text(name), value.map(as_text))).collect();
    let settings = arguments.defaults().into_iter().chain([UNLOAD_AT_ONCE.into()]);
    let mut argv = vec!["codex".into(), "app-server".into(), format!("--listen=unix://{}", socket.display())];
    argv.extend(settings.map(|setting| format!("--config={setting}")));
    let server = Program {
        argv,
        env: env.iter().cloned().collect(),
        tail: Some(LOG_TAIL_BYTES),
        is_tied: true,
        ..Program::default()
    };
    let mut serving = Box::pin(children::run(server));
    tokio::select! {
        ended = &mut serving => return Err(why_it_ended(ended?)),
        () = until_listening(&socket) => {}
        Some(signal) = signals.recv() => return Ok(128 + signal),
    }

    let mut command = tokio::process::Command::new(terminal.get_program());
    for (name, value) in &env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    // The link's own path may be too long for a socket.
    let address = socket.canonicalize().unwrap_or_else(|_| socket.clone());
    command
        .arg(format!("--remote=unix://{}", address.display()))
        .args(trust_flag(&socket, cwd).await?)
        .args(arguments.for_terminal);
    let mut child = command.spawn().context(|| "cannot run codex".into())?;
    let scouting = async {
        let _ = scout::follow(&socket, found).await;
        std::future::pending().await
    };
    let (leaving, outcome) = tokio::select! {
        biased;
        Some(signal) = signals.recv() => (Leaving::Signalled, Ok(128 + signal)),
        status = child.wait() => match status.context(|| "cannot wait for codex".into())? {
            status if status.success() => (Leaving::Quit, Ok(0)),
            status => (Leaving::Died, Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))),
        },
        ended = &mut serving => (Leaving::Died, ended.and_then(|output| Err(why_it_ended(output)))),
        never = scouting => never,
    };
    let _ = files::replace(&socket.with_extension("json"), &json::line(&leaving));
    child.id().and_then(Process::find).inspect(|program| program.signal(Signal::TERM));
    if tokio::time::timeout(EXIT_WAIT, child.wait()).await.is_err() {
        let _ = child.kill().await;
    }
    drop(serving);
    children::end_all();
    remove(&socket);
    outcome
}

/// The terminal sends Ctrl+C and Ctrl+\ to Codex itself, so those are only kept from ending this process.
fn ending_signals() -> Result<mpsc::UnboundedReceiver<i32>> {
    let mut signals = Signals::new([SIGHUP, SIGTERM, SIGINT, SIGQUIT]).context(|| "cannot start".into())?;
    let (sender, receiver) = mpsc::unbounded_channel();
    thread::spawn(move || {
        signals
            .forever()
            .filter(|signal| matches!(*signal, SIGHUP | SIGTERM))
            .for_each(|signal| _ = sender.send(signal))
    });
    Ok(receiver)
}

/// A terminal that is given a server asks whether to trust its folder only if it is also given that folder. But then it
/// asks in every new worktree of a project that is trusted.
async fn trust_flag(socket: &Path, cwd: &Path) -> Result<Option<String>> {
    let known = Client::at(socket).await?.0.known_projects().await?;
    let projects = repository::projects_of(&paths::real_path(cwd)).await;
    let is_known = known.iter().any(|folder| projects.contains(&paths::real_path(folder)));
    Ok((!is_known).then(|| format!("--cd={}", cwd.display())))
}

async fn until_listening(socket: &Path) {
    let mut backoff = Backoff::up_to(Duration::from_millis(20));
    while !socket::is_listening(socket) {
        backoff.pause().await;
    }
}

fn why_it_ended(output: Output) -> Error {
    let said = text::printable(String::from_utf8_lossy(&output.stderr).trim());
    Error::failed(format!("Codex's app server ended with status {}. {said}", output.code).trim())
}

/// A server that was killed leaves its socket behind.
fn remove(link: &Path) {
    let _ = fs::read_link(link).and_then(fs::remove_file);
    let _ = fs::remove_file(link);
}

/// Removes what earlier windows have left, also under this one's pid.
fn sweep(folder: &Path) {
    for path in files::list(folder) {
        let pid = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        let is_left = |pid| Process::find(pid).is_none() && (path.is_symlink() || files::is_abandoned(&path));
        if pid.is_some_and(|pid| pid == std::process::id() || is_left(pid)) {
            remove(&path);
        }
    }
}
