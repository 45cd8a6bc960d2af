//! JSON, YAML, Markdown, errors and constants.

use mlua::{MultiValue, Table, Value};
use serde::Deserialize;
use serde_json::Value as Json;

use super::area::Area;
use super::call::Call;
use crate::base;
use crate::base::error::{Error, Result};
use crate::lua::errors;
use crate::lua::json::{self, Nulls};

pub fn register(pix: &Area) -> Result<()> {
    pix.value("pix.version", crate::base::VERSION)?;
    pix.value("pix.null", Value::NULL)?;
    pix.function("pix.array", array)?;
    // Not added with `function`, which would put a file and line in the error. This one is meant for the
    // command's user.
    let raise = pix.lua.create_function(|lua, args: MultiValue| {
        let error = Call::new(lua, "pix.error", args).and_then(|call| deliberate_error(&call));
        Ok((
            false,
            errors::to_lua(
                lua,
                &error.unwrap_or_else(|bad| Error { location: errors::users_line(lua), ..bad }),
            )?,
        ))
    })?;
    pix.value("pix.error", errors::raising(pix.lua, raise, None)?)?;
    pix.function("pix.uuid", |_| Ok(uuid::Uuid::new_v4().to_string()))?;
    pix.function("pix.now", |_| Ok(base::moment::text(jiff::Timestamp::now())))?;
    pix.function("pix.unix_time", |call| {
        Ok(call.get::<jiff::Timestamp>(0, "time")?.as_duration().as_secs_f64())
    })?;
    pix.area("pix.yaml")?.function("pix.yaml.decode", decode_yaml)?;
    pix.area("pix.markdown")?.function("pix.markdown.outline", |call| {
        Ok(json::Data(base::markdown::outline(&call.get::<String>(0, "text")?)))
    })?;
    let area = pix.area("pix.json")?;
    area.function("pix.json.encode", encode)?;
    area.function("pix.json.decode", decode)
}

fn array(call: Call) -> Result<Table> {
    let table = if call.raw(0).is_nil() { call.lua.create_table()? } else { call.table(0, "items")? };
    json::mark_as_array(&call.lua, &table)?;
    Ok(table)
}

fn deliberate_error(call: &Call) -> Result<Error> {
    match call.raw(0) {
        Value::String(message) => Ok(Error::failed(message.to_string_lossy())),
        _ => call.get(0, "error"),
    }
}

fn encode(call: Call) -> Result<String> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        pretty: bool,
    }
    let value = json::from_lua(&call.lua, call.raw(0)).map_err(|why| call.bad("value", why))?;
    Ok(if call.options::<Options>(1)?.pretty { format!("{value:#}") } else { value.to_string() })
}

fn decode(call: Call) -> Result<Value> {
    let text: String = call.get(0, "text")?;
    let value: Json =
        base::json::parse(base::text::without_bom(&text).as_bytes()).map_err(|why| call.bad("text", why))?;
    Ok(json::to_lua(&call.lua, &value, Nulls::Kept)?)
}

fn decode_yaml(call: Call) -> Result<Value> {
    // As in YAML 1.2, where `off` and `no` are text.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let value: Json = serde_saphyr::from_str_with_options(&call.get::<String>(0, "text")?, options)
        .map_err(|why| Error::failed(format!("bad YAML: {why}")))?;
    Ok(json::to_lua(&call.lua, &value, Nulls::Kept)?)
}
