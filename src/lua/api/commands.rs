//! Defining commands, calling them, and reading a script's arguments.

use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::{Function, Table, Value};

use super::area::Area;
use super::call::Call;
use crate::base::error::{Error, Result};
use crate::lua::json::Data;
use crate::lua::plugin::Command;
use crate::lua::scope::Via;
use crate::plugin::Origin;
use crate::plugin::command::{self, Args, Spec, ask};
use crate::state::workflow::{Attachment, Workflows};

pub fn register(pix: &Area) -> Result<()> {
    pix.function("pix.command", define)?;
    pix.function("pix.commands", definitions)?;
    pix.waiting("pix.call", call)?;
    pix.function("pix.require_person", |call| {
        call.scope.refuse_unless_person(&call.get::<String>(0, "action")?)
    })?;
    pix.waiting("pix.args", script_args)
}

fn define(call: Call) -> Result<()> {
    let definition = call.table(0, "definition")?;
    let (data, mut completers) =
        (without(&call, &definition, &["run", "render", "stream"])?, BTreeMap::new());
    if let Value::Table(params) = data.get("params")? {
        data.set("params", split_off_completers(&call, &params, &mut completers)?)?;
    }
    let is_builtin = call.scope.plugin.source.origin == Origin::Builtin;
    let spec = Spec { is_builtin, ..call.convert(&Value::Table(data), "definition")? };
    spec.check().map_err(|why| call.bad("definition", why))?;
    let run = call.as_function(&definition.get("run")?, "definition.run")?;
    let optional = |key: &str| {
        let given = definition.get::<Option<Value>>(key)?;
        given.map(|given| call.as_function(&given, &format!("definition.{key}"))).transpose()
    };
    let (render, stream) = (optional("render")?, optional("stream")?);
    // Whoever lists the commands expects a text.
    let definition = match definition.get("description")? {
        Value::Table(_) => without(&call, &definition, &[])
            .and_then(|copy| Ok(copy.set("description", &*spec.description).map(|()| copy)?))?,
        _ => definition,
    };
    let commands = &mut call.registered()?.commands;
    if commands.iter().any(|command| command.spec.name == spec.name) {
        return Err(call.bad("definition", format!("this plugin already has a command `{}`", spec.name)));
    }
    commands.push(Rc::new(Command { spec, run, render, stream, completers, definition }));
    Ok(())
}

fn without(call: &Call, table: &Table, keys: &[&str]) -> Result<Table> {
    let is_kept = |key: &Value| key.as_string().is_none_or(|key| keys.iter().all(|dropped| key != dropped));
    Ok(call.lua.create_table_from(table.pairs::<Value, Value>().flatten().filter(|(key, _)| is_kept(key)))?)
}

/// Returns the parameters as plain data.
fn split_off_completers(
    call: &Call,
    params: &Table,
    completers: &mut BTreeMap<String, Function>,
) -> Result<Table> {
    let plain = without(call, params, &[])?;
    for (index, param) in params.pairs::<Value, Table>().flatten() {
        if let Some(complete) = param.get::<Option<Value>>("complete")? {
            let name = param.get::<String>("name").unwrap_or_default();
            completers.insert(name, call.as_function(&complete, "definition.params.complete")?);
            plain.set(index, without(call, &param, &["complete"])?)?;
        }
    }
    Ok(plain)
}

fn definitions(call: Call) -> Result<Table> {
    if call.is_loading() {
        return Err(call.not_while_loading());
    }
    let commands = call.scope.runtime.commands().into_iter();
    Ok(call.lua.create_table_from(commands.map(|(name, entry)| (name, entry.command.definition.clone())))?)
}

async fn call(call: Call) -> Result<Value> {
    let entry = call.scope.runtime.command(&call.get::<String>(0, "name")?)?;
    let args = entry.validate(call.get::<Option<Args>>(1, "args")?.unwrap_or_default())?;
    entry.run(&call.scope, args, Via::Call).await
}

async fn script_args(call: Call) -> Result<Data<Args>> {
    let script = &call.scope.plugin;
    let words = script.environment.raw_get::<Option<Vec<String>>>("arg")?;
    let words = words.ok_or_else(|| Error::failed("pix.args is for scripts; a command declares `params`"))?;
    let description = call.get::<Option<_>>(1, "description")?.unwrap_or_default();
    let params = split_off_completers(&call, &call.table(0, "params")?, &mut BTreeMap::new())?;
    let spec = Spec {
        name: script.source.name.clone(),
        description,
        params: if params.is_empty() { Vec::new() } else { call.convert(&Value::Table(params), "params")? },
        ..Spec::default()
    };
    command::check::check_params(&spec.params).map_err(|why| call.bad("params", why))?;
    let invocation = format!("pix run {}.lua", spec.name);
    let read = async || ask::read_args(&spec, &invocation, &words, &call.catalog()).await;
    let Some(attempt) = call.scope.runtime.attempt.get() else { return read().await.map(Data) };
    let (db, workflow) = (call.scope.runtime.state()?, attempt.workflow.borrow().clone());
    if let Some(serde_json::Value::Object(earlier)) =
        Workflows(&db).attachment(&workflow, Attachment::ParsedArgs)?
    {
        return Ok(Data(earlier));
    }
    let args = read().await?;
    Workflows(&db).attach(&workflow, Attachment::ParsedArgs, &args.clone().into()).map(|()| Data(args))
}
