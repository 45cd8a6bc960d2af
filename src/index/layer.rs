//! What the index's two databases have in common. Each follows the files on its own, so that neither waits for the
//! other.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::base::error::Error;
use crate::harness::history::format::{Format, Tallied};
use crate::state::session::Harness;

/// A hash of a file's harness and path.
pub type FileId = i64;

pub fn file_id(harness: Harness, path: &Path) -> FileId {
    xxh3_64_with_seed(path.as_os_str().as_bytes(), xxh3_64(harness.id().as_bytes())).cast_signed()
}

/// The rows that one database makes of a stretch of a file.
pub trait Layer: Default + Send + 'static {
    /// Of its database and its lock in the cache folder.
    const NAME: &str;
    const SCHEMA: &str;
    /// Writing takes a core of its own, so a large history is split over several files.
    const IS_SLOW_TO_WRITE: bool;
    /// What it must remember of a file's earlier lines.
    type Memory: Clone + Default + Send + Serialize + DeserializeOwned;

    fn add(&mut self, memory: &mut Self::Memory, format: &dyn Format, line: &[u8], offset: u64) -> Tallied;
    fn store(db: &Connection, part: &Part<Self>) -> Result<()>;
    fn forget(db: &Connection, file: FileId) -> Result<()>;

    /// `is_large` says that much is about to be stored.
    fn prepare(_: &Connection, _is_large: bool) -> Result<()> {
        Ok(())
    }

    /// Runs when all of a harness's files are stored. Returns what kept it from finishing, which is tried again.
    fn finish(_: &Connection, _: Harness, _state_folder: &Path) -> Result<Option<Error>> {
        Ok(None)
    }

    /// Removes from its tables what is left there of forgotten files.
    fn purge(_: &Connection) -> Result<()> {
        Ok(())
    }
}

/// Everything needed to go on reading a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position<M> {
    pub memory: M,
    pub offset: u64,
    pub lines: u64,
    pub bad_lines: u64,
    /// The last row had no line break after it.
    pub is_open: bool,
    /// Of the file when it was read.
    pub inode: u64,
    pub size: u64,
    pub stamp: i64,
    pub fingerprint: u32,
}

#[derive(Default)]
pub struct Part<L: Layer> {
    pub path: PathBuf,
    pub file: FileId,
    pub harness: Harness,
    /// None if the file needs another look.
    pub stamp: Option<i64>,
    /// What the index has of this file no longer holds.
    pub starts_over: bool,
    pub bytes_read: u64,
    pub position: Position<L::Memory>,
    pub rows: L,
    pub problems: Vec<String>,
}
