//! Adds Rust functions to the `pix` table.

use std::rc::Rc;

use mlua::{Function, IntoLua, IntoLuaMulti, Lua, MultiValue, Table, Value};

use super::call::Call;
use super::functions::{Body, Finished, Functions};
use crate::base::error::Result;
use crate::base::log;
use crate::lua::errors;
use crate::lua::json::Data;

/// A table of the API. Everything is added under its full name, which errors quote.
pub struct Area<'a> {
    pub lua: &'a Lua,
    pub functions: &'a Rc<Functions>,
    pub table: Table,
    name: &'static str,
    metatable: Table,
}

impl<'a> Area<'a> {
    pub fn root(lua: &'a Lua, functions: &'a Rc<Functions>, name: &'static str) -> Result<Self> {
        let (table, metatable) = (lua.create_table()?, functions.metatable(lua)?);
        table.set_metatable(Some(metatable.clone()))?;
        Ok(Self { lua, functions, table, name, metatable })
    }

    pub fn area(&self, name: &'static str) -> Result<Self> {
        let area = self.apart(name)?;
        self.value(name, &area.table).map(|()| area)
    }

    /// A table that is no field of this one.
    pub fn apart(&self, name: &'static str) -> Result<Self> {
        let table = self.lua.create_table()?;
        table.set_metatable(Some(self.metatable.clone()))?;
        Ok(Self { table, name, metatable: self.metatable.clone(), ..*self })
    }

    pub fn value(&self, name: &'static str, value: impl IntoLua) -> Result<()> {
        Ok(self.table.raw_set(self.key_of(name), value)?)
    }

    fn key_of(&self, name: &'static str) -> &'static str {
        &name[self.name.len() + 1..]
    }

    pub fn function<R: IntoLuaMulti>(
        &self,
        name: &'static str,
        body: impl Fn(Call) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add(name, Body::Plain(Box::new(move |lua, call| finish(lua, call.and_then(&body)))))
    }

    /// A function that looks blocking to Lua, and yields underneath.
    pub fn waiting<R: IntoLuaMulti + 'static, F>(&self, name: &'static str, body: fn(Call) -> F) -> Result<()>
    where
        F: Future<Output = Result<R>> + 'static,
    {
        let run = move |lua: Lua, call: Result<Call>| async move {
            finish(&lua, async { body(call?).await }.await)
        };
        self.add(name, Body::Waiting(Box::new(move |lua, call| Box::pin(run(lua, call)))))
    }

    fn add(&self, name: &'static str, body: Body) -> Result<()> {
        self.functions.declare(&self.table, self.key_of(name), name, body);
        Ok(())
    }
}

/// What a `for` loop takes. Lua closes the last value when the loop is left, which drops `source`.
pub type Iterator = (Function, Value, Value, Table);

pub fn iterator<S: 'static, T: serde::Serialize + 'static>(
    lua: &Lua,
    source: S,
    next: impl AsyncFn(&mut S) -> Result<Option<T>> + Copy + 'static,
) -> Result<Iterator> {
    let source = Rc::new(tokio::sync::Mutex::new(Some(source)));
    let to_close = source.clone();
    let step = lua.create_async_function(move |lua, _: MultiValue| {
        let source = source.clone();
        async move {
            let item = match source.lock().await.as_mut() {
                Some(source) => next(source).await,
                None => Ok(None),
            };
            finish(&lua, item.map(Data))
        }
    })?;
    let close = lua.create_function(move |_, _: MultiValue| {
        Ok(to_close.try_lock().map(|mut open| open.take()).is_ok())
    })?;
    let closer = lua.create_table()?;
    closer.set_metatable(Some(lua.create_table_from([("__close", close)])?))?;
    Ok((errors::raising(lua, step, None)?, Value::Nil, Value::Nil, closer))
}

fn finish(lua: &Lua, result: Result<impl IntoLuaMulti>) -> Finished {
    match result {
        Ok(results) => Ok((true, results.into_lua_multi(lua)?)),
        Err(mut error) => {
            // Lua gets the error as a table of text, which cannot hold its causes.
            tracing::debug!("failed: {error}");
            log::causes(&error);
            error.location = error.location.or_else(|| errors::users_line(lua));
            Ok((false, MultiValue::from_iter::<[Value; 1]>([errors::to_lua(lua, &error)?])))
        }
    }
}
