//! Tells when any of a set of files or folders may have changed, even ones that do not exist yet.
//!
//! It watches folders, never files: a watch on a file dies when an editor saves by renaming.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;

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
    changed: Notify,
}

impl Shared {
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
    folders: BTreeSet<PathBuf>,
    must_poll: bool,
    /// A change has happened, and the caller was cancelled before it heard. The next call reports it.
    is_due: Cell<bool>,
}

impl Watcher {
    pub fn new() -> Self {
        let shared = Arc::<Shared>::default();
        let listener = shared.clone();
        let system = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if event.ok().is_none_or(|event| listener.concerns(&event)) {
                listener.changed.notify_one();
            }
        });
        Self {
            system: system.ok(),
            shared,
            folders: BTreeSet::new(),
            must_poll: false,
            is_due: Cell::new(false),
        }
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
        self.must_poll = match &mut self.system {
            None => true,
            Some(system) => {
                self.folders.difference(&folders).for_each(|gone| _ = system.unwatch(gone));
                // All of them again: a folder that was deleted and made anew has lost its watch.
                folders
                    .iter()
                    .filter(|folder| system.watch(folder, RecursiveMode::NonRecursive).is_err())
                    .count()
                    > 0
            }
        };
        self.folders = folders;
    }

    /// May also resolve when nothing has changed.
    pub async fn changed(&self) {
        self.changed_within(LONGEST_BURST).await;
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
    async fn a_cancelled_wait_loses_no_change() {
        let (folder, mut watcher) = (tempfile::tempdir().unwrap(), Watcher::new());
        watcher.watch([folder.path().join("new")]);
        assert!(futures_util::FutureExt::now_or_never(watcher.changed()).is_none());
        assert!(tokio::time::timeout(Duration::from_secs(10), watcher.changed()).await.is_ok());
    }
}
