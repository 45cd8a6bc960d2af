//! Ends a session's Pi.

use std::time::Duration;

use rustix::process::Signal;
use serde::Deserialize;
use serde_json::json;

use super::connection::{self, Failure};
use super::wait::{self, Observer};
use crate::base::backoff::Backoff;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::waiting;
use crate::state::live::Peer;

/// For Pi to end in one way, before a harder one is tried.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Reply {
    outcome: Outcome,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Stopping,
    Busy,
    /// A person has typed there.
    Used,
}

/// Aborts its run, and has it quit. One that does not is signalled.
pub async fn stop(paths: &Paths, peer: Peer) -> Result<()> {
    waiting::shown(&format!("{} to end", peer.session.label()), ask_then_signal(paths, peer)).await
}

async fn ask_then_signal(paths: &Paths, mut peer: Peer) -> Result<()> {
    let process = process_of(&peer)?;
    let reply = tokio::time::timeout(GRACE, ask(paths, &mut peer, false)).await;
    if matches!(reply, Ok(Ok(_) | Err(Failure::Lost))) && process.ends_within(GRACE).await {
        return Ok(());
    }
    for signal in [Signal::TERM, Signal::KILL] {
        process.signal(signal);
        process.signal(Signal::CONT);
        if process.ends_within(GRACE).await {
            return Ok(());
        }
    }
    Err(Error::failed(format!("{} does not end, even on SIGKILL", peer.session.label())))
}

/// Has it quit once it has settled. False if a person has typed there, and it stays.
pub async fn stop_if_unused(paths: &Paths, mut peer: Peer, observer: &Observer<'_>) -> Result<bool> {
    let (process, mut backoff) = (process_of(&peer)?, Backoff::up_to(GRACE));
    loop {
        wait::settled(paths, peer.clone(), observer).await?;
        match ask(paths, &mut peer, true).await {
            Ok(Outcome::Busy) => backoff.pause().await,
            Ok(Outcome::Used) => return Ok(false),
            Ok(Outcome::Stopping) | Err(Failure::Lost) => return Ok(process.ends_within(GRACE).await),
            Err(Failure::Error(error)) => return Err(error),
        }
    }
}

async fn ask(paths: &Paths, peer: &mut Peer, if_unused: bool) -> Result<Outcome, Failure> {
    let request = json!({ "type": "stop", "ifUnused": if_unused });
    connection::across_restarts(paths, peer, async |client| {
        Ok(client.request::<Reply>(&request).await?.outcome)
    })
    .await
}

fn process_of(peer: &Peer) -> Result<Process> {
    peer.pi.process.clone().ok_or_else(|| {
        Error::failed(format!("{} does not run this pix, so its process is unknown", peer.session.label()))
            .hint("Quit it in its terminal.")
    })
}
