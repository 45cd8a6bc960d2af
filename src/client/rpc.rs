//! Pi's RPC commands and events, one at a time, for Lua.

use std::time::Duration;

use serde_json::{Value, json};

use super::connection::{self, Client, Failure};
use super::relayed::Answer;
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::paths::Paths;
use crate::base::{duration, json, waiting};
use crate::state::live::Peer;
use crate::state::session::SessionId;

/// Returns the `data` of Pi's response, and the session that the command leads to.
pub async fn call(
    paths: &Paths,
    mut peer: Peer,
    command: Value,
    limit: Duration,
) -> Result<(Value, Option<SessionId>)> {
    let exchange = async {
        let mut client = connect(paths, &mut peer).await?;
        client.send(&json!({ "type": "rpc", "command": command })).await;
        client.line().await.map_err(|failure| failure.about(&peer.session))
    };
    let late = |_| Error::new(Kind::Timeout, format!("Pi did not respond in {}", duration::brief(limit)));
    let line =
        tokio::time::timeout(limit, waiting::shown("Pi to respond", exchange)).await.map_err(late)??;
    let (answer, record) = Answer::read(&line)?;
    let mut response: Value =
        json::parse(record?.unwrap_or("null").as_bytes()).context(|| "Pi's response".into())?;
    match response["error"].as_str() {
        Some(error) => Err(Error::failed(error)),
        None => Ok((response.get_mut("data").map(Value::take).unwrap_or_default(), answer.moved_to)),
    }
}

/// Waits out a restart of the host.
pub async fn connect(paths: &Paths, peer: &mut Peer) -> Result<Client> {
    if !peer.has_host {
        let message =
            format!("{} runs the session-control extension, which cannot be shared", peer.session.label());
        return Err(Error::failed(message).hint("Load pix there."));
    }
    connection::connect_across_restarts(paths, peer).await.map_err(|failure| failure.about(&peer.session))
}

pub const SUBSCRIPTION: &str = "events";

pub async fn subscribe(paths: &Paths, peer: &mut Peer) -> Result<Client> {
    let request = json!({ "type": "subscribe", "event": "rpc", "id": SUBSCRIPTION });
    loop {
        let mut client = connect(paths, peer).await?;
        match client.request_within::<Value>(&request, connection::PATIENCE).await {
            Ok(_) => return Ok(client),
            Err(Failure::Lost) => tokio::time::sleep(connection::RESTART_CHECK).await,
            Err(Failure::Error(error)) => return Err(error),
        }
    }
}

/// After a connection has ended: subscribes at the host's successor. None if the session has closed.
pub async fn resubscribe(paths: &Paths, peer: &mut Peer) -> Result<Option<Client>> {
    let socket = peer.socket.clone();
    match subscribe(paths, peer).await {
        Ok(_) if peer.socket == socket => Err(crate::base::limits::too_large(
            "the output that was left unread",
            crate::base::limits::UNREAD_BYTES,
        )),
        Err(error) if error.kind == Kind::Target => Ok(None),
        other => other.map(Some),
    }
}

pub struct Events {
    paths: Paths,
    peer: Peer,
    client: Option<Client>,
}

impl Events {
    pub async fn open(paths: &Paths, mut peer: Peer) -> Result<Self> {
        Ok(Self { client: Some(subscribe(paths, &mut peer).await?), paths: paths.clone(), peer })
    }

    /// None once the session has closed.
    pub async fn next(&mut self) -> Result<Option<Value>> {
        while let Some(client) = &mut self.client {
            match client.event().await {
                Ok(event) => return Ok(Some(event.data)),
                Err(Failure::Lost) => self.client = resubscribe(&self.paths, &mut self.peer).await?,
                Err(Failure::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }
}
