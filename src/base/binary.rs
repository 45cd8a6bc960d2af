//! Where pix's own program is.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::error::{Context, Error, Result};
use super::paths::Paths;
use super::{files, json};

/// In the bridge's folder. It names the pix that was installed last.
pub const MANIFEST: &str = "manifest.json";

/// For starting another pix. A host's own binary may have been replaced since it started.
pub fn own(paths: &Paths) -> PathBuf {
    let installed = || {
        let manifest: Value = json::read_file(&paths.bridge().join(MANIFEST))?;
        manifest["binary"].as_str().map(PathBuf::from)
    };
    let existing =
        env::current_exe().ok().filter(|own| own.exists()).or_else(|| installed().filter(|one| one.exists()));
    existing
        .or_else(|| files::on_path("pix").into_iter().next())
        .or_else(installed)
        .unwrap_or_else(|| "pix".into())
}

/// This binary's path, by its link on PATH if it has one: package managers remove a version's folder at an
/// upgrade, and keep the link.
pub fn lasting_path() -> Result<PathBuf> {
    let binary =
        env::current_exe().and_then(fs::canonicalize).context(|| "cannot find pix's own binary".into())?;
    let is_this_binary =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|real| real == binary);
    Ok(files::on_path("pix").into_iter().find(is_this_binary).unwrap_or(binary))
}

pub fn check(binary: &Path) -> Result<()> {
    match binary.exists() {
        true => Ok(()),
        false => Err(Error::failed(format!("pix's own binary, {}, has been removed", binary.display()))
            .hint("Install pix again, and run `pix install`.")),
    }
}
