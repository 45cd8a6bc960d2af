//! A connection to a session, and getting one back when its host is restarted.

use std::collections::VecDeque;
use std::io;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::time::{sleep, timeout_at};
use tracing::Instrument;

use super::protocol::{Event, Reply};
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::lines::{Line, Lines};
use crate::base::paths::Paths;
use crate::base::waiting::{self, Deadline, PollingWait};
use crate::base::{duration, json, limits, socket};
use crate::state::live::{Peer, record};
use crate::state::session::Session;

/// A host answers most requests without asking Pi, so only one that is suspended takes this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// Longer than the bridge's slowest restart.
const RESTART_WAIT: Duration = Duration::from_secs(35);
/// The bridge notices a missing socket within a second.
const MEND_WAIT: Duration = Duration::from_secs(5);
pub const RESTART_CHECK: Duration = Duration::from_millis(15);

#[derive(Debug)]
pub enum Failure {
    /// The connection could not be made, or ended.
    Lost,
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Failure {
    pub fn about(self, session: &Session) -> Error {
        match self {
            Self::Lost => closed(session),
            Self::Error(error) => error,
        }
    }
}

pub fn closed(session: &Session) -> Error {
    Error::target(format!("{} has closed", session.label())).hint("`pix sessions` lists the running ones.")
}

fn lost_socket(peer: &Peer) -> Error {
    Error::failed(format!("{} runs, but its socket {} is gone", peer.session.label(), peer.socket.display()))
        .hint("It makes a new one unless its Pi is suspended or the folder cannot be written. See `pix doctor`.")
}

pub struct Client {
    /// What to call the session.
    label: String,
    lines: Lines<OwnedReadHalf>,
    writer: OwnedWriteHalf,
    early_events: VecDeque<Event>,
}

impl Client {
    pub async fn connect(peer: &Peer) -> Result<Self, Failure> {
        let (started, mut mending) = (Instant::now(), None);
        let stream = loop {
            use std::io::ErrorKind::{ConnectionRefused, ConnectionReset, NotFound, WouldBlock};
            match socket::connect(&peer.socket).await {
                // Too many clients are waiting for the host to accept them.
                Err(error) if error.kind() == WouldBlock && started.elapsed() < PATIENCE => {
                    sleep(RESTART_CHECK).await
                }
                // Someone has deleted the socket, and its host is about to make it again.
                Err(error) if error.kind() == NotFound && peer.has_host && record::has_host(&peer.socket) => {
                    if started.elapsed() > MEND_WAIT {
                        return Err(lost_socket(peer).into());
                    }
                    mending
                        .get_or_insert_with(|| {
                            PollingWait::new(format!("the socket of {}", peer.session.label()))
                        })
                        .check()?;
                    sleep(RESTART_CHECK).await
                }
                Err(error) if matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset) => {
                    return Err(Failure::Lost);
                }
                other => break other.context(|| format!("cannot reach {}", peer.session.label()))?,
            }
        };
        let (reader, writer) = stream.into_split();
        Ok(Self {
            label: peer.session.label(),
            lines: Lines::new(reader, limits::FRAME_BYTES),
            writer,
            early_events: VecDeque::new(),
        })
    }

    /// For a request that the host answers at once.
    pub async fn request<T: DeserializeOwned>(&mut self, request: &Value) -> Result<T, Failure> {
        waiting::said(&format!("{} to respond", self.label), self.exchange(request, PATIENCE)).await
    }

    /// For a request that may take Pi or a model a while.
    pub async fn request_within<T: DeserializeOwned>(
        &mut self,
        request: &Value,
        limit: Duration,
    ) -> Result<T, Failure> {
        waiting::shown(&format!("{} to respond", self.label), self.exchange(request, limit)).await
    }

