//! The Lua state, and the one way to call into it.

use std::rc::Rc;

use mlua::{Function, IntoLuaMulti, Lua, MultiValue, Table, Value};

use super::guard::Guard;
use super::{errors, json};
use crate::base::error::Result;
use crate::base::text;

pub struct Vm {
    pub lua: Lua,
    pub guard: Rc<Guard>,
    xpcall: Function,
    on_error: Function,
}

impl Vm {
    /// `adapt` changes Lua's library, and returns the metatable for errors.
    pub fn new(adapt: impl FnOnce(&Lua, Rc<Guard>) -> mlua::Result<Table>) -> Result<Self> {
        let (lua, guard) = (Lua::new(), Rc::<Guard>::default());
        let xpcall = lua.globals().get("xpcall")?;
        errors::install(&lua, adapt(&lua, guard.clone())?)?;
        json::install(&lua)?;
        let on_error = lua.create_function(errors::locate)?;
        Ok(Self { lua, guard, xpcall, on_error })
    }

    /// Tolerates what editors and shells put first: a byte order mark, and a `#!` line.
    pub fn compile(&self, source: &[u8], label: &str, environment: &Table) -> Result<Function> {
        let decoded = text::without_encoding_mark(source);
        let mut source = &*decoded;
        if source.starts_with(b"#!") {
            source = &source[memchr::memchr2(b'\n', b'\r', source).unwrap_or(source.len())..];
        }
        let chunk =
            self.lua.load(source).set_name(format!("@{label}")).set_mode(mlua::chunk::ChunkMode::Text);
        Ok(chunk.set_environment(environment.clone()).into_function()?)
    }

    pub fn load_bytecode(&self, bytecode: &'static [u8], environment: &Table) -> Result<Function> {
        let chunk = self.lua.load(bytecode).set_mode(mlua::chunk::ChunkMode::Binary);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::paths::Paths;
    use crate::plugin;

    #[test]
    fn the_built_in_plugins_load_from_bytecode_under_their_own_names() {
        let (vm, home) = (Vm::new(|lua, _| lua.create_table()).unwrap(), tempfile::tempdir().unwrap());
        let folder = || home.path().to_owned();
        let paths =
            Paths { home: folder(), config: folder(), state: folder(), cache: folder(), pi_agent: folder() };
        let (source, _) = plugin::discover(&paths).remove(0);
        let chunk = vm.load_bytecode(source.file.bytecode().unwrap(), &vm.lua.globals()).unwrap();
        assert_eq!(chunk.info().source, Some(format!("@{}", source.file.label(&paths))));
    }
}
