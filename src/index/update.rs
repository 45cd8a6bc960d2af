//! Brings the index up to date: one core writes, and the others read files.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use rusqlite::{Connection, Result};
use serde::Serialize;

use super::walk::{self, Found};
use super::{db, ingest};
use crate::base::parallel;

/// A build commits after this many bytes of session files, so that an interrupted one loses no more.
const COMMIT_BYTES: u64 = 64 * 1024 * 1024;
/// Less than this is read too quickly for a progress bar to be of use.
const SILENT_BYTES: u64 = 8 * 1024 * 1024;

/// Gets the bytes read so far and the bytes in all, and None at the end.
pub type Progress = fn(Option<(u64, u64)>);

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// Whether the index was made from nothing.
    pub rebuilt: bool,
    pub files_read: usize,
    pub bytes_read: u64,
}

pub fn is_current(db: &Connection, found: &[Found]) -> Result<bool> {
    let stored: Option<i64> = db.query_row("SELECT digest FROM whole", [], |row| row.get(0))?;
    Ok(stored == Some(walk::digest(found.iter().map(|file| (file.key, file.stamp)))))
}

pub fn catch_up(db: &Connection, found: Vec<Found>, progress: Progress) -> Result<Report> {
    let mut gone: HashMap<_, _> =
        db::files(db)?.into_iter().map(|(id, key, stamp)| (key, (id, stamp))).collect();
    let (mut jobs, mut total) = (Vec::new(), 0);
    for file in found {
        let position = match gone.remove(&file.key) {
            Some((_, stamp)) if stamp == Some(file.stamp) => continue,
            Some((id, _)) => db::position(db, id)?,
            None => None,
        };
        total += file.size.saturating_sub(position.as_ref().map_or(0, |position| position.offset));
        jobs.push((file, position));
    }
    let mut report = Report { files_read: jobs.len(), ..Report::default() };
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000; BEGIN IMMEDIATE; UPDATE whole SET digest = NULL")?;
    // Merging as it goes would make a large build slower than linear. Later updates do it bit by bit.
    db.execute(
        "INSERT INTO words (words, rank) VALUES ('automerge', ?1)",
        [if total > COMMIT_BYTES { 0 } else { 4 }],
    )?;
    gone.into_values().try_for_each(|(id, _)| db::forget(db, id))?;

    let workers = (parallel::cores() - 1).max(1).min(jobs.len());
    let jobs = Mutex::new(jobs.into_iter());
    let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        let (sender, parts) = mpsc::sync_channel(64);
        for _ in 0..workers {
            let sender = sender.clone();
            scope.spawn(move || {
                let mut is_wanted = true;
                while let Some((file, position)) = next_job().filter(|_| is_wanted) {
                    ingest::ingest(&file, position, &mut |part| {
                        is_wanted = sender.send(part).is_ok();
                        is_wanted
                    });
                }
            });
        }
        drop(sender);
        let (mut committed, mut shown) = (0, 0);
        for part in parts {
            db::store(db, &part)?;
            report.bytes_read += part.bytes_read;
            if report.bytes_read - committed > COMMIT_BYTES {
                db.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
                committed = report.bytes_read;
            }
            if total > SILENT_BYTES && report.bytes_read - shown > total / 100 {
                progress(Some((report.bytes_read, total)));
                shown = report.bytes_read;
            }
        }
        let stamps: Option<Vec<_>> =
            db::files(db)?.into_iter().map(|(_, key, stamp)| Some((key, stamp?))).collect();
        db.execute("UPDATE whole SET digest = ?1", [stamps.map(|stamps| walk::digest(stamps.into_iter()))])?;
        db.execute_batch("COMMIT")
    })?;
    Ok(report)
}
