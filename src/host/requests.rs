//! Answers the requests of the wire protocol.

use std::rc::Rc;

use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::outbox::Outbox;
use super::probe::probe;
use super::session_mail::SessionMail;
use super::subscriptions::Topic;
use super::{Host, jobs, relay, reload, side_calls, storage, summary};
use crate::base::error::{Error, Result};
use crate::base::{self, waiting};
use crate::client::protocol::{self, Request};
use crate::harness;
use crate::harness::capability::Capability;
use crate::state::mail::{Message, MessageId, Mode};
use crate::state::session_state::State;

/// What a request or a subscription needs of the session's harness.
fn need_of(name: &str) -> Option<Capability> {
    Some(match name {
        "rpc" | "prompt" | "turn_end" | "get_models" => Capability::Rpc,
        "side_call" | "get_capture" | "compact" | "get_summary" => Capability::SideCalls,
        "inherit" => Capability::Fork,
        "clear" => Capability::Clear,
        "reload" => Capability::Reload,
        "abort" => Capability::Abort,
        "stop" => Capability::Stop,
        protocol::ANSWER_DIALOG => Capability::Answer,
        _ => return None,
    })
}

/// What concerns mail is answered before this returns, which keeps a client's responses in order.
pub async fn handle(host: &Rc<Host>, request: Request, outbox: &Outbox) {
    tracing::debug!(command = request.command, "request");
    if let Err(refusal) = check_harness(host, &request) {
        return outbox.respond(&request.command, request.id, Err(refusal));
    }
    let result = match request.command.as_str() {
        "send" => return send(host, request, outbox).await,
        "cancel_message" => return cancel_message(host, request, outbox).await,
        "check_mail" => {
            return on_mail_thread(host, request, outbox, |mail| mail.check().map(|()| Value::Null)).await;
        }
        "check_budget" => {
            let (outbox, Request { command, id, .. }) = (outbox.clone(), request);
            // First the record, so that whoever has raised a budget finds the session free.
            let respond = move |host: &Rc<Host>, checked: Result<()>| {
                host.step();
                outbox.respond(&command, id, checked.map(|()| Value::Null));
            };
            return host.mail.finish(SessionMail::check_budget, respond).await;
        }
        "rpc" => return relay::command(host, request, outbox),
        "prompt" => return jobs::submit(host, request, outbox),
        "stop_prompt" => {
            host.jobs.stop_those_of(outbox);
            Ok(Value::Null)
        }
        "subscribe" if request.lenient::<String>("event").as_deref() == Some("rpc") => {
            return drop(spawn_local(subscribe_to_rpc(host.clone(), request, outbox.clone())));
        }
        "subscribe" => match request.field::<MessageId>("messageId") {
            Ok(Some(id)) if request.lenient::<String>("event").as_deref() == Some("message") => {
                return subscribe_to_message(host, request, outbox, id).await;
            }
            other => other.and_then(|_| subscribe(host, &request, outbox)),
        },
        "status" => Ok(status(host)),
        "hello" => Ok(hello(host)),
        _ => {
            let (host, outbox) = (host.clone(), outbox.clone());
            spawn_local(async move {
                // `clear` is never cancelled, because a half-finished one would leave the session in a worse state.
                let is_cancellable =
                    request.lenient("cancelOnClose") == Some(true) && request.command != "clear";
                let result = tokio::select! {
                    biased;
                    result = in_time(&host, &request) => result,
                    () = outbox.hung_up().cancelled(), if is_cancellable => return,
                };
                outbox.respond(&request.command, request.id, result);
            });
            return;
        }
    };
    // Before the step, so that the response precedes every event that the request causes.
    outbox.respond(&request.command, request.id, result);
    host.step();
}

fn check_harness(host: &Host, request: &Request) -> Result<()> {
    let name = match request.command.as_str() {
        "subscribe" => request.lenient("event").unwrap_or_default(),
        other => other.to_owned(),
    };
    need_of(&name).map_or(Ok(()), |need| harness::require(host.presence.borrow().session(), need))
}

