//! `pix run`, once or again at each change.

use std::pin::pin;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::{Fuse, FusedFuture};
use mlua::{Function, Variadic};

use super::Shell;
use crate::base::error::Result;
use crate::base::signals;
use crate::base::watch::Watcher;
use crate::lua::commands::as_json;
use crate::lua::loader::Need;
use crate::lua::plugin::Plugin;
use crate::lua::scope::{Scope, Via};
use crate::plugin::Source;
use crate::state::workflow::{Attachment, Workflow, Workflows};
use crate::ui;
use crate::work::workflow::Attempt;

impl Shell {
    pub fn run_script(&self, source: Source, words: &[String]) -> Result<()> {
        let script = self.runtime.new_plugin(source)?;
        let chunk = script.compile(&self.runtime.vm, &self.runtime.directory.paths)?;
        self.block_on(self.execute(script, chunk, words))
    }

    /// Runs the workflow's script from its start, and records how it ends.
    pub fn run_workflow(&self, attempt: Attempt, find: impl FnOnce(&str) -> Result<Source>) -> Result<()> {
        let attempt = self.runtime.attempt.get_or_init(|| attempt);
        let Workflow { script, args, name, .. } = attempt.workflow.borrow().clone();
        let outcome = find(&script).and_then(|source| self.run_script(source, &args));
        let has_begun = attempt.workflow.borrow().step.is_some();
        let paths = &self.runtime.directory.paths;
        let recorded = self
            .runtime
            .state()
            .and_then(|db| signals::run_briefly(attempt.end(paths, &db, outcome.as_ref().err()))?);
        let steps = self.runtime.state().and_then(|db| Workflows(&db).steps(&attempt.workflow.borrow()));
        let advice = match steps.is_ok_and(|steps| steps.iter().all(|step| step.results.is_some())) {
            false => format!("`pix workflows resume {name}` goes on from there."),
            true => format!(
                "All its steps so far are done, and `pix workflows resume {name}` would reuse their results. \
                 To start afresh, run `pix workflows forget {name}` first."
            ),
        };
        outcome.map_err(|error| if has_begun { error.and_hint(&advice) } else { error }).and(recorded)
    }

    /// A change to the script restarts it, if it compiles. A change to a plugin reaches it while it runs,
    /// or runs it again if it has ended.
    pub fn watch_script(&self, source: &Source, words: &[String]) -> Result<()> {
        self.runtime.may_defer.set(false);
        self.block_on(async {
            let mut watcher = Watcher::new();
            let mut run = pin!(Fuse::terminated());
            let mut running: Option<Rc<Plugin>> = None;
            loop {
                let script = self.runtime.new_plugin(source.clone())?;
                match script.compile(&self.runtime.vm, &self.runtime.directory.paths) {
                    Err(error) => ui::report(&error),
                    Ok(chunk) => {
                        running.replace(script.clone()).inspect(|old| old.retired.cancel());
                        run.set(self.execute(script.clone(), chunk, words).fuse());
                    }
                }
                loop {
                    watcher.watch([self.runtime.watched_paths(), script.inputs.borrow().paths()].concat());
                    tokio::select! {
                        result = &mut run, if !run.is_terminated() => {
                            result.unwrap_or_else(|error| ui::report(&error));
                        }
                        () = self.runtime.inputs_grew.notified() => {}
                        () = watcher.changed() => if self.calls_for_a_rerun(&script, run.is_terminated()) {
                            break;
                        }
                    }
                }
                ui::note(&format!("Running {} again.", source.file.label(&self.runtime.directory.paths)));
            }
        })
    }

    fn calls_for_a_rerun(&self, script: &Plugin, has_ended: bool) -> bool {
        let uses_plugins = self.runtime.has_loaded.get();
        let mut plugins_changed = false;
        if uses_plugins {
            let changes = self.runtime.refresh(Need::Everything, false);
            self.runtime.report_problems();
            plugins_changed = !(changes.retired.is_empty() && changes.started.is_empty());
        } else {
            self.runtime.read_config();
        }
        script.inputs.borrow().have_changed()
            || script.settings != self.runtime.config().settings(script.name())
            || (plugins_changed && has_ended)
    }

    /// A script may return a value for `--json`, and after it the text for people.
    async fn execute(&self, script: Rc<Plugin>, chunk: Function, words: &[String]) -> Result<()> {
        if !self.runtime.has_loaded.get() {
            self.runtime.report_config_error();
        }
        let arg = self.runtime.vm.lua.create_sequence_from(words.iter().map(String::as_str))?;
        arg.raw_set(0, script.source.file.label(&self.runtime.directory.paths))?;
        script.environment.raw_set("arg", arg)?;
        let words: Variadic<_> = words.iter().map(String::as_str).collect();
        let mut results = Scope::new(&self.runtime, &script, Via::Cli).call(&chunk, words).await?;
        if let Some(attempt) = self.runtime.attempt.get() {
            let value = results.front().and_then(|value| as_json(&self.runtime.vm.lua, value).ok());
            Workflows(&*self.runtime.state()?).attach(
                &attempt.workflow.borrow(),
                Attachment::Result,
                &value.unwrap_or_default(),
            )?;
        }
        let shown =
            if self.wants_json() { results.pop_front() } else { results.drain(..).take(2).next_back() };
        self.print(shown.into_iter().collect())
    }
}
