//! Makes sure that only one pix at a time starts a Pi for a closed session.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::keeper::START_WAIT;
use super::starting::Starting;
use crate::base::backoff::Backoff;
use crate::base::error::Result;
use crate::base::lock::Lock;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::waiting::{self, Deadline, PollingWait};
use crate::base::{files, json};
use crate::state::live::Address;
use crate::state::live::record::{self, Record};
use crate::state::session::SessionId;

/// Longer than the other pix waits for its Pi.
const TURN_WAIT: Duration = Duration::from_secs(120);
/// Longer than `pix stop` waits before it kills a Pi.
const STOP_WAIT: Duration = Duration::from_secs(15);
const ANOTHER: &str = "another pix to wake the session";

/// Tells later callers of a Pi that is on its way, after the one that started it has let go of its turn.
#[derive(Serialize, Deserialize)]
pub enum Note {
    InWindow(Box<Starting>),
    /// This process is about to become the Pi, in a person's own terminal.
    InPlace(Process),
}

pub struct Turn<'a> {
    paths: &'a Paths,
    id: &'a SessionId,
    _lock: Lock,
}

impl<'a> Turn<'a> {
    pub async fn take(paths: &'a Paths, id: &'a SessionId) -> Result<Self> {
        let (folder, name) = (paths.locks(), format!("wake {id}"));
        let taking = async {
            let lock = Lock::acquire(&folder, &name).await?;
            let mut backoff = Backoff::up_to(Duration::from_millis(50));
            while is_reopening(paths, id) && !is_running(paths, id) {
                backoff.pause().await;
            }
            Ok(Self { paths, id, _lock: lock })
        };
        let deadline = Deadline { since: Instant::now(), timeout: TURN_WAIT };
        let taken = Deadline::bound(Some(deadline), ANOTHER, waiting::said(ANOTHER, taking)).await;
        taken.map_err(|late| late.hint(files::MAY_BE_SUSPENDED))?
    }

    /// The Pi that an earlier caller started before it gave up or was killed.
    pub fn earlier_start(&self) -> Option<Starting> {
        match read_note(self.paths, self.id)? {
            Note::InWindow(starting) => starting.is_running(self.paths).then_some(*starting),
            Note::InPlace(_) => None,
        }
    }

    pub fn leave_note(&self, note: &Note) -> Result<()> {
        files::private_folder(&self.paths.launches())?;
        files::replace(&note_file(self.paths, self.id), &json::line(note))
    }
}

/// A session that is being stopped takes no message, and cannot be woken until it has closed. This waits for that.
pub async fn after_stop(paths: &Paths, address: &mut Address) -> Result<()> {
    let peer = match address {
        Address::Running(peer) if peer.pi.is_stopping => peer,
        _ => return Ok(()),
    };
    let mut polling = PollingWait::new(format!("{} to end", peer.session.label()));
    let is_it =
        |record: &Record| record.session.id == peer.session.id && record.pi.process == peer.pi.process;
    while record::find(&paths.live(), is_it).is_some() {
        if polling.elapsed() > STOP_WAIT {
            return Ok(());
        }
        polling.pause().await?;
    }
    *address = Address::Closed(peer.session.clone());
    Ok(())
}

pub fn is_running(paths: &Paths, id: &SessionId) -> bool {
    record::find(&paths.live(), |record| record.session.id == *id).is_some()
}

/// Whether the session is between two Pis, on its way into a person's terminal. Its mail then waits for it.
pub fn is_reopening(paths: &Paths, id: &SessionId) -> bool {
    matches!(read_note(paths, id), Some(Note::InPlace(process)) if process.is_running())
        && files::age(&note_file(paths, id)).is_some_and(|age| age < START_WAIT)
}

/// Once the session runs, or its start has failed.
pub fn remove_note(paths: &Paths, id: &SessionId) {
    let _ = fs::remove_file(note_file(paths, id));
}

fn read_note(paths: &Paths, id: &SessionId) -> Option<Note> {
    json::read_file(&note_file(paths, id))
}

fn note_file(paths: &Paths, id: &SessionId) -> PathBuf {
    paths.launches().join(format!("waking-{:016x}", xxh3_64(id.as_str().as_bytes())))
}
