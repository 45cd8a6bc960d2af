//! `pix.replay`

use std::time::Duration;

use mlua::{BorrowedStr, LuaString};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::area::Area;
use super::call::Call;
use crate::base::duration::Span;
use crate::base::error::Result;
use crate::base::log;
use crate::client::budget;
use crate::client::connection;
use crate::harness::replay::{self, Api, Fork};
use crate::lua::json::Data;
use crate::lua::plugin::Handler;
use crate::lua::scope::Via;
use crate::state::ledger::{AccountId, Ledger};

const SIDE_CALL_TIMEOUT: Duration = Duration::from_secs(600);

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.replay")?;
    area.waiting("pix.replay.ask", ask)?;
    area.waiting("pix.replay.capture", capture)?;
    area.function("pix.replay.extend", extend)?;
    area.function("pix.replay.fork", fork)
}

async fn ask(call: Call) -> Result<Data<Value>> {
    let mut request: Map<String, Value> = call.options(2)?;
    let known = ["exchanges", "max_tokens", "through", "fallback", "timeout"];
    if let Some(unknown) = request.keys().find(|key| !known.contains(&key.as_str())) {
        return Err(call.bad("opts", format!("unknown field `{unknown}`")));
    }
    let timeout: Option<Span> =
        call.decode(request.shift_remove("timeout").unwrap_or_default(), "opts.timeout")?;
    let max_tokens = request.shift_remove("max_tokens").unwrap_or_default();
    request.extend([
        ("maxTokens".into(), max_tokens),
        ("type".into(), "side_call".into()),
        ("prompt".into(), call.get::<String>(1, "prompt")?.into()),
    ]);
    let timeout = timeout.map_or(SIDE_CALL_TIMEOUT, |span| span.0);
    let peer = call.peer_for("side_call", Some(timeout)).await?;
    // Or its handler would be asked about its own question, and might ask again.
    let hides = |handler: &Handler| matches!(handler.name.as_str(), "context" | "input");
    let is_from_own_handler = call.scope.origin == Via::Event
        && call.scope.plugin.registered.borrow().events.iter().any(hides)
        && call.directory().caller.as_ref().is_some_and(|caller| caller.is(&peer.session));
    request.insert("asker".into(), is_from_own_handler.then(|| call.scope.plugin.name()).into());
    let asked = AccountId::of_session(&peer.session.id);
    // The session that is asked checks and charges its own budgets.
    let payer = budget::payer(call.directory()).filter(|payer| *payer != asked);
    if let Some(payer) = &payer {
        Ledger(&*call.scope.runtime.state()?).check_for(payer, &peer.session)?;
    }
    let answer = connection::request(&peer, &request.into(), timeout).await?;
    if let Some((payer, cost)) = payer.zip(answer["cost"].as_f64()) {
        let charged =
            call.scope.runtime.state().and_then(|db| Ledger(&db).charge_caller(&payer, &asked, cost));
        charged.unwrap_or_else(log::failure);
    }
    Ok(Data(answer))
}

async fn capture(call: Call) -> Result<Data<Value>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        body: Option<bool>,
    }
    let request = json!({ "type": "get_capture", "body": call.options::<Options>(1)?.body.unwrap_or(true) });
    connection::request(&call.peer(None).await?, &request, connection::PATIENCE).await.map(Data)
}

/// The capture's API and body, and the other body. They are large, so they are not copied.
fn bodies(call: &Call, other: &str) -> Result<(Api, BorrowedStr, BorrowedStr)> {
    let capture = call.table(0, "capture")?;
    let text = |value: &mlua::Value, name: &str| {
        value
            .as_string()
            .and_then(|text| text.to_str().ok())
            .ok_or_else(|| call.expected("JSON text", value, name))
    };
    let api = Api::named(&call.convert::<String>(&capture.get("api")?, "capture.api")?)?;
    Ok((api, text(&capture.get("body")?, "capture.body")?, text(call.raw(1), other)?))
}

fn extend(call: Call) -> Result<LuaString> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        max_tokens: Option<u64>,
    }
    let (api, capture, tail) = bodies(&call, "tail")?;
    Ok(call.lua.create_string(replay::extend(
        api,
        &capture,
        &tail,
        call.options::<Options>(2)?.max_tokens,
    )?)?)
}

fn fork(call: Call) -> Result<LuaString> {
    let baseline = (!call.raw(2).is_nil()).then(|| call.list::<String>(2, "baseline")).transpose()?;
    let mut fork =
        Fork { baseline: baseline.map(Vec::into_iter).map(Iterator::collect), is_from_bridge: false };
    let (api, capture, own) = bodies(&call, "own")?;
    Ok(call.lua.create_string(fork.splice(api, &capture, &own)?)?)
}
