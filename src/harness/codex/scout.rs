//! Finds the sessions that an app server runs. Codex's hooks would need the user's trust in a dialog.

use std::collections::HashSet;
use std::path::Path;

use super::server::{Client, Event, Thread};
use crate::base::error::Result;
use crate::state::session::SessionId;

/// Reports a session when it is loaded, and again at each of its runs, until the server ends.
pub async fn follow(socket: &Path, found: impl Fn(SessionId)) -> Result<()> {
    let (client, mut events, _) = Client::at(socket).await?;
    let (mut due, mut known) = (client.loaded_threads().await?, HashSet::new());
    loop {
        for id in due.drain(..) {
            let thread = client.thread(&id).await.ok().filter(|thread| thread.status.is_loaded());
            thread.filter(Thread::is_session).into_iter().for_each(|thread| found(thread.id));
            known.insert(id);
        }
        match events.recv().await {
            Some(Event::Started(id)) => due.push(id),
            Some(Event::Status(id, status)) if !status.is_loaded() => _ = known.remove(&id),
            Some(Event::Status(id, status)) if status.is_active() || !known.contains(&id) => due.push(id),
            Some(_) => {}
            None => return Ok(()),
        }
    }
}
