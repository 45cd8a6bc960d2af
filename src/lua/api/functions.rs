//! Makes the API's Lua functions when they are first used. A short command needs a handful of some two hundred.

use std::cell::RefCell;
use std::ffi::c_void;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use mlua::{Function, Lua, MultiValue, Table, Value};
use tracing::Instrument;

use super::call::Call;
use crate::base::error::Result;
use crate::base::signals;
use crate::lua::errors;

/// These yield only where Lua can, so a loading plugin may call them.
const NEED_NOT_YIELD: &[&str] = &["pix.store.set", "pix.store.delete", "pix.store.update"];

/// Whether the call succeeded, and its results or its error.
pub type Finished = mlua::Result<(bool, MultiValue)>;
type PlainBody = Box<dyn Fn(&Lua, Result<Call>) -> Finished>;
type WaitingBody = Box<dyn Fn(Lua, Result<Call>) -> LocalBoxFuture<'static, Finished>>;

/// Not generic, so that the binary has mlua's glue once and not for each function.
pub enum Body {
    Plain(PlainBody),
    Waiting(WaitingBody),
}

struct Declared {
    table: *const c_void,
    key: &'static str,
    name: &'static str,
    body: Body,
}

pub struct Functions {
    unmade: RefCell<Vec<Declared>>,
    /// All waiting functions share this one, because mlua compiles a chunk for each async function.
    dispatcher: Function,
    waiting: Rc<RefCell<Vec<(&'static str, WaitingBody)>>>,
}

impl Functions {
    pub fn new(lua: &Lua) -> Result<Rc<Self>> {
        let waiting = Rc::<RefCell<Vec<(&'static str, WaitingBody)>>>::default();
        let known = waiting.clone();
        let dispatcher = lua.create_async_function(move |lua, (tag, args): (usize, MultiValue)| {
            let (name, body) = &known.borrow()[tag];
            let call = Call::new(&lua, name, args).and_then(|call| match call.is_loading() {
                true if !NEED_NOT_YIELD.contains(name) => Err(call.not_while_loading()),
                _ => Ok(call),
            });
            // So that a `<close>` handler can finish its calls after Ctrl+C.
            signals::also_in_clean_up(
                body(lua, call).instrument(tracing::debug_span!("call", function = %name)),
            )
        })?;
        Ok(Rc::new(Self { unmade: RefCell::default(), dispatcher, waiting }))
    }

    pub fn declare(&self, table: &Table, key: &'static str, name: &'static str, body: Body) {
        self.unmade.borrow_mut().push(Declared { table: table.to_pointer(), key, name, body });
    }

    /// For the API's tables. `pairs` sees all of their functions.
    pub fn metatable(self: &Rc<Self>, lua: &Lua) -> mlua::Result<Table> {
        let [for_index, for_assignment, for_pairs] = [(); 3].map(|()| self.clone());
        let index = lua.create_function(move |lua, (table, key): (Table, Value)| {
            for_index.make(lua, &table, |wanted| key.as_string().is_some_and(|key| key == wanted))?;
            table.raw_get::<Value>(key)
        })?;
        // Or a function that a plugin has set to nil would come back.
        let assign = lua.create_function(move |lua, (table, key, value): (Table, Value, Value)| {
            for_assignment.make(lua, &table, |wanted| key.as_string().is_some_and(|key| key == wanted))?;
            table.raw_set(key, value)
        })?;
        let pairs = lua.create_function(move |lua, table: Table| {
            for_pairs.make(lua, &table, |_| true)?;
            Ok((lua.globals().raw_get::<Value>("next")?, table))
        })?;
        lua.create_table_from([("__index", index), ("__newindex", assign), ("__pairs", pairs)])
    }

    /// One that a plugin has replaced with `rawset` stays replaced.
    fn make(&self, lua: &Lua, table: &Table, is_wanted: impl Fn(&str) -> bool) -> mlua::Result<()> {
        let address = table.to_pointer();
        let is_due = |one: &mut Declared| one.table == address && is_wanted(one.key);
        let due: Vec<_> = self.unmade.borrow_mut().extract_if(.., is_due).collect();
        for Declared { key, name, body, .. } in due {
            let (function, tag) = match body {
                Body::Plain(body) => {
                    (lua.create_function(move |lua, args| body(lua, Call::new(lua, name, args)))?, None)
                }
                Body::Waiting(body) => {
                    let mut waiting = self.waiting.borrow_mut();
                    waiting.push((name, body));
                    (self.dispatcher.clone(), Some(waiting.len() - 1))
                }
            };
            if table.raw_get::<Value>(key)?.is_nil() {
                table.raw_set(key, errors::raising(lua, function, tag)?)?;
            }
        }
        Ok(())
    }
}
