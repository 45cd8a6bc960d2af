//! Makes Lua values of whatever would serialize to JSON. Making that JSON first would double a long listing's cost.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use mlua::{Lua, Table, Value};
use serde::Serialize;
use serde::ser::{self, Impossible, Serializer};

use super::marks::{KEYS, NULLABLE, Nulls, mark_as_array};

/// An object's keys, and for each whether it reads as nil.
type Outline = Vec<(Cow<'static, str>, bool)>;
type Result<T = Value> = std::result::Result<T, Failure>;

/// Up to this many outlines are searched in a list, which is quicker than hashing. A list of records rarely has more.
const FIRST_SHAPES: usize = 8;

pub fn build(lua: &Lua, value: &(impl Serialize + ?Sized), nulls: Nulls) -> mlua::Result<Value> {
    let mut builder = Builder { lua, nulls, first: Vec::new(), shapes: HashMap::new() };
    value.serialize(&mut builder).map_err(|Failure(error)| error)
}

struct Builder<'lua> {
    lua: &'lua Lua,
    nulls: Nulls,
    first: Vec<(Outline, Table)>,
    /// Objects with the same outline share a metatable.
    shapes: HashMap<Outline, Table>,
}

impl Builder<'_> {
    fn shape(&mut self, outline: Outline) -> mlua::Result<Table> {
        let early = self.first.iter().find(|(known, _)| *known == outline).map(|(_, shape)| shape);
        if let Some(shape) = early.or_else(|| self.shapes.get(&outline)) {
            return Ok(shape.clone());
        }
        let (lua, shape) = (self.lua, self.lua.create_table()?);
        shape.raw_set(KEYS, lua.create_sequence_from(outline.iter().map(|(key, _)| &**key))?)?;
        let nil_keys = outline.iter().filter(|(_, is_nil)| *is_nil).map(|(key, _)| (&**key, true));
        shape.raw_set(NULLABLE, lua.create_table_from(nil_keys)?)?;
        match self.first.len() < FIRST_SHAPES {
            true => self.first.push((outline, shape.clone())),
            false => drop(self.shapes.insert(outline, shape.clone())),
        }
        Ok(shape)
    }
}

macro_rules! scalars {
    ($($method:ident($kind:ty) => $variant:ident,)*) => {$(
        fn $method(self, value: $kind) -> Result {
            Ok(Value::$variant(value.into()))
        }
    )*};
}

impl<'a, 'lua> Serializer for &'a mut Builder<'lua> {
    type Ok = Value;
    type Error = Failure;
    type SerializeSeq = Open<'a, 'lua>;
    type SerializeTuple = Open<'a, 'lua>;
    type SerializeMap = Open<'a, 'lua>;
    type SerializeStruct = Open<'a, 'lua>;
    type SerializeTupleStruct = Impossible<Value, Failure>;
    type SerializeTupleVariant = Impossible<Value, Failure>;
    type SerializeStructVariant = Impossible<Value, Failure>;

    scalars! {
        serialize_bool(bool) => Boolean,
        serialize_i8(i8) => Integer,
        serialize_i16(i16) => Integer,
        serialize_i32(i32) => Integer,
        serialize_i64(i64) => Integer,
        serialize_u8(u8) => Integer,
        serialize_u16(u16) => Integer,
        serialize_u32(u32) => Integer,
        serialize_f32(f32) => Number,
    }

    fn serialize_u64(self, value: u64) -> Result {
        Ok(value.try_into().map_or(Value::Number(value as f64), Value::Integer))
    }

    fn serialize_f64(self, value: f64) -> Result {
        Ok(if value.is_finite() { Value::Number(value) } else { Value::NULL })
    }

    fn serialize_char(self, value: char) -> Result {
        self.collect_str(&value)
    }

    fn serialize_str(self, value: &str) -> Result {
        self.serialize_bytes(value.as_bytes())
    }

    fn serialize_bytes(self, value: &[u8]) -> Result {
        Ok(Value::String(self.lua.create_string(value)?))
    }

    fn serialize_unit(self) -> Result {
        Ok(Value::NULL)
    }

    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Self::SerializeSeq> {
        let table = self.lua.create_table_with_capacity(length.unwrap_or(0), 0)?;
        Ok(Open { builder: self, table, outline: Vec::new() })
    }

    fn serialize_tuple(self, length: usize) -> Result<Self::SerializeTuple> {
        self.serialize_seq(Some(length))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Self::SerializeMap> {
        let length = length.unwrap_or(0);
        let table = self.lua.create_table_with_capacity(0, length)?;
        Ok(Open { builder: self, table, outline: Vec::with_capacity(length) })
    }

    fn serialize_struct(self, _: &str, length: usize) -> Result<Self::SerializeStruct> {
        self.serialize_map(Some(length))
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Result<Self::SerializeTupleStruct> {
        Err(unsupported(name))
    }

    fn serialize_newtype_variant<T: ?Sized>(self, name: &str, _: u32, _: &str, _: &T) -> Result {
        Err(unsupported(name))
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant> {
        Err(unsupported(name))
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Self::SerializeStructVariant> {
        Err(unsupported(name))
    }
}

/// A list or an object that is being filled.
struct Open<'a, 'lua> {
    builder: &'a mut Builder<'lua>,
    table: Table,
    outline: Outline,
}

impl Open<'_, '_> {
    fn set_last_key(&mut self, value: Value) -> Result<()> {
        let (key, is_nil) = self.outline.last_mut().ok_or_else(|| unsupported("a value without a key"))?;
        *is_nil = value.is_null() && self.builder.nulls == Nulls::AsNil;
        if !*is_nil {
            self.table.raw_set(&**key, value)?;
        }
        Ok(())
    }
}

impl ser::SerializeSeq for Open<'_, '_> {
    type Ok = Value;
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
        Ok(self.table.raw_push(item.serialize(&mut *self.builder)?)?)
    }

    fn end(self) -> Result {
        mark_as_array(self.builder.lua, &self.table)?;
        Ok(Value::Table(self.table))
    }
}

impl ser::SerializeTuple for Open<'_, '_> {
    type Ok = Value;
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
        ser::SerializeSeq::serialize_element(self, item)
    }

    fn end(self) -> Result {
        ser::SerializeSeq::end(self)
    }
}

impl ser::SerializeMap for Open<'_, '_> {
    type Ok = Value;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        let Ok(serde_json::Value::String(key)) = serde_json::to_value(key) else {
            return Err(unsupported("a key that is not text"));
        };
        self.outline.push((key.into(), false));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let value = value.serialize(&mut *self.builder)?;
        self.set_last_key(value)
    }

    fn end(self) -> Result {
        self.table.set_metatable(Some(self.builder.shape(self.outline)?))?;
        Ok(Value::Table(self.table))
    }
}

impl ser::SerializeStruct for Open<'_, '_> {
    type Ok = Value;
    type Error = Failure;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Result<()> {
        self.outline.push((key.into(), false));
        ser::SerializeMap::serialize_value(self, value)
    }

    fn end(self) -> Result {
        ser::SerializeMap::end(self)
    }
}

/// Keeps Lua's own error, which tells a lack of memory from the rest.
#[derive(Debug)]
struct Failure(mlua::Error);

fn unsupported(what: &str) -> Failure {
    ser::Error::custom(format!("{what} has no form in Lua"))
}

impl From<mlua::Error> for Failure {
    fn from(error: mlua::Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failure {}

impl ser::Error for Failure {
    fn custom<T: fmt::Display>(why: T) -> Self {
        Self(mlua::Error::runtime(why))
    }
}
