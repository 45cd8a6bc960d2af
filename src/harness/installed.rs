//! Which harnesses the user has turned on.

use super::adapter::Adapter;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::state::session::Harness;

/// In any of its folders.
pub fn is_on(paths: &Paths, harness: Harness) -> bool {
    let has_list = |adapter: &Adapter| adapter.traits.folder.is_none_or(|own| own.list_file(paths).exists());
    super::of(harness).is_ok_and(has_list)
}

/// In the folder that this process's environment names.
pub fn is_on_here(paths: &Paths, harness: Harness) -> bool {
    super::of(harness)
        .is_ok_and(|adapter| adapter.traits.folder.is_none_or(|own| own.is_installed_here(paths)))
}

pub fn require(paths: &Paths, harness: Harness) -> Result<()> {
    let title = super::of(harness)?.title;
    if is_on(paths, harness) { Ok(()) } else { Err(missing(harness, title)) }
}

pub fn require_here(paths: &Paths, harness: Harness) -> Result<()> {
    match super::traits(harness).folder.filter(|own| !own.is_installed_here(paths)) {
        Some(folder) => Err(missing(harness, &paths.abbreviate(&folder.here(paths)))),
        None => Ok(()),
    }
}

fn missing(harness: Harness, place: &str) -> Error {
    Error::failed(format!("pix is not installed in {place}, so it cannot reach its sessions"))
        .hint(format!("Run `pix install {harness}`."))
}

pub fn all(paths: &Paths) -> Vec<Harness> {
    super::ids().filter(|harness| is_on(paths, *harness)).collect()
}
