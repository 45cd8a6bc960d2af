//! Messages and requests to sessions.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::area::Area;
use super::call::{Call, WaitOptions};
use crate::base::duration::Span;
use crate::base::error::Result;
use crate::client::launch::stand_in;
use crate::client::mail::mailbox;
use crate::client::mail::sender::{self, Sender};
use crate::client::{connection, protocol};
use crate::harness::installed;
use crate::lua::json::Data;
use crate::lua::steps;
use crate::plugin::Origin;
use crate::state::live::Address;
use crate::state::mail::Message;
use crate::state::mail::store::MailStore;

const RECENT_MESSAGES: usize = 20;
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.send", send)?;
    pix.waiting("pix.request", request)?;
    let mail = pix.area("pix.mail")?;
    mail.waiting("pix.mail.list", list)?;
    mail.function("pix.mail.get", |call| {
        MailStore::open(&call.directory().paths)?.get(&call.get(0, "id")?).map(Data)
    })?;
    mail.waiting("pix.mail.wait", collect)?;
    mail.waiting("pix.mail.cancel", cancel)
}

async fn send(call: Call) -> Result<Data<Message>> {
    let (text, mut options) = (call.get::<String>(1, "text")?, call.options::<sender::Options>(2)?);
    let note = |text: &str| call.scope.note(text);
    let sender = sender(&call, &note, options.timeout);
    let address = match call.exact_target(0)? {
        Some(session) if options.queue => {
            installed::require(&call.directory().paths, call.harness_of_target(0)?)?;
            call.directory().address_of(&session)?
        }
        _ => sender.catalog.address(&call.target(0)?).await?,
    };
    call.scope.check_reach(Some(&address.session().id), "send")?;
    if options.id.is_none() && !matches!(&address, Address::Running(peer) if !peer.has_host) {
        options.id = steps::message_id(&call.scope, &address.session().id, &text)?;
    }
    sender.send(address, text, options).await.map(Data)
}

pub fn sender<'a>(call: &'a Call, note: &'a dyn Fn(&str), timeout: Option<Span>) -> Sender<'a> {
    let runtime = &call.scope.runtime;
    Sender {
        unhosted_agent: runtime.unhosted_agent.get(),
        catalog: call.catalog().within(timeout.map(|span| span.0)),
        max_hops: runtime.config().messages.max_hops,
        can_be_exempt: call.scope.plugin.source.origin != Origin::Builtin,
        plugins: runtime,
        observer: call.scope.observer(note, timeout.map(|span| span.0)),
    }
}

async fn list(call: Call) -> Result<Data<Vec<Message>>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        all: bool,
    }
    let recent = if call.options::<Options>(1)?.all { usize::MAX } else { RECENT_MESSAGES };
    let session = match call.exact_target(0)? {
        None if !call.raw(0).is_nil() => Some(call.catalog().resolve(&call.target(0)?).await?.id),
        exact => exact.map(|session| session.id),
    };
    Ok(Data(
        call.readable("message", MailStore::open(&call.directory().paths)?.list(session.as_ref(), recent)?),
    ))
}

async fn request(call: Call) -> Result<Data<Value>> {
    let record: Map<String, Value> = call.get(1, "record")?;
    if !record.get("type").is_some_and(Value::is_string) {
        return Err(call.bad("record", "it needs a `type`"));
    }
    if record["type"] == protocol::ANSWER_DIALOG {
        call.scope.refuse_unless_person("answer a dialog")?;
    }
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        timeout: Option<Span>,
        copy_if_closed: bool,
    }
    let (Options { timeout, copy_if_closed }, kind) =
        (call.options(2)?, record["type"].as_str().unwrap_or_default());
    let timeout = timeout.map_or(REQUEST_TIMEOUT, |span| span.0);
    if copy_if_closed
        && let session = call.catalog().resolve(&call.target(0)?).await?
        && !session.live
    {
        call.scope.check_reach(Some(&session.id), kind)?;
        let (directory, runtime) = (call.directory(), &call.scope.runtime);
        return stand_in::request(directory, &session, &record.into(), timeout, runtime).await.map(Data);
    }
    let peer = call.peer_for(kind, Some(timeout)).await?;
    connection::request(&peer, &record.into(), timeout).await.map(Data)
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
