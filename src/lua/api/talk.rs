//! Messages and requests to sessions.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::sessions::WaitOptions;
use super::{Area, Call};
use crate::control::send::{Draft, Letter};
use crate::control::{client, mailbox};
use crate::error::Result;
use crate::launch::{Plan, wake};
use crate::limits;
use crate::lua::json::Data;
use crate::mail::store::Store;
use crate::mail::{Message, MessageId, Mode};
use crate::util::duration::Span;

const RECENT_MESSAGES: usize = 20;
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.send", send)?;
    pix.waiting("pix.request", request)?;
    let mail = pix.area("pix.mail")?;
    mail.waiting("pix.mail.list", list)?;
    mail.function("pix.mail.get", |call| {
        Store::open(&call.directory().paths)?.get(&call.get(0, "id")?).map(Data)
    })?;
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
    queue: bool,
    wake: bool,
    id: Option<MessageId>,
    expires: Option<Span>,
    hop: Option<bool>,
}

async fn send(call: Call) -> Result<Data<Message>> {
    let (text, options) = (call.get(1, "text")?, call.options::<SendOptions>(2)?);
    let (directory, history, runtime) = (call.directory(), call.history(), &call.scope.runtime);
    let address = match call.exact_target(0)? {
        Some(session) if options.queue => directory.address_of(&session)?,
        _ => history.address(&call.target(0)?).await?,
    };
    let (from, hops) = directory.sender()?.unzip();
    let hops = options.hop.unwrap_or(true).then(|| next_hop(&call, hops)).transpose()?;
    let draft = Draft {
        text,
        mode: options.mode.unwrap_or(if options.wait { Mode::FollowUp } else { Mode::Steer }),
        from: from.filter(|_| !options.anonymous),
        id: options.id,
        hops,
        expires: options.expires.map(|span| span.0),
        may_queue: options.queue || options.wake,
    };
    let session = address.session().id.clone();
    let wake = async || match options.wake {
        true => {
            wake::wake(&history, &session, Plan::default(), async |plan| runtime.amend_launch(plan).await)
                .await
        }
        false => Ok(()),
    };
    let letter = Letter::new(&directory.paths, address, draft)?;
    if !options.wait {
        return letter.send(wake).await.map(Data);
    }
    let note = |text: &str| call.scope.note(text);
    letter
        .send_and_wait(wake, &call.scope.observer(&note, options.timeout.map(|span| span.0)))
        .await
        .map(Data)
}

/// `so_far` is the calling session's count, and a plain shell has none.
pub fn next_hop(call: &Call, so_far: Option<u32>) -> Result<u32> {
    let hops = so_far.map_or(0, |hops| hops.saturating_add(1));
    limits::check_hops(hops, call.scope.runtime.config().messages.max_hops).map(|()| hops)
}

async fn list(call: Call) -> Result<Data<Vec<Message>>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        all: bool,
    }
    let recent = if call.options::<Options>(1)?.all { usize::MAX } else { RECENT_MESSAGES };
    let session = match call.exact_target(0)? {
        None if !call.raw(0).is_nil() => Some(call.history().resolve(&call.target(0)?).await?.id),
        exact => exact.map(|session| session.id),
    };
    Store::open(&call.directory().paths)?.list(session.as_ref(), recent).map(Data)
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
