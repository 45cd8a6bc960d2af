//! Sends a message, and takes it back if the sender is cancelled.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::mailbox;
use crate::base::error::{Error, Kind, Result};
use crate::base::paths::Paths;
use crate::base::{json, limits, socket};
use crate::client::connection::{self, Client, Failure};
use crate::client::launch::once;
use crate::client::protocol::Reply;
use crate::client::wait::{self, Observer};
use crate::harness;
use crate::state::live::{Address, Peer};
use crate::state::mail::store::{MailStore, Stored};
use crate::state::mail::{self, Change, Message, MessageId, Mode, State, WITHDRAWN};
use crate::state::session::{Session, SessionId};
use crate::state::session_state::{self, SessionStates};
use crate::state::{db, locks};

const WITHDRAWAL_WAIT: Duration = Duration::from_millis(500);

pub struct Draft {
    pub text: String,
    pub mode: Mode,
    pub from: Option<Session>,
    pub id: Option<MessageId>,
    pub hops: Option<u32>,
    pub expires: Option<Duration>,
    /// A closed session gets it at its next start.
    pub may_queue: bool,
}

/// A message on its way to being stored.
pub struct OutgoingMessage<'a> {
    paths: &'a Paths,
    address: Address,
    message: Message,
    text: String,
    has_key: bool,
    may_queue: bool,
}

#[derive(Deserialize)]
struct Receipt {
    message: Message,
}

impl<'a> OutgoingMessage<'a> {
    pub fn new(paths: &'a Paths, address: Address, draft: Draft) -> Result<Self> {
        let Draft { mut text, mode, from, id, hops, expires, may_queue } = draft;
        if text.trim().is_empty() {
            return Err(Error::usage("the message is empty"));
        }
        id.iter().try_for_each(MessageId::check)?;
        if let Some(sender) = &from {
            text = mail::signed(&text, sender);
        }
        limits::check_message(text.len())?;
        let has_key = id.is_some();
        let mut message =
            Message::new(id.unwrap_or_else(MessageId::random), address.session().id.clone(), mode, &text);
        (message.from, message.hops) = (from.map(|sender| sender.id), hops);
        message.expires_at =
            expires.map(|span| message.created_at.saturating_add(span).unwrap_or(Timestamp::MAX));
        Ok(Self { paths, address, message, text, has_key, may_queue })
    }

    /// Where the recipient finds the text, if that is too large to show.
    pub fn file(&self) -> Option<PathBuf> {
        let session = self.address.session();
        harness::file_for(self.paths, session.harness, &session.id, &self.message.id, &self.text)
            .filter(|_| self.extension().is_none())
    }

    /// Returns once the message is stored, and `wake` has started its session if that is closed.
    pub async fn send(mut self, wake: Option<impl AsyncFn() -> Result<()>>) -> Result<Message> {
        if let Some(peer) = self.extension() {
            let sending = async { self.reach_extension(peer).await?.request::<Value>(&self.request()).await };
            sending.await.map_err(|failure| failure.about(&peer.session))?;
            return Ok(Message { state: State::Accepted, ..self.message });
        }
        let stored = self.store().await?;
        self.see_to_delivery(&stored, wake.as_ref()).await?;
        Ok(stored)
    }

