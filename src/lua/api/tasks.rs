//! Doing several things at once.

use futures_util::future::{select_all, try_join_all};
use mlua::{Function, MultiValue, Table, Value};

use super::{Area, Call};
use crate::error::{Error, Kind, Result};
use crate::lua::json;
use crate::util::duration::{self, Span};

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.sleep", sleep)?;
    pix.waiting("pix.timeout", timeout)?;
    pix.waiting("pix.all", all)?;
    pix.waiting("pix.race", race)
}

async fn sleep(call: Call) -> Result<()> {
    tokio::time::sleep(call.get::<Span>(0, "seconds")?.0).await;
    Ok(())
}

async fn timeout(call: Call) -> Result<MultiValue> {
    let (Span(limit), function) = (call.get(0, "seconds")?, call.function(1, "fn")?);
    tokio::time::timeout(limit, call.scope.call(&function, ())).await.unwrap_or_else(|_| {
        Err(Error::new(Kind::Timeout, format!("timed out after {}", duration::brief(limit))))
    })
}

fn functions(call: &Call) -> Result<Vec<Function>> {
    let items = call.table(0, "fns")?.sequence_values::<Value>().collect::<mlua::Result<Vec<_>>>()?;
    items.iter().zip(1..).map(|(item, index)| call.as_function(item, &format!("fns[{index}]"))).collect()
}

async fn first_result(call: &Call, function: &Function) -> Result<Value> {
    Ok(call.scope.call(function, ()).await?.pop_front().unwrap_or_default())
}

async fn all(call: Call) -> Result<Table> {
    let functions = functions(&call)?;
    let results = try_join_all(functions.iter().map(|function| first_result(&call, function))).await?;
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
        select_all(functions.iter().map(|function| Box::pin(first_result(&call, function)))).await;
    Ok((result?, index + 1))
}
