//! Tells from a file's metadata whether it has changed, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::xxh3_64;

/// A hash of the inode, size and times. It includes the change time, which unlike the modification time no
/// program can set back.
pub fn of(file: &Metadata) -> i64 {
    let parts = [
        file.ino().cast_signed(),
        file.len().cast_signed(),
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec(),
    ];
    xxh3_64(parts.map(i64::to_le_bytes).as_flattened()).cast_signed()
}

/// In Unix milliseconds.
pub fn modified(file: &Metadata) -> i64 {
    file.mtime().saturating_mul(1_000).saturating_add(file.mtime_nsec() / 1_000_000)
}

/// A second change within one tick of the file system's clock would leave the stamp as it is.
pub fn is_too_fresh(file: &Metadata) -> bool {
    let tick = if file.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(12) };
    let changed = UNIX_EPOCH + Duration::new(file.ctime().max(0).cast_unsigned(), file.ctime_nsec() as u32);
    SystemTime::now().duration_since(changed).is_ok_and(|age| age < tick)
}
