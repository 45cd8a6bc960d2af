//! Starts Codex.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::time::timeout;

use super::folder::{FOLDER, ID};
use super::server::{self, Client};
use super::{command_line, limits, runs};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::harness::launcher::{self, CommandOptions, Inheritance, Launcher};
use crate::state::session::{Session, SessionId};
use crate::state::session_limits::{Carried, Limits};

const TRUST_PROMPTS: [&str; 3] =
    ["Trust this folder?", "Do you trust the contents of this directory?", "Trust and continue"];

const DAEMON_WAIT: Duration = Duration::from_secs(2);

pub struct CodexLauncher;

#[async_trait(?Send)]
impl Launcher for CodexLauncher {
    fn check(&self, _: &Paths) -> Result<()> {
        launcher::require_on_path(ID)
    }

    async fn reserve_id(&self, _: SessionId, name: Option<&str>, cwd: &Path) -> Result<SessionId> {
        Client::with_brief_server(async |client| client.new_thread(cwd, name).await).await
    }

    fn command(&self, _: &Paths, options: CommandOptions) -> Result<Vec<String>> {
        command_line::command(options)
    }

    /// Only one server at a time can have a session.
    async fn check_closed(&self, paths: &Paths, session: &Session, _: Option<Timestamp>) -> Result<()> {
        for home in FOLDER.all(paths) {
            let loaded = async { Client::at(&server::daemon_socket(&home)).await?.0.loaded_threads().await };
            if timeout(DAEMON_WAIT, loaded)
                .await
                .is_ok_and(|ids| ids.is_ok_and(|ids| ids.contains(&session.id)))
            {
                return Err(Error::failed("it is open in Codex's daemon, where pix does not list it")
                    .hint("Quit it, and try again a minute later."));
            }
        }
        Ok(())
    }

    fn for_delegate(&self, parent: Limits, _: Option<&Path>) -> Inheritance {
        let flags = limits::flags_for_delegate(&parent);
        Inheritance {
            flags,
            carried: Carried { mode: parent.mode, ..Carried::default() },
            ..Inheritance::default()
        }
    }

    /// Codex restores the sandbox, the approval policy and the mode by itself, but only from a run.
    fn for_wake(&self, earlier: Limits, transcript: Option<&Path>, _: &[String]) -> Inheritance {
        let own = [earlier.flags.clone(), earlier.own_flags.clone()].concat();
        let mode = if transcript.is_some_and(runs::has_any) {
            Inheritance::default()
        } else {
            self.for_delegate(earlier, None)
        };
        Inheritance { flags: [mode.flags, own].concat(), ..mode }
    }

    fn forbidding_files(&self, paths: &Paths, cwd: &Path) -> Vec<PathBuf> {
        limits::rule_files(&FOLDER.here(paths), cwd)
    }

    fn bypass_in(&self, args: &[String]) -> Option<String> {
        command_line::bypass_in(args)
    }

    fn trust_advice(&self, screen: &[String]) -> Option<String> {
        let is_asking = screen.iter().any(|line| TRUST_PROMPTS.iter().any(|prompt| line.contains(prompt)));
        is_asking.then(|| "Start `codex` in that folder once, and answer it.".into())
    }
}