    /// Returns the answered message. Dropping the future withdraws one that is still queued.
    pub async fn send_and_wait(
        mut self,
        wake: Option<impl AsyncFn() -> Result<()>>,
        observer: &Observer<'_>,
    ) -> Result<Message> {
        let (paths, session, id) = (self.paths, self.address.session().clone(), self.message.id.clone());
        let _waiting = observer.enter(paths, &session, Some(self.message.mode))?;
        if let Some(peer) = self.extension() {
            let sending = async {
                let client = self.reach_extension(peer).await?;
                wait::next_turn(client, &self.request(), self.message.clone(), observer).await
            };
            return sending.await.map_err(|failure| failure.about(&session));
        }
        let label = session.label();
        let asked = match &self.address {
            Address::Running(peer) => Some(peer.socket.clone()),
            Address::Closed(_) => None,
        };
        let mut withdrawal = Withdrawal { paths, asked, id: Some(id.clone()), observer };
        let exchange = async {
            let stored = tokio::select! {
                biased;
                stored = self.store() => stored?,
                error = observer.times_out(&label) => return Err(match self.address {
                    Address::Running(_) => may_yet_arrive(error, &id),
                    Address::Closed(_) => error.hint(format!("`pix mail wait {id}` tells whether it was stored.")),
                }),
            };
            let starting = format!("{label} to start");
            let in_time = async || {
                tokio::select! {
                    biased;
                    was_woken = self.see_to_delivery(&stored, wake.as_ref()) => was_woken,
                    error = observer.times_out(&starting) => Err(wait::still_out(error, &stored)),
                }
            };
            if let (false, Address::Running(peer), false) = (in_time().await?, &self.address, self.has_key) {
                match wait::answer(paths, peer.clone(), stored.clone(), observer).await {
                    Err(error)
                        if error.kind == Kind::Failed && self.outlives_close(wake.is_some()).await? =>
                    {
                        in_time().await?
                    }
                    outcome => return outcome,
                };
            }
            // The message may belong to a Pi that has yet to start, or a retried one to another Pi, so look up
            // who has it.
            mailbox::collect(paths, &id, observer).await
        };
        let result = exchange.await;
        withdrawal.id = None;
        result
    }

    /// With `wake`, starts the session unless it runs and goes on running. Returns whether that was needed.
    async fn see_to_delivery(
        &self,
        stored: &Message,
        wake: Option<&impl AsyncFn() -> Result<()>>,
    ) -> Result<bool> {
        let (Message { id, state, .. }, session) = (stored, self.address.session());
        if *state == State::Cancelled {
            return wait::verdict(stored.clone(), &session.label()).map(|_| false);
        }
        let Some(wake) = wake.filter(|_| matches!(state, State::Queued | State::Accepted)) else {
            return Ok(false);
        };
        let now =
            once::after_stop(self.paths, session).await.map_err(|error| wait::still_out(error, stored))?;
        // A delegate may have answered it and exited already.
        if now.state == session_state::State::Running || !self.is_untaken()? {
            return Ok(false);
        }
        let fate =
            format!("Message {id} stays queued for its next start, unless you run `pix mail cancel {id}`.");
        wake().await.map_err(|error| error.and_hint(&fate).data(stored))?;
        // Once its host has answered this, the next command finds the session busy with the message.
        mailbox::pass_on(self.paths, &session.id).await;
        Ok(true)
    }

    /// Whether the wait goes on although the session has closed. It does if another program is about to take over,
    /// or if the session was idle and so on its way out. One that was ended at work must not be woken again.
    async fn outlives_close(&self, may_wake: bool) -> Result<bool> {
        if !self.is_untaken()? {
            return Ok(false);
        }
        let now = once::after_stop(self.paths, self.address.session()).await?;
        Ok(now.state != session_state::State::Closed || (may_wake && !now.was_interrupted))
    }

    fn is_untaken(&self) -> Result<bool> {
        let message = MailStore::open(self.paths)?.get(&self.message.id)?;
        Ok(message.is_some_and(|message| matches!(message.state, State::Queued | State::Accepted)))
    }

