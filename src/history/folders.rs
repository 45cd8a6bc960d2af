//! Where session files are.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::error::{Context, Result};
use crate::paths::{self, Paths};
use crate::util::{files, json, text};

/// Pi's own folder, its overrides, and the `extra` ones.
pub fn roots(paths: &Paths, extra: &[PathBuf]) -> Vec<PathBuf> {
    let setting = |file: PathBuf| {
        let settings: Value = json::parse(&text::without_encoding_mark(&fs::read(file).ok()?)).ok()?;
        settings["sessionDir"].as_str().map(PathBuf::from)
    };
    let overrides = [
        env::var_os("PI_CODING_AGENT_SESSION_DIR").map(PathBuf::from),
        setting(paths.pi_agent.join("settings.json")),
        setting(".pi/settings.json".into()),
    ];
    let overrides = overrides.into_iter().flatten().filter(|folder| !folder.as_os_str().is_empty());
    let overrides = overrides.map(|folder| paths::expand(&folder, &paths.home));
    // Relative to config.toml, so that they do not depend on where pix is run.
    let extra = extra.iter().map(|folder| {
        paths.config.join(folder.strip_prefix("~").map_or(folder.clone(), |rest| paths.home.join(rest)))
    });
    [default_root(paths)].into_iter().chain(overrides).chain(extra).collect()
}

fn default_root(paths: &Paths) -> PathBuf {
    paths.pi_agent.join("sessions")
}

fn strays_file(paths: &Paths) -> PathBuf {
    paths.state.join("session-files.jsonl")
}

/// The files that hosts have seen outside Pi's own folder, as after `pi --session-dir`.
pub fn strays(paths: &Paths) -> BTreeSet<PathBuf> {
    let listed = fs::read(strays_file(paths)).unwrap_or_default();
    listed.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub fn remember(paths: &Paths, file: &Path) -> Result<()> {
    if file.starts_with(default_root(paths)) || strays(paths).contains(file) {
        return Ok(());
    }
    let list = strays_file(paths);
    let appended = files::private_file()
        .append(true)
        .open(&list)
        .and_then(|mut list| list.write_all(&json::line(&file)));
    appended.context(|| format!("cannot write {}", list.display()))
}
