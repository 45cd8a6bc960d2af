//! The launch file, and `pix host --launch FILE`, which runs in the new window and becomes Pi.
//!
//! tmux would mangle a folder, cap the arguments, supply its own environment and show keys in `ps`.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::base::error::{Context, Error, Result};
use crate::base::{files, json};
use crate::window::tmux;

/// These describe a terminal, so the child gets its window's and not its caller's. A last `_` makes a prefix.
const TERMINAL_VARIABLES: &str = "TERM TERM_ TERMCAP COLUMNS LINES TMUX TMUX_PANE STY WINDOW WINDOWID SSH_TTY GPG_TTY \
    LC_TERMINAL LC_TERMINAL_ VTE_VERSION OSC7577_TOKEN ALACRITTY_ GHOSTTY_ ITERM_ KITTY_ KONSOLE_ REX_ WEZTERM_ WT_ \
    ZELLIJ ZELLIJ_";

#[derive(Serialize, Deserialize)]
pub struct LaunchFile {
    pub tmux: String,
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

fn is_about_terminal(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    TERMINAL_VARIABLES
        .split(' ')
        .any(|known| name == known || (known.ends_with('_') && name.starts_with(known)))
}

/// This process's environment, less what only holds for its session or its terminal.
pub fn inheritance() -> Vec<(OsString, OsString)> {
    let is_about_session = |name: &OsString| tmux::SESSION_VARIABLES.iter().any(|known| name == known);
    env::vars_os().filter(|(name, _)| !is_about_terminal(name) && !is_about_session(name)).collect()
}

impl LaunchFile {
    pub fn write(&self, folder: &Path, marker: &str) -> Result<Written> {
        files::private_folder(folder)?;
        sweep(folder);
        let path = folder.join(marker);
        files::replace(&path, &json::line(self)).map(|()| Written(path))
    }
}

/// Removes the launch files of callers that were killed, because the environment in them may hold API keys.
fn sweep(folder: &Path) {
    for path in files::list(folder).into_iter().filter(|path| files::is_abandoned(path)) {
        let _ = fs::remove_file(path);
    }
}

/// Returns only if Pi cannot be started.
pub fn become_pi(path: &Path) -> Result<()> {
    let doing = || format!("cannot read the launch file {}", path.display());
    let launch: LaunchFile = serde_json::from_slice(&fs::read(path).context(doing)?).context(doing)?;
    fs::remove_file(path).context(doing)?;
    // The pane must outlast a Pi that fails to start, for the caller to read why.
    let pane = env::var("TMUX_PANE").unwrap_or_default();
    let keep = ["set-option", "-p", "-t", &pane, "remain-on-exit", "on"];
    let mut asking = Command::new(&launch.tmux);
    asking.args(["display-message", "-p", "-t", &pane, "#{window_id}", ";"]).args(keep);
    let window = asking.output().context(|| "cannot run tmux".into())?.stdout;
    let marker = path.file_name().unwrap_or_default().display();

    let (program, args) = launch.argv.split_first().ok_or_else(|| Error::failed("nothing to launch"))?;
    let mut pi = Command::new(program);
    pi.args(args).current_dir(&launch.cwd).env_clear();
    pi.envs(env::vars_os().filter(|(name, _)| is_about_terminal(name)))
        .envs(launch.env)
        .env("PWD", &launch.cwd);
    pi.env(tmux::WINDOW_VARIABLE, format!("{} {marker}", String::from_utf8_lossy(&window).trim()));
    Err(pi.exec()).context(|| format!("cannot run {program}"))
}
