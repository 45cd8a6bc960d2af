//! What `pix plugin list`, `pix plugin check` and `pix doctor` need to know about the plugins.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Shell;
use crate::base::error::{Context, Error, Result};
use crate::lua::commands::as_json;
use crate::lua::loader::Need;
use crate::lua::plugin::{Handler, Plugin};
use crate::lua::scope::{Scope, Via};
use crate::lua::slot::Slot;
use crate::plugin::{Activation, Origin, Source};
use crate::ui;
use crate::ui::check::{Check, Health};

const CHECK_TIME: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub struct Listing {
    pub name: String,
    pub origin: Origin,
    pub source: String,
    pub status: String,
    pub commands: Vec<String>,
    pub error: Option<String>,
}

impl Shell {
    pub fn listings(&self) -> Vec<Listing> {
        self.runtime.slots.borrow().iter().map(|slot| self.listing(slot)).collect()
    }

    /// Loads a file that need not be in a plugins folder.
    pub fn try_plugin(&self, source: Source) -> Listing {
        let mut slot = Slot::new(source, Activation::Active);
        self.runtime.try_out(&mut slot);
        self.listing(&slot)
    }

    pub fn setting(&self, plugin: &str, key: &str) -> Option<Value> {
        self.runtime.config().settings(plugin).shift_remove(key)
    }

    pub fn config_problems(&self) -> Vec<Error> {
        self.runtime.config_problems()
    }

    /// On the plugins, and those that the plugins add.
    pub fn checks(&self) -> Result<Vec<Check>> {
        let plugins = self.runtime.plugins(Need::Everything);
        let mut checks = vec![Check::ok("plugins", format!("{} loaded", plugins.len()))];
        checks.extend(
            self.runtime.load_failures().into_iter().map(|error| Check::from_error("plugins", error)),
        );
        if self.runtime.has_untrusted_plugins() {
            checks.push(Check::warning(
                "plugins",
                "this project's are not trusted",
                "Read them, then run `pix plugin trust`.",
            ));
        }
        checks.extend(command_clashes(&plugins));
        self.block_on(async {
            for plugin in &plugins {
                let handlers = plugin.registered.borrow().checks.clone();
                for handler in handlers {
                    let outcome = self.run_check(plugin, &handler).await;
                    checks.push(outcome.unwrap_or_else(|error| Check::from_error(&handler.name, error)));
                }
            }
            Ok(())
        })?;
        Ok(checks)
    }

    async fn run_check(&self, plugin: &Rc<Plugin>, handler: &Handler) -> Result<Check> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Verdict {
            status: Health,
            message: String,
            hint: Option<String>,
        }
        let scope = Scope::new(&self.runtime, plugin, Via::Cli);
        let _ends_its_tasks = scope.cancelled.clone().drop_guard();
        let mut results =
            scope.call_within(handler.timeout.unwrap_or(CHECK_TIME), &handler.function, ()).await?;
        match as_json(&self.runtime.vm.lua, &results.pop_front().unwrap_or_default())? {
            Value::Null | Value::Bool(true) => Ok(Check::ok(&handler.name, "ok")),
            Value::Bool(false) => Err(Error::failed(
                results.pop_front().and_then(|why| why.to_string().ok()).unwrap_or("failed".into()),
            )),
            Value::String(message) => Ok(Check::ok(&handler.name, message)),
            verdict => {
                let Verdict { status, message, hint } =
                    serde_json::from_value(verdict).context(|| "its result".into())?;
                Ok(Check { name: handler.name.clone(), status, message, hint })
            }
        }
    }

    fn listing(&self, slot: &Slot) -> Listing {
        let commands = slot.declared().into_iter().flat_map(|declared| declared.commands);
        Listing {
            name: slot.source.name.clone(),
            origin: slot.source.origin,
            source: slot.source.file.label(&self.runtime.directory.paths),
            status: if slot.failed.is_some() {
                "failed".into()
            } else {
                format!("{:?}", slot.activation).to_lowercase()
            },
            commands: commands.map(|command| command.name).collect(),
            error: slot.failed.as_ref().map(|(_, error)| ui::debugged(error, &error.explain())),
        }
    }
}

/// Replacing a command of another origin, such as a built-in one, is taken to be deliberate.
fn command_clashes(plugins: &[Rc<Plugin>]) -> Vec<Check> {
    let (mut winners, mut clashes) = (HashMap::new(), Vec::new());
    for plugin in plugins.iter().rev() {
        let name = plugin.name();
        for command in plugin.declared().commands {
            let winner = *winners.entry(command.name.clone()).or_insert(plugin);
            if winner.name() != name && winner.source.origin == plugin.source.origin {
                let (winner, command) = (winner.name(), command.name);
                let message = format!(
                    "{name} and {winner} both have the command `{command}`, and only {winner}'s runs"
                );
                clashes.push(Check::warning("plugins", message, "Rename one of the two commands."));
            }
        }
    }
    clashes
}
