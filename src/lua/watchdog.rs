//! Keeps a plugin that blocks while it loads from hanging a shell command.
//!
//! Nothing can interrupt a call into C. Most that block wait for a program, so the watchdog kills those that the
//! plugin started, and the command goes on without it. If that does not help, it ends the command.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::sync::watch;

use super::guard::Stretch;
use super::plugin::Plugin;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::waiting::Holdup;
use crate::base::{duration, limits, process, signals};
use crate::plugin::Source;
use crate::plugin::cache::{Cache, Finding};
use crate::plugin::inputs::Inputs;
use crate::ui;

pub const LEFT_OUT: &str =
    "Commands leave it out until it changes, or for ten minutes. `pix plugin check` tries it now.";
const CHECK: Duration = Duration::from_millis(50);
/// For Lua to return once its programs are dead.
const LAST_CHANCE: Duration = Duration::from_secs(1);

/// Tells the programs that a plugin starts from this process's other children, such as a shell's `>(tee log)`.
#[derive(Default)]
pub struct Programs {
    earlier: OnceLock<Vec<u32>>,
}

impl Programs {
    pub fn about_to_start(&self) {
        self.earlier.get_or_init(|| process::children_of(std::process::id()));
    }

    fn kill(&self) {
        let Some(earlier) = self.earlier.get() else { return };
        let children = process::children_of(std::process::id());
        children.into_iter().filter(|child| !earlier.contains(child)).for_each(process::kill_tree);
    }
}

pub struct Watchdog {
    programs: Arc<Programs>,
    loading: mpsc::Sender<()>,
    thread: JoinHandle<Option<Error>>,
}

impl Watchdog {
    pub fn start(plugin: &Plugin, paths: &Paths, stretch: watch::Receiver<Option<Stretch>>) -> Result<Self> {
        let ((loading, has_loaded), programs) = (mpsc::channel(), Arc::<Programs>::default());
        let watch = Watch {
            source: plugin.source.clone(),
            settings: plugin.settings.clone(),
            inputs: plugin.inputs.borrow().clone(),
            paths: paths.clone(),
            programs: programs.clone(),
            stretch,
        };
        let thread = thread::Builder::new()
            .spawn(move || watch.keep(&has_loaded))
            .context(|| "cannot start".into())?;
        Ok(Self { programs, loading, thread })
    }

    pub fn programs(&self) -> Arc<Programs> {
        self.programs.clone()
    }

    /// Returns the reason if it had to cut the plugin off.
    pub fn stop(self) -> Option<Error> {
        drop(self.loading);
        self.thread.join().ok()?
    }
}

struct Watch {
    source: Source,
    settings: Map<String, Value>,
    inputs: Inputs,
    paths: Paths,
    programs: Arc<Programs>,
    stretch: watch::Receiver<Option<Stretch>>,
}

impl Watch {
    fn keep(self, has_loaded: &mpsc::Receiver<()>) -> Option<Error> {
        let (name, file) = (&self.source.name, self.source.file.label(&self.paths));
        let (mut holdup, mut verdict) = (Holdup::new(format!("the plugin {name} to load")), None);
        while has_loaded.recv_timeout(CHECK) == Err(RecvTimeoutError::Timeout) {
            if let Err(late) = holdup.check() {
                self.end_command(late.hint(format!(
                    "Mend {file}, or set `enabled = false` under [plugins.{name}] in config.toml."
                )));
            }
            let lasted =
                self.stretch.borrow().as_ref().map_or(Duration::ZERO, |stretch| stretch.since.elapsed());
            if lasted < limits::LUA_STUCK {
                continue;
            }
            self.programs.kill();
            let reason = format!("{file} blocked for {} while loading", duration::brief(limits::LUA_STUCK));
            verdict = Some(Error::failed(&reason).hint(LEFT_OUT));
            if lasted > limits::LUA_STUCK + LAST_CHANCE {
                let finding = Finding::stuck(reason.clone());
                Cache::change(&self.paths, |cache| {
                    cache.put(&self.source, &self.settings, &self.inputs, finding)
                });
                let error = Error::failed(format!("the plugin {name} cannot be stopped: {reason}"));
                self.end_command(error.hint(format!("Run the command again. {LEFT_OUT}")));
            }
        }
        verdict
    }

    fn end_command(&self, error: Error) -> ! {
        ui::report(&error);
        // The main thread may wake now, but goes no further than `stop`.
        self.programs.kill();
        signals::exit_with(error.exit_code().into())
    }
}
