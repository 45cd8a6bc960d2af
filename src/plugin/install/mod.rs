//! Installs plugins from git repositories.
//!
//! Each version is a clone in `plugins/.installed/COMMIT/NAME`, and `plugins/NAME` is a link to one of them.
//! A version goes live by a rename of that link, so no session sees half of one.

pub mod address;
mod checkout;
pub mod pins;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use regex::Regex;
use serde::Serialize;
use tempfile::TempDir;

use self::checkout::Checkout;
use self::pins::{Pin, Pins};
use super::last_good::GoodPlugin;
use super::{INSTALLED, Source, at_path, installed_version};
use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::base::paths::{self, Paths};

/// How much of a commit's id names its folder.
const COMMIT_DIGITS: usize = 12;
/// In `.installed`: starts the name of each folder that holds a clone whose commit is not known yet, or one that is
/// being deleted. Each has a name of its own, because the git of a pix that was killed may still be writing to an earlier one.
const DRAFT: &str = "draft";

#[derive(Serialize)]
pub struct Report {
    pub name: String,
    pub change: Change,
    #[serde(flatten)]
    pub pin: Option<Pin>,
    /// The new ones, latest first, each as its short id and subject.
    pub commits: Vec<String>,
    /// Where the user's edits remain.
    pub kept: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Updated,
    Unchanged,
    Removed,
}

/// The version that a plugin's link leads to.
struct Live {
    checkout: Checkout,
    /// The start of its id.
    commit: String,
}

pub struct Installer<'a> {
    paths: &'a Paths,
    pub pins: Pins,
    /// Fails for a plugin that does not load.
    try_out: &'a dyn Fn(Source) -> Result<()>,
    _turn: fs::File,
}

