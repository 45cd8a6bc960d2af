//! The part of `pix.sessions` that reads history.

use std::path::PathBuf;

use serde::Deserialize;

use super::area::{self, Area};
use super::call::Call;
use crate::base::error::{Context, Result};
use crate::harness::pi::session_file::transcript::{Item, Transcript};
use crate::lua::json::Data;

pub fn register(sessions: &Area) -> Result<()> {
    sessions.waiting("pix.sessions.search", |call| async move {
        call.catalog().search(call.get(0, "query")?, call.options(1)?).await.map(Data)
    })?;
    sessions.waiting("pix.sessions.stats", |call| async move {
        call.catalog().stats(call.options(0)?).await.map(Data)
    })?;
    sessions.waiting("pix.sessions.index", index)?;
    sessions.waiting("pix.sessions.messages", |call| async move { Ok(Data(open(&call).await?.1)) })?;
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

/// The transcript, read as far as it goes, and its active branch.
async fn open(call: &Call) -> Result<(Transcript, Vec<Item>)> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        last: Option<usize>,
        tools: bool,
    }
    let Options { last, tools } = call.options(1)?;
    let known = call.raw(0).as_table().and_then(|session| session.raw_get::<PathBuf>("file").ok());
    let file = match known {
        Some(file) => file,
        None => call.catalog().file_of(&call.catalog().resolve(&call.target(0)?).await?).await?,
    };
    let mut transcript = Transcript::new(file, tools);
    let reading = tokio::task::spawn_blocking(move || {
        transcript.active_branch(last).map(|branch| (transcript, branch))
    });
    reading.await.context(|| "cannot read the transcript".into())?
}

async fn follow(call: Call) -> Result<area::Iterator> {
    let (transcript, branch) = open(&call).await?;
    area::iterator(&call.lua, transcript.follow(branch), async |follower| follower.next().await.map(Some))
}
