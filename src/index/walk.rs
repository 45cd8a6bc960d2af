//! Finds the session files, and notes of each what changes when it does.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::base::{parallel, stamp};

const DEEPEST: usize = 12;
const FOLDERS_FOR_A_THREAD: usize = 8;

pub struct Found {
    pub path: PathBuf,
    pub key: i64,
    pub stamp: i64,
    pub size: u64,
}

/// Equal for the same files with the same stamps, in any order.
pub fn digest(files: impl Iterator<Item = (i64, i64)>) -> i64 {
    files.fold(0, |sum, (key, stamp)| {
        sum.wrapping_add(xxh3_64([key, stamp].map(i64::to_le_bytes).as_flattened()).cast_signed())
    })
}

/// A device and an inode. Links and overlapping roots can lead to one file by two paths.
type Inode = (u64, u64);

#[derive(Default)]
struct Listing {
    files: Vec<(Inode, Found)>,
    folders: Vec<(Inode, PathBuf)>,
}

/// Level by level, since asking for every file's times is most of what a command costs, and threads can share it.
pub fn find(sources: &Sources) -> Vec<Found> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let named = |paths: &[PathBuf]| {
        let mut listing = Listing::default();
        paths
            .iter()
            .for_each(|path| _ = fs::metadata(path).map(|metadata| listing.add(path.clone(), &metadata)));
        listing
    };
    let mut level = vec![named(&sources.roots)];
    for _ in 0..DEEPEST {
        let mut folders = Vec::new();
        seen.reserve(level.iter().map(|listing| listing.files.len()).sum());
        for listing in level {
            found.extend(
                listing.files.into_iter().filter(|(inode, _)| seen.insert(*inode)).map(|(_, file)| file),
            );
            folders.extend(
                listing.folders.into_iter().filter(|(inode, _)| seen.insert(*inode)).map(|(_, path)| path),
            );
        }
        level = parallel::map(&folders, FOLDERS_FOR_A_THREAD, |folder| Some(list(folder)));
    }
    found.extend(
        named(&sources.files)
            .files
            .into_iter()
            .filter(|(inode, _)| seen.insert(*inode))
            .map(|(_, file)| file),
    );
    found
}

fn list(folder: &Path) -> Listing {
    let mut listing = Listing::default();
    let Ok(entries) = fs::read_dir(folder) else {
        // Reading it as a file fails too, and that is reported.
        listing.files.extend(
            fs::metadata(folder)
                .map(|metadata| ((metadata.dev(), !metadata.ino()), Found::new(folder.into(), &metadata))),
        );
        return listing;
    };
    for entry in entries.flatten() {
        let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
        let is_session = name.as_bytes().ends_with(b".jsonl");
        if name.as_bytes().starts_with(b".") || (kind.is_file() && !is_session) {
            continue;
        }
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
        path.extend([folder, name.as_ref()]);
        let metadata = if kind.is_symlink() { fs::metadata(&path) } else { entry.metadata() };
        if let Some(metadata) = metadata.ok().filter(|metadata| is_session || metadata.is_dir()) {
            listing.add(path, &metadata);
        }
    }
    listing
}

impl Listing {
    fn add(&mut self, path: PathBuf, metadata: &Metadata) {
        let inode = (metadata.dev(), metadata.ino());
        if metadata.is_dir() {
            self.folders.push((inode, path));
        } else if metadata.is_file() {
            self.files.push((inode, Found::new(path, metadata)));
        }
    }
}

impl Found {
    fn new(path: PathBuf, file: &Metadata) -> Self {
        Self {
            key: xxh3_64(path.as_os_str().as_bytes()).cast_signed(),
            path,
            stamp: stamp::of(file),
            size: file.len(),
        }
    }
}

/// Where to look for sessions, and where to keep the index.
#[derive(Clone, Debug)]
pub struct Sources {
    pub cache: PathBuf,
    pub roots: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
}
