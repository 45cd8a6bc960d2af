//! Starting Pi in a tmux window.

pub mod file;
pub mod models;
mod starting;
pub mod wake;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::file::LaunchFile;
use self::starting::Starting;
use super::sessions::Directory;
use crate::base::error::{Error, Result};
use crate::base::paths::{self, Paths};
use crate::base::waiting::Deadline;
use crate::base::{self, json, text};
use crate::harness::pi::bridge::install::Manifest;
use crate::harness::pi::command_line::{self, Opening};
use crate::harness::pi::trust;
use crate::state::live::Peer;
use crate::state::session::{Session, SessionId};
use crate::window::tmux;

/// What to start. `launch` handlers see it, and may add to `args` and `env`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub id: Option<SessionId>,
    pub name: Option<String>,
    /// The window's name, if not the session's.
    pub window: Option<String>,
    /// The tmux session for the window, which is made if need be.
    pub tmux_session: Option<String>,
    pub cwd: Option<PathBuf>,
    /// The session file to resume.
    #[serde(skip_deserializing)]
    pub resumes: Option<PathBuf>,
    /// The session file to start from a copy of.
    pub fork: Option<PathBuf>,
    /// The folder that `cwd` is a copy of, and is trusted as.
    pub project: Option<PathBuf>,
    /// The session that it is a delegate of.
    pub parent: Option<SessionId>,
    pub agent: Option<String>,
    #[serde(deserialize_with = "json::list")]
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Plan {
    /// Settles the folder, and refuses what could not start or could not be reached.
    pub fn checked(mut self, paths: &Paths) -> Result<Self> {
        let cwd = paths::expand(self.cwd.as_deref().unwrap_or(Path::new(".")), &paths.home);
        if !cwd.is_dir() {
            return Err(Error::failed(format!(
                "there is no folder {}",
                text::one_line(&cwd.to_string_lossy())
            )));
        }
        if Manifest::read(&paths.bridge()).is_none() {
            return Err(Error::failed("pix is not installed in Pi, so it could not reach the new session")
                .hint("Run `pix install`."));
        }
        if env::var_os("PIX_DISABLE").is_some_and(|value| value == "1") {
            return Err(
                Error::failed("PIX_DISABLE=1 would keep pix from reaching the new session").hint("Unset it.")
            );
        }
        tmux::program()?;
        self.cwd = Some(cwd);
        Ok(self)
    }

    fn argv(&self, paths: &Paths, caller: Option<&Peer>, cwd: &Path) -> Vec<String> {
        let opening = match &self.resumes {
            Some(file) => Opening::Resumed(file),
            None => Opening::New {
                id: self.id.as_ref(),
                name: self.name.as_deref(),
                copy_of: self.fork.as_deref(),
            },
        };
        let trust = trust::flag(paths, caller, cwd, self.project.as_deref());
        [
            command_line::program(caller),
            command_line::session_flags(opening),
            command_line::bridge_flags(paths, &self.args),
            trust.into_iter().map(String::from).collect(),
            self.args.clone(),
        ]
        .concat()
    }
}

/// Returns the session once it is reachable. Dropping the future lets the start go on.
pub async fn spawn(directory: &Directory, plan: &Plan) -> Result<Session> {
    let starting = open(directory, plan).await?.finish(directory);
    let in_time = Deadline::bound(Deadline::of_command(), "Pi to start", starting).await;
    in_time.map_err(|late| late.data(json!({ "starting": true })))?
}

async fn open(directory: &Directory, plan: &Plan) -> Result<Starting> {
    let (paths, cwd) = (&directory.paths, plan.cwd.clone().unwrap_or_default());
    let mut env = file::inheritance();
    env.extend(plan.parent.iter().map(|parent| ("PIX_PARENT".into(), parent.as_str().into())));
    env.extend(plan.env.iter().map(|(name, value)| (name.into(), value.into())));
    let argv = plan.argv(paths, directory.current()?.as_ref(), &cwd);
    let marker = format!("{:016x}", base::random());
    let written = LaunchFile { tmux: tmux::program()?, cwd: cwd.into(), argv, env }
        .write(&paths.launches(), &marker)?;

    // A host's own binary may have been replaced since it started.
    let binary = env::current_exe().ok().filter(|own| own.exists());
    let binary =
        binary.or_else(|| Some(Manifest::read(&paths.bridge())?.binary)).unwrap_or_else(|| "pix".into());
    let launcher = [&binary.to_string_lossy(), "host", "--launch", &written.0.to_string_lossy()];
    let name = plan.window.as_deref().or(plan.name.as_deref()).unwrap_or("pi");
    let (pane, pid) = tmux::window::open(plan.tmux_session.as_deref(), name, &launcher, &marker).await?;
    Ok(Starting::new(pane, pid, written))
}
