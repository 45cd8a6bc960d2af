//! The agent skill, which teaches a model with a shell when and how to use pix.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::{Context, Result};
use crate::base::{files, log, text};

const TEXT: &str = include_str!("../../skills/pix/SKILL.md");
/// Users who take this line out of their copy make it their own.
const MARK: &str = "written-by: pix install";

/// `home` is a harness's config folder. All of them look for skills in the same place in it.
pub fn file(home: &Path) -> PathBuf {
    home.join("skills/pix/SKILL.md")
}

fn read(home: &Path) -> Option<String> {
    fs::read(file(home)).ok().map(|bytes| text::decode(&bytes))
}

/// Returns whether anything had to change. A skill of the user's own stays.
pub fn install(home: &Path) -> Result<bool> {
    if read(home).is_some_and(|found| found == TEXT || !found.contains(MARK)) {
        return Ok(false);
    }
    files::make_folder(&file(home).with_file_name(""))?;
    files::replace(&file(home), TEXT.as_bytes()).map(|()| true)
}

/// After an upgrade. One that the user has deleted does not come back.
pub fn renew(home: &Path) {
    if file(home).exists() {
        install(home).map(drop).unwrap_or_else(log::failure);
    }
}

/// Returns whether there was anything to remove.
pub fn uninstall(home: &Path) -> Result<bool> {
    let file = file(home);
    if !read(home).is_some_and(|found| found.contains(MARK)) {
        return Ok(false);
    }
    fs::remove_file(&file).context(|| format!("cannot remove {}", file.display()))?;
    // Only the folders that are empty now go.
    file.ancestors().skip(1).take(2).for_each(|folder| _ = fs::remove_dir(folder));
    Ok(true)
}
