//! The options of listing, searching and summing, and which sessions they pick.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::base::json;
use crate::base::moment::Moment;
use crate::base::paths::{self, Paths};
use crate::harness::history::item::Role;
use crate::index::stats::By;
use crate::state::projects::Projects;
use crate::state::session::{Harness, SessionId};

/// Each question ignores the options that are not for it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub live: bool,
    pub all: bool,
    pub harness: Option<Harness>,
    /// This folder and those below it, in any of the repository's worktrees.
    pub cwd: Option<PathBuf>,
    /// The last part of the repository's path, or of the folder's.
    pub project: Option<String>,
    /// Only the project that this folder belongs to, and none that is nested in it.
    pub same_project_as: Option<PathBuf>,
    /// The sessions that read or edited it.
    pub file: Option<PathBuf>,
    pub session: Option<String>,
    pub since: Option<Moment>,
    pub before: Option<Moment>,
    pub limit: Option<usize>,
    pub per_session: Option<usize>,
    #[serde(deserialize_with = "json::list")]
    pub roles: Vec<Role>,
    pub tools: bool,
    #[serde(deserialize_with = "one_or_two")]
    pub by: (By, Option<By>),
    /// A delegate's cost counts as its parent's.
    pub roll_up: bool,
}

fn one_or_two<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(By, Option<By>), D::Error> {
    let list = match Value::deserialize(deserializer)? {
        word @ Value::String(_) => By::deserialize(word).map(|by| vec![by]),
        other => json::list(other),
    };
    match list.map_err(D::Error::custom)?[..] {
        [] => Ok(Default::default()),
        [by] => Ok((by, None)),
        [by, then_by] if by != then_by => Ok((by, Some(then_by))),
        _ => Err(D::Error::custom("expected one grouping, or two different ones")),
    }
}

impl Filter {
    /// In Unix milliseconds.
    pub fn period(&self) -> Range<i64> {
        self.since.map_or(i64::MIN, |since| since.0.as_millisecond())
            ..self.before.map_or(i64::MAX, |end| end.0.as_millisecond())
    }
}

pub struct Selector {
    id: Option<SessionId>,
    /// As it was typed, and without links.
    folders: Option<[PathBuf; 2]>,
    project: Option<String>,
    same_project_as: Option<PathBuf>,
}

impl Selector {
    /// `id` is that of the filter's `session`.
    pub fn new(filter: &Filter, id: Option<SessionId>, paths: &Paths) -> Self {
        let typed = filter.cwd.as_ref().map(|cwd| paths::expand(cwd, &paths.home));
        let folders = typed.map(|typed| [paths::real_path(&typed), typed]);
        let project = filter.project.as_ref().map(|project| project.to_lowercase());
        let same_project_as =
            filter.same_project_as.as_ref().map(|folder| paths::expand(folder, &paths.home));
        Self { id, folders, project, same_project_as }
    }

    pub fn picks_all(&self) -> bool {
        matches!(self, Self { id: None, folders: None, project: None, same_project_as: None })
    }

    pub fn picks(&self, id: &SessionId, cwd: Option<&Path>, projects: &Projects) -> bool {
        let cwd = cwd.unwrap_or("".as_ref());
        let is_below = |folders: &[PathBuf; 2]| {
            let has = |cwd: &Path| folders.iter().any(|folder| cwd.starts_with(folder));
            has(cwd) || has(&projects.in_main_checkout(cwd))
        };
        let is_named = |name: &String| {
            let has = |folder: &Path| Path::new(&folder.to_string_lossy().to_lowercase()).ends_with(name);
            has(cwd) || has(&projects.project_of(cwd))
        };
        self.id.as_ref().is_none_or(|wanted| wanted == id)
            && self.folders.as_ref().is_none_or(is_below)
            && self.project.as_ref().is_none_or(is_named)
            && self
                .same_project_as
                .as_ref()
                .is_none_or(|own| projects.project_of(own) == projects.project_of(cwd))
    }
}

/// Tells whether a path in a tool call is one given file, or that file in another checkout of its repository.
pub struct SameFile<'a> {
    pub name: String,
    folder: PathBuf,
    home: &'a Path,
    projects: &'a Projects<'a>,
}

impl<'a> SameFile<'a> {
    /// `file` is absolute.
    pub fn new(file: &Path, home: &'a Path, projects: &'a Projects<'a>) -> Self {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, folder: projects.in_main_checkout(file.parent().unwrap_or(file)), home, projects }
    }

    pub fn is(&self, cwd: &Path, written: &str) -> bool {
        // Pi's tools take a path as it is typed in its editor, after an `@`.
        [written, written.strip_prefix('@').unwrap_or(written)].iter().any(|written| {
            let path = Path::new(written);
            let path = paths::expand(
                &if path.starts_with("~") { path.to_owned() } else { cwd.join(path) },
                self.home,
            );
            path.ends_with(&self.name)
                && path.parent().is_some_and(|folder| self.projects.in_main_checkout(folder) == self.folder)
        })
    }
}