impl<'a> Installer<'a> {
    pub fn open(paths: &'a Paths, try_out: &'a dyn Fn(Source) -> Result<()>) -> Result<Self> {
        let folder = paths.plugins().join(INSTALLED);
        files::make_folder(&folder)?;
        let _turn = files::lock_folder(&folder)?;
        // The config folder is often in a dotfiles repository, which needs only plugins.lock.
        files::replace(&folder.join(".gitignore"), b"*\n")?;
        for left in files::list(&folder) {
            if left.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT)) {
                let _ = fs::remove_dir_all(left);
            }
        }
        Ok(Self { paths, pins: pins::read(paths)?, try_out, _turn })
    }

    /// The plugins that are linked to a version, whether plugins.lock has them or not.
    pub fn linked(&self) -> Vec<String> {
        let links =
            files::list(&self.paths.plugins()).into_iter().filter(|link| installed_version(link).is_some());
        let names =
            links.filter_map(|link| Some(link.file_name()?.to_str()?.trim_end_matches(".lua").to_owned()));
        names.filter(|name| pins::check_name(name).is_ok()).collect()
    }

    /// Brings a plugin to the commit that plugins.lock has.
    pub fn sync(&mut self, name: &str, pin: Pin) -> Result<Report> {
        match self.live(name).is_some_and(|live| pin.commit.starts_with(&live.commit)) {
            true => Ok(Report::new(name, Change::Unchanged, Some(pin))),
            false => self.install(name, Some(&pin.commit.clone()), pin),
        }
    }

    /// Brings a plugin to the latest commit of a branch, or to a tag or a commit.
    pub fn follow(&mut self, name: &str, source: String, reference: Option<String>) -> Result<Report> {
        self.install(name, reference.clone().as_deref(), Pin { source, reference, commit: String::new() })
    }

    /// A version with edits stays on disk.
    pub fn remove(&mut self, name: &str) -> Result<Report> {
        let (live, pin) = (self.live(name), self.pins.remove(name));
        // An editor or `sed -i` may have put a file in the link's place.
        let own = self.own_file(name);
        if pin.is_some() {
            pins::write(self.paths, &self.pins)?;
        }
        for link in self.places_of(name).iter().filter(|link| installed_version(link).is_some()) {
            at_path(link).inspect(|source| GoodPlugin::keep(self.paths, source, None));
            fs::remove_file(link).context(|| format!("cannot remove {}", link.display()))?;
        }
        self.prune(name, &[]);
        let kept = live.map(|live| live.checkout.0).filter(|folder| folder.exists());
        match own {
            Some(own) => Err(Error::failed(format!(
                "{} is a file of your own by now, so it stays and still loads",
                self.paths.abbreviate(&own)
            ))
            .hint("It is out of plugins.lock. Delete the file to be rid of it.")),
            None => Ok(Report { kept, ..Report::new(name, Change::Removed, pin) }),
        }
    }

    fn install(&mut self, name: &str, wanted: Option<&str>, pin: Pin) -> Result<Report> {
        if let Some(own) = &self.own_file(name) {
            return Err(Error::failed(format!("{} is in the way", self.paths.abbreviate(own)))
                .hint("Move it, or add the plugin under another name with --as."));
        }
        let draft = self.new_draft()?;
        self.install_through(draft.path(), name, wanted, pin)
    }

    /// It is deleted when it is dropped.
    fn new_draft(&self) -> Result<TempDir> {
        TempDir::with_prefix_in(DRAFT, self.installed())
            .context(|| "cannot make a folder for the plugin".into())
    }

    fn install_through(
        &mut self,
        draft: &Path,
        name: &str,
        wanted: Option<&str>,
        mut pin: Pin,
    ) -> Result<Report> {
        let is_folder = pin.source.starts_with(['/', '~']);
        let source = if is_folder {
            paths::expand(pin.source.as_ref(), &self.paths.home)
        } else {
            pin.source.clone().into()
        };
        let clone = Checkout::clone_of(source.as_os_str(), draft.join(name))?;
        pin.commit = clone.switch_to(wanted)?;
        let mut report = Report::new(name, Change::Added, Some(pin.clone()));
        let before = self.live(name);
        if let Some(before) = &before {
            if pin.commit.starts_with(&before.commit) {
                self.unlink_others(name, &before.checkout.0);
                return self.pin(name, pin).map(|()| Report { change: Change::Unchanged, ..report });
            }
            self.refuse_if_edited(&before.checkout, &before.commit)?;
            report.change = Change::Updated;
            report.kept = (!before.checkout.is_disposable(&before.commit)).then(|| before.checkout.0.clone());
            report.commits = clone.log(&before.commit, &pin.commit).unwrap_or_default();
        }
        let short = &pin.commit[..COMMIT_DIGITS];
        let source = at_path(&clone.entry(name)?).ok_or_else(|| Error::failed("its plugin is not a file"))?;
        (self.try_out)(Source { name: name.into(), ..source }).map_err(|error| {
            // The draft's path says nothing to the user. Lua may have cut its start off.
            let draft =
                Regex::new(&format!(r"\S*{DRAFT}\w+/{}/", regex::escape(name))).expect("the name is escaped");
            let message = draft.replace_all(&error.message, "");
            Error { message: format!("commit {} does not load: {message}", &short[..7]), ..error }
        })?;
        let version = Checkout(self.installed().join(short).join(name));
        if version.0.exists() {
            self.refuse_if_edited(&version, short)?;
        } else {
            files::make_folder(&self.installed().join(short))?;
            fs::rename(&clone.0, &version.0).context(|| format!("cannot make {}", version.0.display()))?;
        }
        // First, so that `sync` can finish what a crash interrupts.
        self.pin(name, pin.clone())?;
        self.link(name, &version.entry(name)?, draft)?;
        // Calls that are under way may still require the modules of the version before.
        self.prune(name, &[short, before.as_ref().map_or(short, |before| &before.commit)]);
        Ok(report)
    }

    fn refuse_if_edited(&self, checkout: &Checkout, commit: &str) -> Result<()> {
        if !checkout.has_edits(commit) {
            return Ok(());
        }
        let folder = self.paths.abbreviate(&checkout.0);
        Err(Error::failed(format!("you have local edits in {folder}"))
            .hint("Undo or stash them there with git, or copy the plugin out to keep it as your own."))
    }

    fn pin(&mut self, name: &str, pin: Pin) -> Result<()> {
        match self.pins.insert(name.into(), pin.clone()) == Some(pin) {
            true => Ok(()),
            false => pins::write(self.paths, &self.pins),
        }
    }

    fn link(&self, name: &str, entry: &Path, draft: &Path) -> Result<()> {
        let [as_folder, as_file] = self.places_of(name);
        let link = if entry.is_dir() { as_folder } else { as_file };
        let (target, next) = (entry.strip_prefix(self.paths.plugins()).unwrap_or(entry), draft.join(".link"));
        let swap = || -> io::Result<()> { symlink(target, &next).and_then(|()| fs::rename(&next, &link)) };
        swap().context(|| format!("cannot make {}", link.display()))?;
        self.unlink_others(name, entry);
        Ok(())
    }

    /// The version before may have been a single file, and this one a folder.
    fn unlink_others(&self, name: &str, version: &Path) {
        for link in self.places_of(name) {
            if installed_version(&link).is_some_and(|target| !target.starts_with(version)) {
                let _ = fs::remove_file(link);
            }
        }
    }

    /// Deletes the other versions, unless they hold something of the user's.
    fn prune(&self, name: &str, kept_commits: &[&str]) {
        for folder in files::list(&self.installed()) {
            let (commit, version) =
                (folder.file_name().unwrap_or_default().to_string_lossy(), Checkout(folder.join(name)));
            if version.0.is_dir()
                && !kept_commits.contains(&&*commit)
                && version.is_disposable(&commit)
                && let Ok(draft) = self.new_draft()
            {
                // Moved first, since a version that is half deleted would look as if the user had edited it.
                let _ =
                    fs::rename(&version.0, draft.path().join(name)).and_then(|()| fs::remove_dir(&folder));
            }
        }
    }

    fn live(&self, name: &str) -> Option<Live> {
        let target = self
            .places_of(name)
            .iter()
            .filter(|link| link.exists())
            .find_map(|link| installed_version(link))?;
        let commit = target.strip_prefix(self.installed()).ok()?.iter().next()?.to_str()?.to_owned();
        Some(Live { checkout: Checkout(self.installed().join(&commit).join(name)), commit })
    }

    /// What is in the plugin's place and is no link to a version.
    fn own_file(&self, name: &str) -> Option<PathBuf> {
        self.places_of(name)
            .into_iter()
            .find(|place| place.symlink_metadata().is_ok() && installed_version(place).is_none())
    }

    fn places_of(&self, name: &str) -> [PathBuf; 2] {
        [name.into(), format!("{name}.lua")].map(|entry: String| self.paths.plugins().join(entry))
    }

    fn installed(&self) -> PathBuf {
        self.paths.plugins().join(INSTALLED)
    }
}

impl Report {
    fn new(name: &str, change: Change, pin: Option<Pin>) -> Self {
        Self { name: name.into(), change, pin, commits: Vec::new(), kept: None }
    }
}
