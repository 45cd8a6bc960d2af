//! Starts `pix host --keep`, which saves what a harness is about to delete and then ends. Nothing waits for it.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::base::paths::Paths;
use crate::base::{binary, detached, files};

/// A session that runs for days may clean up without another start.
const BETWEEN_LOOKS: Duration = Duration::from_hours(6);

fn last_start(paths: &Paths) -> PathBuf {
    paths.kept_transcripts().join("last-start")
}

/// If it cannot start, the next command or hook tries again.
pub fn start_keeping(paths: &Paths) {
    // A process that cannot write there, as in a sandbox, would start it in vain.
    if files::make_folder(&paths.kept_transcripts())
        .and_then(|()| files::replace(&last_start(paths), b""))
        .is_ok()
    {
        let _ = detached::start(Command::new(binary::own(paths)).args(["host", "--keep"]));
    }
}

pub fn start_keeping_now_and_then(paths: &Paths) {
    if files::age(&last_start(paths)).is_none_or(|age| age >= BETWEEN_LOOKS) {
        start_keeping(paths);
    }
}
