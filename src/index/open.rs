//! Gets at a current index: under shared locks if no file has changed, and otherwise after catching up.
//!
//! Whoever needs both databases locks `words.db` first. `index.db` is never held while the words are written, so
//! that a listing does not wait for them.

use std::path::Path;
use std::sync::Arc;

use rusqlite::Connection;
use tokio::task::spawn_blocking;

use super::accounts::Accounts;
use super::layer::Layer;
use super::lock::Lock;
use super::shards::{self, Shard};
use super::update::{self, Progress, Report};
use super::walk::{self, Listing, Sources};
use super::words::Words;
use super::{Index, db};
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::waiting::{self, Deadline};

/// How to get at the index.
#[derive(Clone, Copy, Default)]
pub struct Access {
    /// The full-text index is needed too.
    pub words: bool,
    pub rebuild: bool,
    pub progress: Option<Progress>,
    pub deadline: Option<Deadline>,
    /// The thread has nothing else to serve, so an index that is current is read without starting another.
    pub may_block: bool,
    /// If given, an index that cannot be written is built in memory, and this is told why.
    pub does_without: Option<fn(&Error)>,
}

type Read<T> = dyn Fn(&mut Index) -> rusqlite::Result<T> + Send + Sync;

struct Lookup<T> {
    sources: Sources,
    access: Access,
    read: Box<Read<T>>,
}

struct Updated {
    shards: Vec<Connection>,
    report: Report,
    _lock: Lock,
}

/// Runs `read` on a current index. One that is damaged, or has another format, is built anew. `on_listing` sees the files
/// that were found.
pub async fn with<T: Send + 'static>(
    sources: Sources,
    access: Access,
    on_listing: impl FnOnce(&Listing),
    read: impl Fn(&mut Index) -> rusqlite::Result<T> + Send + Sync + 'static,
) -> Result<T> {
    let lookup = Arc::new(Lookup { sources, access, read: Box::new(read) });
    let listing = Arc::new(lookup.quickly(|lookup| walk::find(&lookup.sources)).await?);
    on_listing(&listing);
    match (lookup.on_disk(listing.clone()).await, access.does_without) {
        (Err(error), Some(tell)) if error.kind == Kind::Failed => {
            let answer = lookup.patiently(move |lookup| lookup.in_memory(&listing)).await?;
            answer.inspect(|_| tell(&error)).map_err(|_| error)
        }
        (answer, _) => answer,
    }
}

fn unusable(path: &Path, cause: rusqlite::Error) -> Error {
    Error::failed(format!("cannot use the index {}: {cause}", path.display()))
        .hint("Check the disk. The file is a cache, and can be deleted.")
        .caused_by(cause)
}