    /// Repeating the request is harmless, as the host knows a message by its id.
    async fn store(&mut self) -> Result<Message> {
        let request = self.request();
        let (paths, id) = (self.paths, self.message.session.clone());
        let may_wait = || self.may_queue || is_starting(paths, &id);
        if let Address::Running(peer) = &mut self.address {
            let asking = async |client: &mut Client| client.request::<Receipt>(&request).await;
            match connection::across_restarts(self.paths, peer, asking).await {
                Ok(receipt) => return Ok(receipt.message),
                Err(Failure::Lost) if may_wait() => self.address = Address::Closed(peer.session.clone()),
                Err(Failure::Lost) => {}
                Err(Failure::Error(error)) if error.kind == Kind::Timeout => {
                    return Err(may_yet_arrive(error, &self.message.id));
                }
                Err(Failure::Error(error)) => return Err(error),
            }
        }
        let (mut store, session) = (MailStore::open(self.paths)?, self.address.session());
        if !may_wait() {
            let closed = Error::target(format!("{} is closed", session.label())).hint(format!(
                "`pix resume {}` opens it. --queue keeps the message until then, and --wake resumes it in the background.",
                session.short_id
            ));
            return store.earlier(&self.message, &self.text)?.ok_or(closed);
        }
        let insert = || store.insert(&self.message, &self.text, None, store.count_unfinished(&session.id)?);
        let stored = match db::patiently(Instant::now(), insert).await? {
            Stored::New(_) => self.message.clone(),
            Stored::Repeat(known) => *known,
        };
        store.follow_file(self.paths)?;
        // It may have started meanwhile.
        mailbox::pass_on(self.paths, &session.id).await;
        Ok(stored)
    }

    fn request(&self) -> Value {
        let Message { id, mode, from, hops, expires_at, .. } = &self.message;
        json!({
            "type": "send", "message": self.text, "mode": mode, "messageId": id,
            "from": from, "hops": hops, "expiresAt": expires_at,
        })
    }

    /// The recipient, if it only runs the session-control extension.
    fn extension(&self) -> Option<&Peer> {
        match &self.address {
            Address::Running(peer) if !peer.has_host => Some(peer),
            _ => None,
        }
    }

    async fn reach_extension(&self, peer: &Peer) -> Result<Client, Failure> {
        let lacks = |what: &str| {
            let message =
                format!("{} runs the session-control extension, which {what}", peer.session.label());
            Error::failed(message)
        };
        if self.message.mode == Mode::Now {
            return Err(lacks("has no mode `now`").hint("Abort it, then send. Or load pix there.").into());
        }
        if self.has_key {
            return Err(lacks("cannot tell a retry by its id").hint("Load pix there.").into());
        }
        Client::connect(peer).await
    }
}

/// A message for a session that is starting is queued, as while `pix attach` moves that session to a terminal.
fn is_starting(paths: &Paths, session: &SessionId) -> bool {
    db::open(paths).and_then(|db| SessionStates(&db).has_start_under_way(session)).unwrap_or(false)
}

fn may_yet_arrive(timeout: Error, id: &MessageId) -> Error {
    timeout.hint(format!("Message {id} is not acknowledged, but may yet arrive. `pix mail wait {id}` tells."))
}

struct Withdrawal<'a> {
    paths: &'a Paths,
    /// The socket of the session that was asked, if it ran.
    asked: Option<PathBuf>,
    id: Option<MessageId>,
    observer: &'a Observer<'a>,
}

impl Withdrawal<'_> {
    /// Blocks, because a destructor cannot await.
    fn withdraw(&self, id: &MessageId) -> Option<Message> {
        let store = MailStore::open(self.paths).ok()?;
        // If the message is not in the store yet, the host that it was sent to may be about to store it.
        let holder = mailbox::locate(self.paths, &store, id)
            .map_or(self.asked.clone(), |(_, peer)| peer.map(|peer| peer.socket));
        let Some(mut stream) = holder.and_then(|address| socket::connect_blocking(&address).ok()) else {
            let cancel = || store.advance(id, &Change::because(State::Cancelled, WITHDRAWN));
            return locks::waiting_until(Instant::now() + WITHDRAWAL_WAIT, cancel).ok()?;
        };
        stream.set_read_timeout(Some(WITHDRAWAL_WAIT)).ok()?;
        stream.write_all(&json::line(&json!({ "type": "cancel_message", "messageId": id }))).ok()?;
        let line = BufReader::new(stream).split(b'\n').next()?.ok()?;
        let Reply::Response(response) = json::parse(&line).ok()? else { return None };
        connection::decode::<Receipt>(response.data).ok().map(|receipt| receipt.message)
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
