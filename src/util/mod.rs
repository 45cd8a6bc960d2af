//! Helpers that know nothing about sessions.

pub mod children;
pub mod duration;
pub mod files;
pub mod json;
pub mod lines;
pub mod moment;
pub mod parallel;
pub mod signals;
pub mod socket;
pub mod tail;
pub mod text;
pub mod watch;

use std::hash::{BuildHasher, RandomState};

/// Seeded by the operating system, so processes that start together still differ.
pub fn random() -> u64 {
    RandomState::new().hash_one(())
}

/// Whether the pid is in use, perhaps by a newcomer. It is never grounds for sending a signal.
pub fn pid_exists(pid: u32) -> bool {
    rustix::process::Pid::from_raw(pid.cast_signed())
        .is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}
