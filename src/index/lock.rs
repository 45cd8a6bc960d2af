//! A database's lock file: readers share it and a writer has it alone, so that nobody meets SQLite's own locks.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::base::error::{Context, Error, Kind, Result};
use crate::base::waiting::{Deadline, PollingWait};
use crate::base::{files, limits};

pub struct Lock {
    _file: File,
    /// Another pix had it at first, so the files may have changed meanwhile.
    pub has_waited: bool,
}

impl Lock {
    pub async fn to_read(database: &Path, deadline: Option<Deadline>) -> Result<Self> {
        Self::take(database, deadline, File::try_lock_shared).await
    }

    pub async fn to_write(database: &Path, deadline: Option<Deadline>) -> Result<Self> {
        Self::take(database, deadline, File::try_lock).await
    }

    async fn take(
        database: &Path,
        deadline: Option<Deadline>,
        try_lock: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Self> {
        let (path, mut has_waited) = (database.with_extension("lock"), false);
        let doing = || format!("cannot lock {}", path.display());
        database.parent().map_or(Ok(()), files::make_folder)?;
        let file = files::private_file().truncate(false).open(&path).context(doing)?;
        let mut polling = PollingWait::new("another pix to finish with the session index").until(deadline);
        // A first build of a large history may take minutes, and writes all the while.
        let is_being_written = || files::age(database).is_some_and(|age| age < limits::INDEX_WAIT);
        loop {
            match try_lock(&file) {
                Err(TryLockError::WouldBlock)
                    if polling.elapsed() < limits::INDEX_WAIT || is_being_written() =>
                {
                    has_waited = true;
                    polling.pause().await.map_err(|late| late.hint(files::MAY_BE_SUSPENDED))?
                }
                Err(TryLockError::WouldBlock) => {
                    let message = "another pix holds the session index, and has stopped working on it";
                    return Err(Error::new(Kind::Timeout, message).hint(files::MAY_BE_SUSPENDED));
                }
                locked => return locked.map(|()| Self { _file: file, has_waited }).context(doing),
            }
        }
    }
}
