//! How a Lua table remembers what JSON it came from: an array, the order of its keys, and its nulls.

use mlua::{Lua, Table};

/// In an object's metatable: its keys in order, and those that were null and read as nil.
pub const KEYS: &str = "__keys";

pub const NULLABLE: &str = "__nullable";

struct ArrayType(Table);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// `pix.null`, so that nothing is lost.
    Kept,
    /// A null field reads as nil, which suits `session.name or session.id`, and is written back as null.
    AsNil,
}

pub fn install(lua: &Lua) -> mlua::Result<()> {
    lua.set_app_data(ArrayType(lua.create_table()?));
    Ok(())
}

pub fn array_type(lua: &Lua) -> Option<Table> {
    lua.app_data_ref::<ArrayType>().map(|array| array.0.clone())
}

pub fn mark_as_array(lua: &Lua, table: &Table) -> mlua::Result<()> {
    table.set_metatable(array_type(lua))
}
