//! Runs the commands that plugins register.

use std::collections::BTreeMap;
use std::env;
use std::io::{self, IsTerminal};
use std::rc::Rc;

use mlua::{Lua, Value};
use serde_json::json;

use super::json::{self, Data};
use super::plugin::{Command, Plugin};
use super::runtime::{Runtime, Surface};
use super::scope::{Scope, Via};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::client::sessions::catalog::Catalog;
use crate::plugin::command::complete::{self, Candidate};
use crate::plugin::command::{self, Args, Param, Spec};

#[derive(Clone)]
pub struct PluginCommand {
    pub plugin: Rc<Plugin>,
    pub command: Rc<Command>,
}

impl Runtime {
    /// A later plugin's command replaces an earlier one's.
    pub fn commands(self: &Rc<Self>) -> BTreeMap<String, PluginCommand> {
        self.load_the_rest();
        self.loaded_commands()
    }

    pub fn load_the_rest(self: &Rc<Self>) {
        if self.only_for.take().is_some() {
            self.refresh(false);
        }
    }

    /// Among the plugins' commands and `more`.
    pub async fn complete(self: &Rc<Self>, more: Vec<Spec>, words: &[String]) -> Vec<Candidate> {
        let (specs, catalog) = ([self.specs(), more].concat(), Catalog { is_shell: false, ..self.catalog() });
        let ask = async |spec: &Spec, param: &Param| {
            let entry = self.command(&spec.name).ok()?;
            let function = entry.command.completers.get(&param.name)?;
            let scope = Scope::new(self, &entry.plugin, Via::Event);
            let values = scope.call(function, context(&scope, Via::Call).ok()?).await.ok()?.pop_front()?;
            serde_json::from_value(as_json(&self.vm.lua, &values).ok()?).ok()
        };
        complete::complete(&specs, words, &catalog, ask).await
    }

    /// For a shell, which runs one command.
    pub fn first_command(self: &Rc<Self>, name: &str) -> Result<PluginCommand> {
        self.only_for.replace(Some(name.to_owned()));
        self.loaded_commands().remove(name).map_or_else(|| self.command(name), Ok)
    }

    fn loaded_commands(self: &Rc<Self>) -> BTreeMap<String, PluginCommand> {
        let mut commands = BTreeMap::new();
        for plugin in self.plugins() {
            for command in &plugin.registered.borrow().commands {
                commands.insert(
                    command.spec.name.clone(),
                    PluginCommand { plugin: plugin.clone(), command: command.clone() },
                );
            }
        }
        commands
    }

    pub fn specs(self: &Rc<Self>) -> Vec<Spec> {
        self.commands().into_values().map(|entry| entry.command.spec.clone()).collect()
    }

    pub fn command(self: &Rc<Self>, name: &str) -> Result<PluginCommand> {
        let mut commands = self.commands();
        commands.remove(name).ok_or_else(|| {
            let names = commands.keys().map(String::as_str).chain(command::RESERVED.iter().copied());
            let near = text::did_you_mean(name, names).map(|near| near + " ").unwrap_or_default();
            let hint = near + "`pix --help` lists the commands, and `pix sessions` the sessions.";
            Error::usage(format!("there is no command `{}`", text::one_line(name))).hint(hint)
        })
    }
}

impl PluginCommand {
    /// For arguments that come by name, from a model or from Lua.
    pub fn validate(&self, args: Args) -> Result<Args> {
        let spec = &self.command.spec;
        command::values::validate(&spec.params, args, |param| format!("`{}`", param.name))
            .map_err(|error| error.within(&spec.name))
    }

    /// `args` have been validated.
    pub async fn run(&self, scope: &Scope, args: Args, via: Via) -> Result<Value> {
        let scope = Scope { plugin: self.plugin.clone(), ..scope.clone() };
        let context = context(&scope, via)?;
        Ok(scope.call(&self.command.run, (Data(args), context)).await?.pop_front().unwrap_or_default())
    }

    /// The text for people and models.
    pub async fn render(&self, scope: &Scope, value: Value) -> Result<String> {
        let rendered = match &self.command.render {
            Some(render) => scope.call(render, (value, context(scope, scope.origin)?)).await?.pop_front(),
            None => Some(value),
        };
        as_text(&scope.runtime.vm.lua, &rendered.unwrap_or_default()).map_err(|error| self.blame(error))
    }

    /// Places an error about the command's result at its `run`.
    pub fn blame(&self, error: Error) -> Error {
        let info = self.command.run.info();
        let place =
            |file: String| format!("{}:{}", file.trim_start_matches('@'), info.line_defined.unwrap_or(1));
        Error { location: info.source.map(place), ..error }
    }
}

pub fn context(scope: &Scope, via: Via) -> Result<Data<serde_json::Value>> {
    let session = scope.runtime.current_session()?;
    let (wants_json, is_terminal) = match scope.runtime.surface {
        Surface::Shell { wants_json } if via == Via::Cli => (wants_json, io::stdout().is_terminal()),
        _ => (false, false),
    };
    let cwd = env::current_dir().ok().map(|cwd| cwd.to_string_lossy().into_owned());
    Ok(Data(
        json!({ "via": via, "session": session, "cwd": cwd, "json": wants_json, "terminal": is_terminal }),
    ))
}

pub fn as_json(lua: &Lua, value: &Value) -> Result<serde_json::Value> {
    json::from_lua(lua, value).map_err(|why| Error::failed(format!("cannot show the result: {why}")))
}

pub fn as_text(lua: &Lua, value: &Value) -> Result<String> {
    match value {
        Value::Nil => Ok(String::new()),
        Value::Table(table)
            if table.metatable().is_none_or(|meta| !meta.contains_key("__tostring").unwrap_or(false)) =>
        {
            Ok(format!("{:#}", as_json(lua, value)?))
        }
        Value::String(text) => Ok(text.to_string_lossy()),
        null if null.is_null() => Ok("null".into()),
        other => Ok(other.to_string()?),
    }
}
