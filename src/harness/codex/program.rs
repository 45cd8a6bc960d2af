//! Codex as a program that pix runs and attends.

use std::env;
use std::process::Command;
use std::rc::Rc;

use async_trait::async_trait;
use serde_json::Value;

use super::folder::{FOLDER, ID};
use super::session::Session;
use super::{limits, own_server, runs, scout, server};
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::harness::history::item::Item;
use crate::harness::live::event::RunEvent;
use crate::harness::live::standing::Reports;
use crate::harness::live::{AttendedSession, Live, Program};
use crate::state::session::SessionId;
use crate::state::session_limits::Endpoint;

pub struct Codex;

#[async_trait(?Send)]
impl Program for Codex {
    fn events_in(&self, line: &[u8], item: Option<&Item>) -> Vec<RunEvent> {
        item.map(|item| RunEvent::Said(item.clone().into())).into_iter().chain(runs::event_in(line)).collect()
    }

    async fn run_in_window(
        &self,
        paths: &Paths,
        attended: &AttendedSession,
        program: Command,
        found: &dyn Fn(AttendedSession),
    ) -> Result<i32> {
        let successor = |id| AttendedSession {
            harness: ID,
            id,
            launched: attended.launched.clone(),
            args: attended.args.clone(),
            cwd: attended.cwd.clone(),
            is_opening: true,
            is_successor: true,
            ..AttendedSession::default()
        };
        own_server::run(paths, &attended.cwd, program, |id| found(successor(id))).await
    }

    async fn attach(
        &self,
        paths: &Paths,
        attended: &AttendedSession,
        reports: Rc<Reports>,
    ) -> Result<Rc<dyn Live>> {
        Ok(Session::attach(paths, attended, reports).await?)
    }

    /// The daemon starts `pix mcp` anyway, so that does the looking.
    async fn scout(&self, paths: &Paths, found: &dyn Fn(AttendedSession)) -> Result<()> {
        let socket = server::daemon_socket(&FOLDER.here(paths));
        scout::follow(&socket, |id| found(AttendedSession { harness: ID, id, ..AttendedSession::default() }))
            .await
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
