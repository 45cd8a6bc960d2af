//! Sends a message, and takes it back if the sender is cancelled.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{self, Client, Failure};
use super::mailbox::WITHDRAWN;
use super::protocol::Reply;
use super::wait::{self, Observer};
use crate::error::{Error, Kind, Result};
use crate::limits;
use crate::live::{Peer, record};
use crate::mail::store::Store;
use crate::mail::{Message, MessageId, Mode, State};
use crate::paths::Paths;
use crate::session::Session;
use crate::util::{json, socket};

const WITHDRAWAL_WAIT: Duration = Duration::from_millis(500);

pub struct Draft {
    pub text: String,
    pub mode: Mode,
    pub from: Option<Session>,
}

#[derive(Deserialize)]
struct Receipt {
    message: Message,
}

/// Returns once the message is stored.
pub async fn send(paths: &Paths, peer: &mut Peer, draft: Draft) -> Result<Message> {
    let (message, request) = prepare(peer, draft)?;
    if peer.has_host {
        return store(paths, peer, &message.id, &request).await;
    }
    send_to_extension(peer, &request).await.map_err(|failure| failure.about(&peer.session))?;
    Ok(Message { state: State::Accepted, ..message })
}

/// Returns the answered message. Dropping the future withdraws one that is still queued.
pub async fn send_and_wait(
    paths: &Paths,
    mut peer: Peer,
    draft: Draft,
    observer: &Observer<'_>,
) -> Result<Message> {
    let (message, request) = prepare(&peer, draft)?;
    if !peer.has_host {
        let sending =
            async { wait::next_turn(send_to_extension(&peer, &request).await?, message, observer).await };
        return sending.await.map_err(|failure| failure.about(&peer.session));
    }
    let mut withdrawal =
        Withdrawal { paths, session: peer.session.clone(), id: Some(message.id.clone()), observer };
    let label = peer.session.label();
    let stored = tokio::select! {
        stored = store(paths, &mut peer, &message.id, &request) => stored,
        error = observer.times_out(&label) => Err(may_yet_arrive(error, &message.id)),
    };
    let result = match stored {
        Ok(stored) => wait::answer(paths, peer, stored, observer).await,
        refused => refused,
    };
    withdrawal.id = None;
    result
}

fn prepare(peer: &Peer, Draft { mut text, mode, from }: Draft) -> Result<(Message, Value)> {
    if text.trim().is_empty() {
        return Err(Error::usage("the message is empty"));
    }
    if let Some(sender) = &from {
        let mut info = json!({ "sessionId": sender.id });
        if let Some(name) = &sender.name {
            info["sessionName"] = name.as_str().into();
        }
        text += &format!("\n\n<sender_info>{info}</sender_info>");
    }
    limits::check_message(text.len())?;
    let message =
        Message::new(MessageId::random(), peer.session.id.clone(), from.map(|sender| sender.id), mode);
    let request = json!({ "type": "send", "message": text, "mode": mode, "messageId": message.id, "from": message.from });
    Ok((message, request))
}

/// Repeating the request is harmless, as the host knows a message by its id.
async fn store(paths: &Paths, peer: &mut Peer, id: &MessageId, request: &Value) -> Result<Message> {
    match client::across_restarts(paths, peer, async |client| client.request::<Receipt>(request).await).await
    {
        Ok(receipt) => Ok(receipt.message),
        Err(Failure::Lost) => Store::open(paths)?.get(id)?.ok_or_else(|| client::closed(&peer.session)),
        Err(Failure::Error(error)) if error.kind == Kind::Timeout => Err(may_yet_arrive(error, id)),
        Err(Failure::Error(error)) => Err(error),
    }
}

fn may_yet_arrive(timeout: Error, id: &MessageId) -> Error {
    timeout.hint(format!("Message {id} is not acknowledged, but may yet arrive. `pix mail wait {id}` tells."))
}

async fn send_to_extension(peer: &Peer, request: &Value) -> Result<Client, Failure> {
    if request["mode"] == json!(Mode::Now) {
        let message =
            format!("{} runs the session-control extension, which has no mode `now`", peer.session.label());
        return Err(Error::failed(message).hint("Abort it, then send. Or load pix there.").into());
    }
    let mut client = Client::connect(peer).await?;
    client.request::<Value>(request).await?;
    Ok(client)
}

struct Withdrawal<'a> {
    paths: &'a Paths,
    session: Session,
    id: Option<MessageId>,
    observer: &'a Observer<'a>,
}

impl Withdrawal<'_> {
    /// Blocks, because a destructor cannot await.
    fn withdraw(&self, id: &MessageId) -> Option<Message> {
        let mut records = record::read_all(&self.paths.live()).into_iter();
        let Some((address, _)) = records.find(|(_, record)| record.session.is_same_pi(&self.session)) else {
            return Store::open(self.paths).ok()?.advance(id, State::Cancelled, Some(WITHDRAWN)).ok()?;
        };
        let mut stream = socket::connect_blocking(&address).ok()?;
        stream.set_read_timeout(Some(WITHDRAWAL_WAIT)).ok()?;
        stream.write_all(&json::line(&json!({ "type": "cancel_message", "messageId": id }))).ok()?;
        let line = BufReader::new(stream).split(b'\n').next()?.ok()?;
        let Reply::Response(response) = json::parse(&line).ok()? else { return None };
        client::decode::<Receipt>(response.data).ok().map(|receipt| receipt.message)
    }
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let Some(message) = self.id.as_ref().and_then(|id| self.withdraw(id)) else { return };
        (self.observer.note)(&match message.state {
            State::Cancelled => format!("Withdrew message {}.", message.id),
            state => {
                format!("Message {} is already {state}; `pix mail wait {0}` collects its answer.", message.id)
            }
        });
    }
}
