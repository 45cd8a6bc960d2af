//! Where a session may write, and what it is told when it tries another place.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::{Context, Result};
use crate::base::{json, paths};

/// Holds a session's `Confinement`, as JSON.
pub const VARIABLE: &str = "PIX_CONFINEMENT";

/// All paths are real ones. Of the two lists, the longest entry that contains a path decides. With none it is protected.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Confinement {
    #[serde(deserialize_with = "json::list")]
    pub writable: Vec<PathBuf>,
    #[serde(deserialize_with = "json::list")]
    pub protected: Vec<PathBuf>,
    /// Where the work belongs, and the checkout that this is a copy of.
    pub worktree: Option<PathBuf>,
    pub checkout: PathBuf,
    /// Only git may write there.
    pub git_dir: Option<PathBuf>,
    /// Otherwise only the tools that write files are checked.
    pub covers_shell: bool,
    /// For a confined shell: pairs of a name and a value.
    #[serde(deserialize_with = "json::list")]
    pub git_settings: Vec<(String, String)>,
    #[serde(deserialize_with = "json::list")]
    pub variables: Vec<(String, String)>,
}

impl Confinement {
    pub fn from_env() -> Result<Option<Self>> {
        env::var(VARIABLE).ok().filter(|text| !text.is_empty()).map(|text| Self::parse(&text)).transpose()
    }

    pub fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text).context(|| format!("cannot read {VARIABLE}"))
    }

    pub fn allows(&self, path: &Path) -> bool {
        let depth = |list: &[PathBuf]| {
            list.iter().filter(|entry| path.starts_with(entry)).map(|entry| entry.components().count()).max()
        };
        depth(&self.writable) > depth(&self.protected)
    }

    pub fn allows_all_of(&self, folder: &Path) -> bool {
        let folder = paths::real_path(folder);
        self.allows(&folder) && !self.protected.iter().any(|inner| inner.starts_with(&folder))
    }

    /// Why a tool may not write this file, which is given as an absolute path.
    pub fn refusal(&self, file: &Path) -> Option<String> {
        let real = behind_links(file);
        if self.allows(&real) && !self.git_dir.as_ref().is_some_and(|git_dir| real.starts_with(git_dir)) {
            return None;
        }
        let shown = file.display();
        Some(match (&self.worktree, real.strip_prefix(&self.checkout)) {
            (None, _) => format!("{shown} is read-only for you. Say in your result what should change."),
            (Some(own), Ok(rest)) if !rest.starts_with(".git") && own.join(rest) != file => format!(
                "{shown} is in the user's checkout, which is read-only for you. You work in a worktree of your own, so use {}",
                own.join(rest).display()
            ),
            (Some(own), _) => format!(
                "{shown} leads outside your worktree, and is read-only for you. Work in {}",
                own.display()
            ),
        })
    }
}

/// Where a write would land, also through a link to a file that does not exist yet.
fn behind_links(file: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut real = paths::real_path(file);
    for _ in 0..MOST_LINKS {
        let Some((link, target)) = real.ancestors().find_map(|link| Some((link, link.read_link().ok()?)))
        else {
            break;
        };
        let rest = real.strip_prefix(link).unwrap_or("".as_ref());
        real = paths::real_path(&paths::expand(&link.with_file_name(target).join(rest), "/".as_ref()));
    }
    real
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_refusal_names_the_right_path_however_the_file_is_reached() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (checkout, own) = (root.join("app"), root.join("worktrees/mine"));
        [&checkout.join("deps"), &own].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        symlink("../../app/new", own.join("dangling")).unwrap();
        symlink(checkout.join("deps"), own.join("deps")).unwrap();
        let confinement = Confinement {
            writable: vec!["/".into(), own.clone(), checkout.join("deps"), checkout.join(".git")],
            protected: vec![checkout.clone(), root.join("worktrees")],
            worktree: Some(own.clone()),
            git_dir: Some(checkout.join(".git")),
            checkout: checkout.clone(),
            ..Confinement::default()
        };
        for allowed in [own.join("src/a"), own.join("deps/x"), root.join("app-notes"), root.join("other")] {
            assert_eq!(confinement.refusal(&allowed), None, "{allowed:?}");
        }
        assert!(confinement.refusal(&checkout.join("src/a")).unwrap().ends_with("worktrees/mine/src/a"));
        for refused in [own.join("dangling"), own.join("../theirs/a"), checkout.join(".git/config")] {
            assert!(confinement.refusal(&refused).is_some(), "{refused:?}");
        }
    }
}
