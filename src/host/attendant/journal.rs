//! What an attendant has on disk, so that its successor sends no message twice and misses no answer.
//!
//! It is written before each message goes out. A message that was being sent at a crash is sent again only after the
//! harness has been idle for five seconds without it. Until a new session has a host, a second attendant stands by in
//! case the first is killed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::deliveries::Deliveries;
use crate::base::error::Result;
use crate::base::process::Process;
use crate::base::{files, json};
use crate::harness::live::Pace;

#[derive(Clone, Serialize, Deserialize)]
pub struct Journal {
    /// It holds for this run of the harness only.
    process: Process,
    /// The owner that the session's messages name.
    pub instance: String,
    pub deliveries: Deliveries,
    /// The transcript that `deliveries` follows, and how far it has. The offset is None until the first look.
    pub transcript: Option<PathBuf>,
    pub offset: Option<u64>,
    /// The transcript of the session that a person has gone on to, with some of this one's mail.
    pub successor: Option<PathBuf>,
    /// See `Live::memory`.
    #[serde(default)]
    pub memory: serde_json::Value,
    /// When the harness will have forgotten all the messages that count against its pace.
    rested_at: Timestamp,
}

impl Journal {
    pub fn open(file: &Path, process: &Process) -> Self {
        match json::read_file::<Self>(file).filter(|earlier| earlier.process == *process) {
            Some(earlier) => Self { deliveries: earlier.deliveries.resumed(), ..earlier },
            None => Self {
                process: process.clone(),
                instance: uuid::Uuid::new_v4().to_string(),
                deliveries: Deliveries::default(),
                transcript: None,
                offset: None,
                successor: None,
                memory: serde_json::Value::Null,
                rested_at: Timestamp::UNIX_EPOCH,
            },
        }
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        file.parent().into_iter().try_for_each(files::make_folder)?;
        files::replace(file, &json::line(self))
    }

    /// Counts a message, and returns how long it has to wait.
    pub fn take_turn(&mut self, Pace { burst, interval }: Pace, now: Timestamp) -> Duration {
        self.rested_at = self.rested_at.max(now) + interval;
        now.duration_until(self.rested_at).unsigned_abs().saturating_sub(interval * burst)
    }
}

/// Removes the files of sessions that have ended.
pub fn sweep(folder: &Path) {
    for file in files::list(folder).iter().filter(|file| files::is_abandoned(file)) {
        let journal = json::read_file::<Journal>(&file.with_extension("json"));
        if !journal.is_some_and(|journal| journal.process.is_running()) {
            let _ = fs::remove_file(file);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_wait_only_after_a_burst() {
        let mut journal = Journal::open("/missing".as_ref(), &Process::own().unwrap());
        let (pace, now) = (Pace { burst: 2, interval: Duration::from_secs(3) }, Timestamp::now());
        let mut wait = |after: u64| journal.take_turn(pace, now + Duration::from_secs(after)).as_secs();
        assert_eq!([wait(0), wait(0), wait(0), wait(3), wait(60), wait(60)], [0, 0, 3, 3, 0, 0]);
    }
}
