//! Programs, the log and settings.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use mlua::{Table, Value};
use serde::Deserialize;
use serde_json::Value as Json;

use super::area::Area;
use super::call::Call;
use crate::base::children::{self, Program};
use crate::base::duration::{self, Span};
use crate::base::error::{Error, Kind, Result};
use crate::base::log::Level;
use crate::base::paths;
use crate::lua::commands::{as_json, as_text};
use crate::lua::json::Data;
use crate::lua::scope::Scope;
use crate::plugin::command::{self, Args, Param};
use crate::state::gc;

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.exec", exec)?;
    pix.function("pix.become", become_program)?;
    pix.function("pix.gc", collect_garbage)?;
    pix.function("pix.settings", settings)?;
    // `pix.config` differs from one plugin to the next.
    let config = pix.lua.create_function(|_, (_, key): (Value, Value)| {
        let scope = Scope::current().ok().filter(|_| key.as_string().is_some_and(|key| key == "config"));
        Ok(Data(scope.map(|scope| scope.plugin.settings.clone())))
    })?;
    pix.table.set_metatable(Some(pix.lua.create_table_from([("__index", config)])?))?;
    let area = pix.area("pix.log")?;
    area.function("pix.log.debug", |call| log(&call, Level::Debug))?;
    area.function("pix.log.info", |call| log(&call, Level::Info))?;
    area.function("pix.log.warn", |call| log(&call, Level::Warning))?;
    area.function("pix.log.error", |call| log(&call, Level::Error))
}

fn log(call: &Call, level: Level) -> Result<()> {
    let show = |value: &Value| match value {
        Value::Nil => Ok("nil".into()),
        Value::Table(table)
            if table.metatable().is_none_or(|meta| !meta.contains_key("__tostring").unwrap_or(false)) =>
        {
            as_json(&call.lua, value).map_or_else(|_| Ok(value.to_string()?), |json| Ok(json.to_string()))
        }
        _ => as_text(&call.lua, value),
    };
    call.scope.log(level, &call.all().iter().map(show).collect::<Result<Vec<_>>>()?.join(" "));
    Ok(())
}

fn collect_garbage(call: Call) -> Result<Data<gc::Collected>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        older_than: Option<Span>,
        dry_run: bool,
    }
    let Options { older_than, dry_run } = call.options(0)?;
    gc::collect(&call.directory().paths, older_than.map_or(gc::KEEP, |span| span.0), dry_run).map(Data)
}

fn settings(call: Call) -> Result<Data<Args>> {
    let params: Vec<Param> = call.list(0, "params")?;
    command::check::check_params(&params).map_err(|why| call.bad("params", why))?;
    let plugin = &call.scope.plugin;
    let names: Vec<_> = params.iter().map(|param| param.name.clone()).collect();
    let mut given = plugin.settings.clone();
    given.retain(|key, _| names.contains(key));
    plugin.registered.borrow_mut().settings = Some(names);
    let checked = command::values::validate(&params, given, |param| {
        format!("plugins.{}.{}", plugin.name(), param.name)
    });
    checked
        .map(Data)
        .map_err(|error| call.scope.runtime.config().problem_at(&["plugins", plugin.name()], error.message))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ExecOptions {
    cwd: Option<PathBuf>,
    env: BTreeMap<String, Json>,
    /// Read apart, as it need not be text.
    #[serde(rename = "stdin")]
    _stdin: Option<String>,
    timeout: Option<Span>,
    tail: Option<usize>,
}

async fn exec(call: Call) -> Result<Table> {
    let word = |value: Json, name: &str| match value {
        Json::Number(number) => Ok(number.to_string()),
        other => call.decode::<String>(other, name),
    };
    let argv: Vec<_> =
        call.list(0, "argv")?.into_iter().map(|value| word(value, "argv")).collect::<Result<_>>()?;
    let program = argv.first().cloned().ok_or_else(|| call.bad("argv", "the list is empty"))?;
    let ExecOptions { cwd, env, timeout, tail, .. } = call.options(1)?;
    let stdin = call
        .raw(1)
        .as_table()
        .map(|options| options.get::<Option<mlua::BString>>("stdin"))
        .transpose()?
        .flatten()
        .map(Vec::from);
    let variable = |(name, value)| {
        Ok((name, (value != Json::Bool(false)).then(|| word(value, "opts.env")).transpose()?))
    };
    let env = env.into_iter().map(variable).collect::<Result<_>>()?;
    let cwd = cwd.map(|cwd| paths::expand(&cwd, &call.directory().paths.home));
    let running = children::run(Program { argv, cwd, env, stdin, tail });
    let output = match timeout {
        None => running.await?,
        Some(Span(limit)) => tokio::time::timeout(limit, running).await.map_err(|_| {
            Error::new(Kind::Timeout, format!("{program} timed out after {}", duration::brief(limit)))
        })??,
    };
    let result = call.lua.create_table()?;
    result.raw_set("ok", output.code == 0)?;
    result.raw_set("code", output.code)?;
    result.raw_set("stdout", call.lua.create_string(output.stdout)?)?;
    result.raw_set("stderr", call.lua.create_string(output.stderr)?)?;
    Ok(result)
}

fn become_program(call: Call) -> Result<()> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        cwd: Option<PathBuf>,
    }
    let (argv, Options { cwd }) = (call.list::<String>(0, "argv")?, call.options(1)?);
    let (program, args) = argv.split_first().ok_or_else(|| call.bad("argv", "the list is empty"))?;
    if call.scope.runtime.surface.is_host() || call.is_loading() {
        return Err(Error::failed(format!("only a shell command can hand its terminal to {program}")));
    }
    children::end_all();
    let mut command = std::process::Command::new(program);
    if let Some(cwd) = &cwd {
        command.current_dir(cwd).env("PWD", cwd);
    }
    Err(Error::failed(format!("cannot run {program}: {}", command.args(args).exec()))
        .hint("`pix doctor` checks what is installed."))
}
