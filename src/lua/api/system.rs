//! The log, the settings and `pix.gc`.

use mlua::{Function, IntoLua, Value};
use serde::Deserialize;

use super::area::Area;
use super::call::Call;
use crate::base::duration::Span;
use crate::base::error::{Error, Result};
use crate::base::log::Level;
use crate::lua::commands::{as_json, as_text, is_plain_table};
use crate::lua::json::Data;
use crate::lua::scope::Scope;
use crate::plugin::command::{self, Args, Param};
use crate::plugin::{project_config, trust};
use crate::state::gc;

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.gc", collect_garbage)?;
    pix.function("pix.settings", settings)?;
    pix.function("pix.config_in", config_in)?;
    // `pix.config` differs from one plugin to the next.
    let metatable = pix.functions.metatable(pix.lua)?;
    let function_named: Function = metatable.raw_get("__index")?;
    let index = pix.lua.create_function(move |lua, (table, key): (Value, Value)| match key.as_string() {
        Some(key) if key == "config" => {
            Data(Scope::current().ok().map(|scope| scope.plugin.settings.clone())).into_lua(lua)
        }
        _ => function_named.call((table, key)),
    })?;
    metatable.raw_set("__index", index)?;
    pix.table.set_metatable(Some(metatable))?;
    let area = pix.area("pix.log")?;
    area.function("pix.log.debug", |call| log(&call, Level::Debug))?;
    area.function("pix.log.info", |call| log(&call, Level::Info))?;
    area.function("pix.log.warn", |call| log(&call, Level::Warning))?;
    area.function("pix.log.error", |call| log(&call, Level::Error))
}

fn log(call: &Call, level: Level) -> Result<()> {
    let show = |value: &Value| match value {
        Value::Nil => Ok("nil".into()),
        _ if is_plain_table(value) => {
            as_json(&call.lua, value).map_or_else(|_| Ok(value.to_string()?), |json| Ok(json.to_string()))
        }
        _ => as_text(&call.lua, value),
    };
    call.scope.log(level, &call.all().iter().map(show).collect::<Result<Vec<_>>>()?.join(" "));
    Ok(())
}

async fn collect_garbage(call: Call) -> Result<Data<gc::Collected>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        older_than: Option<Span>,
        dry_run: bool,
    }
    let Options { older_than, dry_run } = call.options(0)?;
    let paths = &call.directory().paths;
    let collected = gc::collect(paths, older_than.map_or(gc::KEEP, |span| span.0), dry_run)?;
    if !dry_run {
        call.catalog().tidy_index().await?;
    }
    Ok(Data(collected))
}

type Settings = Data<Args>;

fn config_in(call: Call) -> Result<(Settings, Data<Vec<String>>, Settings)> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        needs: Option<String>,
        plugin: Option<String>,
    }
    let (folder, Options { needs, plugin }) = (call.path(0, "folder")?, call.options(1)?);
    let (folder, plugin) =
        (folder.canonicalize().unwrap_or(folder), plugin.as_deref().unwrap_or(call.scope.plugin.name()));
    let paths = &call.directory().paths;
    let projects = trust::around(paths, &folder);
    let config = match needs {
        Some(key) => project_config::load_needing(paths, &projects, plugin, &key)?,
        None => project_config::load(paths, &projects)?,
    };
    let unknown = call.scope.runtime.unknown_project_settings(&config);
    let problems = config.ignored.iter().chain(&unknown).map(Error::explain).collect();
    let projects_own = config.projects.iter().find(|(root, _)| *root == folder);
    let projects_own = projects_own.map(|(_, project)| project.settings(plugin)).unwrap_or_default();
    Ok((Data(config.settings(plugin)), Data(problems), Data(projects_own)))
}

fn settings(call: Call) -> Result<Settings> {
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
    checked.map(Data).map_err(|error| {
        let (config, table) = (call.scope.runtime.config(), ["plugins", plugin.name()]);
        let is_blamed = |key: &str| error.message.contains(&format!("{}.{key}", table.join(".")));
        let project =
            config.projects.iter().map(|(_, own)| own).rfind(|own| own.keys_in(&table).any(is_blamed));
        project.unwrap_or(&config).problem_at(&table, error.message)
    })
}