    async fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &Value,
        limit: Duration,
    ) -> Result<T, Failure> {
        let span = tracing::debug_span!("request", r#type = request["type"].as_str(), to = self.label);
        let exchange = async {
            self.send(request).await;
            loop {
                match self.read().await? {
                    Reply::Event(event) => self.early_events.push_back(event),
                    Reply::Response(response) => return Ok(decode(response.into_result()?)?),
                }
            }
        };
        let deadline = Deadline::after(limit);
        timeout_at(deadline.end().into(), exchange.instrument(span)).await.unwrap_or_else(|_| {
            let limit = duration::brief(deadline.timeout);
            let message = match request["type"].as_str() {
                Some("side_call") => {
                    format!("the model did not answer in {limit}, and the request was cancelled")
                }
                _ => format!("the session did not respond in {limit}"),
            };
            Err(Error::new(Kind::Timeout, message).into())
        })
    }

    pub async fn event(&mut self) -> Result<Event, Failure> {
        loop {
            if let Some(event) = self.early_events.pop_front() {
                return Ok(event);
            }
            if let Reply::Event(event) = self.read().await? {
                return Ok(event);
            }
        }
    }

    /// Ignores a failed write. A host that refuses a connection sends the reason before it closes, and the
    /// next read gets that.
    pub async fn send(&mut self, request: &Value) {
        let _ = self.writer.write_all(&json::line(request)).await;
    }

    /// For a short request where nothing can be awaited.
    pub fn send_at_once(&self, request: &Value) {
        let _ = self.writer.try_write(&json::line(request));
    }

    pub async fn line(&mut self) -> Result<Vec<u8>, Failure> {
        match self.lines.next().await {
            // A last line without its line break was cut off by the end of the connection, and is ignored.
            Ok(Some(Line::Text(line))) if !self.lines.has_ended() => Ok(line),
            Ok(Some(Line::TooLong)) => Err(limits::too_large("the reply", limits::FRAME_BYTES).into()),
            _ => Err(Failure::Lost),
        }
    }

    /// The connection, and what has been read from it already.
    pub fn into_blocking(self) -> io::Result<(Vec<u8>, UnixStream)> {
        let (read_ahead, reader) = self.lines.into_parts();
        let stream = reader.reunite(self.writer).map_err(io::Error::other)?.into_std()?;
        stream.set_nonblocking(false).map(|()| (read_ahead, stream))
    }

    async fn read(&mut self) -> Result<Reply, Failure> {
        loop {
            // A later version may say things that this one does not know.
            if let Ok(reply) = json::parse(&self.line().await?) {
                return Ok(reply);
            }
        }
    }
}

pub fn decode<T: DeserializeOwned>(data: Value) -> Result<T> {
    serde_json::from_value(data).context(|| "unexpected reply from the session".into())
}

/// Sends one request and never retries it, since running it twice may do harm. Dropping the future cancels it.
pub async fn request(peer: &Peer, request: &Value, limit: Duration) -> Result<Value> {
    let mut client = Client::connect(peer).await.map_err(|failure| failure.about(&peer.session))?;
    let mut request = request.clone();
    request["cancelOnClose"] = true.into();
    client.request_within(&request, limit).await.map_err(|failure| match failure {
        Failure::Lost => Error::failed(format!(
            "{} closed, or its host restarted, before it answered",
            peer.session.label()
        )),
        Failure::Error(error) => error,
    })
}

/// Runs `attempt` again on a new connection each time that the host is lost and Pi starts another.
pub async fn across_restarts<T>(
    paths: &Paths,
    peer: &mut Peer,
    mut attempt: impl AsyncFnMut(&mut Client) -> Result<T, Failure>,
) -> Result<T, Failure> {
    loop {
        let result = attempt(&mut connect_across_restarts(paths, peer).await?).await;
        if !matches!(result, Err(Failure::Lost)) || !peer.has_host {
            return result;
        }
        sleep(RESTART_CHECK).await;
    }
}

/// Waits for the next host if the session's is gone and its Pi is not.
pub async fn connect_across_restarts(paths: &Paths, peer: &mut Peer) -> Result<Client, Failure> {
    // The caller applies any timeout, since only it can say what became of its message.
    let mut polling =
        PollingWait::new(format!("the host of {} to restart", peer.session.label())).until(None);
    loop {
        match Client::connect(peer).await {
            Err(Failure::Lost) if peer.has_host && polling.elapsed() < RESTART_WAIT => {
                polling.check()?;
                sleep(RESTART_CHECK).await
            }
            other => return other,
        }
        let found = record::find(&paths.live(), |record| record.session.is_same_pi(&peer.session));
        peer.socket = found.ok_or(Failure::Lost)?.0;
    }
}
