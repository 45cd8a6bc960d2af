//! Named locks between processes. The kernel frees one when its holder dies.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_128;

use super::backoff::Backoff;
use super::error::{Context, Result};
use super::files;

pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    pub async fn acquire(folder: &Path, name: &str) -> Result<Self> {
        files::make_folder(folder)?;
        let path = folder.join(format!("{:032x}", xxh3_128(name.as_bytes())));
        let doing = || format!("cannot lock {}", path.display());
        let mut backoff = Backoff::up_to(Duration::from_millis(100));
        loop {
            let file = files::private_file().open(&path).context(doing)?;
            match file.try_lock() {
                // The last holder removed the file as it let go, so this lock is on a file that nobody else can see.
                Ok(()) if file.metadata().context(doing)?.nlink() == 0 => {}
                Ok(()) => return Ok(Self { path, _file: file }),
                Err(TryLockError::WouldBlock) => backoff.pause().await,
                Err(error) => return Err(error).context(doing),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
