//! cron gives a bare PATH. There, pix uses the one that `pix install` saw.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::{files, json};
use crate::state::session::Harness;

const PROGRAMS: [&str; 2] = [Harness::DEFAULT.id(), "node"];

#[derive(Serialize, Deserialize)]
struct Seen {
    folders: Vec<PathBuf>,
    /// Those of `PROGRAMS` that were in them.
    programs: Vec<String>,
}

fn file(paths: &Paths) -> PathBuf {
    paths.state.join("search-path.json")
}

pub fn remember(paths: &Paths) -> Result<()> {
    let found: Vec<_> =
        PROGRAMS.iter().filter_map(|name| Some((name, files::on_path(name).into_iter().next()?))).collect();
    if found.first().is_none_or(|(name, _)| **name != PROGRAMS[0]) {
        return Ok(());
    }
    let mut folders = Vec::new();
    for folder in
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute())
    {
        // Version managers such as fnm reach Node through a link that goes with the shell.
        let real = folder
            .canonicalize()
            .ok()
            .filter(|_| found.iter().any(|(_, file)| file.parent() == Some(&folder)));
        for folder in [Some(folder), real].into_iter().flatten() {
            if folder.to_str().is_some() && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    }
    let seen = Seen { folders, programs: found.iter().map(|(name, _)| name.to_string()).collect() };
    files::replace(&file(paths), &json::line(&seen))
}

/// A PATH for this command, if its own lacks Pi or Node.
pub fn widened(paths: &Paths, words: &[String]) -> Option<OsString> {
    // These report on the PATH as it is, and a host has Pi's.
    let command = words.iter().find(|word| *word != "--json")?;
    if matches!(command.as_str(), "install" | "doctor" | "shell-init" | "--version")
        || words == ["host"]
        || words.get(1).is_some_and(|word| word == "--hook")
    {
        return None;
    }
    let seen: Seen = json::read_file(&file(paths))?;
    let own = env::var_os("PATH").unwrap_or_default();
    let is_on_path = |name: &String| env::split_paths(&own).any(|folder| folder.join(name).exists());
    if seen.programs.iter().all(is_on_path) || files::check_private(&paths.state).is_err() {
        return None;
    }
    let rest: Vec<_> =
        env::split_paths(&own).filter(|folder| !seen.folders.contains(folder) && !own.is_empty()).collect();
    env::join_paths(seen.folders.iter().chain(&rest)).ok()
}
