//! Ends a session.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde::Deserialize;
use serde_json::json;

use super::connection::{self, Failure};
use super::wait::{self, Observer};
use crate::base::backoff::Backoff;
use crate::base::error::{Error, Kind, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::waiting;
use crate::harness;
use crate::state::live::Peer;
use crate::state::live::record::{self, Record};

/// For Pi to end in one way, before a harder one is tried.
const GRACE: Duration = Duration::from_secs(5);
const IDLE_LOOK: Duration = Duration::from_millis(100);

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
    if matches!(reply, Ok(Ok(_) | Err(Failure::Lost))) && ends(paths, &peer, &process).await {
        return Ok(());
    }
    // A signal would end more than this session, or would only make its harness start it again.
    let is_attended = harness::program_of(peer.session.harness).is_some();
    match reply {
        Ok(Err(Failure::Error(error))) if is_attended && error.kind != Kind::Timeout => return Err(error),
        _ if peer.pi.is_shared || runs_another(paths, &peer) => {
            return Err(Error::failed(format!("{} does not end", peer.session.label()))
                .hint("Quit it in its terminal."));
        }
        _ => {}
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
            Ok(Outcome::Stopping) | Err(Failure::Lost) => return Ok(ends(paths, &peer, &process).await),
            Err(Failure::Error(error)) => return Err(error),
        }
    }
}

/// Has it quit at the first moment at which it has nothing to do, and returns when its Pi has ended.
pub async fn stop_when_idle(paths: &Paths, mut peer: Peer, observer: &Observer<'_>) -> Result<()> {
    let (process, label, mut backoff) = (process_of(&peer)?, peer.session.label(), Backoff::up_to(IDLE_LOOK));
    let stopping = async {
        loop {
            match ask(paths, &mut peer, true).await {
                Ok(Outcome::Busy) => backoff.pause().await,
                Ok(Outcome::Used) => return ask_then_signal(paths, peer).await,
                Ok(Outcome::Stopping) | Err(Failure::Lost) if process.ends_within(GRACE).await => {
                    return Ok(());
                }
                Ok(Outcome::Stopping) | Err(Failure::Lost) => return ask_then_signal(paths, peer).await,
                Err(Failure::Error(error)) => return Err(error),
            }
        }
    };
    tokio::select! {
        stopped = stopping => stopped,
        error = observer.gives_up(&label) => Err(error),
    }
}

/// Whether it ends in good time. Its process must, unless that runs other sessions. An attended session's host hears
/// of the end a moment later, so its record is awaited too.
async fn ends(paths: &Paths, peer: &Peer, process: &Process) -> bool {
    let (started, mut backoff) = (Instant::now(), Backoff::up_to(IDLE_LOOK));
    let is_attended = harness::program_of(peer.session.harness).is_some();
    while started.elapsed() < GRACE {
        let (has_ended, has_host) = (process.ends_within(IDLE_LOOK).await, record::has_host(&peer.socket));
        if (has_ended && !is_attended)
            || (!has_host && (has_ended || peer.pi.is_shared || runs_another(paths, peer)))
        {
            return true;
        } else if has_ended {
            backoff.pause().await;
        }
    }
    !process.is_running()
}

/// Whether a person has gone on to another session in its process.
fn runs_another(paths: &Paths, peer: &Peer) -> bool {
    let is_other = |other: &Record| other.session.id != peer.session.id && !other.session.subagent;
    record::read_all(&paths.live())
        .iter()
        .any(|(_, other)| other.pi.process == peer.pi.process && is_other(other))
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
