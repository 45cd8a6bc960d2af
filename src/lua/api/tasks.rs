//! Doing several things at once.

use std::rc::Rc;

use futures_util::future::{select_all, try_join_all};
use mlua::{AnyUserData, Function, MultiValue, Table, UserDataFields, Value};
use serde::Deserialize;

use super::area::Area;
use super::call::Call;
use crate::base::duration::{self, Span};
use crate::base::error::{Error, Kind, Result};
use crate::base::lock::Lock;
use crate::base::waiting::{self, Deadline};
use crate::lua::task_handle::Task;
use crate::lua::{json, tasks};

pub fn register(pix: &Area) -> Result<()> {
    let methods = pix.apart("task")?;
    methods.waiting("task:wait", |call| async move { task_of(&call)?.wait().await })?;
    methods.function("task:cancel", |call| task_of(&call).map(|task| task.cancel()))?;
    pix.lua.register_userdata_type::<Rc<Task>>(|task| task.add_meta_field("__index", methods.table))?;
    pix.function("pix.task", task)?;
    pix.function("pix.every", every)?;
    pix.function("pix.cron_delay", cron_delay)?;
    pix.waiting("pix.sleep", sleep)?;
    pix.waiting("pix.timeout", timeout)?;
    pix.waiting("pix.lock", lock)?;
    pix.waiting("pix.all", all)?;
    pix.waiting("pix.race", race)
}

fn task_of(call: &Call) -> Result<Rc<Task>> {
    let task = call.raw(0).as_userdata().and_then(|handle| handle.borrow::<Rc<Task>>().ok());
    task.map(|task| Rc::clone(&task))
        .ok_or_else(|| call.expected("a task (call it with a colon)", call.raw(0), "self"))
}

fn task(call: Call) -> Result<AnyUserData> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        lasting: bool,
    }
    let (function, Options { lasting }) = (call.function(0, "fn")?, call.options(1)?);
    if call.is_loading() {
        return Err(call.not_while_loading());
    }
    Ok(call.lua.create_any_userdata(tasks::spawn(&call.scope, function, lasting))?)
}

fn every(call: Call) -> Result<AnyUserData> {
    let (Span(period), function) = (call.get(0, "seconds")?, call.function(1, "fn")?);
    if period.is_zero() {
        return Err(call.bad("seconds", "it must be more than 0"));
    }
    let task = Task::within(&call.scope.cancelled);
    match call.is_loading() {
        true => call.registered()?.timers.push((task.clone(), period, function)),
        false => tasks::repeat(&call.scope, task.clone(), period, function),
    }
    Ok(call.lua.create_any_userdata(task)?)
}

fn cron_delay(call: Call) -> Result<f64> {
    let (expression, now) = (call.get::<String>(0, "expression")?, jiff::ZonedDateTime::now());
    let next = expression
        .parse::<croner::Cron>()
        .map_err(|why| why.to_string())
        .and_then(|cron| cron.find_next_occurrence(&now, false).map_err(|_| "that time never comes".into()));
    let next = next.map_err(|why| {
        Error::usage(format!("bad cron expression: {why}")).hint("For example: '*/15 9-17 * * mon-fri'")
    })?;
    Ok(now.duration_until(&next).as_secs_f64())
}

async fn sleep(call: Call) -> Result<()> {
    tokio::time::sleep(call.get::<Span>(0, "seconds")?.0).await;
    Ok(())
}

async fn timeout(call: Call) -> Result<MultiValue> {
    let (Span(limit), function) = (call.get(0, "seconds")?, call.function(1, "fn")?);
    let deadline = Deadline::after(limit);
    tokio::time::timeout_at(deadline.end().into(), call.scope.call(&function, ())).await.unwrap_or_else(
        |_| Err(Error::new(Kind::Timeout, format!("timed out after {}", duration::brief(deadline.timeout)))),
    )
}

async fn lock(call: Call) -> Result<MultiValue> {
    let (name, function) = (call.get::<String>(0, "name")?, call.function(1, "fn")?);
    let (folder, key) =
        (call.directory().paths.locks(), format!("plugin {}/{name}", call.scope.plugin.name()));
    let what = format!("the lock `{name}` of {}", call.scope.plugin.name());
    // `--timeout` does not end this wait: a delegation's set-up and clean-up must not stop halfway.
    let taking = Lock::acquire(&folder, &key);
    let _held =
        if call.scope.runtime.surface.is_host() { taking.await } else { waiting::said(&what, taking).await }?;
    call.scope.call(&function, ()).await
}

fn functions(call: &Call) -> Result<Vec<Function>> {
    let items = call.table(0, "fns")?.sequence_values::<Value>().collect::<mlua::Result<Vec<_>>>()?;
    items.iter().zip(1..).map(|(item, index)| call.as_function(item, &format!("fns[{index}]"))).collect()
}

async fn first_result(call: &Call, (position, function): (usize, &Function)) -> Result<Value> {
    let mut scope = call.scope.clone();
    scope.place.branch = format!("{}/{position}", scope.place.branch).into();
    Ok(scope.call(function, ()).await?.pop_front().unwrap_or_default())
}

async fn all(call: Call) -> Result<Table> {
    let functions = functions(&call)?;
    let results =
        try_join_all(functions.iter().enumerate().map(|function| first_result(&call, function))).await?;
    let table = call.lua.create_sequence_from(results)?;
    json::mark_as_array(&call.lua, &table)?;
    Ok(table)
}

async fn race(call: Call) -> Result<(Value, usize)> {
    let functions = functions(&call)?;
    if functions.is_empty() {
        return Err(call.bad("fns", "the list is empty"));
    }
    let (result, index, _) =
        select_all(functions.iter().enumerate().map(|function| Box::pin(first_result(&call, function))))
            .await;
    Ok((result?, index + 1))
}
