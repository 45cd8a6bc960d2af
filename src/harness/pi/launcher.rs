//! Starts Pi.

use std::path::Path;

use async_trait::async_trait;
use jiff::Timestamp;

use super::bridge::install::Manifest;
use super::command_line::{self, Opening};
use super::{inheritance, trust, unbridged};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{binary, files};
use crate::harness::launcher::{CommandOptions, Inheritance, Launcher};
use crate::harness::tool_limits::ToolLimits;
use crate::state::live::Peer;
use crate::state::session::{Session, SessionId};
use crate::state::session_limits::{Carried, Limits};
use crate::window::environment;

const TRUST_PROMPT: &str = "Trust project folder?";

pub struct PiLauncher;

#[async_trait(?Send)]
impl Launcher for PiLauncher {
    fn check(&self, paths: &Paths) -> Result<()> {
        let Some(manifest) = Manifest::read(&paths.bridge()) else {
            return Err(Error::failed("pix is not installed in Pi, so it could not reach the new session")
                .hint("Run `pix install`."));
        };
        // The bridge falls back on PATH.
        if files::on_path("pix").is_empty() {
            binary::check(&manifest.binary)?;
        }
        if environment::is_pix_disabled() {
            return Err(
                Error::failed("PIX_DISABLE=1 would keep pix from reaching the new session").hint("Unset it.")
            );
        }
        Ok(())
    }

    fn id_for(&self, args: &mut Vec<String>) -> Option<SessionId> {
        command_line::take_session_id(args)
    }

    fn command(&self, paths: &Paths, options: CommandOptions) -> Result<Vec<String>> {
        let CommandOptions { id, name, cwd, project, resumes, fork, caller, is_headless, .. } = options;
        if is_headless && options.args.iter().any(|arg| arg == "--resume" || arg == "-r") {
            return Err(Error::usage("Pi's --resume needs a terminal for its list of sessions")
                .hint("Use --continue or --session instead, or `pix send TARGET --wake`."));
        }
        let opening = resumes.map_or(Opening::New { id, name, copy_of: fork }, Opening::Resumed);
        let args = inheritance::combine(options.inherited, options.args);
        let parts = [
            command_line::program(caller),
            command_line::HEADLESS_FLAGS.into_iter().filter(|_| is_headless).map(String::from).collect(),
            command_line::session_flags(opening),
            command_line::bridge_flags(paths, &args),
            trust::flag(paths, caller, cwd, project).into_iter().map(String::from).collect(),
            args,
        ];
        Ok(parts.concat())
    }

    async fn check_closed(
        &self,
        paths: &Paths,
        session: &Session,
        closed_at: Option<Timestamp>,
    ) -> Result<()> {
        unbridged::check(paths, session, closed_at).await
    }

    fn for_delegate(&self, parent: Limits, cwd: Option<&Path>) -> Inheritance {
        let (held_calls, reading_tools) = (parent.held_calls.clone(), parent.reading_tools.clone());
        let cwd = cwd.unwrap_or(&parent.cwd).to_owned();
        Inheritance {
            flags: inheritance::flags_for_delegate(parent, &cwd),
            carried: Carried { held_calls, reading_tools, ..Carried::default() },
            ..Inheritance::default()
        }
    }

    fn for_other_harness(&self, mut parent: Limits) -> Option<Inheritance> {
        let lost = parent.guards.clone().unwrap_or_else(|| vec!["any guards of its extensions".into()]);
        let held = parent.held_calls.iter().filter_map(|call| call.split(' ').next().map(Into::into));
        parent.taken_tools.extend(held);
        let tool_limits = ToolLimits::take_from(&mut self.for_delegate(parent, None).flags).into_flags();
        Some(Inheritance { tool_limits, lost, ..Inheritance::default() })
    }

    fn for_wake(&self, earlier: Limits, _: Option<&Path>, args: &[String]) -> Inheritance {
        let is_projects = |guard: &&String| earlier.project_extensions.iter().any(|own| own == *guard);
        let needs_trust =
            earlier.guards.iter().flatten().filter(is_projects).any(|guard| Path::new(guard).exists());
        let mut carried = Carried { needs_trust, ..Carried::default() };
        let flags = inheritance::flags_for_wake(earlier.flags.clone(), args);
        if flags == inheritance::flags_for_wake(earlier.flags, &[]) {
            (carried.taken_tools, carried.held_calls) = (earlier.taken_tools, earlier.held_calls);
        }
        Inheritance { flags, carried, ..Inheritance::default() }
    }

    fn trusts(&self, paths: &Paths, caller: Option<&Peer>, folder: &Path) -> bool {
        trust::is_given(paths, caller, folder)
    }

    /// Pi shows that prompt before it loads the bridge, so only the screen can tell.
    fn trust_advice(&self, screen: &[String]) -> Option<String> {
        let advice = "Start `pi` in that folder once, and answer it. `pix spawn` also takes `-- --approve`.";
        screen.iter().any(|line| line.trim() == TRUST_PROMPT).then(|| advice.into())
    }
}
