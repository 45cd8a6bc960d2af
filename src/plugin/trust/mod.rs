//! Which projects' plugins may run, and settings apply. Trust is for content: pix runs the copy that it took when a
//! person trusted the project, and never the project's own files.

pub mod content;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use self::content::Change;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, json, log};
use crate::window::environment::{OUTER_PROJECTS_VARIABLE, PROJECT_VARIABLE};

/// A folder with a `.pix`, or one that had it when it was trusted.
pub struct Project {
    pub root: PathBuf,
    /// The folder that stands in for `root`, if it is trusted.
    pub copy: Option<PathBuf>,
}

impl Project {
    /// How its files differ from those that are in force. None do if it is not trusted.
    pub fn changes(&self) -> Result<Vec<Change>> {
        self.copy.as_ref().map_or(Ok(Vec::new()), |copy| content::changes(copy, &self.root))
    }

    /// Says what has changed, if anything has.
    pub fn require_unchanged(&self, paths: &Paths) -> Result<()> {
        let changes = self.changes()?;
        if changes.is_empty() {
            return Ok(());
        }
        let (place, what) = (paths.abbreviate(&self.root.join(".pix")), content::summary(&changes));
        Err(Error::failed(format!(
            "{place} has changed ({what}), and the version that you trusted stays in force"
        ))
        .hint("`pix plugin trust --dry-run` shows the changes, and `pix plugin trust` accepts them."))
    }
}

/// Hosts watch this file's folder. It has one of its own, or each write to state.db would wake every host.
pub fn file(paths: &Paths) -> PathBuf {
    paths.state.join("trust/projects.json")
}

pub fn plugins_of(project: &Path) -> PathBuf {
    project.join(".pix/plugins")
}

pub fn config_of(project: &Path) -> PathBuf {
    project.join(".pix/config.toml")
}

/// Where the search for a project's plugins begins. A delegate in a worktree is given the checkout that it came
/// from, so that it keeps that project's guards.
pub fn starting_folder() -> PathBuf {
    env::var_os(PROJECT_VARIABLE).map(PathBuf::from).or_else(|| env::current_dir().ok()).unwrap_or_default()
}

/// The projects that apply to this process, the outermost first. A delegate also keeps those that guard its parent.
pub fn in_force(paths: &Paths) -> Vec<Project> {
    let outer: Vec<PathBuf> = env::var(OUTER_PROJECTS_VARIABLE)
        .ok()
        .and_then(|list| serde_json::from_str(&list).ok())
        .unwrap_or_default();
    let trusted = trusted(paths);
    let own = around_with(paths, &trusted, &starting_folder());
    let mut all: Vec<_> = outer.iter().filter_map(|root| at(paths, &trusted, root)).collect();
    all.retain(|outer| !own.iter().any(|project| project.root == outer.root));
    all.into_iter().chain(own).collect()
}

/// The projects that a folder is in, the outermost first.
pub fn around(paths: &Paths, folder: &Path) -> Vec<Project> {
    around_with(paths, &trusted(paths), folder)
}

fn around_with(paths: &Paths, trusted: &BTreeSet<PathBuf>, folder: &Path) -> Vec<Project> {
    let mut found: Vec<_> = folder.ancestors().filter_map(|root| at(paths, trusted, root)).collect();
    found.reverse();
    found
}

fn at(paths: &Paths, trusted: &BTreeSet<PathBuf>, root: &Path) -> Option<Project> {
    let copy = trusted.contains(root).then(|| copy_in(&paths.trusted_copies(), root));
    let is_project = copy.is_some() || plugins_of(root).is_dir() || config_of(root).is_file();
    is_project.then(|| Project { root: root.to_owned(), copy })
}

fn copy_in(copies: &Path, root: &Path) -> PathBuf {
    copies.join(root.strip_prefix("/").unwrap_or(root))
}

fn trusted(paths: &Paths) -> BTreeSet<PathBuf> {
    let listed = listed(paths).unwrap_or_default();
    if !listed.is_empty() && !paths.trusted_copies().exists() {
        with_turn(paths, || Ok(())).unwrap_or_else(log::failure);
    }
    listed
}

fn listed(paths: &Paths) -> Result<BTreeSet<PathBuf>> {
    files::check_private(&paths.state)?;
    let file = file(paths);
    match fs::read(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeSet::new()),
        read => read
            .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
            .context(|| format!("cannot read {}", file.display())),
    }
}

/// Puts these changes in force, and trusts the project if it was not.
pub fn accept(paths: &Paths, root: &Path, changes: &[Change]) -> Result<()> {
    with_turn(paths, || {
        content::apply(&copy_in(&paths.trusted_copies(), root), changes)?;
        change_list(paths, |projects| projects.insert(root.to_owned()))
    })
}

/// What `accept` needs to put all of a project's present files in force.
pub fn unaccepted(paths: &Paths, root: &Path) -> Result<Vec<Change>> {
    content::changes(&copy_in(&paths.trusted_copies(), root), root)
}

pub fn revoke(paths: &Paths, root: &Path) -> Result<()> {
    with_turn(paths, || {
        change_list(paths, |projects| projects.remove(root))?;
        let _ = fs::remove_dir_all(copy_in(&paths.trusted_copies(), root).join(".pix"));
        Ok(())
    })
}

/// `edit` returns whether it has changed anything.
fn change_list(paths: &Paths, edit: impl FnOnce(&mut BTreeSet<PathBuf>) -> bool) -> Result<()> {
    let mut projects = listed(paths)?;
    if !edit(&mut projects) {
        return Ok(());
    }
    let list = serde_json::to_value(projects).context(|| "cannot store that path".into())?;
    files::replace(&file(paths), &json::line(&list))
}

fn with_turn(paths: &Paths, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let folder = file(paths).with_file_name("");
    files::make_folder(&folder)?;
    let _turn = files::lock_folder(&folder)?;
    copy_listed_projects(paths).and_then(|()| work())
}

/// An earlier pix stored only the list. Its projects stay trusted, with what they hold now.
fn copy_listed_projects(paths: &Paths) -> Result<()> {
    let (copies, draft) = (paths.trusted_copies(), paths.trusted_copies().with_extension("new"));
    if copies.exists() {
        return Ok(());
    }
    files::make_folder(&draft)?;
    for root in listed(paths)? {
        let copy = copy_in(&draft, &root);
        // One that cannot be read says so whenever it is used, and must not hold up the others.
        let changes = content::changes(&copy, &root).unwrap_or_default();
        content::apply(&copy, &changes)?;
    }
    fs::rename(&draft, &copies).context(|| format!("cannot make {}", copies.display()))
}
