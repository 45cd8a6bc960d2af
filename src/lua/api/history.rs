//! The part of `pix.sessions` that reads history.

use std::path::PathBuf;

use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::area::{self, Area};
use super::call::Call;
use crate::base::error::{Context, Error, Result};
use crate::base::text;
use crate::harness;
use crate::harness::history::follower::{Bookmark, Follower};
use crate::harness::history::item::Item;
use crate::harness::history::transcript::{Extent, Transcript};
use crate::lua::json::Data;
use crate::state::session::{Harness, SessionId};

pub fn register(sessions: &Area) -> Result<()> {
    sessions.waiting("pix.sessions.search", |call| async move {
        call.catalog().search(call.get(0, "query")?, call.options(1)?).await.map(Data)
    })?;
    sessions.waiting("pix.sessions.stats", |call| async move {
        call.catalog().stats(call.options(0)?).await.map(Data)
    })?;
    sessions.waiting("pix.sessions.index", index)?;
    sessions.waiting("pix.sessions.resume_command", |call| async move {
        let session = call.catalog().resolve(&call.target(0)?).await?;
        harness::resume_command(&call.directory().paths, &call.catalog().restored(session)?)
    })?;
    sessions.waiting("pix.sessions.forget", forget)?;
    sessions.waiting("pix.sessions.messages", messages)?;
    sessions.waiting("pix.sessions.read", read)?;
    sessions.waiting("pix.sessions.follow", follow)
}

async fn index(call: Call) -> Result<Data<impl serde::Serialize>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        rebuild: bool,
    }
    call.catalog().state(call.options::<Options>(0)?.rebuild).await.map(Data)
}

async fn forget(call: Call) -> Result<Data<impl serde::Serialize>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        dry_run: bool,
    }
    call.catalog().forget_copies(&call.target(0)?, call.options::<Options>(1)?.dry_run).await.map(Data)
}

/// The transcript that a call's target names.
struct Target {
    id: Option<SessionId>,
    harness: Harness,
    file: PathBuf,
}

async fn target(call: &Call) -> Result<Target> {
    if let Some(file) = call.raw(0).as_table().and_then(|session| session.raw_get("file").ok()) {
        let id = call.exact_target(0)?.map(|session| session.id);
        return Ok(Target { id, harness: call.harness_of_target(0)?, file });
    }
    let session = call.catalog().resolve(&call.target(0)?).await?;
    Ok(Target {
        file: call.catalog().file_of(&session).await?,
        harness: session.harness,
        id: Some(session.id),
    })
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    spawn_blocking(work).await.context(|| "cannot read the transcript".into())?
}

/// Reads the target's file up to the offset `end`. An entry that is not there may be in another of its files.
async fn open(call: &Call, Target { id, harness, file }: Target, end: u64) -> Result<Transcript> {
    let (extent, format) = (call.options::<Extent>(1)?, harness::format_of(harness));
    if extent.at.is_some() && extent.last.is_some() {
        return Err(Error::usage("`at` and `last` do not go together"));
    }
    let among = |files: Vec<PathBuf>, end| {
        let extent = extent.clone();
        off_thread(move || {
            files.iter().find_map(|file| Transcript::open(format, file, &extent, end).transpose()).transpose()
        })
    };
    let found = match (among(vec![file], end).await?, id) {
        (None, Some(id)) => among(call.catalog().all_files_of(id, harness).await?, u64::MAX).await?,
        (found, _) => found,
    };
    found.ok_or_else(|| {
        let entry = text::one_line(extent.at.as_deref().unwrap_or_default());
        Error::failed(format!("the session has no entry `{entry}`"))
            .hint("`pix search` gives the entry of each hit.")
    })
}

async fn messages(call: Call) -> Result<Data<Vec<Item>>> {
    let mut transcript = open(&call, target(&call).await?, u64::MAX).await?;
    off_thread(move || std::iter::from_fn(|| transcript.next_item().transpose()).collect()).await.map(Data)
}

async fn read(call: Call) -> Result<area::Iterator> {
    let transcript = open(&call, target(&call).await?, u64::MAX).await?;
    area::iterator(&call.lua, transcript, async |transcript| next(transcript).await)
}

/// Lets other work have a turn now and then, since reading a file never waits.
async fn next(transcript: &mut Transcript) -> Result<Option<Item>> {
    tokio::task::coop::consume_budget().await;
    transcript.next_item()
}

async fn follow(call: Call) -> Result<area::Iterator> {
    let (target, detail) = (target(&call).await?, call.options::<Extent>(1)?.detail());
    let (format, file) = (harness::format_of(target.harness), target.file.clone());
    let bookmark = off_thread(move || Bookmark::at_end(format, file, detail)).await?;
    let earlier = open(&call, target, bookmark.offset).await?;
    area::iterator(&call.lua, (earlier, Follower::new(bookmark)), async |(earlier, follower)| {
        match next(earlier).await? {
            None => follower.next().await.map(Some),
            item => Ok(item),
        }
    })
}
