//! `pix.sessions`

use serde::Deserialize;

use super::{Area, Call};
use crate::control::wait;
use crate::error::Result;
use crate::lua::json::Data;
use crate::session::Session;
use crate::util::duration::Span;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WaitOptions {
    pub timeout: Option<Span>,
}

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.sessions")?;
    area.function("pix.sessions.list", |call| call.directory().list(&call.options(0)?).map(Data))?;
    area.function("pix.sessions.get", |call| Ok(Data(call.peer(0)?.session)))?;
    area.function("pix.sessions.current", |call| {
        Ok(Data(call.directory().current()?.map(|peer| peer.session)))
    })?;
    area.waiting("pix.sessions.wait", wait)
}

async fn wait(call: Call) -> Result<Data<Session>> {
    let timeout = call.options::<WaitOptions>(1)?.timeout.map(|span| span.0);
    let peer = call.peer(0)?;
    call.scope.check_not_waiting_on_itself(&peer.session)?;
    let note = |text: &str| call.scope.note(text);
    wait::settled(&call.directory().paths, peer, &call.scope.observer(&note, timeout)).await.map(Data)
}
