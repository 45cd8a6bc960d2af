//! Finds the session files, and notes of each what changes when it does.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::layer::{self, FileId};
use crate::base::{parallel, stamp};
use crate::harness;
use crate::harness::history::format::{Format, StoredSession};
use crate::state::session::Harness;

const DEEPEST: usize = 12;
const FOLDERS_FOR_A_THREAD: usize = 8;

/// Where to look for sessions, and where to keep the index.
#[derive(Clone)]
pub struct Sources {
    pub cache: PathBuf,
    /// For what cannot be rebuilt.
    pub state: PathBuf,
    /// Those that are asked about.
    pub harnesses: Vec<Source>,
}

#[derive(Clone)]
pub struct Source {
    pub harness: Harness,
    pub format: &'static dyn Format,
    /// Its folders, single files and databases.
    pub places: Vec<PathBuf>,
}

impl Source {
    pub fn new(harness: Harness, places: Vec<PathBuf>) -> Self {
        Self { harness, format: harness::format_of(harness), places }
    }
}

pub type Listing = Vec<(Harness, Vec<Found>)>;

pub struct Found {
    pub path: PathBuf,
    pub file: FileId,
    pub harness: Harness,
    pub format: &'static dyn Format,
    pub is_in_database: bool,
    pub stamp: i64,
    pub size: u64,
    /// In Unix milliseconds. None for a session in a database.
    pub modified: Option<i64>,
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
struct Contents {
    files: Vec<(Inode, Found)>,
    folders: Vec<(Inode, PathBuf)>,
}

pub fn find(sources: &Sources) -> Listing {
    sources.harnesses.iter().map(|source| (source.harness, find_in(source))).collect()
}

/// Level by level, since asking for every file's times is most of what a command costs, and threads can share it.
pub fn find_in(source: &Source) -> Vec<Found> {
    let (mut found, mut seen, mut named) = (Vec::new(), HashSet::default(), Contents::default());
    for path in &source.places {
        match source.format.sessions_in(path) {
            Some(stored) => {
                found.extend(stored.into_iter().map(|session| Found::in_database(source, session)))
            }
            None => _ = fs::metadata(path).map(|metadata| named.add(source, path.clone(), &metadata)),
        }
    }
    // Single files come last, so that one which is also in a folder keeps the path that it has there.
    let single_files = std::mem::take(&mut named.files);
    let mut level = vec![named];
    for _ in 0..DEEPEST {
        let mut folders = Vec::new();
        seen.reserve(level.iter().map(|contents| contents.files.len()).sum());
        for contents in level {
            found.extend(
                contents.files.into_iter().filter(|(inode, _)| seen.insert(*inode)).map(|(_, file)| file),
            );
            folders.extend(
                contents.folders.into_iter().filter(|(inode, _)| seen.insert(*inode)).map(|(_, path)| path),
            );
        }
        level = parallel::map(&folders, FOLDERS_FOR_A_THREAD, |folder| Some(list(source, folder)));
    }
    found.extend(single_files.into_iter().filter(|(inode, _)| seen.insert(*inode)).map(|(_, file)| file));
    found
}

fn list(source: &Source, folder: &Path) -> Contents {
    let mut contents = Contents::default();
    let Ok(entries) = fs::read_dir(folder) else {
        // Reading it as a file fails too, and that is reported.
        let as_file = |metadata: Metadata| {
            ((metadata.dev(), !metadata.ino()), Found::new(source, folder.into(), &metadata))
        };
        contents.files.extend(fs::metadata(folder).map(as_file));
        return contents;
    };
    let endings = source.format.endings();
    for entry in entries.flatten() {
        let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
        let is_session = endings.iter().any(|ending| name.as_bytes().ends_with(ending.as_bytes()));
        if name.as_bytes().starts_with(b".") || (kind.is_file() && !is_session) {
            continue;
        }
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
        path.extend([folder, name.as_ref()]);
        let metadata = if kind.is_symlink() { fs::metadata(&path) } else { entry.metadata() };
        if let Some(metadata) = metadata.ok().filter(|metadata| is_session || metadata.is_dir()) {
            contents.add(source, path, &metadata);
        }
    }
    contents
}

impl Contents {
    fn add(&mut self, source: &Source, path: PathBuf, metadata: &Metadata) {
        let inode = (metadata.dev(), metadata.ino());
        if metadata.is_dir() {
            self.folders.push((inode, path));
        } else if metadata.is_file() {
            self.files.push((inode, Found::new(source, path, metadata)));
        }
    }
}

impl Found {
    fn new(source: &Source, path: PathBuf, metadata: &Metadata) -> Self {
        let session = StoredSession { path, version: stamp::of(metadata), bytes: metadata.len() };
        Self {
            is_in_database: false,
            modified: Some(stamp::modified(metadata)),
            ..Self::in_database(source, session)
        }
    }

    fn in_database(&Source { harness, format, .. }: &Source, session: StoredSession) -> Self {
        let StoredSession { path, version, bytes } = session;
        let file = layer::file_id(harness, &path);
        Self {
            file,
            path,
            harness,
            format,
            is_in_database: true,
            stamp: version,
            size: bytes,
            modified: None,
        }
    }
}
