//! `pix.session`: the session that the code runs in. `session-actions.ts` does the work.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::area::Area;
use super::call::Call;
use crate::base::error::Result;
use crate::base::{limits, text};
use crate::lua::json::{self, Nulls};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Thinking {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MoveOptions {
    name: Option<String>,
    prompt: Option<String>,
    editor_text: Option<String>,
}

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.session")?;
    area.waiting("pix.session.tools", |call| async move {
        call.port()?.act_on_session::<(Vec<String>, Vec<String>)>(json!({ "action": "tools" })).await
    })?;
    area.waiting("pix.session.set_tools", |call| async move {
        change(&call, json!({ "action": "set_tools", "names": call.list::<String>(0, "names")? })).await
    })?;
    area.waiting("pix.session.set_name", |call| async move {
        let name = text::one_line(&call.get::<String>(0, "name")?);
        if name.trim().is_empty() {
            return Err(call.bad("name", "it is empty"));
        }
        change(&call, json!({ "action": "set_name", "name": name.trim() })).await
    })?;
    area.waiting("pix.session.set_model", |call| async move {
        change(&call, json!({ "action": "set_model", "model": call.get::<String>(0, "model")? })).await
    })?;
    area.waiting("pix.session.set_thinking", |call| async move {
        let request = json!({ "action": "set_thinking", "level": call.get::<Thinking>(0, "level")? });
        call.port()?.act_on_session::<String>(request).await
    })?;
    area.waiting("pix.session.get_state", get_state)?;
    area.waiting("pix.session.set_state", set_state)?;
    area.waiting(
        "pix.session.new",
        |call| async move { move_to(&call, "new", None, call.options(0)?).await },
    )?;
    area.waiting("pix.session.fork", |call| async move {
        move_to(&call, "fork", call.get(0, "entry")?, call.options(1)?).await
    })
}

async fn change(call: &Call, request: Value) -> Result<()> {
    call.port()?.act_on_session(request).await
}

async fn get_state(call: Call) -> Result<mlua::Value> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        at: Option<String>,
    }
    let (key, Options { at }) = (call.get::<String>(0, "key")?, call.options(1)?);
    let request = json!({ "action": "get_state", "plugin": call.scope.plugin.name(), "key": key, "at": at });
    let value = call.port()?.act_on_session::<Option<Value>>(request).await?;
    Ok(value.map(|value| json::to_lua(&call.lua, &value, Nulls::Kept)).transpose()?.unwrap_or_default())
}

async fn set_state(call: Call) -> Result<()> {
    let (key, value) = (call.get::<String>(0, "key")?, call.get::<Value>(1, "value")?);
    if value.to_string().len() > limits::BRANCH_STATE_BYTES {
        return Err(limits::too_large("the value", limits::BRANCH_STATE_BYTES).hint("Keep it in pix.store."));
    }
    change(
        &call,
        json!({ "action": "set_state", "plugin": call.scope.plugin.name(), "key": key, "value": value }),
    )
    .await
}

/// A move ends this host, so it waits until the call that asked for it has returned.
async fn move_to(call: &Call, kind: &str, entry: Option<String>, mut options: MoveOptions) -> Result<()> {
    options.name = options.name.as_deref().map(text::one_line);
    options.editor_text = options.editor_text.as_deref().map(text::printable);
    if options.prompt.as_ref().is_some_and(|prompt| prompt.len() > limits::INLINE_BYTES) {
        return Err(limits::too_large("the prompt", limits::INLINE_BYTES));
    }
    let request =
        |action: &str| json!({ "action": action, "kind": kind, "entry": entry, "options": options });
    change(call, request("check_move")).await?;
    let (scope, link, request) = (call.scope.clone(), call.port()?.link.clone(), request("move"));
    spawn_local(async move {
        scope.ended.clone().unwrap_or_default().cancelled().await;
        if !scope.cancelled.is_cancelled()
            && let Err(error) = link.call::<()>("session", request).await
        {
            scope.report("its move to another session", &error);
        }
    });
    Ok(())
}
