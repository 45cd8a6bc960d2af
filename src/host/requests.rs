//! Answers the requests of the wire protocol.

use std::rc::Rc;

use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::connection::Outbox;
use super::subscriptions::Topic;
use super::{Host, summary};
use crate::control::protocol::{self, Request};
use crate::error::{Error, Result};
use crate::mail::{Message, MessageId, Mode};
use crate::util;

/// What concerns mail is answered here and now, which keeps a client's messages in order.
pub fn handle(host: &Rc<Host>, request: Request, outbox: &Outbox) {
    let result = match request.command.as_str() {
        "send" => send(host, &request),
        "cancel_message" => cancel_message(host, &request),
        "check_mail" => host.post.borrow_mut().check().map(|()| Value::Null),
        "subscribe" => subscribe(host, &request, outbox),
        "status" => Ok(json!(host.presence.borrow().standing())),
        "hello" => Ok(hello(host)),
        _ => {
            let (host, outbox) = (host.clone(), outbox.clone());
            spawn_local(async move {
                // Half a `clear` would be worse than all of it.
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

/// The requests that wait for Pi or for a plugin.
async fn in_time(host: &Rc<Host>, request: &Request) -> Result<Value> {
    match request.command.as_str() {
        "abort" => host.link.ask("abort", ()).await,
        "get_message" => Ok(json!({ "message": host.link.ask::<Value>("last_answer", ()).await? })),
        "get_models" => Ok(json!({ "models": host.link.ask::<Value>("models", ()).await? })),
        "stop" => stop(host, request.field("ifUnused")?.unwrap_or(false)).await,
        "get_summary" => summary::summarize(host).await,
        "clear" => clear(host, request.field("summarize")?.unwrap_or(false)).await,
        _ => host.plugins.handle_request(request).await,
    }
}

fn hello(host: &Host) -> Value {
    let offer = host.plugins.offer.borrow();
    json!({
        "protocol": protocol::VERSION,
        "version": crate::VERSION,
        "sessionId": host.presence.borrow().standing().session.id,
        "capabilities": protocol::CORE_REQUESTS.iter().copied().chain(offer.requests.iter().map(String::as_str)).collect::<Value>(),
    })
}

fn send(host: &Host, request: &Request) -> Result<Value> {
    let text = request.lenient::<String>("message").filter(|text| !text.trim().is_empty());
    let text = text.ok_or_else(|| Error::usage("Missing message"))?;
    let mode = request.field("mode")?.unwrap_or(Mode::Steer);
    let id = request.field("messageId")?.unwrap_or_else(MessageId::random);
    id.check()?;
    let presence = host.presence.borrow();
    let standing = presence.standing();
    let message = Message {
        from: request.field("from")?,
        hops: request.field("hops")?,
        expires_at: request.field("expiresAt")?,
        ..Message::new(id, standing.session.id.clone(), mode, &text)
    };
    let message = host.post.borrow_mut().receive(message, &text)?;
    let mode = if standing.settled { json!("direct") } else { json!(mode) };
    Ok(json!({ "delivered": true, "mode": mode, "state": message.state, "message": message }))
}

fn cancel_message(host: &Host, request: &Request) -> Result<Value> {
    let id = request.field("messageId")?.ok_or_else(|| Error::usage("Missing messageId"))?;
    Ok(json!({ "message": host.post.borrow_mut().cancel(&id)? }))
}

fn subscribe(host: &Host, request: &Request, outbox: &Outbox) -> Result<Value> {
    let event = request.lenient::<String>("event").unwrap_or_else(|| "undefined".into());
    // A lasting subscription starts with how things stand, so that nothing falls between the two.
    let (topic, mut data) = match (event.as_str(), request.field::<MessageId>("messageId")?) {
        ("turn_end", _) => (Topic::TurnEnd, json!({})),
        ("status", _) => (Topic::Status, json!(host.presence.borrow().standing())),
        ("message", None) => (Topic::Message(None), json!({})),
        ("message", Some(id)) => {
            let data = json!({ "message": host.post.borrow().get(&id)? });
            (Topic::Message(Some(id)), data)
        }
        _ => return Err(Error::usage(format!("Unknown event type: {event}"))),
    };
    let id = request.id.clone().unwrap_or_else(|| format!("sub_{:x}", util::random()));
    data["subscriptionId"] = id.as_str().into();
    data["event"] = event.into();
    host.subscriptions.borrow_mut().add(id, topic, outbox.clone());
    Ok(data)
}

async fn stop(host: &Host, if_unused: bool) -> Result<Value> {
    if if_unused && !host.presence.borrow().standing().settled {
        return Ok(json!({ "outcome": "busy" }));
    }
    Ok(json!({ "outcome": host.link.ask::<String>("stop", json!({ "ifUnused": if_unused })).await? }))
}

async fn clear(host: &Rc<Host>, summarize: bool) -> Result<Value> {
    // A summary takes as long as it takes, so first make sure that Pi is there to start on it.
    host.link.ask::<Value>("ping", ()).await?;
    if !host.presence.borrow().standing().settled {
        return Err(Error::failed("Session is busy - wait for turn to complete"));
    }
    host.clearing.set(true);
    host.step();
    let result = host.link.call("clear", json!({ "summarize": summarize })).await;
    host.clearing.set(false);
    host.step();
    result
}
