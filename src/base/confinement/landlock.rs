//! Confinement on Linux. Landlock can only grant, so to protect a folder pix grants all else around it.

use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    path_beneath_rules,
};

use super::rules::Confinement;
use crate::base::error::{Context, Result};

pub const MECHANISM: &str = "Landlock";

/// Before its second version, Landlock refuses every move of a file to another folder.
fn ruleset() -> Result<RulesetCreated> {
    let needed = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2));
    needed
        .and_then(|rules| {
            rules.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::Truncate)?.create()
        })
        .context(|| "this system lacks Landlock, which needs Linux 5.19 or newer".into())
}

pub fn check_support() -> Result<()> {
    ruleset().map(drop)
}

/// Confines this thread, and returns the command for it to execute.
pub fn confine(confinement: &Confinement, program: &str) -> Result<Command> {
    let mut granted = Vec::new();
    gather(confinement, "/".as_ref(), &mut granted);
    let rules = path_beneath_rules(granted, AccessFs::from_write(ABI::V3));
    ruleset()?
        .add_rules(rules)
        .and_then(RulesetCreated::restrict_self)
        .context(|| "cannot confine the shell".into())?;
    Ok(Command::new(program))
}

/// The largest parts of a folder in which everything may be written.
fn gather(confinement: &Confinement, folder: &Path, granted: &mut Vec<PathBuf>) {
    let next_steps = |list: &[PathBuf]| -> Vec<PathBuf> {
        let first_parts =
            list.iter().filter_map(|entry| entry.strip_prefix(folder).ok()?.components().next());
        let mut steps: Vec<_> = first_parts.map(|part| folder.join(part)).collect();
        steps.sort();
        steps.dedup();
        steps
    };
    if !confinement.allows(folder) {
        return next_steps(&confinement.writable)
            .iter()
            .for_each(|inner| gather(confinement, inner, granted));
    }
    let guarded = next_steps(&confinement.protected);
    if guarded.is_empty() {
        return granted.push(folder.into());
    }
    // A grant for a link would be one for its target.
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let paths = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .map(|entry| entry.path());
    granted.extend(paths.filter(|path| !guarded.contains(path)));
    // One that cannot be listed, such as /home on some systems, may still lead to something writable.
    guarded.iter().for_each(|inner| gather(confinement, inner, granted));
}
