//! Starts Codex.

use std::path::{Path, PathBuf};

use async_trait::async_trait;

use super::folder::{FOLDER, ID};
use super::server::Client;
use super::{command_line, limits};
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::harness::launcher::{self, CommandOptions, Inheritance, Launcher};
use crate::state::session::SessionId;
use crate::state::session_limits::{Carried, Limits};

const TRUST_PROMPTS: [&str; 3] =
    ["Trust this folder?", "Do you trust the contents of this directory?", "Trust and continue"];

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

    fn for_delegate(&self, parent: Limits, _: Option<&Path>) -> Inheritance {
        let flags = limits::flags_for_delegate(&parent);
        Inheritance {
            flags,
            carried: Carried { mode: parent.mode, ..Carried::default() },
            ..Inheritance::default()
        }
    }

    /// Codex restores the sandbox, the approval policy and the mode by itself.
    fn for_wake(&self, earlier: Limits, _: Option<&Path>, _: &[String]) -> Inheritance {
        Inheritance { flags: [earlier.flags, earlier.own_flags].concat(), ..Inheritance::default() }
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
