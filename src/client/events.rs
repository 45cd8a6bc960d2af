//! The starts, changes and ends of all running sessions, later ones included.
//!
//! They come from a watch on the records' folder, for new sessions, and from a `status` subscription to each, which
//! also shows a sudden death.

use std::collections::HashMap;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::connection::{self, Client, Failure, decode};
use super::protocol::StatusReport;
use super::sessions::Directory;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::watch::Watcher;
use crate::base::{files, socket};
use crate::state::live::Peer;
use crate::state::session::{Session, SessionId};

const UNREAD_EVENTS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Start,
    Change,
    End,
}

#[derive(Debug, Serialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// It was running before the stream began.
    pub initial: bool,
    pub session: Session,
}

pub struct Events {
    directory: Directory,
    only: Option<SessionId>,
    watcher: Watcher,
    /// Each as it was last reported.
    known: HashMap<(SessionId, Option<u32>), Session>,
    ready: Vec<Event>,
    /// Polled by `next` and not spawned, because a script only ends when its spawned tasks have.
    followers: FuturesUnordered<LocalBoxFuture<'static, ()>>,
    news: (mpsc::Sender<Session>, mpsc::Receiver<Session>),
}

impl Events {
    pub fn open(directory: &Directory, only: Option<SessionId>) -> Result<Self> {
        files::private_folder(&directory.paths.live())?;
        socket::raise_descriptor_limit();
        let mut events = Self {
            directory: directory.clone(),
            only,
            watcher: Watcher::new(),
            known: HashMap::new(),
            ready: Vec::new(),
            followers: FuturesUnordered::new(),
            news: mpsc::channel(UNREAD_EVENTS),
        };
        events.discover(true).map(|()| events)
    }

    pub async fn next(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.ready.pop() {
                return Ok(event);
            }
            tokio::select! {
                Some(session) = self.news.1.recv() => self.note(session),
                () = self.watcher.changed_briefly() => self.discover(false)?,
                Some(()) = self.followers.next() => {}
            }
        }
    }

    fn discover(&mut self, initial: bool) -> Result<()> {
        let paths = &self.directory.paths;
        self.watcher.watch([paths.live(), paths.session_control()]);
        for peer in self.directory.live()? {
            let key = (peer.session.id.clone(), peer.session.pid);
            if self.known.contains_key(&key) || self.only.as_ref().is_some_and(|id| *id != key.0) {
                continue;
            }
            self.known.insert(key, peer.session.clone());
            self.ready.push(Event { kind: Kind::Start, initial, session: peer.session.clone() });
            self.followers.push(Box::pin(follow(paths.clone(), peer, self.news.0.clone())));
        }
        Ok(())
    }

    fn note(&mut self, session: Session) {
        let key = (session.id.clone(), session.pid);
        let Some(before) = self.known.remove(&key) else { return };
        // Only a listing knows which short id is unique.
        let session = Session { short_id: before.short_id.clone(), ..session };
        if session.live {
            self.known.insert(key, session.clone());
        }
        let kind = if session.live { Kind::Change } else { Kind::End };
        self.ready.extend((session != before).then_some(Event { kind, initial: false, session }));
    }
}

/// Subscribes to the host. Watching its record instead would miss quick changes, and a killed host leaves its
/// record as it was.
async fn follow(paths: Paths, mut peer: Peer, news: mpsc::Sender<Session>) {
    let (mut latest, has_host) = (peer.session.clone(), peer.has_host);
    let listen = async |client: &mut Client| {
        if has_host {
            client.send(&json!({ "type": "subscribe", "event": "status" })).await;
        }
        loop {
            let mut reply: serde_json::Value =
                crate::base::json::parse(&client.line().await?).unwrap_or_default();
            let StatusReport { session } = decode(reply["data"].take())?;
            latest = session;
            if !latest.live || news.send(latest.clone()).await.is_err() {
                return Ok::<_, Failure>(());
            }
        }
    };
    let _ = connection::across_restarts(&paths, &mut peer, listen).await;
    let _ = news.send(latest.closed()).await;
}
