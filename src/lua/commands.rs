//! Runs the commands that plugins register.

use std::collections::BTreeMap;
use std::env;
use std::rc::Rc;

use mlua::{Lua, Value};
use serde_json::json;

use super::errors;
use super::json::{self, Data};
use super::loader::Need;
use super::plugin::{Command, Plugin};
use super::runtime::{Runtime, Surface};
use super::scope::{Scope, Via};
use crate::base::error::{Error, Result};
use crate::base::streams;
use crate::client::sessions::catalog::Catalog;
use crate::plugin::command::complete::{self, Candidate};
use crate::plugin::command::{self, Args, Headline, INTERNAL_GROUP, Param, Spec, unknown};

const UNTRUSTED: &str = "This project's plugins do not run yet. Read them, then run `pix plugin trust`.";

#[derive(Clone)]
pub struct PluginCommand {
    pub plugin: Rc<Plugin>,
    pub command: Rc<Command>,
}

impl Runtime {
    /// Whether models are offered the command.
    pub fn is_tool(&self, spec: &Spec) -> bool {
        spec.tool && !self.config().tools.disabled.contains(&spec.name)
    }

    /// A later plugin's command replaces an earlier one's.
    pub fn commands(self: &Rc<Self>) -> BTreeMap<String, PluginCommand> {
        let commands = self.commands_of(Need::Everything);
        commands.into_iter().map(|entry| (entry.command.spec.name.clone(), entry)).collect()
    }

    pub fn headlines(self: &Rc<Self>) -> Vec<Headline> {
        self.plugins(Need::Nothing);
        let is_listed = |command: &Headline| command.group.as_deref() != Some(INTERNAL_GROUP);
        self.declared_commands().into_iter().filter(is_listed).collect()
    }

    pub fn command(self: &Rc<Self>, name: &str) -> Result<PluginCommand> {
        let found =
            self.commands_of(Need::Command(name)).into_iter().rfind(|entry| entry.command.spec.name == name);
        found.ok_or_else(|| match unknown::error(name, &self.headlines()) {
            error if self.has_untrusted_plugins() => error.and_hint(UNTRUSTED),
            error => error,
        })
    }

    /// Among the plugins' commands and `more`. `words` end with the one being typed, which may be empty.
    pub async fn complete(self: &Rc<Self>, more: &[Spec], words: &[String]) -> Vec<Candidate> {
        let catalog = Catalog { is_shell: false, ..self.catalog() };
        let (name, rest) = match words {
            [] => return Vec::new(),
            [typed] => {
                return complete::names(
                    &[self.headlines(), more.iter().map(Spec::headline).collect()].concat(),
                    typed,
                );
            }
            [name, rest @ ..] => (name, rest),
        };
        if let Some(spec) = more.iter().find(|spec| spec.name == *name) {
            return complete::arguments(spec, rest, &catalog, async |_| None).await;
        }
        let Ok(entry) = self.command(name) else { return Vec::new() };
        let ask = async |param: &Param| {
            let function = entry.command.completers.get(&param.name)?;
            let scope = Scope::new(self, &entry.plugin, Via::Event);
            let values = scope.call(function, context(&scope, Via::Call).ok()?).await.ok()?.pop_front()?;
            serde_json::from_value(as_json(&self.vm.lua, &values).ok()?).ok()
        };
        complete::arguments(&entry.command.spec, rest, &catalog, ask).await
    }

    fn commands_of(self: &Rc<Self>, need: Need) -> Vec<PluginCommand> {
        let of = |plugin: Rc<Plugin>| {
            let commands = plugin.registered.borrow().commands.clone();
            commands.into_iter().map(move |command| PluginCommand { plugin: plugin.clone(), command })
        };
        self.plugins(need).into_iter().flat_map(of).collect()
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
        let is_given = |param: &&Param| {
            args.get(&param.name)
                .is_some_and(|value| Some(value) != param.default.as_ref() && *value != json!([]))
        };
        let mut withheld =
            self.command.spec.params.iter().filter(|param| via == Via::Tool && !param.is_for_models());
        if let Some(param) = withheld.find(is_given) {
            return Err(Error::usage(format!("only a person or a script can give `{}`", param.name)));
        }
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
        Error { location: errors::first_line_of(&self.command.run), ..error }
    }
}

pub fn context(scope: &Scope, via: Via) -> Result<Data<serde_json::Value>> {
    let session = scope.runtime.current_session()?;
    let (wants_json, is_terminal) = match scope.runtime.surface {
        Surface::Shell { wants_json } if via == Via::Cli => (wants_json, streams::stdout().is_terminal),
        _ => (false, false),
    };
    let cwd = env::current_dir().ok().map(|cwd| cwd.to_string_lossy().into_owned());
    let tier = scope.runtime.tier();
    Ok(Data(json!({
        "via": via, "session": session, "cwd": cwd, "json": wants_json, "terminal": is_terminal, "tier": tier,
    })))
}

pub fn as_json(lua: &Lua, value: &Value) -> Result<serde_json::Value> {
    json::from_lua(lua, value).map_err(|why| Error::failed(format!("cannot show the result: {why}")))
}

/// A table that does not say itself how it is to be shown.
pub fn is_plain_table(value: &Value) -> bool {
    let has_own_text = |meta: mlua::Table| meta.contains_key("__tostring").unwrap_or(false);
    value.as_table().is_some_and(|table| !table.metatable().is_some_and(has_own_text))
}

pub fn as_text(lua: &Lua, value: &Value) -> Result<String> {
    match value {
        Value::Nil => Ok(String::new()),
        _ if is_plain_table(value) => Ok(format!("{:#}", as_json(lua, value)?)),
        Value::String(text) => Ok(text.to_string_lossy()),
        null if null.is_null() => Ok("null".into()),
        other => Ok(other.to_string()?),
    }
}
