//! The part of `pix.ui` that adds to Pi's screen: the footer, widgets, the editor's text, the title and alerts.

use serde::Deserialize;
use serde_json::{Value, json};

use super::area::Area;
use super::call::Call;
use crate::base::error::Result;
use crate::base::text;
use crate::lua::display::{Line, Placement, Span, Widget};
use crate::ui::Style;
use crate::window::alert::{Alert, Code};

/// Pi shows ten lines, and says that there are more if it is given an eleventh.
const MOST_LINES: usize = 11;
const MOST_SPANS: usize = 100;
const MOST_COLUMNS: usize = 1_000;

pub fn register(ui: &Area) -> Result<()> {
    ui.function("pix.ui.status", status)?;
    ui.function("pix.ui.widget", widget)?;
    ui.function("pix.ui.title", |call| {
        let title = call.get::<Option<String>>(0, "text")?;
        let title = title.map(|title| text::fit(&text::one_line(&title), MOST_COLUMNS).into_owned());
        call.show(|display| display.title = title)
    })?;
    ui.waiting("pix.ui.alert", alert)?;
    ui.waiting("pix.ui.editor_text", |call| async move {
        call.port()?.act_on_session::<String>(json!({ "action": "editor_text" })).await
    })?;
    ui.waiting("pix.ui.set_editor_text", |call| async move {
        let text = text::printable(&call.get::<String>(0, "text")?);
        call.port()?.act_on_session::<()>(json!({ "action": "set_editor_text", "text": text })).await
    })
}

fn status(call: Call) -> Result<bool> {
    // In `pix.ui.status(text:gsub(…))`, the second argument is a count.
    let style = if call.raw(1).is_string() { call.get(1, "style")? } else { None };
    let status =
        call.get::<Option<Value>>(0, "text")?.map(|text| line(&call, text, style, "text")).transpose()?;
    call.show(|display| display.status = status)
}

async fn alert(call: Call) -> Result<bool> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        code: Option<Code>,
    }
    let Options { code } = call.options(2)?;
    let alert = Alert { title: call.get(0, "title")?, text: call.get(1, "text")?, code };
    // Pi writes it, so that it does not land in the middle of what Pi is drawing.
    let request = json!({ "action": "alert", "sequence": alert.for_own_terminal() });
    let is_wanted: bool = call.port()?.act_on_session(request).await?;
    if is_wanted {
        alert.send_past_tmux().await?;
    }
    Ok(is_wanted)
}

fn widget(call: Call) -> Result<bool> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        placement: Placement,
    }
    let (name, Options { placement }) = (call.get::<String>(0, "name")?, call.options(2)?);
    let given = match call.raw(1) {
        mlua::Value::Nil => Vec::new(),
        mlua::Value::String(text) => text.to_string_lossy().lines().map(Value::from).collect(),
        _ => call.list(1, "lines")?,
    };
    let lines = given.into_iter().take(MOST_LINES).map(|given| line(&call, given, None, "lines"));
    let lines: Vec<_> = lines.collect::<Result<_>>()?;
    call.show(|display| match lines.is_empty() {
        true => drop(display.widgets.remove(&name)),
        false => drop(display.widgets.insert(name, Widget { lines, placement })),
    })
}

/// A text, a span, or a list of those.
fn line(call: &Call, given: Value, style: Option<Style>, argument: &str) -> Result<Line> {
    let span = |given: Value| {
        let span: Span = match given {
            Value::Object(_) => call.decode(given, argument)?,
            other => Span { text: call.decode(other, argument)?, style: None },
        };
        let text = text::fit(&text::one_line(&span.text), MOST_COLUMNS).into_owned();
        Ok(Span { text, style: span.style.or(style) })
    };
    match given {
        Value::Array(spans) => spans.into_iter().take(MOST_SPANS).map(span).collect(),
        one => Ok(vec![span(one)?]),
    }
}
