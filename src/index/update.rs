//! Brings one of the index's databases up to date. For each of its shards one thread writes, and others read files.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::{mem, thread};

use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::Serialize;

use super::layer::{Layer, Part, Position};
use super::shards::{self, Shard};
use super::walk::{self, Found, Listing, Sources};
use super::{db, ingest};
use crate::base::parallel;
use crate::state::session::Harness;

/// A build commits after this many bytes of session files, so that an interrupted one can go on from there.
const COMMIT_BYTES: u64 = 64 * 1024 * 1024;
/// A database that is quick to write takes this many times as many bytes in about the same time.
const QUICK_FACTOR: u64 = 8;
/// The writer gets the rows of this many bytes at once. Waking it for each file slows a build.
const BATCH_BYTES: u64 = 8 * 1024 * 1024;
const BATCH_FILES: usize = 256;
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
    /// What could not be done, and is tried again by the next command.
    #[serde(skip)]
    pub failure: Option<String>,
}

impl Report {
    /// Both databases read the same files, so the one that had more to do stands for both.
    pub fn merged(&self, other: &Self) -> Self {
        Self {
            rebuilt: self.rebuilt || other.rebuilt,
            files_read: self.files_read.max(other.files_read),
            bytes_read: self.bytes_read.max(other.bytes_read),
            failure: self.failure.clone().or(other.failure.clone()),
        }
    }
}

/// The shards of a database, unless a file has changed or one of them is missing.
pub fn open_if_current<L: Layer>(cache: &Path, listing: &Listing) -> Option<Vec<Connection>> {
    let open = |shard: Shard| {
        db::open(&shard.path::<L>(cache)).ok()?.filter(|db| is_current(db, shard, listing).unwrap_or(false))
    };
    shards::existing::<L>(cache).into_iter().map(open).collect()
}

/// Returns the shards of a database.
pub fn update<L: Layer>(
    sources: &Sources,
    listing: &Listing,
    from_nothing: bool,
    progress: Progress,
) -> Result<(Vec<Connection>, Report)> {
    let _span = tracing::debug_span!("update the index", database = L::NAME).entered();
    let path = |shard: &Shard| shard.path::<L>(&sources.cache);
    let mut shards = shards::existing::<L>(&sources.cache);
    let rebuilt = from_nothing || db::open(&path(&Shard::WHOLE))?.is_none();
    if rebuilt {
        shards.iter().for_each(|shard| db::remove(&path(shard)));
        shards = shards::planned::<L>(listing.iter().flat_map(|(_, all)| all).map(|found| found.size).sum());
    }
    let outcomes = parallel::map(&shards, 1, |shard| {
        let update = || {
            let db = db::open(&path(shard))?.map_or_else(|| db::create::<L>(&path(shard)), Ok)?;
            if is_current(&db, *shard, listing)? {
                return Ok((db, Report::default()));
            }
            // The shards are of about one size, so the first stands for all.
            let progress = if shard.number == 0 { progress } else { |_| {} };
            let report = catch_up::<L>(&db, *shard, listing, &sources.state, progress);
            progress(None);
            Ok((db, report?))
        };
        Some(update())
    });
    let (databases, reports): (Vec<_>, Vec<Report>) = outcomes.into_iter().collect::<Result<_>>()?;
    let report = Report {
        rebuilt,
        files_read: reports.iter().map(|report| report.files_read).sum(),
        bytes_read: reports.iter().map(|report| report.bytes_read).sum(),
        failure: reports.into_iter().find_map(|report| report.failure),
    };
    tracing::debug!(rebuilt, files = report.files_read, bytes = report.bytes_read, "caught up");
    Ok((databases, report))
}

