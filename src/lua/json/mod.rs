//! The one conversion between JSON and Lua values. `pix.json.encode` in `docs/lua-api.md` states its rules.

mod builder;
mod marks;

use mlua::{IntoLua, Lua, Table, Value};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use self::marks::{KEYS, NULLABLE, array_type};
pub use self::marks::{Nulls, install, mark_as_array};
use crate::base::limits;

/// Something that the API returns.
pub struct Data<T>(pub T);

impl<T: Serialize> IntoLua for Data<T> {
    fn into_lua(self, lua: &Lua) -> mlua::Result<Value> {
        builder::build(lua, &self.0, Nulls::AsNil)
            .map(|value| if value.is_null() { Value::Nil } else { value })
    }
}

pub fn to_lua(lua: &Lua, json: &Json, nulls: Nulls) -> mlua::Result<Value> {
    builder::build(lua, json, nulls)
}

/// The error says what cannot be JSON, and where in the value it is.
pub fn from_lua(lua: &Lua, value: &Value) -> Result<Json, String> {
    read(value, array_type(lua).as_ref(), 0).map_err(|Unfit { what, mut path }| {
        path.reverse();
        path.truncate(8);
        let place = if path.is_empty() { String::new() } else { format!(" (at {})", path.join(".")) };
        format!("{what} cannot be JSON{place}")
    })
}

struct Unfit {
    what: String,
    /// Innermost first.
    path: Vec<String>,
}

fn unfit(what: impl ToString) -> Unfit {
    Unfit { what: what.to_string(), path: Vec::new() }
}

fn read(value: &Value, array_type: Option<&Table>, depth: usize) -> Result<Json, Unfit> {
    Ok(match value {
        Value::Nil => Json::Null,
        null if null.is_null() => Json::Null,
        Value::Boolean(boolean) => Json::Bool(*boolean),
        Value::Integer(integer) => Json::from(*integer),
        Value::Number(number) => {
            Json::Number(serde_json::Number::from_f64(*number).ok_or_else(|| unfit(number))?)
        }
        Value::String(text) => Json::String(text.to_string_lossy()),
        Value::Table(_) if depth == limits::NESTING => {
            return Err(unfit(format!(
                "a table that contains itself or nests deeper than {}",
                limits::NESTING
            )));
        }
        Value::Table(table) => read_table(table, array_type, depth + 1)?,
        other => return Err(unfit(format!("a {}", other.type_name()))),
    })
}

fn read_table(table: &Table, array_type: Option<&Table>, depth: usize) -> Result<Json, Unfit> {
    let (mut items, mut fields) = (Vec::new(), Map::new());
    for pair in table.pairs::<Value, Value>() {
        let (key, value) = pair.map_err(unfit)?;
        let value = read(&value, array_type, depth).map_err(|mut error| {
            error.path.push(key.to_string().unwrap_or_default());
            error
        })?;
        match key {
            Value::Integer(index) => items.push((index, value)),
            Value::String(name) => drop(fields.insert(name.to_string_lossy(), value)),
            other => return Err(unfit(format!("a table with a {} as a key", other.type_name()))),
        }
    }
    let metatable = table.metatable();
    if items.is_empty() && (!fields.is_empty() || metatable.as_ref() != array_type) {
        return in_order(fields, metatable).map(Json::Object).map_err(unfit);
    }
    if let Some(name) = fields.keys().next() {
        return Err(unfit(format!("a table with both list items and the key `{name}`")));
    }
    items.sort_by_key(|(index, _)| *index);
    if !items.iter().zip(1..).all(|((index, _), expected)| *index == expected) {
        return Err(unfit("a list with gaps"));
    }
    Ok(items.into_iter().map(|(_, item)| item).collect())
}

/// The keys that it came from JSON with, then the others by name.
fn in_order(mut fields: Map<String, Json>, shape: Option<Table>) -> mlua::Result<Map<String, Json>> {
    let Some(shape) = shape else {
        fields.sort_keys();
        return Ok(fields);
    };
    let mut ordered = Map::with_capacity(fields.len());
    let nullable = shape.raw_get::<Option<Table>>(NULLABLE)?;
    let was_null = |key: &str| nullable.as_ref().is_some_and(|keys| keys.raw_get(key).unwrap_or(false));
    for key in shape.raw_get::<Option<Vec<String>>>(KEYS)?.unwrap_or_default() {
        if let Some(value) = fields.swap_remove(&key).or_else(|| was_null(&key).then_some(Json::Null)) {
            ordered.insert(key, value);
        }
    }
    fields.sort_keys();
    ordered.extend(fields);
    Ok(ordered)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn any_json() -> impl Strategy<Value = Json> {
        let leaf = prop_oneof![
            Just(Json::Null),
            any::<bool>().prop_map(Json::from),
            any::<i64>().prop_map(Json::from),
            prop_oneof![Just(i64::MIN), Just(i64::MAX)].prop_map(Json::from),
            any::<f64>().prop_map(Json::from),
            any::<String>().prop_map(Json::from),
        ];
        leaf.prop_recursive(4, 40, 5, |inner| {
            let key = prop_oneof![any::<String>(), Just("1".to_owned()), Just("__keys".to_owned())];
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Json::from),
                prop::collection::vec((key, inner), 0..5).prop_map(Json::from_iter),
            ]
        })
    }

    fn lua() -> Lua {
        let lua = Lua::new();
        install(&lua).unwrap();
        lua
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn json_survives_a_round_trip_to_the_letter(json in any_json()) {
            let lua = lua();
            for nulls in [Nulls::Kept, Nulls::AsNil] {
                let back = from_lua(&lua, &to_lua(&lua, &json, nulls).unwrap()).unwrap();
                prop_assert_eq!(back.to_string(), json.to_string());
            }
        }
    }

    #[test]
    fn what_json_cannot_hold_has_one_result() {
        let lua = lua();
        let encode =
            |code: &str| from_lua(&lua, &lua.load(code).eval().unwrap()).map(|json| json.to_string());
        assert_eq!(encode(r"{ b = 'a\xffb', a = {} }").unwrap(), "{\"a\":{},\"b\":\"a\u{fffd}b\"}");
        assert_eq!(
            encode("{ x = { 1, y = 2 } }").unwrap_err(),
            "a table with both list items and the key `y` cannot be JSON (at x)"
        );
        assert_eq!(encode("{ 1, nil, 3 }").unwrap_err(), "a list with gaps cannot be JSON");
        assert_eq!(encode("{ f = print }").unwrap_err(), "a function cannot be JSON (at f)");
        assert!(encode("0/0").unwrap_err().contains("NaN"));
        assert!(encode("local t = {} t.a, t.b = t, t return t").unwrap_err().contains("contains itself"));
    }
}
