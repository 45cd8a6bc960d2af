//! Files and folders that only their owner may use.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process};

use super::error::{Context, Error, Result};
use super::limits;
use super::waiting::PollingWait;

pub const MAY_BE_SUSPENDED: &str = "If you suspended a pix with Ctrl+Z, resume it with `fg` or end it.";

/// How long a file that has become empty is waited for, before that counts as meant.
pub const SAVE_TIME: Duration = Duration::from_secs(2);

pub fn uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn make_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .context(|| format!("cannot make {}", path.display()))
}

/// Makes the folder if need be, and refuses one that another user controls.
pub fn private_folder(path: &Path) -> Result<()> {
    make_folder(path)?;
    check_private(path)
}

/// Refuses a folder that another user controls. One that does not exist is fine.
pub fn check_private(path: &Path) -> Result<()> {
    let Some(problem) = fs::metadata(path).ok().and_then(|metadata| exposure(&metadata)) else {
        return Ok(());
    };
    Err(Error::failed(format!("refusing to use {}: {problem}", path.display()))
        .hint("Make it a folder of yours with mode 700, or set PIX_HOME to another place."))
}

pub fn exposure(metadata: &Metadata) -> Option<&'static str> {
    if !metadata.is_dir() {
        Some("it is not a folder")
    } else if metadata.uid() != uid() {
        Some("it belongs to another user")
    } else if metadata.mode() & 0o022 != 0 {
        Some("other users may write to it")
    } else {
        None
    }
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600);
    options
}

/// Readers see the old content or the new, never a part. `prepare` sees the new file before they do.
pub fn replace_with(
    path: &Path,
    content: &[u8],
    prepare: impl FnOnce(&File) -> io::Result<()>,
) -> Result<File> {
    let draft = draft_of(path, process::id());
    let write = || {
        let mut file = private_file().truncate(true).open(&draft)?;
        file.write_all(content)?;
        prepare(&file)?;
        fs::rename(&draft, path).map(|()| file)
    };
    write()
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .context(|| format!("cannot write {}", path.display()))
}

/// Where the process `writer` prepares the file's next content. It stays if that process is killed meanwhile.
pub fn draft_of(path: &Path, writer: u32) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.{writer}.tmp"))
}

pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    replace_with(path, content, |_| Ok(())).map(drop)
}

/// The content of a file that counts only while its writer lives, and so holds a lock on it.
pub fn read_if_locked(path: &Path) -> Option<Vec<u8>> {
    for _ in 0..100 {
        let file = File::open(path).ok()?;
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => {
                let mut bytes = Vec::with_capacity(2048);
                return file.take(u64::MAX).read_to_end(&mut bytes).ok().map(|_| bytes);
            }
            // The writer has just replaced the file, so open the new one.
            Ok(()) if file.metadata().ok()?.nlink() == 0 => {}
            _ => break,
        }
    }
    None
}

/// Takes an exclusive lock, which lasts until the result is dropped. Keep it for a moment only: others block on it.
pub fn lock_folder(path: &Path) -> Result<File> {
    let doing = || format!("cannot lock {}", path.display());
    let folder = File::open(path).context(doing)?;
    let mut polling = PollingWait::new(format!("another pix to unlock {}", path.display()));
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if polling.elapsed() < limits::LOCK_WAIT => polling.block()?,
            Err(TryLockError::WouldBlock) => {
                return Err(
                    Error::failed(format!("{}: another pix holds it", doing())).hint(MAY_BE_SUSPENDED)
                );
            }
            locked => return locked.map(|()| folder).context(doing),
        }
    }
}

/// The entries of a folder, sorted. One that cannot be read has none.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

/// Whether a short-lived file was left by a process that died: nobody has it locked, and it is minutes old.
pub fn is_abandoned(path: &Path) -> bool {
    age(path).is_some_and(|age| age >= Duration::from_secs(120)) && read_if_locked(path).is_none()
}

/// The time since it was last written.
pub fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Whether it has only just become empty, as a save in place leaves it for a moment.
pub fn is_being_saved(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
        && age(path).is_some_and(|age| age < SAVE_TIME)
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

/// Every executable called `name` on PATH, in order.
pub fn on_path(name: &str) -> Vec<PathBuf> {
    let is_executable =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).map(|folder| folder.join(name)).filter(is_executable).collect()
}
