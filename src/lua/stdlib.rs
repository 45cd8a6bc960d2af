//! Rust's part in adapting Lua's own library. `prelude.lua` has the rest.

use std::process;
use std::rc::Rc;

use mlua::chunk::ChunkMode;
use mlua::{BorrowedBytes, Function, Lua, LuaString, Table, Value};

use super::guard::Guard;
use super::runtime::Surface;
use super::scope::{Scope, Via};
use crate::base::log::Level;
use crate::base::{children, limits, streams};
use crate::ui;

/// Returns the metatable for errors.
pub fn adapt(lua: &Lua, guard: Rc<Guard>, is_host: bool) -> mlua::Result<Table> {
    let native = lua.create_table()?;
    native.raw_set("PENDING", Lua::poll_pending())?;
    native.raw_set("is_host", is_host)?;
    native.raw_set("is_tripped", lua.create_function(move |_, ()| Ok(guard.is_tripped()))?)?;
    native.raw_set("write", lua.create_function(|_, text: BorrowedBytes| write(&text))?)?;
    native.raw_set("exit", lua.create_function(|_, code: i32| exit(code))?)?;
    native.raw_set("note_variable", lua.create_function(|_, name: LuaString| note_variable(&name))?)?;
    native.raw_set("modules", lua.create_function(|_, ()| Ok(scope()?.plugin.modules.clone()))?)?;
    native.raw_set("find_module", lua.create_function(|_, name: String| find_module(&name))?)?;
    if streams::are_adopted() {
        let before_opening = |_: &Lua, path: LuaString| {
            streams::before_opening(path.to_string_lossy().as_ref());
            Ok(())
        };
        native.raw_set("before_opening", lua.create_function(before_opening)?)?;
    }
    let compiled =
        lua.load(&include_bytes!(concat!(env!("OUT_DIR"), "/prelude.luac"))[..]).set_mode(ChunkMode::Binary);
    // Lua refuses bytecode that was made on another kind of machine, as in a cross build.
    let from_source = |_| lua.load(include_str!("prelude.lua")).set_name("=pix").into_function();
    compiled.into_function().or_else(from_source)?.call(native)
}

fn scope() -> mlua::Result<Scope> {
    Scope::current().map_err(mlua::Error::runtime)
}

fn write(text: &[u8]) -> mlua::Result<()> {
    let scope = scope()?;
    if let Some(printed) =
        scope.printed.as_ref().filter(|_| !scope.ended.as_ref().is_some_and(|ended| ended.is_cancelled()))
    {
        let mut printed = printed.borrow_mut();
        let room = limits::MESSAGE_BYTES.saturating_sub(printed.len());
        printed.extend(text.iter().take(room));
        return Ok(());
    }
    match (&scope.runtime.surface, scope.origin) {
        // What a plugin prints as it loads is no part of a command's result.
        (Surface::Host(_), _) | (_, Via::Load) => {
            scope.log(Level::Info, String::from_utf8_lossy(text).trim_end())
        }
        (Surface::Shell { .. }, _) => ui::write(text),
    }
    Ok(())
}

/// What a plugin declares may depend on the variables that it reads as it loads.
fn note_variable(name: &LuaString) -> mlua::Result<()> {
    if let Some(scope) = Scope::current().ok().filter(|scope| scope.origin == Via::Load) {
        scope.plugin.inputs.borrow_mut().variables.insert(name.to_string_lossy());
    }
    Ok(())
}

/// Returns only where Lua may not end the program.
fn exit(code: i32) -> mlua::Result<()> {
    let scope = scope()?;
    if !scope.runtime.surface.is_host() && scope.origin != Via::Load {
        children::end_all();
        process::exit(code);
    }
    Ok(())
}

/// The module's chunk; else false and why it does not compile; else nil and where it was looked for.
fn find_module(name: &str) -> mlua::Result<(Value, String)> {
    let scope = scope()?;
    let as_value = |chunk: Function| (Value::Function(chunk), String::new());
    let runtime = &scope.runtime;
    runtime.inputs_grew.notify_one();
    Ok(match scope.plugin.find_module(&runtime.vm, &runtime.directory.paths, name) {
        Ok(found) => found.map_or_else(|tried| (Value::Nil, tried), as_value),
        Err(error) => (Value::Boolean(false), error.to_string()),
    })
}
