//! The launch file, and `pix host --launch FILE`, which runs in the new window and starts its program.
//!
//! A window layer would mangle a folder, cap the arguments, supply its own environment and show keys in `ps`.
//!
//! The file's random name is the window's marker, and tells it from a later one with the same id. In tmux this
//! process becomes the program, and the marker stays in the pane's start command.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use heck::ToShoutySnakeCase;
use serde::{Deserialize, Serialize};

use super::keeper::Keeper;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{confinement, files, json};
use crate::state::db;
use crate::state::session_state::{SessionStates, Ticket};
use crate::window::environment::{WINDOW_VARIABLE, is_about_session, is_about_terminal};

/// git sets these for its hooks. They would tie the new Pi's git to the caller's checkout, index and commit.
const GIT_HOOK_VARIABLES: &str = "GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_PREFIX GIT_OBJECT_DIRECTORY \
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_AUTHOR_DATE GIT_REFLOG_ACTION";

#[derive(Default, Serialize, Deserialize)]
pub struct LaunchFile {
    /// In tmux: its program.
    pub tmux: String,
    /// Outside tmux.
    pub keeper: Option<Keeper>,
    /// Nobody waits to read why the program failed to start.
    pub is_unwatched: bool,
    /// For a session that another pix could be starting too.
    pub ticket: Option<Ticket>,
    pub cwd: OsString,
    pub argv: Vec<String>,
    pub env: Vec<(OsString, OsString)>,
}

/// Deletes the file, if the window has not.
pub struct Written(pub PathBuf);

impl Drop for Written {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// This process's environment, less what only holds for its session, its terminal or a git hook.
pub fn inheritance() -> Vec<(OsString, OsString)> {
    env::vars_os().filter(is_inherited).collect()
}

pub fn is_inherited((name, value): &(OsString, OsString)) -> bool {
    let is_for_git_hook = GIT_HOOK_VARIABLES.split(' ').any(|known| name == known);
    // Such a shell prefix only works with the confinement that it came with.
    let confines = value.to_string_lossy().ends_with(&format!(" {}", confinement::FLAG));
    !(is_about_terminal(name) || is_about_session(name) || is_for_git_hook || confines)
}

impl LaunchFile {
    pub fn write(&self, folder: &Path, marker: &str) -> Result<Written> {
        files::private_folder(folder)?;
        sweep(folder);
        let path = folder.join(marker);
        files::replace(&path, &json::line(self)).map(|()| Written(path))
    }

    /// With this process's own terminal, unless it is to have none.
    pub fn command(&self) -> Result<Command> {
        let (program, args) = self.argv.split_first().ok_or_else(|| Error::failed("nothing to launch"))?;
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.cwd).env_clear();
        // A terminal that a plugin adds names its variables after itself.
        let layer = self.keeper.as_ref().map(|keeper| keeper.layer.to_shouty_snake_case());
        let is_layers = |name: &OsStr| {
            let rest = layer.as_deref().and_then(|layer| name.to_str()?.strip_prefix(layer));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
        };
        let has_terminal = self.keeper.as_ref().is_none_or(Keeper::has_terminal);
        command.envs(
            env::vars_os().filter(|(name, _)| has_terminal && (is_about_terminal(name) || is_layers(name))),
        );
        let given = self.env.iter().filter(|(name, _)| !(has_terminal && is_layers(name)));
        command.envs(given.cloned()).env("PWD", &self.cwd);
        Ok(command)
    }
}

/// Removes the launch files of callers that were killed, because the environment in them may hold API keys.
fn sweep(folder: &Path) {
    for path in files::list(folder).into_iter().filter(|path| files::is_abandoned(path)) {
        let _ = fs::remove_file(path);
    }
}

/// In tmux it becomes the program, and returns only if that cannot be started.
pub fn run(paths: &Paths, path: &Path) -> Result<()> {
    let doing = || format!("cannot read the launch file {}", path.display());
    let launch: LaunchFile = serde_json::from_slice(&fs::read(path).context(doing)?).context(doing)?;
    fs::remove_file(path).context(doing)?;
    // The window may have another environment than its caller, and so other folders.
    let paths = Paths { state: path.ancestors().nth(2).unwrap_or(path).into(), ..paths.clone() };
    if let Some(ticket) = &launch.ticket
        && !SessionStates(&*db::open(&paths)?).launch(ticket)?
    {
        return Err(Error::failed("the session's start was given up, or another pix has taken it over"));
    }
    let (mut program, marker) = (launch.command()?, path.file_name().unwrap_or_default().to_string_lossy());
    if let Some(keeper) = &launch.keeper {
        return keeper.keep(program, &marker, !launch.is_unwatched);
    }
    let pane = env::var("TMUX_PANE").unwrap_or_default();
    let mut asking = Command::new(&launch.tmux);
    asking.args(["display-message", "-p", "-t", &pane, "#{window_id}"]);
    if !launch.is_unwatched {
        // The pane must outlast a Pi that fails to start, for the caller to read why.
        asking.args([";", "set-option", "-p", "-t", &pane, "remain-on-exit", "on"]);
    }
    let said =
        String::from_utf8_lossy(&asking.output().context(|| "cannot run tmux".into())?.stdout).into_owned();
    program.env(WINDOW_VARIABLE, format!("{} {marker}", said.lines().next().unwrap_or_default()));
    Err(program.exec()).context(|| format!("cannot run {}", launch.argv[0]))
}
