//! Ends the processes that an agent has left running in a folder, and spares those that may be a person's.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use rustix::process::Signal;
use serde::Serialize;

use super::process::Process;
use super::process_table;

/// Before SIGTERM, and again before SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// A person can open these from inside an agent's session. They then have its variables, and no terminal.
const EDITORS: &str = "code code-insiders codium cursor windsurf zed zed-editor sublime_text emacs gvim neovide \
    gedit kate idea pycharm webstorm goland rustrover clion tmux screen";

#[derive(Debug, Serialize)]
pub struct Leftover {
    pub pid: u32,
    /// Not its arguments, which may hold keys.
    pub name: String,
    pub was_ended: bool,
}

/// Ends those that have `variable` set to `value`. It also returns the others that have no terminal, since a server
/// may overwrite its variables. `is_own` tells the caller's own processes, which end by themselves.
pub async fn end_in(
    folder: &Path,
    (variable, value): (&str, &str),
    is_own: impl Fn(u32) -> bool,
) -> Vec<Leftover> {
    let spared: Vec<_> = process_table::ancestors().chain([std::process::id()]).collect();
    let is_left = |pid: &u32| {
        let may_be_persons =
            || process_table::has_terminal(*pid) || with_ancestors(*pid, folder).any(is_editor);
        is_in(folder, *pid) && !spared.contains(pid) && !is_own(*pid) && !may_be_persons()
    };
    let end = async |pid: u32| {
        let (process, name) = (Process::find(pid)?, process_table::name_of(pid)?);
        let was_ended = process_table::variable_of(pid, variable).as_deref() == Some(value);
        // It may be part of the agent itself, whose window has just been closed.
        if process.ends_within(GRACE).await {
            return None;
        }
        for signal in [Signal::TERM, Signal::KILL].into_iter().filter(|_| was_ended) {
            process.signal(signal);
            process.ends_within(GRACE).await;
        }
        Some(Leftover { pid, name, was_ended })
    };
    let left: Vec<_> = process_table::all().into_iter().filter(is_left).collect();
    join_all(left.into_iter().map(end)).await.into_iter().flatten().collect()
}

fn is_in(folder: &Path, pid: u32) -> bool {
    process_table::folder_of(pid).is_some_and(|own| own.starts_with(folder))
}

/// The process, and those above it for as long as they run in the folder too.
fn with_ancestors(pid: u32, folder: &Path) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |pid| {
        process_table::parent_of(*pid).filter(|parent| is_in(folder, *parent))
    })
}

fn is_editor(pid: u32) -> bool {
    let name = process_table::name_of(pid).unwrap_or_default().to_lowercase();
    EDITORS.split(' ').any(|editor| name.split([':', ' ']).next() == Some(editor))
}
