//! `pix.sessions`

use serde_json::Value;

use super::area::{self, Area};
use super::call::{Call, WaitOptions};
use crate::base::error::Result;
use crate::base::limits;
use crate::client::events::Events;
use crate::client::wait;
use crate::lua::json::Data;
use crate::state::session::Session;
use crate::state::session_state::SessionStates;

pub fn register(pix: &Area) -> Result<()> {
    pix.function("pix.publish", publish)?;
    let area = pix.area("pix.sessions")?;
    area.waiting("pix.sessions.list", |call| async move {
        call.catalog().list(call.options(0)?).await.map(Data)
    })?;
    area.waiting("pix.sessions.get", |call| async move {
        call.catalog().resolve(&call.target(0)?).await.map(Data)
    })?;
    super::history::register(&area)?;
    super::launch::register(pix, &area)?;
    area.function("pix.sessions.current", |call| call.scope.runtime.current_session().map(Data))?;
    area.function("pix.sessions.state", |call| {
        let now =
            SessionStates(&*call.scope.runtime.state()?).get(&call.directory().paths, &call.get(0, "id")?)?;
        Ok(Data(now.state))
    })?;
    area.waiting("pix.sessions.events", events)?;
    area.waiting("pix.sessions.wait", wait)
}

async fn events(call: Call) -> Result<area::Iterator> {
    let only = match call.raw(0).is_nil() {
        true => None,
        false => Some(call.catalog().resolve(&call.target(0)?).await?.id),
    };
    let events = Events::open(call.directory(), only)?;
    area::iterator(&call.lua, events, async |events| events.next().await.map(Some))
}

async fn wait(call: Call) -> Result<Data<Session>> {
    let timeout = call.options::<WaitOptions>(1)?.timeout.map(|span| span.0);
    let peer = call.peer(timeout).await?;
    let note = |text: &str| call.scope.note(text);
    wait::settled(&call.directory().paths, peer, &call.scope.observer(&note, timeout)).await.map(Data)
}

fn publish(call: Call) -> Result<bool> {
    let (key, value): (String, Value) = (call.get(0, "key")?, call.get(1, "value")?);
    if value.to_string().len() > limits::FIELD_BYTES {
        return Err(limits::too_large("a published value", limits::FIELD_BYTES));
    }
    call.show(|display| match value {
        Value::Null => drop(display.fields.shift_remove(&key)),
        value => drop(display.fields.insert(key, value)),
    })
}
