//! Tells when any of a set of files or folders may have changed, even ones that do not exist yet.
//!
//! It watches folders, never files: a watch on a file dies when an editor saves by renaming.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;

use super::files;

/// A save is several events, with the file missing or half written in between.
const QUIET: Duration = Duration::from_millis(15);
const LONGEST_BURST: Duration = Duration::from_millis(200);
/// How often to poll when the system's limit on file watches is reached.
const POLL: Duration = Duration::from_millis(500);
const MOST_LINKS: usize = 16;

#[derive(Default)]
struct Shared {
    /// Real paths whose change matters. For a folder, so do its entries.
    interests: Mutex<BTreeSet<PathBuf>>,
    /// Those that are watched, each with its device and inode, or None once it has been removed or renamed.
    folders: Mutex<BTreeMap<PathBuf, Option<(u64, u64)>>>,
    changed: Notify,
}

impl Shared {
    fn folders(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Option<(u64, u64)>>> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A folder that is deleted and made anew has lost its watch, even if it gets the same inode again.
    fn note_lost_folders(&self, event: &Event) -> bool {
        let mut folders = self.folders();
        let is_loss = matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let lose = |path: &&PathBuf| is_loss && folders.get_mut(*path).and_then(Option::take).is_some();
        event.paths.iter().filter(lose).count() > 0
    }

    fn concerns(&self, event: &Event) -> bool {
        let interests = self.interests.lock().unwrap_or_else(PoisonError::into_inner);
        let matters = |path: &PathBuf| {
            interests.contains(path) || path.parent().is_some_and(|folder| interests.contains(folder))
        };
        !matches!(event.kind, EventKind::Access(_))
            && (event.need_rescan() || event.paths.iter().any(matters))
    }
}

pub struct Watcher {
    system: Option<RecommendedWatcher>,
    shared: Arc<Shared>,
    must_poll: bool,
    /// A change has happened, and the caller was cancelled before it heard. The next call reports it.
    is_due: Cell<bool>,
}

impl Watcher {
    pub fn new() -> Self {
        let shared = Arc::<Shared>::default();
        let listener = shared.clone();
        let system = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if event.ok().is_none_or(|event| listener.note_lost_folders(&event) || listener.concerns(&event))
            {
                listener.changed.notify_one();
            }
        });
        Self { system: system.ok(), shared, must_poll: false, is_due: Cell::new(false) }
    }

    /// Replaces the set. Call it after each change, since folders and links come and go.
    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let mut interests = BTreeSet::new();
        for path in paths {
            trace(&path, MOST_LINKS, &mut interests);
        }
        let parents = interests.iter().filter_map(|path| path.parent());
        let own = interests.iter().map(PathBuf::as_path).filter(|path| path.is_dir() && !path.is_symlink());
        let folders: BTreeSet<_> = parents.chain(own).map(Path::to_owned).collect();
        let mut known = self.shared.interests.lock().unwrap_or_else(PoisonError::into_inner);
        // Whatever happened to a path before it was watched went unseen.
        if !interests.is_subset(&known) {
            self.shared.changed.notify_one();
        }
        *known = interests;
        drop(known);
        self.must_poll = !self.follow(folders);
    }

    /// Changes only the watches that must change, and all at once: FSEvents starts again at each change, and misses
    /// what happens meanwhile. Returns whether every folder is watched.
    fn follow(&mut self, wanted: BTreeSet<PathBuf>) -> bool {
        let Some(system) = &mut self.system else { return false };
        let (mut outdated, mut missing) = (Vec::new(), wanted);
        self.shared.folders().retain(|folder, identity| {
            let is_good = identity.is_some() && *identity == identity_of(folder) && missing.remove(folder);
            outdated.extend((!is_good).then(|| folder.clone()));
            is_good
        });
        if outdated.is_empty() && missing.is_empty() {
            return true;
        }
        // Noted first, so that no removal can fall between the watch and the note.
        self.shared.folders().extend(missing.iter().map(|folder| (folder.clone(), identity_of(folder))));
        let mut changes = system.paths_mut();
        outdated.iter().for_each(|folder| _ = changes.remove(folder));
        let is_refused = |folder: &&PathBuf| changes.add(folder, RecursiveMode::NonRecursive).is_err();
        let refused: Vec<_> = missing.iter().filter(is_refused).collect();
        let is_running = changes.commit().is_ok();
        self.shared.folders().retain(|folder, _| is_running && !refused.contains(&folder));
        if !outdated.is_empty() || refused.len() < missing.len() {
            self.shared.changed.notify_one();
        }
        is_running && refused.is_empty()
    }

    /// May also resolve when nothing has changed.
    pub async fn changed(&self) {
        self.changed_within(LONGEST_BURST).await;
        let is_saving = || {
            let interests = self.shared.interests.lock().unwrap_or_else(PoisonError::into_inner);
            interests.iter().any(|path| files::is_being_saved(path))
        };
        let started = Instant::now();
        while is_saving() && started.elapsed() < files::SAVE_TIME {
            self.is_due.set(true);
            tokio::time::sleep(QUIET).await;
            self.is_due.set(false);
        }
    }

    /// Like `changed`, without waiting for a burst to end. For files that are replaced atomically, perhaps
    /// all the time.
    pub async fn changed_briefly(&self) {
        self.changed_within(Duration::ZERO).await;
    }

    async fn changed_within(&self, burst: Duration) {
        if !self.is_due.get() {
            tokio::select! {
                () = self.shared.changed.notified() => self.is_due.set(true),
                () = tokio::time::sleep(POLL), if self.must_poll => return,
            }
        }
        let started = Instant::now();
        while started.elapsed() < burst
            && tokio::time::timeout(QUIET, self.shared.changed.notified()).await.is_ok()
        {}
        self.is_due.set(false);
    }
}