/// The requests that wait for Pi or for a plugin.
async fn in_time(host: &Rc<Host>, request: &Request) -> Result<Value> {
    match request.command.as_str() {
        "abort" => abort(host).await,
        "get_message" => Ok(json!({ "message": host.link.ask::<Value>("last_answer", ()).await? })),
        "get_models" => Ok(json!({ "models": host.link.ask::<Value>("models", ()).await? })),
        protocol::PROBE => probe(&host.link).await,
        "get_parent" => describe_parent(host).await,
        "stop" => Ok(json!({ "outcome": host.stop(request.field("ifUnused")?.unwrap_or(false)).await? })),
        "side_call" => side_calls::ask(host, request).await,
        "get_capture" => side_calls::capture(host, request.field("body")?.unwrap_or(true)).await,
        "inherit" => side_calls::inherit(host, request).await,
        "compact" => host.link.call("compact", request.field::<String>("instructions")?).await,
        "get_summary" => summary::summarize(host).await,
        "clear" => clear(host, request.field("summarize")?.unwrap_or(false)).await,
        "reload" => reload::when_settled(host).await,
        "mark_seen" => host.link.ask("mark_seen", ()).await,
        "mark_unseen" => {
            let (unseen, failure) =
                (request.field("unseen")?.unwrap_or(true), request.field::<String>("failure")?);
            host.link.ask("mark_unseen", json!({ "unseen": unseen, "failure": failure })).await
        }
        protocol::ANSWER_DIALOG => answer_dialog(host, request).await,
        _ if host.neighbours.borrow().requests.contains(&request.command) => {
            host.link.call("request", request.whole()).await
        }
        _ => host.plugins.handle_request(request).await,
    }
}

/// Only the dialog that the record shows can be approved, and only if the record shows all of it.
async fn answer_dialog(host: &Host, request: &Request) -> Result<Value> {
    let id = request.field::<String>("dialogId")?.ok_or_else(|| Error::usage("Missing dialogId"))?;
    let (value, session) = (request.field::<Value>("value")?, host.presence.borrow().session().clone());
    let may_approve = value.as_ref().is_some_and(|value| *value != false);
    match session.dialog.as_ref().filter(|shown| shown.id == id) {
        Some(shown) if may_approve && shown.is_cut => {
            Err(Error::failed("the dialog is too long for pix to show, so it cannot be approved from here")
                .hint(format!(
                    "`pix attach {}` goes to its terminal. `no` and --cancel work from here.",
                    session.short_id
                )))
        }
        None if may_approve => {
            Err(Error::failed(format!("the dialog {id} is no longer open, so nothing was answered")))
        }
        _ => host.link.ask("answer_dialog", json!({ "id": id, "value": value })).await,
    }
}

async fn describe_parent(host: &Host) -> Result<Value> {
    // The bridge may have to ask the guards, each of which gets a moment.
    host.link.ask::<Value>("ping", ()).await?;
    Ok(json!(storage::with_projects(&host.directory.paths, host.link.call("parent", ()).await?)))
}

fn status(host: &Host) -> Value {
    let mut status = json!(host.presence.borrow().published());
    status["jobs"] = host.jobs.count().into();
    status
}

fn hello(host: &Host) -> Value {
    let (offer, neighbours) = (host.plugins.offer.borrow(), host.neighbours.borrow());
    let harness = host.presence.borrow().session().harness;
    let is_served = |request: &&str| need_of(request).is_none_or(|need| harness::can(harness, need));
    let core = protocol::CORE_REQUESTS.iter().copied().filter(is_served);
    json!({
        "protocol": protocol::VERSION,
        "version": crate::base::VERSION,
        "sessionId": host.presence.borrow().published().session.id,
        "capabilities": core.chain(offer.requests.iter().chain(&neighbours.requests).map(String::as_str)).collect::<Value>(),
    })
}

async fn on_mail_thread(
    host: &Host,
    request: Request,
    outbox: &Outbox,
    work: impl FnOnce(&mut SessionMail) -> Result<Value> + Send + 'static,
) {
    let (outbox, command, id) = (outbox.clone(), request.command, request.id);
    host.mail.finish(work, move |_, result| outbox.respond(&command, id, result)).await;
}

async fn abort(host: &Host) -> Result<Value> {
    // A message that has just been acknowledged may still be on its way to Pi, and its run is the one to end.
    // The wait is bounded, because another program may have locked the database.
    if host.is_moving_mail.get() {
        let _ = tokio::time::timeout(waiting::QUIET, host.mail.drained()).await;
    }
    host.link.ask("abort", ()).await
}