impl<T: Send + 'static> Lookup<T> {
    async fn quickly<R: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> R + Send + 'static,
    ) -> Result<R> {
        if self.access.may_block { Ok(work(self)) } else { self.patiently(work).await }
    }

    async fn patiently<R: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> R + Send + 'static,
    ) -> Result<R> {
        let (lookup, what) = (self.clone(), "the session index to catch up");
        let working = waiting::said_in_a_pipe(what, spawn_blocking(move || work(&lookup)));
        Deadline::bound(self.access.deadline, what, working)
            .await?
            .context(|| "reading the history failed".into())
    }

    fn path<L: Layer>(&self) -> std::path::PathBuf {
        Shard::WHOLE.path::<L>(&self.sources.cache)
    }

    fn is_damage<L: Layer>(&self, error: &rusqlite::Error) -> bool {
        let cache = &self.sources.cache;
        shards::existing::<L>(cache).iter().any(|shard| db::is_damage::<L>(&shard.path::<L>(cache), error))
    }

    fn answer(
        &self,
        mut accounts: Vec<Connection>,
        words: Vec<Connection>,
        report: Report,
    ) -> rusqlite::Result<T> {
        let accounts = accounts.remove(0);
        let harnesses = self.sources.harnesses.iter().map(|source| source.harness).collect();
        (self.read)(&mut Index { accounts, words, harnesses, names: Default::default(), report })
    }

    async fn on_disk(self: &Arc<Self>, listing: Arc<Listing>) -> Result<T> {
        let Access { words, rebuild, deadline, .. } = self.access;
        let mut listing = Some(listing);
        if let Some(found) = listing.clone().filter(|_| !rebuild) {
            let of_words =
                if words { Some(Lock::to_read(&self.path::<Words>(), deadline).await?) } else { None };
            let locks = [of_words, Some(Lock::to_read(&self.path::<Accounts>(), deadline).await?)];
            listing = listing.filter(|_| !locks.iter().flatten().any(|lock| lock.has_waited));
            if let Some(answer) =
                self.quickly(move |lookup| (lookup.read_if_current(&found), locks).0).await?
            {
                return Ok(answer);
            }
        }
        let (mut words, mut report) = (None, Report::default());
        if self.access.words {
            let lock = Lock::to_write(&self.path::<Words>(), deadline).await?;
            listing = listing.filter(|_| !lock.has_waited);
            // Meanwhile, on the cores that the one writer of the words leaves free.
            let accounts = async { Ok(self.update_accounts(listing.clone(), rebuild, None).await?.report) };
            let updating = self.update::<Words>(lock, listing.clone(), rebuild, self.access.progress);
            (words, report) =
                tokio::try_join!(updating, accounts).map(|(words, report)| (Some(words), report))?;
        }
        let accounts =
            self.update_accounts(listing, rebuild && words.is_none(), self.access.progress).await?;
        self.patiently(move |lookup| lookup.read_or_mend(accounts, words, report)).await?
    }

    fn read_if_current(&self, listing: &Listing) -> Option<T> {
        let _span = tracing::debug_span!("read the index").entered();
        let cache = &self.sources.cache;
        let words =
            if self.access.words { update::open_if_current::<Words>(cache, listing)? } else { Vec::new() };
        self.answer(update::open_if_current::<Accounts>(cache, listing)?, words, Report::default()).ok()
    }

    async fn update_accounts(
        self: &Arc<Self>,
        listing: Option<Arc<Listing>>,
        rebuild: bool,
        progress: Option<Progress>,
    ) -> Result<Updated> {
        let lock = Lock::to_write(&self.path::<Accounts>(), self.access.deadline).await?;
        self.update::<Accounts>(lock, listing, rebuild, progress).await
    }

    /// `listing` is None if it is too old.
    async fn update<L: Layer>(
        self: &Arc<Self>,
        lock: Lock,
        listing: Option<Arc<Listing>>,
        rebuild: bool,
        progress: Option<Progress>,
    ) -> Result<Updated> {
        let updating = self.patiently(move |lookup| {
            let listing =
                listing.filter(|_| !lock.has_waited).unwrap_or_else(|| walk::find(&lookup.sources).into());
            let update = |from_nothing| {
                update::update::<L>(&lookup.sources, &listing, from_nothing, progress.unwrap_or(|_| {}))
            };
            update(rebuild)
                .or_else(|error| if lookup.is_damage::<L>(&error) { update(true) } else { Err(error) })
                .map(|(shards, report)| Updated { shards, report, _lock: lock })
                .map_err(|cause| unusable(&lookup.path::<L>(), cause))
        });
        updating.await?
    }

    /// A query does not tell which database it found damaged, so both are built anew.
    fn read_or_mend(&self, accounts: Updated, words: Option<Updated>, earlier: Report) -> Result<T> {
        let report =
            words.iter().fold(accounts.report.merged(&earlier), |sum, words| sum.merged(&words.report));
        let (words, _lock) = words.map(|words| (words.shards, words._lock)).unzip();
        let answer = self.answer(accounts.shards, words.unwrap_or_default(), report).or_else(|error| {
            let is_in_words = || self.access.words && self.is_damage::<Words>(&error);
            if !self.is_damage::<Accounts>(&error) && !is_in_words() {
                return Err(error);
            }
            let (listing, progress) = (walk::find(&self.sources), self.access.progress.unwrap_or(|_| {}));
            let words =
                self.access.words.then(|| update::update::<Words>(&self.sources, &listing, true, progress));
            let (accounts, report) = update::update::<Accounts>(&self.sources, &listing, true, progress)?;
            self.answer(accounts, words.transpose()?.unwrap_or_default().0, report)
        });
        answer.map_err(|cause| unusable(&self.path::<Accounts>(), cause))
    }

    fn in_memory(&self, listing: &Listing) -> rusqlite::Result<T> {
        let words = self.access.words.then(|| self.build_in_memory::<Words>(listing)).transpose()?;
        self.answer(self.build_in_memory::<Accounts>(listing)?, words.unwrap_or_default(), Report::default())
    }

    fn build_in_memory<L: Layer>(&self, listing: &Listing) -> rusqlite::Result<Vec<Connection>> {
        let db = db::in_memory::<L>()?;
        update::catch_up::<L>(&db, Shard::WHOLE, listing, &self.sources.state, |_| {}).map(|_| vec![db])
    }
}
