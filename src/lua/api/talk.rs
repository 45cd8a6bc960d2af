//! Messages and requests to sessions.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::sessions::WaitOptions;
use super::{Area, Call};
use crate::control::send::{self, Draft};
use crate::control::{client, mailbox};
use crate::error::Result;
use crate::lua::json::Data;
use crate::mail::{Message, Mode};
use crate::util::duration::Span;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.send", send)?;
    pix.waiting("pix.request", request)?;
    let mail = pix.area("pix.mail")?;
    mail.waiting("pix.mail.wait", collect)?;
    mail.waiting("pix.mail.cancel", cancel)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SendOptions {
    mode: Option<Mode>,
    wait: bool,
    timeout: Option<Span>,
    anonymous: bool,
}

async fn send(call: Call) -> Result<Data<Message>> {
    let (text, options) = (call.get(1, "text")?, call.options::<SendOptions>(2)?);
    let directory = call.directory();
    let mut peer = call.peer(0).await?;
    let mode = options.mode.unwrap_or(if options.wait { Mode::FollowUp } else { Mode::Steer });
    let draft = Draft { text, mode, from: if options.anonymous { None } else { directory.sender()? } };
    if !options.wait {
        return send::send(&directory.paths, &mut peer, draft).await.map(Data);
    }
    call.scope.check_not_waiting_on_itself(&peer.session)?;
    let note = |text: &str| call.scope.note(text);
    let observer = call.scope.observer(&note, options.timeout.map(|span| span.0));
    send::send_and_wait(&directory.paths, peer, draft, &observer).await.map(Data)
}

async fn request(call: Call) -> Result<Data<Value>> {
    let record: Map<String, Value> = call.get(1, "record")?;
    if !record.get("type").is_some_and(Value::is_string) {
        return Err(call.bad("record", "it needs a `type`"));
    }
    let timeout = call.options::<WaitOptions>(2)?.timeout.map_or(REQUEST_TIMEOUT, |span| span.0);
    client::request(&call.peer(0).await?, &record.into(), timeout).await.map(Data)
}

async fn collect(call: Call) -> Result<Data<Message>> {
    let timeout = call.options::<WaitOptions>(1)?.timeout.map(|span| span.0);
    let note = |text: &str| call.scope.note(text);
    mailbox::collect(&call.directory().paths, &call.get(0, "id")?, &call.scope.observer(&note, timeout))
        .await
        .map(Data)
}

async fn cancel(call: Call) -> Result<Data<Message>> {
    mailbox::cancel(&call.directory().paths, &call.get(0, "id")?).await.map(Data)
}
