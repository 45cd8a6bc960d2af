//! Finds the session files, and notes of each what changes when it does.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::xxh3_64;

use super::Sources;

const DEEPEST: usize = 12;

pub struct Found {
    pub path: PathBuf,
    pub key: i64,
    pub stamp: i64,
    pub size: u64,
}

/// The change time is in it because, unlike the modification time, no program can set it back.
pub fn stamp(file: &Metadata) -> i64 {
    let parts = [
        file.ino().cast_signed(),
        file.len().cast_signed(),
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec(),
    ];
    xxh3_64(parts.map(i64::to_le_bytes).as_flattened()).cast_signed()
}

/// A second change within one tick of the file system's clock would leave the stamp as it is.
pub fn is_too_fresh(file: &Metadata) -> bool {
    let tick = if file.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(12) };
    let changed = UNIX_EPOCH + Duration::new(file.ctime().max(0).cast_unsigned(), file.ctime_nsec() as u32);
    SystemTime::now().duration_since(changed).is_ok_and(|age| age < tick)
}

pub fn find(sources: &Sources) -> Vec<Found> {
    let mut walk = Walk::default();
    for root in &sources.roots {
        walk.enter(root, DEEPEST);
    }
    for path in &sources.files {
        if let Some(file) = fs::metadata(path).ok().filter(Metadata::is_file) {
            walk.add(path.clone(), &file);
        }
    }
    walk.found
}

#[derive(Default)]
struct Walk {
    found: Vec<Found>,
    /// Links and overlapping roots lead to the same place twice.
    seen: HashSet<(u64, u64)>,
}

impl Walk {
    fn enter(&mut self, path: &Path, depth: usize) {
        let Some(folder) =
            fs::metadata(path).ok().filter(|folder| self.seen.insert((folder.dev(), folder.ino())))
        else {
            return;
        };
        let Ok(entries) = fs::read_dir(path) else {
            // Reading it as a file fails too, and that is reported.
            return self.push(path.to_owned(), &folder);
        };
        for entry in entries.flatten() {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            let is_session = name.as_bytes().ends_with(b".jsonl");
            if name.as_bytes().starts_with(b".") || (kind.is_file() && !is_session) {
                continue;
            }
            match if kind.is_symlink() { fs::metadata(entry.path()) } else { entry.metadata() } {
                Ok(file) if file.is_file() && is_session => self.add(entry.path(), &file),
                Ok(folder) if folder.is_dir() && depth > 0 => self.enter(&entry.path(), depth - 1),
                _ => {}
            }
        }
    }

    fn add(&mut self, path: PathBuf, file: &Metadata) {
        if self.seen.insert((file.dev(), file.ino())) {
            self.push(path, file);
        }
    }

    fn push(&mut self, path: PathBuf, file: &Metadata) {
        let key = xxh3_64(path.as_os_str().as_bytes()).cast_signed();
        self.found.push(Found { path, key, stamp: stamp(file), size: file.len() });
    }
}
