//! The folders in which a harness keeps its settings and sessions. A person with two accounts has two.
//!
//! A file in pix's state folder lists those that pix is installed in. Without the file, the harness is off.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::error::{Context, Result};
use crate::base::paths::{self, Paths};
use crate::base::{files, json};
use crate::state::session::Harness;

#[derive(Clone, Copy)]
pub struct ConfigFolder {
    pub harness: Harness,
    /// The variable that names it.
    pub variable: &'static str,
    /// Its name in the home folder, without that variable.
    pub usual: &'static str,
}

impl ConfigFolder {
    /// The one that a program started from here would use.
    pub fn here(&self, paths: &Paths) -> PathBuf {
        paths.folder_named_by(self.variable, self.usual)
    }

    pub fn list_file(&self, paths: &Paths) -> PathBuf {
        paths.harnesses().join(self.harness.id())
    }

    /// A file that lists none stands for the usual folder and the one here.
    pub fn installed(&self, paths: &Paths) -> Vec<PathBuf> {
        let Ok(content) = fs::read(self.list_file(paths)) else { return Vec::new() };
        json::parse(&content).unwrap_or_else(|_| {
            let usual = Some(paths.home.join(self.usual)).filter(|usual| usual.is_dir());
            with(usual.into_iter().collect(), self.here(paths))
        })
    }

    pub fn is_installed_here(&self, paths: &Paths) -> bool {
        self.installed(paths).iter().any(|folder| is_same(folder, &self.here(paths)))
    }

    /// Those whose sessions pix lists.
    pub fn all(&self, paths: &Paths) -> Vec<PathBuf> {
        with(self.installed(paths), self.here(paths))
    }

    /// Returns whether it was missing.
    pub fn add_here(&self, paths: &Paths) -> Result<bool> {
        let was_missing = !self.is_installed_here(paths);
        self.write(paths, &self.all(paths)).map(|()| was_missing)
    }

    /// Returns whether it was there.
    pub fn remove_here(&self, paths: &Paths) -> Result<bool> {
        let (mut left, was_there) = (self.installed(paths), self.is_installed_here(paths));
        left.retain(|folder| !is_same(folder, &self.here(paths)));
        self.write(paths, &left).map(|()| was_there)
    }

    fn write(&self, paths: &Paths, folders: &[PathBuf]) -> Result<()> {
        let file = self.list_file(paths);
        if !folders.is_empty() {
            files::make_folder(&paths.harnesses())?;
            return files::replace(&file, &json::line(&folders));
        }
        match fs::remove_file(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.context(|| format!("cannot remove {}", file.display())),
        }
    }

    /// How the variable must change for a program to find this transcript. A value of None unsets it: naming the
    /// usual folder is not the same, as a harness may then look for its login elsewhere.
    pub fn variable_for(&self, paths: &Paths, transcript: &Path) -> Option<(&'static str, Option<PathBuf>)> {
        let transcript = paths::real_path(transcript);
        let holders = self.all(paths).into_iter().filter(|one| transcript.starts_with(paths::real_path(one)));
        let own = holders.max_by_key(|folder| folder.components().count())?;
        let is_usual = is_same(&own, &paths.home.join(self.usual));
        (!is_same(&own, &self.here(paths))).then(|| (self.variable, (!is_usual).then_some(own)))
    }
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other || paths::real_path(one) == paths::real_path(other)
}

fn with(mut folders: Vec<PathBuf>, more: PathBuf) -> Vec<PathBuf> {
    if !folders.iter().any(|folder| is_same(folder, &more)) {
        folders.push(more);
    }
    folders
}
