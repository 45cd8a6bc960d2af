//! The Lua state, and the one way to call into it.

use mlua::{Function, IntoLuaMulti, Lua, MultiValue, Table, Value};

use super::{errors, json};
use crate::error::Result;
use crate::ui;

pub struct Vm {
    pub lua: Lua,
    xpcall: Function,
    on_error: Function,
}

impl Vm {
    pub fn new() -> Result<Self> {
        let lua = Lua::new();
        let globals = lua.globals();
        let xpcall = globals.get("xpcall")?;
        let prelude = lua.load(include_str!("prelude.lua")).set_name("=pix");
        let write = lua.create_function(|_, text: mlua::BorrowedBytes| {
            ui::write(&text);
            Ok(())
        })?;
        let error_type: Table = prelude.call((Lua::poll_pending(), write))?;
        errors::install(&lua, error_type)?;
        json::install(&lua)?;
        let on_error = lua.create_function(errors::locate)?;
        Ok(Self { lua, xpcall, on_error })
    }

    /// Tolerates what editors and shells put first: a byte order mark, and a `#!` line.
    pub fn compile(&self, source: &[u8], label: &str, environment: &Table) -> Result<Function> {
        let mut source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        if source.starts_with(b"#!") {
            source = &source[memchr::memchr(b'\n', source).unwrap_or(source.len())..];
        }
        let chunk =
            self.lua.load(source).set_name(format!("@{label}")).set_mode(mlua::chunk::ChunkMode::Text);
        Ok(chunk.set_environment(environment.clone()).into_function()?)
    }

    /// Through `xpcall`, because mlua would reduce an error table to its address.
    pub async fn call(&self, function: &Function, args: impl IntoLuaMulti) -> Result<MultiValue> {
        let (succeeded, results): (bool, MultiValue) =
            self.xpcall.call_async((function, &self.on_error, args)).await?;
        if succeeded {
            return Ok(results);
        }
        Err(errors::from_lua(&self.lua, results.front().unwrap_or(&Value::Nil)))
    }
}
