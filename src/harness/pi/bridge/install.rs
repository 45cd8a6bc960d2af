//! Writes the embedded bridge into Pi's extensions folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use super::join;
use crate::base::binary::{self, MANIFEST};
use crate::base::error::{Context, Error, Result};
use crate::base::{files, json};

pub(super) static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/harness/pi/extension");

const INDEX: &str = "index.ts";

/// Marks the folder as pix's, and tells the bridge what to start.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub binary: PathBuf,
    pub revision: String,
}

impl Manifest {
    pub fn read(folder: &Path) -> Option<Self> {
        json::read_file(&folder.join(MANIFEST))
    }

    pub fn of_this_binary() -> Result<Self> {
        Ok(Self { binary: binary::lasting_path()?, revision: revision() })
    }
}

pub fn revision() -> String {
    let mut hasher = DefaultHasher::new();
    crate::base::VERSION.hash(&mut hasher);
    SOURCE.files().for_each(|file| file.contents().hash(&mut hasher));
    format!("{:016x}", hasher.finish())
}

/// Whether the folder holds exactly this binary's bridge.
pub fn is_current(folder: &Path) -> bool {
    installed_files()
        .all(|(name, code)| fs::read_to_string(folder.join(name)).is_ok_and(|found| found == code))
}

/// `index.ts` comes last, because Pi starts to load the folder as soon as that file exists.
fn installed_files() -> impl Iterator<Item = (&'static str, String)> {
    let names = SOURCE.files().filter_map(|file| file.path().to_str()).filter(|name| *name != INDEX);
    names.map(|name| (name, source(name).to_owned())).chain([(INDEX, join::with_imports(INDEX, source))])
}

pub(super) fn source(name: &str) -> &'static str {
    SOURCE.get_file(name).and_then(|file| file.contents_utf8()).unwrap_or_default()
}

/// Returns whether anything had to change.
pub fn install(folder: &Path, manifest: &Manifest) -> Result<bool> {
    if is_current(folder) && Manifest::read(folder).as_ref() == Some(manifest) {
        return Ok(false);
    }
    check_ours(folder)?;
    files::make_folder(folder)?;
    let _turn = files::lock_folder(folder)?;
    files::replace(&folder.join(MANIFEST), &json::line(manifest))?;
    for (name, code) in installed_files() {
        files::replace(&folder.join(name), code.as_bytes())?;
    }
    for path in files::list(folder) {
        if files::has_extension(&path, "ts") && path.file_name().is_some_and(|name| !SOURCE.contains(name)) {
            let _ = fs::remove_file(path);
        }
    }
    Ok(true)
}

/// Brings the bridge up to date when the binary that it starts has been replaced by this one.
pub fn follow_upgrade(folder: &Path) -> Result<bool> {
    let Some(installed) = Manifest::read(folder) else { return Ok(false) };
    let own = Manifest::of_this_binary()?;
    match installed.binary.canonicalize().ok() {
        None => install(folder, &own),
        same if same == own.binary.canonicalize().ok() => {
            install(folder, &Manifest { binary: installed.binary, ..own })
        }
        Some(_) => Ok(false),
    }
}

/// Returns whether there was anything to remove.
pub fn uninstall(folder: &Path) -> Result<bool> {
    if !folder.exists() {
        return Ok(false);
    }
    check_ours(folder)?;
    fs::remove_dir_all(folder).context(|| format!("cannot remove {}", folder.display())).map(|()| true)
}

fn check_ours(folder: &Path) -> Result<()> {
    let has_our_index = fs::read(folder.join(INDEX)).is_ok_and(|index| index.starts_with(b"// pix's bridge"));
    if has_our_index || Manifest::read(folder).is_some() || files::list(folder).is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("{} holds something that pix did not write", folder.display()))
        .hint("Move that folder away, then try again."))
}
