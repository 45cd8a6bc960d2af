//! Starts Claude Code.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use jiff::Timestamp;

use super::folder::{FOLDER, ID};
use super::inbox::Record;
use super::{command_line, limits, settings};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::harness::launcher::{self, CommandOptions, Inheritance, Launcher};
use crate::state::session::Session;
use crate::state::session_limits::Limits;

pub struct ClaudeLauncher;

#[async_trait(?Send)]
impl Launcher for ClaudeLauncher {
    fn check(&self, _: &Paths) -> Result<()> {
        launcher::require_on_path(ID)
    }

    fn command(&self, _: &Paths, options: CommandOptions) -> Result<Vec<String>> {
        command_line::command(options)
    }

    async fn check_closed(&self, paths: &Paths, session: &Session, _: Option<Timestamp>) -> Result<()> {
        let has_it =
            |folder: &PathBuf| Record::all(folder).any(|(record, _)| record.session_id == session.id);
        match FOLDER.all(paths).iter().any(has_it) {
            true => {
                Err(Error::failed("it is open in a Claude Code that runs without pix")
                    .hint("Restart that one."))
            }
            false => Ok(()),
        }
    }

    fn for_delegate(&self, parent: Limits, _: Option<&Path>) -> Inheritance {
        Inheritance { flags: limits::flags_for_delegate(&parent), ..Inheritance::default() }
    }

    fn for_wake(&self, earlier: Limits, transcript: Option<&Path>, _: &[String]) -> Inheritance {
        Inheritance { flags: limits::flags_for_wake(&earlier, transcript), ..Inheritance::default() }
    }

    fn forbidding_files(&self, paths: &Paths, cwd: &Path) -> Vec<PathBuf> {
        settings::rule_files(&FOLDER.here(paths), cwd)
    }

    fn bypass_in(&self, args: &[String]) -> Option<String> {
        command_line::bypass_in(args)
    }

    fn trust_advice(&self, screen: &[String]) -> Option<String> {
        let is_asking = screen.iter().any(|line| line.contains("Yes, I trust this folder"));
        is_asking.then(|| "Start `claude` in that folder once, and answer it.".into())
    }
}