fn is_current(db: &Connection, shard: Shard, listing: &Listing) -> Result<bool> {
    let mut query = db.prepare("SELECT digest FROM digests WHERE harness = ?1")?;
    for (harness, all) in listing {
        let stored = query.query_row([harness.id()], |row| row.get(0)).optional()?;
        let own = all.iter().filter(|found| shard.holds(found.file));
        if stored != Some(walk::digest(own.map(|found| (found.file, found.stamp)))) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Has the next command catch up, although no file may have changed.
pub fn mark_outdated(db: &Connection, harness: Harness) -> Result<()> {
    db.execute("DELETE FROM digests WHERE harness = ?1", [harness.id()]).map(drop)
}

/// It leaves alone what it has of harnesses that are not in the listing.
pub fn catch_up<L: Layer>(
    db: &Connection,
    shard: Shard,
    listing: &Listing,
    state_folder: &Path,
    progress: Progress,
) -> Result<Report> {
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000; BEGIN IMMEDIATE")?;
    let (mut jobs, mut total) = (Vec::new(), 0);
    for (harness, all) in listing {
        let mut gone: HashMap<_, _> = db::files(db, *harness)?.into_iter().collect();
        for found in all.iter().filter(|found| shard.holds(found.file)) {
            let position = match gone.remove(&found.file) {
                Some(stamp) if stamp == Some(found.stamp) => continue,
                Some(_) => db::position::<L>(db, found.file)?,
                None => None,
            };
            total += found.size.saturating_sub(position.as_ref().map_or(0, |position| position.offset));
            jobs.push((found, position));
        }
        mark_outdated(db, *harness)?;
        gone.into_keys().try_for_each(|file| db::forget::<L>(db, file))?;
    }
    let mut report = Report { files_read: jobs.len(), ..Report::default() };
    L::prepare(db, total > COMMIT_BYTES)?;
    // In the order of the tables' keys, rows are appended instead of scattered over all pages.
    jobs.sort_unstable_by_key(|(found, _)| found.file);

    let commit_bytes =
        (COMMIT_BYTES * if L::IS_SLOW_TO_WRITE { 1 } else { QUICK_FACTOR }).max(total / MOST_COMMITS);
    let workers = if L::IS_SLOW_TO_WRITE { 1 } else { parallel::cores() }.min(jobs.len());
    let jobs = Mutex::new(jobs.into_iter());
    let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(2);
        for _ in 0..workers {
            let sender = sender.clone();
            scope.spawn(move || read_files::<L>(next_job, sender));
        }
        drop(sender);
        let (mut committed, mut shown) = (0, 0);
        for part in batches.into_iter().flatten() {
            db::store(db, &part)?;
            report.bytes_read += part.bytes_read;
            if report.bytes_read - committed > commit_bytes {
                db.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
                committed = report.bytes_read;
            }
            if total > SILENT_BYTES && report.bytes_read - shown > total / 100 {
                progress(Some((report.bytes_read.min(total), total)));
                shown = report.bytes_read;
            }
        }
        Result::<()>::Ok(())
    })?;
    for (harness, _) in listing {
        report.failure =
            L::finish(db, *harness, state_folder)?.map(|failure| failure.message).or(report.failure);
    }
    db::erase_forgotten::<L>(db)?;
    // Without its digest, the next command comes here again.
    for (harness, _) in listing.iter().filter(|_| report.failure.is_none()) {
        let stamps: Option<Vec<_>> =
            db::files(db, *harness)?.into_iter().map(|(file, stamp)| Some((file, stamp?))).collect();
        if let Some(digest) = stamps.map(|stamps| walk::digest(stamps.into_iter())) {
            db.execute("INSERT INTO digests VALUES (?1, ?2)", params![harness.id(), digest])?;
        }
    }
    db.execute_batch("COMMIT").map(|()| report)
}

/// Ends when there is no job left, or when the writer has.
fn read_files<'a, L: Layer>(
    next_job: impl Fn() -> Option<(&'a Found, Option<Position<L::Memory>>)>,
    writer: SyncSender<Vec<Part<L>>>,
) {
    let (mut batch, mut bytes, mut is_wanted) = (Vec::new(), 0, true);
    while let Some((file, position)) = next_job().filter(|_| is_wanted) {
        ingest::ingest::<L>(file, position, &mut |part| {
            bytes += part.bytes_read;
            batch.push(part);
            if bytes >= BATCH_BYTES || batch.len() == BATCH_FILES {
                (is_wanted, bytes) = (writer.send(mem::take(&mut batch)).is_ok(), 0);
            }
            is_wanted
        });
    }
    let _ = writer.send(batch);
}
