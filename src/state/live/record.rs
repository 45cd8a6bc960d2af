//! `live/<host pid>.json`: what a host publishes about its session.
//!
//! The host holds a lock on the file. The kernel drops it when the host dies, so a record is live exactly
//! while it is locked, whatever has become of its pid.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::process::Process;
use crate::base::{files, json, parallel};
use crate::state::session::{Session, SessionId};

/// The format of `state.db` that this pix reads and writes.
pub const FORMAT: u32 = 3;
const RECORDS_FOR_A_THREAD: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The host's version.
    pub version: String,
    /// The host's `FORMAT`.
    pub format: u32,
    /// A random id for this session in this Pi process. Messages name it as their owner, and it stays when
    /// the host restarts.
    pub instance: String,
    pub session: Session,
    pub pi: Pi,
}

/// What pix's own processes need to know of a running Pi, beyond its session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pi {
    pub process: Option<Process>,
    /// The program and script that start the same Pi again. Empty if Pi is embedded in another program.
    pub command: Vec<String>,
    /// Whether Pi trusts its project folder. None if the project has nothing that needs trust, and no flag decides.
    pub trusts: Option<bool>,
    /// How many messages have passed between sessions since a person last gave input.
    pub hops: u32,
    /// Ending the process is no way to end the session: it runs others too, or would be started again.
    pub is_shared: bool,
}

impl Pi {
    pub fn is_running(&self) -> bool {
        self.process.as_ref().is_some_and(Process::is_running)
    }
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

    pub fn path(&self) -> &Path {
        &self.path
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
    let read = |path: &PathBuf| {
        let text = String::from_utf8(files::read_if_locked(path)?).ok()?;
        Some(Box::new((socket_of(path), serde_json::from_str(&text).ok()?)))
    };
    let paths: Vec<_> = record_files(live).collect();
    parallel::map(&paths, RECORDS_FOR_A_THREAD, |path| Some(read(path)))
        .into_iter()
        .flatten()
        .map(|found| *found)
        .collect()
}

/// Whether the host that should listen on this socket still runs.
pub fn has_host(socket: &Path) -> bool {
    files::read_if_locked(&socket.with_extension("json")).is_some()
}

/// The records that killed hosts left behind.
fn abandoned(live: &Path) -> impl Iterator<Item = (PathBuf, Record)> {
    record_files(live).filter(|path| files::read_if_locked(path).is_none()).filter_map(|path| {
        let record = serde_json::from_slice(&fs::read(&path).ok()?).unwrap_or_default();
        Some((path, record))
    })
}

/// The records whose host is dead while its Pi, which will start another, is not.
pub fn restarting(live: &Path) -> Vec<(PathBuf, Record)> {
    abandoned(live)
        .filter(|(_, record)| record.pi.is_running())
        .map(|(path, record)| (socket_of(&path), record))
        .collect()
}

/// The record that `wanted` picks, be it live or waiting for its next host.
pub fn find(live: &Path, wanted: impl Fn(&Record) -> bool) -> Option<(PathBuf, Record)> {
    let pick = |records: Vec<(PathBuf, Record)>| records.into_iter().find(|(_, record)| wanted(record));
    // A new host publishes its record before it removes the old one, so one of these three looks finds it.
    pick(read_all(live)).or_else(|| pick(restarting(live))).or_else(|| pick(read_all(live)))
}

/// All of a session's records, live or waiting for their next host.
pub fn of_session(live: &Path, id: &SessionId) -> Vec<(PathBuf, Record)> {
    let is_wanted = |record: &Record| record.session.id == *id;
    let mut found = read_all(live);
    found.retain(|(_, record)| is_wanted(record));
    if found.is_empty() { find(live, is_wanted).into_iter().collect() } else { found }
}

/// The pid of the host that listens on this socket, or last did.
pub fn host_pid(socket: &Path) -> Option<u32> {
    socket.file_stem()?.to_str()?.parse().ok()
}

/// The records that no host will take up again: their Pi is dead, or the caller has taken their place.
pub fn over(live: &Path, is_own: impl Fn(&Record) -> bool) -> Vec<(PathBuf, Record)> {
    abandoned(live).filter(|(_, record)| is_own(record) || !record.pi.is_running()).collect()
}

/// Removes the records that `over` finds, and returns them.
pub fn sweep(live: &Path, is_own: impl Fn(&Record) -> bool) -> Vec<Record> {
    over(live, is_own).into_iter().inspect(|(path, _)| remove(path)).map(|(_, record)| record).collect()
}

fn record_files(live: &Path) -> impl Iterator<Item = PathBuf> {
    files::list(live).into_iter().filter(|path| files::has_extension(path, "json"))
}

fn socket_of(record: &Path) -> PathBuf {
    record.with_extension("sock")
}

fn remove(record: &Path) {
    let _ = fs::remove_file(socket_of(record));
    if let Some(host) = host_pid(record) {
        let _ = fs::remove_file(files::draft_of(record, host));
    }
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
        // That host was killed as it wrote its record.
        fs::write(files::draft_of(&live.path().join("1.json"), 1), "{").unwrap();
        assert_eq!(read_all(live.path()), [(publisher.socket(), Record::default())]);
        assert_eq!(sweep(live.path(), |_| false).len(), 1);
        assert_eq!(files::list(live.path()), [publisher.path.clone()]);
    }
}
