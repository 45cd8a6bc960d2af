//! Lua run from the command line: a plugin's command, a script, or a line of code.

use std::rc::Rc;

use mlua::{MultiValue, Value, Variadic};
use tokio::task::LocalSet;

use super::commands::{as_json, as_text};
use super::loader::Plugin;
use super::scope::{Scope, Via};
use super::{Runtime, Surface};
use crate::command::{Spec, ask};
use crate::error::{Context, Result};
use crate::plugin::{File, Origin, Source};
use crate::sessions::Directory;
use crate::ui;
use crate::ui::check::Check;
use crate::util::signals;

pub struct Shell {
    runtime: Rc<Runtime>,
    wants_json: bool,
}

impl Shell {
    pub fn new(directory: Directory, wants_json: bool) -> Result<Self> {
        Ok(Self { runtime: Runtime::new(directory, Surface::Shell)?, wants_json })
    }

    pub fn specs(&self) -> Vec<Spec> {
        self.runtime.commands().into_values().map(|entry| entry.command.spec.clone()).collect()
    }

    /// For `pix doctor`.
    pub fn checks(&self) -> Vec<Check> {
        let failures = self.runtime.load_plugins();
        let loaded = Check::ok("plugins", format!("{} loaded", self.runtime.plugins().len()));
        [loaded]
            .into_iter()
            .chain(failures.into_iter().map(|error| Check::from_error("plugins", error)))
            .collect()
    }

    pub fn run_command(&self, name: &str, words: &[String]) -> Result<()> {
        let entry = self.runtime.command(name)?;
        block_on(async {
            let invocation = format!("pix {name}");
            let args =
                ask::read_args(&entry.command.spec, &invocation, words, &self.runtime.directory).await?;
            let scope = Scope::new(&self.runtime, &entry.plugin, Via::Cli);
            let value = entry.run(&scope, args, Via::Cli).await?;
            match self.wants_json {
                true => ui::print_json(&as_json(&self.runtime.vm.lua, &value)?),
                false => ui::print(&entry.render(&scope, value).await?),
            }
            Ok(())
        })
    }

    /// A script may return a value for `--json`, and after it the text for people.
    pub fn run_script(&self, source: Source, words: &[String]) -> Result<()> {
        let lua = &self.runtime.vm.lua;
        let script = Plugin::new(&self.runtime, source)?;
        let arg = lua.create_sequence_from(words.iter().map(String::as_str))?;
        arg.raw_set(0, script.source.file.label(&self.runtime.directory.paths))?;
        script.environment.raw_set("arg", arg)?;
        let chunk = script.compile(&self.runtime)?;
        block_on(async {
            let words: Variadic<_> = words.iter().map(String::as_str).collect();
            let mut results = Scope::new(&self.runtime, &script, Via::Cli).call(&chunk, words).await?;
            let shown = if self.wants_json { results.pop_front() } else { results.drain(..).take(2).last() };
            self.print(shown.into_iter().collect())
        })
    }

    /// Like Lua's own prompt, takes an expression or statements.
    pub fn eval(&self, code: &str) -> Result<()> {
        let source = Source { name: "eval".into(), origin: Origin::User, file: File::Disk("eval".into()) };
        let script = Plugin::new(&self.runtime, source)?;
        let compile = |code: &str| self.runtime.vm.compile(code.as_bytes(), "eval", &script.environment);
        let chunk = compile(&format!("return {code}")).or_else(|_| compile(code))?;
        block_on(async { self.print(Scope::new(&self.runtime, &script, Via::Cli).call(&chunk, ()).await?) })
    }

    fn print(&self, values: MultiValue) -> Result<()> {
        let lua = &self.runtime.vm.lua;
        if self.wants_json {
            ui::print_json(&as_json(lua, values.front().unwrap_or(&Value::Nil))?);
        } else {
            let texts: Result<Vec<_>> = values.iter().map(|value| as_text(lua, value)).collect();
            ui::print(texts?.join("\t").trim_end_matches('\t'));
        }
        Ok(())
    }
}

/// A signal drops `work`, which lets it clean up, and then ends the program.
fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let executor = executor.context(|| "cannot start".into())?;
    let signal = signals::termination().context(|| "cannot handle signals".into())?;
    let outcome = LocalSet::new().block_on(&executor, async {
        tokio::select! {
            biased;
            signal = signal => Err(signal),
            result = work => Ok(result),
        }
    });
    outcome.unwrap_or_else(|signal| signals::exit(signal))
}
