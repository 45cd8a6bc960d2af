//! `pix.ui`: Pi's interface in a host, the terminal in a shell.

use std::io;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Area, Call};
use crate::bridge::frames::Level;
use crate::error::Result;
use crate::lua::Surface;
use crate::ui::table::{self, Canvas, Cell, Column};
use crate::ui::{self, Style};
use crate::util::duration;

/// Pi does not tell extensions how wide it is.
const WIDTH_IN_PI: usize = 100;

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.ui")?;
    area.function("pix.ui.notify", notify)?;
    area.function("pix.ui.table", draw_table)?;
    area.function("pix.ui.age", age)
}

fn notify(call: Call) -> Result<()> {
    call.scope
        .runtime
        .say(&call.get::<String>(0, "text")?, call.get::<Option<Level>>(1, "level")?.unwrap_or_default());
    Ok(())
}

fn age(call: Call) -> Result<Option<String>> {
    let since = |then: Timestamp| {
        Timestamp::now().as_second().saturating_sub(then.as_second()).max(0).cast_unsigned()
    };
    Ok(call
        .get::<Option<_>>(0, "time")?
        .map(|then| duration::brief(std::time::Duration::from_secs(since(then)))))
}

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

fn draw_table(call: Call) -> Result<String> {
    let mut rows: Vec<Map<String, Value>> = call.list(0, "rows")?;
    let specs = call.list::<Value>(1, "columns")?.into_iter().map(|column| match column {
        Value::String(key) => Ok(ColumnSpec { key, ..ColumnSpec::default() }),
        spec => call.decode(spec, "columns"),
    });
    let specs: Vec<ColumnSpec> = specs.collect::<Result<_>>()?;
    let cell = |value: Option<Value>| match value.unwrap_or_default() {
        Value::Null => Ok(Cell::default()),
        Value::String(text) => Ok(Cell { text, style: None }),
        styled @ Value::Object(_) => call
            .decode(styled, "rows")
            .map(|StyledCell { text, style }| Cell { text: text.unwrap_or_default(), style }),
        other => Ok(Cell { text: other.to_string(), style: None }),
    };
    let cells =
        rows.iter_mut().map(|row| specs.iter().map(|spec| cell(row.swap_remove(&spec.key))).collect());
    let cells = cells.collect::<Result<_>>()?;
    let columns = specs.into_iter().map(|ColumnSpec { key, title, right, shrink }| Column {
        title: title.unwrap_or_else(|| key.to_uppercase()),
        right,
        shrink,
    });
    let canvas = match call.scope.runtime.surface {
        Surface::Shell => Canvas { width: ui::columns(), colour: ui::has_colour(&io::stdout()) },
        Surface::Host { .. } => Canvas { width: Some(WIDTH_IN_PI), colour: false },
    };
    Ok(table::draw(&columns.collect::<Vec<_>>(), cells, canvas))
}
