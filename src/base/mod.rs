//! What knows nothing of sessions: errors, settings, folders, the log, and helpers for files, processes and text.

pub mod backoff;
pub mod binary;
pub mod children;
pub mod config;
pub mod confinement;
pub mod detached;
pub mod duration;
pub mod error;
pub mod files;
pub mod http;
pub mod json;
pub mod leftovers;
pub mod limits;
pub mod lines;
pub mod lock;
pub mod log;
pub mod markdown;
pub mod moment;
pub mod parallel;
pub mod paths;
pub mod process;
pub mod process_table;
pub mod signals;
pub mod socket;
pub mod stamp;
pub mod streams;
pub mod tail;
pub mod text;
pub mod tier;
pub mod waiting;
pub mod watch;

use std::hash::{BuildHasher, RandomState};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Seeded by the operating system, so processes that start together still differ.
pub fn random() -> u64 {
    RandomState::new().hash_one(())
}
