//! What is wrong with the plugins and config.toml, and saying so once.

use super::runtime::Runtime;
use super::slot::Slot;
use crate::base::config::Config;
use crate::base::error::Error;
use crate::base::log::{self, Level};
use crate::base::text;
use crate::plugin::{self, Activation, Origin};
use crate::ui;

impl Runtime {
    pub fn load_failures(&self) -> Vec<Error> {
        let describe = |slot: &Slot| {
            let (_, error) = slot.failed.as_ref()?;
            let kept = if slot.good.is_some() { ", and keeps its last good version" } else { "" };
            let message = format!("the plugin {} did not load{kept}: {error}", slot.source.name);
            Some(Error {
                hint: error.hint.clone(),
                traceback: error.traceback.clone(),
                ..Error::failed(message)
            })
        };
        self.slots.borrow().iter().filter_map(describe).collect()
    }

    pub fn has_untrusted_plugins(&self) -> bool {
        self.slots.borrow().iter().any(|slot| slot.activation == Activation::Untrusted)
    }

    pub fn config_problems(&self) -> Vec<Error> {
        if let Some(error) = self.config_error.borrow().clone() {
            return vec![error];
        }
        let config = self.config();
        let mut problems = config.unknown_keys();
        problems.extend(self.unknown_tools(&config));
        // A project's keys are among the user's by now, and are reported with the file that has them.
        problems.extend(config.keys_in(&["plugins"]).flat_map(|name| self.unknown_settings(&config, name)));
        problems.extend(self.unknown_project_settings(&config));
        problems
    }

    pub fn unknown_project_settings(&self, config: &Config) -> Vec<Error> {
        let projects = config.projects.iter().map(|(_, own)| own);
        projects
            .flat_map(|own| own.plugins.keys().flat_map(|name| self.unknown_settings(own, name)))
            .collect()
    }

    /// Each problem is said when it appears, and not again while it lasts.
    pub fn report_problems(&self) {
        let mut problems = [self.config_problems(), self.load_failures()].concat();
        if self.surface.is_host() {
            problems.extend(self.key_clashes());
        }
        if self.surface.is_host() && self.has_untrusted_plugins() {
            let text = "this project's plugins do not run until you allow it with `pix plugin trust`.";
            problems.push(Error::failed(text));
        }
        self.report(&problems);
    }

    /// For a script that may never load the plugins, but reads its own settings.
    pub fn report_config_error(&self) {
        self.report(self.config_error.borrow().as_slice());
    }

    fn report(&self, problems: &[Error]) {
        let known = self.reported.replace(problems.iter().map(Error::explain).collect());
        for problem in problems.iter().filter(|problem| !known.contains(&problem.explain())) {
            let text = problem.explain();
            log::from_lua(Level::Error, None, &problem.with_traceback(&text));
            let shown =
                if self.surface.is_host() { format!("pix: {text}") } else { ui::debugged(problem, &text) };
            self.say(&shown, Level::Warning);
        }
    }

    fn key_clashes(&self) -> Vec<Error> {
        let (winners, mut clashes) = (self.keymaps(), Vec::new());
        for plugin in self.loaded_plugins() {
            for keymap in &plugin.registered.borrow().keys {
                let winner = winners
                    .get(&keymap.key)
                    .map(|(winner, _)| winner.name())
                    .filter(|name| *name != plugin.name());
                let describe = |winner| {
                    format!(
                        "the plugins {} and {winner} both use {}, and {winner} gets it",
                        plugin.name(),
                        keymap.key
                    )
                };
                clashes.extend(winner.map(describe).map(Error::failed));
            }
        }
        clashes
    }

    fn unknown_tools(&self, config: &Config) -> Vec<Error> {
        let commands = if config.tools.disabled.is_empty() { Vec::new() } else { self.declared_commands() };
        let tools: Vec<_> =
            commands.iter().filter(|command| command.is_tool).map(|command| command.name.as_str()).collect();
        // A name that resembles none may belong to a plugin that is off, or to another project.
        let misspelt =
            config.tools.disabled.iter().filter(|name| !tools.contains(&name.as_str())).filter_map(|name| {
                let hint = text::did_you_mean(name, tools.iter().copied())?;
                Some(
                    config
                        .problem_at(&["tools", "disabled"], format!("there is no tool `{name}`"))
                        .hint(hint),
                )
            });
        misspelt.collect()
    }

    fn unknown_settings(&self, config: &Config, name: &str) -> Vec<Error> {
        let (slots, table) = (self.slots.borrow(), ["plugins", name]);
        if !slots.iter().any(|slot| slot.source.name == name) {
            let is_script = plugin::find_script(&self.directory.paths, &format!("{name}.lua")).is_ok();
            let hint = text::did_you_mean(name, slots.iter().map(|slot| slot.source.name.as_str()))
                .filter(|_| !is_script);
            let problem = |hint| config.problem_at(&table, format!("there is no plugin `{name}`")).hint(hint);
            return hint.map(problem).into_iter().collect();
        }
        let in_use = slots.iter().find(|slot| slot.source.name == name && slot.is_in_use());
        let is_builtin = in_use.is_some_and(|slot| slot.source.origin == Origin::Builtin);
        let declared = in_use.and_then(|slot| slot.declared()?.settings).or(is_builtin.then(Vec::new));
        let mut known: Vec<_> = match &declared {
            Some(declared) => declared.iter().map(String::as_str).collect(),
            None => {
                config.keys_in(&table).filter(|key| strsim::damerau_levenshtein(key, "enabled") > 1).collect()
            }
        };
        known.push("enabled");
        config.unknown_in(&table, &known)
    }
}
