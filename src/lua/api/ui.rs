//! `pix.ui`: Pi's interface in a host, the terminal in a shell.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::area::Area;
use super::call::Call;
use super::table::canvas;
use crate::base::error::{Error, Result};
use crate::base::log::Level;
use crate::base::{duration, moment, streams, text};
use crate::lua::json::Data;
use crate::lua::runtime::Surface;
use crate::lua::scope::Unasked;
use crate::ui::{self, Style, prompt};

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.ui")?;
    area.function("pix.ui.notify", notify)?;
    super::pi_screen::register(&area)?;
    area.function("pix.ui.progress", progress)?;
    area.waiting("pix.ui.confirm", confirm)?;
    area.waiting("pix.ui.select", select)?;
    area.waiting("pix.ui.input", input)?;
    area.function("pix.ui.page", |call| {
        if !call.scope.runtime.surface.is_host() {
            ui::pager::start();
        }
        Ok(())
    })?;
    area.function("pix.ui.table", super::table::draw)?;
    area.function("pix.ui.style", style)?;
    area.function("pix.ui.printable", printable)?;
    area.function("pix.ui.fit", |call| {
        Ok(text::fit(&text::one_line(&call.get::<String>(0, "text")?), call.get(1, "columns")?).into_owned())
    })?;
    area.function("pix.ui.wrap", |call| {
        Ok(Data(text::wrap(&call.get::<String>(0, "text")?, call.get(1, "columns")?)))
    })?;
    area.function("pix.ui.suggest", |call| {
        let known = call.list::<String>(1, "known")?;
        Ok(text::did_you_mean(&call.get::<String>(0, "typed")?, known.iter().map(String::as_str)))
    })?;
    area.function("pix.ui.time", time)?;
    area.function("pix.ui.age", age)
}

fn notify(call: Call) -> Result<()> {
    call.scope
        .runtime
        .say(&call.get::<String>(0, "text")?, call.get::<Option<Level>>(1, "level")?.unwrap_or_default());
    Ok(())
}

fn printable(call: Call) -> Result<mlua::Value> {
    let text = call.get::<String>(0, "text")?;
    Ok(match !call.scope.runtime.surface.is_host() && streams::stdout().is_terminal {
        true => mlua::Value::String(call.lua.create_string(text::printable(&text))?),
        false => call.raw(0).clone(),
    })
}

fn progress(call: Call) -> Result<()> {
    let line = match (call.get::<Option<String>>(0, "text")?, call.get(1, "done")?, call.get(2, "total")?) {
        (Some(text), Some(done), Some(total)) => Some(ui::with_bar(&text, done, total)),
        (text, ..) => text,
    };
    match &call.scope.runtime.surface {
        Surface::Shell { .. } => ui::progress(line.as_deref()),
        Surface::Host(_) => line.iter().for_each(|line| call.scope.note(line)),
    }
    Ok(())
}

/// Asks in Pi, or else with `in_terminal`.
async fn ask<T: DeserializeOwned>(
    call: &Call,
    dialog: Value,
    in_terminal: impl Future<Output = Result<T>>,
) -> Result<T> {
    struct Open<'a>(&'a std::cell::Cell<usize>);
    impl Drop for Open<'_> {
        fn drop(&mut self) {
            self.0.update(|open| open - 1);
        }
    }
    if let Some(unasked) = &call.scope.unasked {
        if dialog["kind"] != "confirm" {
            return Err(Error::failed("only Pi can show this dialog"));
        }
        let parts = [&dialog["title"], &dialog["detail"]].map(Value::as_str);
        unasked.questions.borrow_mut().push(parts.into_iter().flatten().collect::<Vec<_>>().join(" "));
        return T::deserialize(Value::Bool(true))
            .ok()
            .filter(|_| unasked.assumes_yes)
            .ok_or_else(|| Error::failed(Unasked::ENDED));
    }
    call.scope.dialogs.update(|open| open + 1);
    let _open = Open(&call.scope.dialogs);
    match &call.scope.runtime.surface {
        Surface::Host(host) => host.link.call("dialog", dialog).await,
        Surface::Shell { .. } => in_terminal.await,
    }
}

async fn confirm(call: Call) -> Result<bool> {
    let (title, detail): (String, Option<String>) = (call.get(0, "title")?, call.get(1, "detail")?);
    let question = detail.as_ref().map_or(title.clone(), |detail| format!("{title} {detail}"));
    ask(&call, json!({ "kind": "confirm", "title": title, "detail": detail }), prompt::confirm(&question))
        .await
}

async fn select(call: Call) -> Result<(Option<String>, Option<usize>)> {
    let (title, items): (String, Vec<String>) = (call.get(0, "title")?, call.list(1, "items")?);
    if items.is_empty() {
        return Err(call.bad("items", "the list is empty"));
    }
    let picked = ask(
        &call,
        json!({ "kind": "select", "title": title, "items": items }),
        prompt::select(&title, &items),
    )
    .await?;
    Ok((picked.and_then(|index| items.get(index).cloned()), picked.map(|index| index + 1)))
}

async fn input(call: Call) -> Result<Option<String>> {
    let title: String = call.get(0, "title")?;
    ask(&call, json!({ "kind": "input", "title": title }), async { prompt::input(&title).await.map(Some) })
        .await
}

fn style(call: Call) -> Result<String> {
    let text = text::printable(&call.get::<String>(0, "text")?);
    Ok(call
        .get::<Option<Style>>(1, "style")?
        .map_or(text.clone(), |style| style.paint(&text, canvas(&call).colour)))
}

fn time(call: Call) -> Result<Option<String>> {
    let local =
        |time: Timestamp| moment::local_zone().to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string();
    Ok(call.get::<Option<_>>(0, "time")?.map(local))
}

fn age(call: Call) -> Result<Option<String>> {
    let since = |then: Timestamp| {
        Timestamp::now().as_second().saturating_sub(then.as_second()).max(0).cast_unsigned()
    };
    Ok(call
        .get::<Option<_>>(0, "time")?
        .map(|then| duration::brief(std::time::Duration::from_secs(since(then)))))
}
