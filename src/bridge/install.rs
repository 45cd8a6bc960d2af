//! Writes the embedded bridge into Pi's extensions folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::util::{files, json};

static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/bridge/pi");

const MANIFEST: &str = "manifest.json";

/// Marks the folder as pix's, and tells the bridge what to start.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub binary: PathBuf,
    pub revision: String,
}

impl Manifest {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()
    }

    pub fn of_this_binary() -> Result<Self> {
        Ok(Self { binary: lasting_path()?, revision: revision() })
    }
}

pub fn revision() -> String {
    let mut hasher = DefaultHasher::new();
    crate::VERSION.hash(&mut hasher);
    SOURCE.files().for_each(|file| file.contents().hash(&mut hasher));
    format!("{:016x}", hasher.finish())
}

/// Package managers keep each version in a folder of its own, behind a link on PATH that outlasts it.
fn lasting_path() -> Result<PathBuf> {
    let binary =
        env::current_exe().and_then(fs::canonicalize).context(|| "cannot find pix's own binary".into())?;
    let is_this_binary =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|real| real == binary);
    Ok(files::on_path("pix").into_iter().find(is_this_binary).unwrap_or(binary))
}

/// Whether the folder holds exactly this binary's bridge.
pub fn is_current(folder: &Path) -> bool {
    SOURCE.files().all(|file| fs::read(folder.join(file.path())).is_ok_and(|found| found == file.contents()))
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
    // Pi loads the folder once it has an index, so that comes last.
    let (index, rest): (Vec<_>, Vec<_>) = SOURCE.files().partition(|file| file.path() == "index.ts");
    for file in rest.into_iter().chain(index) {
        files::replace(&folder.join(file.path()), file.contents())?;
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
    let has_our_index =
        fs::read(folder.join("index.ts")).is_ok_and(|index| index.starts_with(b"// pix's bridge"));
    if has_our_index || Manifest::read(folder).is_some() || files::list(folder).is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("{} holds something that pix did not write", folder.display()))
        .hint("Move that folder away, then try again."))
}
