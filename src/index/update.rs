//! Brings one of the index's databases up to date: one thread writes, and the others read files.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::Serialize;

use super::layer::Layer;
use super::walk::{self, Listing};
use super::{db, ingest};
use crate::base::parallel;

/// A build commits after this many bytes of session files, so that an interrupted one can go on from there.
const COMMIT_BYTES: u64 = 64 * 1024 * 1024;
/// A large build commits less often, since each commit rewrites most pages of the tables' indexes.
const MOST_COMMITS: u64 = 8;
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

impl Report {
    /// Both databases read the same files, so the one that had more to do stands for both.
    pub fn merged(&self, other: &Self) -> Self {
        Self {
            rebuilt: self.rebuilt || other.rebuilt,
            files_read: self.files_read.max(other.files_read),
            bytes_read: self.bytes_read.max(other.bytes_read),
        }
    }
}

pub fn is_current(db: &Connection, listing: &Listing) -> Result<bool> {
    let mut query = db.prepare("SELECT digest FROM digests WHERE harness = ?1")?;
    for (harness, found) in listing {
        let stored = query.query_row([harness.id()], |row| row.get(0)).optional()?;
        if stored != Some(walk::digest(found.iter().map(|found| (found.file, found.stamp)))) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// It leaves alone what it has of harnesses that are not in the listing.
pub fn catch_up<L: Layer>(db: &Connection, listing: &Listing, progress: Progress) -> Result<Report> {
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000; BEGIN IMMEDIATE")?;
    let (mut jobs, mut total) = (Vec::new(), 0);
    for (harness, all) in listing {
        let mut gone: HashMap<_, _> = db::files(db, *harness)?.into_iter().collect();
        for found in all {
            let position = match gone.remove(&found.file) {
                Some(stamp) if stamp == Some(found.stamp) => continue,
                Some(_) => db::position::<L>(db, found.file)?,
                None => None,
            };
            total += found.size.saturating_sub(position.as_ref().map_or(0, |position| position.offset));
            jobs.push((found, position));
        }
        db.execute("DELETE FROM digests WHERE harness = ?1", [harness.id()])?;
        gone.into_keys().try_for_each(|file| db::forget::<L>(db, file))?;
    }
    let mut report = Report { files_read: jobs.len(), ..Report::default() };
    L::prepare(db, total > COMMIT_BYTES)?;
    // In the order of the tables' keys, rows are appended instead of scattered over all pages.
    jobs.sort_unstable_by_key(|(found, _)| found.file);

    let workers = (parallel::cores() - usize::from(L::IS_SLOW_TO_WRITE)).max(1).min(jobs.len());
    let jobs = Mutex::new(jobs.into_iter());
    let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        let (sender, parts) = mpsc::sync_channel(64);
        for _ in 0..workers {
            let sender = sender.clone();
            scope.spawn(move || {
                let mut is_wanted = true;
                while let Some((file, position)) = next_job().filter(|_| is_wanted) {
                    ingest::ingest::<L>(file, position, &mut |part| {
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
            if report.bytes_read - committed > COMMIT_BYTES.max(total / MOST_COMMITS) {
                db.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
                committed = report.bytes_read;
            }
            if total > SILENT_BYTES && report.bytes_read - shown > total / 100 {
                progress(Some((report.bytes_read.min(total), total)));
                shown = report.bytes_read;
            }
        }
        for (harness, _) in listing {
            let stamps: Option<Vec<_>> =
                db::files(db, *harness)?.into_iter().map(|(file, stamp)| Some((file, stamp?))).collect();
            if let Some(digest) = stamps.map(|stamps| walk::digest(stamps.into_iter())) {
                db.execute("INSERT INTO digests VALUES (?1, ?2)", params![harness.id(), digest])?;
            }
        }
        db.execute_batch("COMMIT")
    })?;
    Ok(report)
}
