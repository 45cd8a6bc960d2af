//! The files that one of the index's databases is split over, so that each core can write one.
//!
//! A transcript's shard follows from its path and from the number of shards, which is chosen when they are built.
//! Each shard catches up on its own, so any of them may be missing or behind.

use std::path::{Path, PathBuf};

use super::layer::{FileId, Layer};
use crate::base::parallel;

/// Each takes memory while it is written, and time to open in every search.
const MOST: usize = 4;
/// A history of fewer bytes than this for each shard is quickly built in fewer.
const LEAST_BYTES: u64 = 32 * 1024 * 1024;

#[derive(Clone, Copy)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 0, count: 1 };

    pub fn holds(self, file: FileId) -> bool {
        file.cast_unsigned() % self.count as u64 == self.number as u64
    }

    pub fn path<L: Layer>(self, cache: &Path) -> PathBuf {
        match self.number {
            0 => cache.join(format!("{}.db", L::NAME)),
            number => cache.join(format!("{}-{}.db", L::NAME, number + 1)),
        }
    }
}

fn all(count: usize) -> Vec<Shard> {
    (0..count).map(|number| Shard { number, count }).collect()
}

/// As the last build chose them.
pub fn existing<L: Layer>(cache: &Path) -> Vec<Shard> {
    let exists = |number: &usize| Shard { number: *number, count: MOST }.path::<L>(cache).exists();
    all((1..MOST).rfind(|number| L::IS_SLOW_TO_WRITE && exists(number)).map_or(1, |last| last + 1))
}

/// For a new build of so many bytes of transcripts.
pub fn planned<L: Layer>(bytes: u64) -> Vec<Shard> {
    let most = if L::IS_SLOW_TO_WRITE { parallel::cores().min(MOST) } else { 1 };
    all(((bytes / LEAST_BYTES) as usize).clamp(1, most))
}
