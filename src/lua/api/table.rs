//! `pix.ui.table`

use mlua::{LuaString, Table, Value};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error as DecodeError;
use serde_json::Value as Json;

use super::call::Call;
use crate::base::error::Result;
use crate::lua::runtime::Surface;
use crate::ui::Style;
use crate::ui::table::{self, Canvas, Cell, Column};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ColumnSpec {
    key: String,
    title: Option<String>,
    right: bool,
    shrink: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StyledCell {
    text: Option<String>,
    style: Option<Style>,
}

/// Pi does not tell extensions how wide it is.
const WIDTH_IN_PI: usize = 100;

pub fn canvas(call: &Call) -> Canvas {
    match call.scope.runtime.surface {
        Surface::Shell { .. } => Canvas::stdout(),
        Surface::Host(_) => Canvas { width: Some(WIDTH_IN_PI), colour: false },
    }
}

pub fn draw(call: Call) -> Result<String> {
    let rows = call.table(0, "rows")?;
    if rows.raw_len() == 0 && !rows.is_empty() {
        return Err(call.expected("a list", call.raw(0), "rows"));
    }
    let specs = call.list::<Json>(1, "columns")?.into_iter().map(|column| match column {
        Json::String(key) => Ok(ColumnSpec { key, ..ColumnSpec::default() }),
        spec => call.decode(spec, "columns"),
    });
    let specs: Vec<ColumnSpec> = specs.collect::<Result<_>>()?;
    let keys =
        specs.iter().map(|spec| call.lua.create_string(&spec.key)).collect::<mlua::Result<Vec<_>>>()?;
    let cells = (1..=rows.raw_len()).map(|at| match rows.raw_get(at)? {
        Value::Table(row) => keys.iter().map(|key| cell(&call, &row.raw_get(key)?)).collect(),
        other => Err(call.expected("a table", &other, &format!("rows[{at}]"))),
    });
    let cells = cells.collect::<Result<_>>()?;
    let columns = specs.into_iter().map(|ColumnSpec { key, title, right, shrink }| Column {
        title: title.unwrap_or_else(|| key.to_uppercase()),
        right,
        shrink,
    });
    Ok(table::draw(&columns.collect::<Vec<_>>(), cells, canvas(&call)))
}

/// The usual cells are read directly. Going through JSON would be an eighth of a long listing's time.
fn cell(call: &Call, value: &Value) -> Result<Cell> {
    let usual = match value {
        Value::String(text) => Some(Cell::new(text.to_string_lossy(), None)),
        Value::Table(styled) => well_formed(styled),
        _ => None,
    };
    usual.map_or_else(|| unusual(call, value), Ok)
}

fn well_formed(styled: &Table) -> Option<Cell> {
    let (mut text, mut style) = (String::new(), None);
    for pair in styled.pairs::<LuaString, Value>() {
        let (key, Value::String(value)) = pair.ok()? else { return None };
        match &*key.as_bytes() {
            b"text" => text = value.to_string_lossy(),
            b"style" => {
                let name = value.to_str().ok()?;
                style = Some(
                    Style::deserialize(IntoDeserializer::<DecodeError>::into_deserializer(&*name)).ok()?,
                )
            }
            _ => return None,
        }
    }
    Some(Cell::new(text, style))
}

fn unusual(call: &Call, value: &Value) -> Result<Cell> {
    let piece = |styled: Json| {
        let StyledCell { text, style } = call.decode(styled, "rows")?;
        Result::<_>::Ok((text.unwrap_or_default(), style))
    };
    Ok(match call.convert(value, "rows")? {
        Json::Null => Cell::default(),
        styled @ Json::Object(_) => Cell(vec![piece(styled)?]),
        Json::Array(list) if list.iter().all(|item| item["text"].is_string()) && !list.is_empty() => {
            Cell(list.into_iter().map(piece).collect::<Result<_>>()?)
        }
        other => Cell::new(other.to_string(), None),
    })
}
