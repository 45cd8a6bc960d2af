//! `pix.store`

use std::time::Instant;

use mlua::{Table, Value};
use serde_json::Value as Json;

use super::area::Area;
use super::call::Call;
use crate::base::error::{Error, Result};
use crate::lua::json::{self, Nulls};
use crate::lua::scope::Unasked;
use crate::state::db;
use crate::state::plugin_store::PluginStore;

const MOST_ATTEMPTS: usize = 1_000;

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.store")?;
    area.function("pix.store.get", |call| {
        to_lua(&call, with_store(&call, |store| store.get(&key(&call)?))?.value()?)
    })?;
    area.waiting(
        "pix.store.set",
        |call| async move { set(&call, from_lua(&call, call.raw(1), "value")?).await },
    )?;
    area.waiting("pix.store.delete", |call| async move { set(&call, None).await })?;
    area.function("pix.store.list", list)?;
    area.waiting("pix.store.update", update)
}

/// Looks the database up at each use, as it may have been replaced during a wait.
fn with_store<T>(call: &Call, work: impl FnOnce(PluginStore) -> Result<T>) -> Result<T> {
    work(PluginStore { db: &*call.scope.runtime.state()?, plugin: call.scope.plugin.name() })
}

fn key(call: &Call) -> Result<String> {
    call.get(0, "key")
}

fn to_lua(call: &Call, value: Option<Json>) -> Result<Value> {
    Ok(value.map(|value| json::to_lua(&call.lua, &value, Nulls::Kept)).transpose()?.unwrap_or_default())
}

fn from_lua(call: &Call, value: &Value, name: &str) -> Result<Option<Json>> {
    (!value.is_nil()).then(|| call.convert(value, name)).transpose()
}

async fn set(call: &Call, value: Option<Json>) -> Result<()> {
    let key = key(call)?;
    write(call, |store| store.set(&key, value.as_ref())).await
}

/// While `state.db` is locked, other Lua runs on if this caller can yield, and writes keep their order.
async fn write<T>(call: &Call, change: impl Fn(PluginStore) -> Result<T>) -> Result<T> {
    // An approval must not be stored before it is given.
    if call.scope.unasked.as_ref().is_some_and(|unasked| !unasked.questions.borrow().is_empty()) {
        return Err(Error::failed(Unasked::ENDED));
    }
    let statement = || with_store(call, &change);
    if !call.can_yield {
        return statement();
    }
    let (since, turns) = (Instant::now(), &call.scope.runtime.store_turns);
    // Awaiting even a free lock makes tokio yield now and then, and plugins count on a write not to.
    let _turn = match turns.try_lock() {
        Ok(turn) => turn,
        Err(_) => turns.lock().await,
    };
    db::patiently(since, statement).await
}

fn list(call: Call) -> Result<Table> {
    let table = call.lua.create_table()?;
    let prefix = call.get::<Option<String>>(0, "prefix")?.unwrap_or_default();
    for (key, value) in call.readable("key", with_store(&call, |store| store.list(&prefix))?) {
        table.raw_set(key, to_lua(&call, Some(value))?)?;
    }
    Ok(table)
}

async fn update(call: Call) -> Result<Value> {
    let (key, function) = (key(&call)?, call.function(1, "fn")?);
    for _ in 0..MOST_ATTEMPTS {
        let seen = with_store(&call, |store| store.get(&key))?;
        let new =
            call.scope.call(&function, to_lua(&call, seen.value()?)?).await?.pop_front().unwrap_or_default();
        let json = from_lua(&call, &new, "fn's result")?;
        if write(&call, |store| store.replace(&key, &seen, json.as_ref())).await? {
            return Ok(new);
        }
    }
    Err(call.bad(
        "fn",
        format!("`{key}` changed during each of {MOST_ATTEMPTS} attempts; does it set the key itself?"),
    ))
}