async fn send(host: &Host, request: Request, outbox: &Outbox) {
    let (message, text) = match message_in(host, &request) {
        Ok(sent) => sent,
        Err(error) => return outbox.respond(&request.command, request.id, Err(error)),
    };
    let _shared = host.stop_lock.read().await;
    let state = host.state.get();
    let mode = if host.presence.borrow().published().session.settled {
        json!("direct")
    } else {
        json!(message.mode)
    };
    let harness = host.presence.borrow().session().harness;
    let file = harness::file_for(&host.directory.paths, harness, &message.session, &message.id, &text);
    let store = move |mail: &mut SessionMail| {
        let message = Message { file, ..mail.receive(message, &text)? };
        let mut receipt =
            json!({ "delivered": true, "mode": mode, "state": message.state, "message": message });
        if state == State::Stopping {
            receipt["stopping"] = true.into();
        }
        Ok(receipt)
    };
    on_mail_thread(host, request, outbox, store).await;
    // So that Pi has the message before it hears of this connection's next request, such as `abort`.
    if host.is_moving_mail.get() {
        host.mail.drained().await;
    }
}

fn message_in(host: &Host, request: &Request) -> Result<(Message, String)> {
    let text = request.lenient::<String>("message").filter(|text| !text.trim().is_empty());
    let text = text.ok_or_else(|| Error::usage("Missing message"))?;
    let mode = request.field("mode")?.unwrap_or(Mode::Steer);
    let id = request.field("messageId")?.unwrap_or_else(MessageId::random);
    id.check()?;
    let message = Message {
        from: request.field("from")?,
        hops: request.field("hops")?,
        expires_at: request.field("expiresAt")?,
        ..Message::new(id, host.presence.borrow().session().id.clone(), mode, &text)
    };
    Ok((message, text))
}

async fn cancel_message(host: &Host, request: Request, outbox: &Outbox) {
    let id = request.field("messageId").and_then(|id| id.ok_or_else(|| Error::usage("Missing messageId")));
    on_mail_thread(host, request, outbox, |mail| Ok(json!({ "message": mail.cancel(&id?)? }))).await;
}

fn subscribe(host: &Host, request: &Request, outbox: &Outbox) -> Result<Value> {
    let event = request.lenient::<String>("event").unwrap_or_else(|| "undefined".into());
    let (topic, present) = match event.as_str() {
        "turn_end" => (Topic::TurnEnd, json!({})),
        "status" => (Topic::Status, json!(host.presence.borrow().published())),
        "rpc" => (Topic::Rpc, json!({})),
        "message" => (Topic::Message(None), json!({})),
        _ => return Err(Error::usage(format!("Unknown event type: {event}"))),
    };
    Ok(add_subscription(host, request, outbox, topic, present))
}

async fn subscribe_to_message(host: &Host, request: Request, outbox: &Outbox, id: MessageId) {
    let outbox = outbox.clone();
    let start = move |host: &Rc<Host>, found: Result<Message>| {
        let subscribed = found.map(|message| {
            let present = json!({ "message": message });
            add_subscription(host, &request, &outbox, Topic::Message(Some(message.id)), present)
        });
        outbox.respond(&request.command, request.id, subscribed);
    };
    host.mail.finish(move |mail| mail.get(&id), start).await;
}

/// Returns the response's data. It holds the `present` state, so that no change falls between that and the events.
fn add_subscription(
    host: &Host,
    request: &Request,
    outbox: &Outbox,
    topic: Topic,
    mut present: Value,
) -> Value {
    let id = request.id.clone().unwrap_or_else(|| format!("sub_{:x}", base::random()));
    present["subscriptionId"] = id.as_str().into();
    present["event"] = request.lenient::<String>("event").into();
    host.subscriptions.borrow_mut().add(id, topic, outbox.clone());
    present
}

/// The bridge first has to load its part, which can fail.
async fn subscribe_to_rpc(host: Rc<Host>, request: Request, outbox: Outbox) {
    let Some(loaded) = outbox.hung_up().run_until_cancelled(host.link.call::<Value>("share", ())).await
    else {
        return;
    };
    if !outbox.hung_up().is_cancelled() {
        let result = loaded.and_then(|_| subscribe(&host, &request, &outbox));
        outbox.respond(&request.command, request.id, result);
    }
}

async fn clear(host: &Rc<Host>, summarize: bool) -> Result<Value> {
    // The call below has no time limit, as it may write a summary. So first check that Pi is not suspended.
    host.link.ask::<Value>("ping", ()).await?;
    if !host.presence.borrow().published().session.settled {
        return Err(Error::failed("Session is busy - wait for turn to complete"));
    }
    let _hold = reload::Hold::new(host);
    host.link.call("clear", json!({ "summarize": summarize })).await
}
