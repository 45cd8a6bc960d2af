//! Codex as a program that pix installs itself in, starts and attends.

use std::collections::HashSet;
use std::env;
use std::rc::Rc;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Notify;

use super::daemon::{self, Client, Event, Thread};
use super::folder::{FOLDER, ID};
use super::limits;
use super::session::Session;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::harness::live::{AttendedSession, Live, Mark, Program};
use crate::state::session::SessionId;
use crate::state::session_limits::Endpoint;

pub struct Codex;

#[async_trait(?Send)]
impl Program for Codex {
    fn marks(&self, line: &[u8]) -> Vec<Mark> {
        daemon::marks(line).into_iter().collect()
    }

    async fn attach(
        &self,
        paths: &Paths,
        attended: &AttendedSession,
        changed: Rc<Notify>,
    ) -> Result<Rc<dyn Live>> {
        Ok(Session::attach(&FOLDER.here(paths), attended, changed).await?)
    }

    /// Hooks would need the user's trust in a dialog. The daemon starts `pix mcp` anyway, so that does the looking.
    async fn scout(&self, paths: &Paths, found: &dyn Fn(AttendedSession)) -> Result<()> {
        let (client, mut events, _) = Client::of_daemon(&FOLDER.here(paths)).await?;
        let (mut due, mut known) = (client.loaded_threads().await?, HashSet::new());
        loop {
            for id in due.drain(..) {
                let thread = client.thread(&id).await.ok().filter(|thread| thread.status.is_loaded());
                if let Some(thread) = thread.filter(Thread::is_session) {
                    // Go by the thread's current status: the event may be about a run from before pix stopped it.
                    let may_be_left = !thread.status.is_active();
                    found(AttendedSession {
                        harness: ID,
                        id: id.clone(),
                        may_be_left,
                        ..AttendedSession::default()
                    });
                }
                known.insert(id);
            }
            match events.recv().await {
                Some(Event::Started(id)) => due.push(id),
                Some(Event::Status(id, status)) if !status.is_loaded() => _ = known.remove(&id),
                // One that pix has stopped stays loaded for a while, and comes back only if it is used again.
                Some(Event::Status(id, status)) if status.is_active() || !known.contains(&id) => due.push(id),
                Some(_) => {}
                None => return Ok(()),
            }
        }
    }

    fn caller(&self, _: &Paths, meta: Option<&Value>) -> Option<SessionId> {
        match meta {
            Some(meta) => meta["threadId"].as_str().map(Into::into),
            None => env::var("CODEX_THREAD_ID").ok(),
        }
        .filter(|id: &String| !id.is_empty())
        .map(SessionId)
    }

    fn endpoint(&self, paths: &Paths, _: &[String], provider: &str) -> Endpoint {
        limits::endpoint(&FOLDER.here(paths), provider)
    }

    fn about_confinement(&self) -> &'static str {
        "its own sandbox, at most workspace-write, unless you approve more"
    }
}
