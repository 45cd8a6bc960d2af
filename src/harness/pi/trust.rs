//! Reads whether the user has told Pi to trust a project. pix never decides this itself.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::paths::Paths;
use crate::base::text;
use crate::state::live::Peer;

/// For a new Pi that could not look the decision up. `project` is the folder that `cwd` is a copy of.
pub fn flag(
    paths: &Paths,
    caller: Option<&Peer>,
    cwd: &Path,
    project: Option<&Path>,
) -> Option<&'static str> {
    let folder = project.unwrap_or(cwd).canonicalize().ok()?;
    let is_there = |peer: &&Peer| {
        peer.session.cwd.as_ref().and_then(|own| own.canonicalize().ok()).as_ref() == Some(&folder)
    };
    // The user may have answered "this time only", which Pi does not save, so the caller's Pi is asked first.
    let decision = caller.filter(is_there).and_then(|peer| peer.pi.trusts);
    let decision = decision.or_else(|| project.and_then(|_| saved(paths, &folder)))?;
    Some(if decision { "--approve" } else { "--no-approve" })
}

/// Pi itself counts a folder as trusted if it has nothing that Pi would load, so only a decision counts here.
pub fn is_given(paths: &Paths, caller: Option<&Peer>, folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    let of_caller = || {
        let (cwd, trusts) = (caller?.session.cwd.as_ref()?.canonicalize().ok()?, caller?.pi.trusts?);
        (cwd == folder || (!trusts && cwd.starts_with(&folder))).then_some(trusts)
    };
    let by_default = || Some(read::<Value>(paths, "settings.json")?["defaultProjectTrust"] == "always");
    of_caller().or_else(|| saved(paths, &folder)).or_else(by_default).unwrap_or(false)
}

/// The closest decision in Pi's `trust.json`.
fn saved(paths: &Paths, folder: &Path) -> Option<bool> {
    let decisions: HashMap<PathBuf, Option<bool>> = read(paths, "trust.json")?;
    folder.ancestors().find_map(|folder| *decisions.get(folder)?)
}

fn read<T: DeserializeOwned>(paths: &Paths, name: &str) -> Option<T> {
    serde_json::from_str(&text::decode(&fs::read(paths.pi_agent.join(name)).ok()?)).ok()
}
