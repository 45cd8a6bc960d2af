//! Codex as a program that pix installs itself in, starts and attends.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Notify;

use super::daemon::{self, Client, Event, Thread};
use super::session::Session;
use super::{command_line, limits, setup};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, socket};
use crate::harness::live::{AttendedSession, Change, CommandOptions, Live, Mark, Program, Traits};
use crate::state::session::{Harness, SessionId};
use crate::state::session_limits::{Endpoint, Limits};

const PROBE_WAIT: Duration = Duration::from_secs(5);

pub struct Codex;

pub fn home(paths: &Paths) -> PathBuf {
    paths.folder_named_by("CODEX_HOME", ".codex")
}

fn is_on_path() -> bool {
    !files::on_path("codex").is_empty()
}

fn settings_file(paths: &Paths) -> String {
    paths.abbreviate(&home(paths).join("config.toml"))
}

#[async_trait(?Send)]
impl Program for Codex {
    fn traits(&self) -> Traits {
        Traits { shares_process: true, ..Traits::default() }
    }

    fn marks(&self, line: &[u8]) -> Vec<Mark> {
        daemon::marks(line).into_iter().collect()
    }

    async fn attach(
        &self,
        paths: &Paths,
        attended: &AttendedSession,
        changed: Rc<Notify>,
    ) -> Result<Rc<dyn Live>> {
        Ok(Session::attach(&home(paths), attended, changed).await?)
    }

    /// Hooks would need the user's trust in a dialog. The daemon starts `pix mcp` anyway, so that does the looking.
    async fn scout(&self, paths: &Paths, found: &dyn Fn(AttendedSession)) -> Result<()> {
        let (client, mut events, _) = Client::of_daemon(&home(paths)).await?;
        let (mut due, mut known) = (client.loaded_threads().await?, HashSet::new());
        loop {
            for id in due.drain(..) {
                let thread = client.thread(&id).await.ok().filter(|thread| thread.status.is_loaded());
                if let Some(thread) = thread.filter(Thread::is_session) {
                    // Go by the thread's current status: the event may be about a run from before pix stopped it.
                    let may_be_left = !thread.status.is_active();
                    found(AttendedSession {
                        harness: Harness::Codex,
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

    async fn new_id(&self, _: SessionId, name: Option<&str>, cwd: &Path) -> Result<SessionId> {
        // Not in the daemon, where the thread would be loaded, and taken for running, before it has a terminal.
        Client::with_private_server(async |client| client.new_thread(cwd, name).await).await
    }

    fn command(&self, options: CommandOptions) -> Result<Vec<String>> {
        command_line::command(options)
    }

    fn flags_for_delegate(&self, parent: &Limits) -> Vec<String> {
        limits::flags_for_delegate(parent)
    }

    /// Codex restores the sandbox, the approval policy and the mode by itself.
    fn flags_for_wake(&self, earlier: &Limits, _: Option<&Path>) -> Vec<String> {
        [earlier.flags.clone(), earlier.own_flags.clone()].concat()
    }

    fn rule_files(&self, paths: &Paths, cwd: &Path) -> Vec<PathBuf> {
        limits::rule_files(&home(paths), cwd)
    }

    fn endpoint(&self, paths: &Paths, _: &[String], provider: &str) -> Endpoint {
        limits::endpoint(&home(paths), provider)
    }

    fn why_no_tool_hook(&self, _: &Paths, _: &[String]) -> Option<String> {
        Some("pix has no hook in Codex".into())
    }

    fn about_confinement(&self) -> &'static str {
        "its own sandbox, at most workspace-write, unless you approve more"
    }

    fn bypass_in(&self, args: &[String]) -> Option<String> {
        command_line::bypass_in(args)
    }

    fn trust_prompts(&self) -> &'static [&'static str] {
        &["Trust this folder?", "Do you trust the contents of this directory?"]
    }

    async fn install(&self, paths: &Paths, pix: &Path) -> Result<Change> {
        if !is_on_path() {
            let sentence = "`codex` is not on PATH, so only its history is added. Run this again once it is.";
            return Ok(Change { has_changed: false, sentence: sentence.into() });
        }
        let (has_changed, file) = (setup::install(&home(paths), pix).await?, settings_file(paths));
        let sentence = match has_changed {
            true => format!(
                "Added the MCP server `pix` to {file}, with Codex's own commands.\n\
                 New Codex sessions load it; restart those that are open."
            ),
            false => format!("The MCP server `pix` in {file} is up to date."),
        };
        Ok(Change { has_changed, sentence })
    }

    async fn uninstall(&self, paths: &Paths) -> Result<Change> {
        let has_changed = is_on_path() && home(paths).exists() && setup::uninstall().await?;
        Ok(Change {
            has_changed,
            sentence: format!("Removed the MCP server `pix` from {}.", settings_file(paths)),
        })
    }

    async fn probe(&self, paths: &Paths) -> Result<String> {
        if !is_on_path() {
            return Ok("`codex` is not on PATH".into());
        }
        let server = setup::registered().await?.unwrap_or_default();
        if !server["transport"]["command"].as_str().is_some_and(|pix| Path::new(pix).exists()) {
            let problem = format!("{} has no working MCP server `pix`", settings_file(paths));
            return Err(Error::failed(problem).hint("Run `pix install codex`."));
        }
        if !socket::is_listening(&daemon::socket_in(&home(paths))) {
            return Ok("its daemon is not running".into());
        }
        let asking = async {
            let (client, ..) = Client::of_daemon(&home(paths)).await?;
            let mut sessions = 0;
            for id in client.loaded_threads().await? {
                sessions += usize::from(client.thread(&id).await?.is_session());
            }
            Ok(format!("{sessions} running and reachable"))
        };
        let silent = |_| {
            Err(Error::failed("its daemon does not answer").hint("Run `codex app-server daemon restart`."))
        };
        tokio::time::timeout(PROBE_WAIT, asking).await.unwrap_or_else(silent)
    }
}
