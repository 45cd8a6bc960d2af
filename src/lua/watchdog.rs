//! Keeps a plugin that blocks while it loads from hanging a shell command.
//!
//! Nothing can interrupt a call into C. Most that block wait for a program, so the watchdog kills those that the
//! plugin started, and the command goes on without it. If that does not help, it ends the command.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tokio::sync::watch;

use super::guard::Stretch;
use super::plugin::Plugin;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::waiting::PollingWait;
use crate::base::{duration, limits, process_table, signals};
use crate::plugin::Source;
use crate::plugin::cache::{Cache, Finding};
use crate::plugin::inputs::Inputs;
use crate::ui;

pub const LEFT_OUT: &str =
    "Commands leave it out until it changes, or for ten minutes. `pix plugin check` tries it now.";
const CHECK: Duration = Duration::from_millis(50);
/// For Lua to return once its programs are dead.
const LAST_CHANCE: Duration = Duration::from_secs(1);

/// A gap between two looks that only Ctrl+Z or a sleeping machine explains.
const SUSPENSION: Duration = Duration::from_secs(2);

/// What the loading plugin has done so far, for the watchdog's thread to see.
pub struct Trail {
    /// This process's children from before the plugin started any, such as a shell's `>(tee log)`.
    other_children: OnceLock<Vec<u32>>,
    inputs: Mutex<Inputs>,
}

impl Trail {
    pub fn about_to_start_program(&self) {
        self.other_children.get_or_init(|| process_table::children_of(std::process::id()));
    }

    pub fn about_to_block(&self, inputs: &Inputs) {
        self.inputs().clone_from(inputs);
    }

    fn inputs(&self) -> MutexGuard<'_, Inputs> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn kill_programs(&self) {
        let Some(others) = self.other_children.get() else { return };
        let children = process_table::children_of(std::process::id());
        children.into_iter().filter(|child| !others.contains(child)).for_each(process_table::kill_tree);
    }
}

pub enum Verdict {
    NoFault,
    /// The time that it took says nothing about the plugin.
    WasSuspended,
    Blocked(Error),
}

pub struct Watchdog {
    trail: Arc<Trail>,
    loading: mpsc::Sender<()>,
    thread: JoinHandle<Verdict>,
}

impl Watchdog {
    pub fn start(plugin: &Plugin, paths: &Paths, stretch: watch::Receiver<Option<Stretch>>) -> Result<Self> {
        let (loading, has_loaded) = mpsc::channel();
        let inputs = Mutex::new(plugin.inputs.borrow().clone());
        let trail = Arc::new(Trail { other_children: OnceLock::new(), inputs });
        let watch = Watch {
            source: plugin.source.clone(),
            settings: plugin.settings.clone(),
            paths: paths.clone(),
            trail: trail.clone(),
            stretch,
        };
        let thread = thread::Builder::new()
            .spawn(move || watch.keep(&has_loaded))
            .context(|| "cannot start".into())?;
        Ok(Self { trail, loading, thread })
    }

    pub fn trail(&self) -> Arc<Trail> {
        self.trail.clone()
    }

    pub fn stop(self) -> Verdict {
        drop(self.loading);
        self.thread.join().unwrap_or(Verdict::NoFault)
    }
}

struct Watch {
    source: Source,
    settings: Map<String, Value>,
    paths: Paths,
    trail: Arc<Trail>,
    stretch: watch::Receiver<Option<Stretch>>,
}

impl Watch {
    fn keep(self, has_loaded: &mpsc::Receiver<()>) -> Verdict {
        let (name, file) = (&self.source.name, self.source.file.label(&self.paths));
        let (mut polling, mut verdict) =
            (PollingWait::new(format!("the plugin {name} to load")), Verdict::NoFault);
        let mut suspended = Duration::ZERO;
        loop {
            let last_look = Instant::now();
            let is_loading = has_loaded.recv_timeout(CHECK) == Err(RecvTimeoutError::Timeout);
            if last_look.elapsed() > SUSPENSION && !matches!(verdict, Verdict::Blocked(_)) {
                (suspended, verdict) = (suspended + last_look.elapsed(), Verdict::WasSuspended);
            }
            if !is_loading {
                return verdict;
            }
            if let Err(late) = polling.check() {
                self.end_command(late.hint(format!(
                    "Mend {file}, or set `enabled = false` under [plugins.{name}] in config.toml."
                )));
            }
            let lasted =
                self.stretch.borrow().as_ref().map_or(Duration::ZERO, |stretch| stretch.since.elapsed());
            let lasted = lasted.saturating_sub(suspended);
            if lasted < limits::LUA_STUCK {
                continue;
            }
            self.trail.kill_programs();
            let reason = format!("{file} blocked for {} while loading", duration::brief(limits::LUA_STUCK));
            verdict = Verdict::Blocked(Error::failed(&reason).hint(LEFT_OUT));
            if lasted > limits::LUA_STUCK + LAST_CHANCE {
                let finding = Finding::stuck(reason.clone());
                Cache::change(&self.paths, |cache| {
                    cache.put(&self.source, &self.settings, &self.trail.inputs(), finding)
                });
                let error = Error::failed(format!("the plugin {name} cannot be stopped: {reason}"));
                self.end_command(error.hint(format!("Run the command again. {LEFT_OUT}")));
            }
        }
    }

    fn end_command(&self, error: Error) -> ! {
        ui::report(&error);
        // The main thread may wake now, but goes no further than `stop`.
        self.trail.kill_programs();
        signals::exit_with(error.exit_code().into())
    }
}
