//! `live/<host pid>.json`: what a host publishes about its session.
//!
//! The host holds a lock on the file. The kernel drops it when the host dies, so a record is live exactly
//! while it is locked, whatever has become of its pid.

use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::session::Session;
use crate::util::{files, json, pid_exists};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The host's version.
    pub version: String,
    /// The bridge's name for this session in this Pi. It owns mail, and outlives a host.
    pub instance: String,
    pub session: Session,
}

/// This process's record.
pub struct Publisher {
    path: PathBuf,
    locked: Option<File>,
}

impl Publisher {
    pub fn new(live: &Path) -> Self {
        Self { path: live.join(format!("{}.json", process::id())), locked: None }
    }

    pub fn socket(&self) -> PathBuf {
        socket_of(&self.path)
    }

    pub fn publish(&mut self, record: &Record) -> Result<()> {
        self.locked = Some(files::replace_with(&self.path, &json::line(record), File::lock)?);
        Ok(())
    }

    /// Removes the record and the socket.
    pub fn withdraw(&self) {
        remove(&self.path);
    }
}

/// The live records, each with its host's socket.
pub fn read_all(live: &Path) -> Vec<(PathBuf, Record)> {
    let read = |path: PathBuf| {
        let mut bytes = Vec::with_capacity(2048);
        open_if_live(&path)?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
        Some((socket_of(&path), serde_json::from_slice(&bytes).ok()?))
    };
    record_files(live).filter_map(read).collect()
}

/// The records that killed hosts left behind.
fn abandoned(live: &Path) -> impl Iterator<Item = (PathBuf, Record)> {
    record_files(live).filter(|path| open_if_live(path).is_none()).filter_map(|path| {
        let record = serde_json::from_slice(&fs::read(&path).ok()?).unwrap_or_default();
        Some((path, record))
    })
}

/// Whether the session's host is dead but its Pi, which will start another, is not.
pub fn awaits_restart(live: &Path, session: &Session) -> bool {
    session.pid.is_some_and(pid_exists)
        && abandoned(live).any(|(_, record)| record.session.is_same_pi(session))
}

/// Removes and returns the abandoned records of dead Pis, and of the Pi whose host is calling.
pub fn sweep(live: &Path, own_pi: Option<u32>) -> Vec<Record> {
    let is_over =
        |record: &Record| record.session.pid == own_pi || !record.session.pid.is_some_and(pid_exists);
    let over = abandoned(live).filter(|(_, record)| is_over(record));
    over.inspect(|(path, _)| remove(path)).map(|(_, record)| record).collect()
}

fn record_files(live: &Path) -> impl Iterator<Item = PathBuf> {
    files::list(live).into_iter().filter(|path| files::has_extension(path, "json"))
}

fn open_if_live(path: &Path) -> Option<File> {
    for _ in 0..100 {
        let file = File::open(path).ok()?;
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => return Some(file),
            // The host has just replaced it.
            Ok(()) if file.metadata().ok()?.nlink() == 0 => {}
            _ => break,
        }
    }
    None
}

fn socket_of(record: &Path) -> PathBuf {
    record.with_extension("sock")
}

fn remove(record: &Path) {
    let _ = fs::remove_file(socket_of(record));
    let _ = fs::remove_file(record);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_live_only_while_its_host_holds_it() {
        let live = tempfile::tempdir().unwrap();
        let mut publisher = Publisher::new(live.path());
        publisher.publish(&Record::default()).unwrap();
        // Pid 1 exists, as a reused pid would.
        fs::copy(&publisher.path, live.path().join("1.json")).unwrap();
        assert_eq!(read_all(live.path()), [(publisher.socket(), Record::default())]);
        assert_eq!(sweep(live.path(), None).len(), 1);
        assert_eq!(files::list(live.path()), [publisher.path.clone()]);
    }
}