fn identity_of(folder: &Path) -> Option<(u64, u64)> {
    folder.metadata().ok().map(|about| (about.dev(), about.ino()))
}

/// Adds each link on the way to `path`, and then its real place, or the first part of it that is missing.
fn trace(path: &Path, links_left: usize, found: &mut BTreeSet<PathBuf>) {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut real = PathBuf::new();
    let mut parts = path.components();
    while let Some(part) = parts.next() {
        if part == std::path::Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if let Some(target) = fs::read_link(&real).ok().filter(|_| links_left > 0) {
            let onward = real.with_file_name("").join(target).join(parts.as_path());
            found.insert(real);
            return trace(&onward, links_left - 1, found);
        }
        if !real.exists() {
            break;
        }
    }
    found.insert(real);
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_is_traced_through_its_links_to_the_first_missing_part() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("dotfiles/pix")).unwrap();
        fs::create_dir(root.join("config")).unwrap();
        symlink("../dotfiles/pix", root.join("config/pix")).unwrap();
        let mut found = BTreeSet::new();
        trace(&root.join("config/pix/plugins/a.lua"), MOST_LINKS, &mut found);
        assert_eq!(found, BTreeSet::from([root.join("config/pix"), root.join("dotfiles/pix/plugins")]));
    }

    #[tokio::test]
    async fn only_a_new_folder_is_watched_anew() {
        let (root, mut watcher) = (tempfile::tempdir().unwrap(), Watcher::new());
        let (folder, file) = (root.path().join("plugins"), root.path().join("plugins/a.lua"));
        let has_news =
            |watcher: &Watcher| futures_util::FutureExt::now_or_never(watcher.changed_briefly()).is_some();
        fs::create_dir(&folder).unwrap();
        watcher.watch([file.clone()]);
        assert!(has_news(&watcher), "new watches call for another look");
        watcher.watch([file.clone()]);
        assert!(cfg!(target_os = "macos") || !has_news(&watcher));

        fs::remove_dir(&folder).unwrap();
        fs::create_dir(&folder).unwrap();
        // Each turn writes after it has watched, so only a sound watch hears of the last one.
        for content in 0..20 {
            watcher.watch([file.clone()]);
            fs::write(&file, content.to_string()).unwrap();
            tokio::time::timeout(Duration::from_secs(10), watcher.changed()).await.unwrap();
        }
    }

    #[tokio::test]
    async fn a_cancelled_wait_loses_no_change() {
        let (folder, mut watcher) = (tempfile::tempdir().unwrap(), Watcher::new());
        watcher.watch([folder.path().join("new")]);
        assert!(futures_util::FutureExt::now_or_never(watcher.changed()).is_none());
        assert!(tokio::time::timeout(Duration::from_secs(10), watcher.changed()).await.is_ok());
    }
}
