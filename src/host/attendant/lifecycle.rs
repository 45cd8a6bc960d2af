//! An attendant from its start to the end of its session.

use std::fs;
use std::path::Path;
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{sleep, sleep_until};

use super::at_start::AtStart;
use super::journal::{self, Journal};
use super::own_host::OwnHost;
use super::reading::Reading;
use super::spending::Spending;
use super::{Attendant, Sent, hooks};
use crate::base::backoff::Backoff;
use crate::base::error::{Context, Error, Result};
use crate::base::lock::Lock;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::watch::Watcher;
use crate::base::{files, log, signals, socket};
use crate::client::{attendant, sessions};
use crate::harness::live::event::Leaving;
use crate::harness::live::standing::Reports;
use crate::harness::live::{AttendedSession, Live};
use crate::harness::{self, installed};
use crate::state::live::record;
use crate::state::mail::queue::Activity;

/// While a run is under way, for what only the passing of time decides.
const TICK: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A host that has lasted this long did not fail at its start.
const SOUND_HOST: Duration = Duration::from_secs(1);

pub fn run(paths: Paths, attended: &str) -> Result<()> {
    let attended: AttendedSession =
        serde_json::from_str(attended).context(|| "cannot read which session to attend".into())?;
    files::private_folder(&paths.state)?;
    files::private_folder(&paths.attendants())?;
    log::to_file(paths.log(), sessions::short_id(attended.id.as_str()));
    let outcome = LocalSet::new().block_on(&signals::executor()?, attend_alone(&paths, attended));
    outcome.inspect_err(|error| tracing::warn!("pix cannot attend this session: {error}"))
}

async fn attend_alone(paths: &Paths, attended: AttendedSession) -> Result<()> {
    let socket = attendant::socket_of(paths, &attended);
    let (locks, name) = (paths.locks(), socket.to_string_lossy());
    // The lock's holder either listens, or is about to let go. At an opening, this one stands by until there is a host.
    let opening = attended.launched.as_ref().filter(|_| attended.is_opening);
    let stands_by = || opening.is_some_and(Process::is_running) && !attendant::has_host(paths, &attended);
    let is_taken = async {
        let mut backoff = Backoff::up_to(TICK);
        while stands_by() || !socket::is_listening(&socket) {
            backoff.pause().await;
        }
    };
    let lock = tokio::select! {
        biased;
        lock = Lock::acquire(&locks, &name) => lock?,
        () = is_taken => return Ok(()),
    };
    let outcome = attend(paths, &attended, &socket).await;
    for file in [socket.with_extension("json"), attendant::question_file(paths, &attended), socket.clone()] {
        let _ = fs::remove_file(file);
    }
    // A host that expected this attendant to carry on has left its record.
    record::sweep(&paths.live(), |record| record.session.id == attended.id);
    // The host's plugins may take minutes to shut down, and the session may be woken meanwhile.
    drop(lock);
    if let Some((host, leaving)) = outcome? {
        host.close(leaving).await;
    }
    Ok(())
}

/// Returns when the session is over, with the host that is yet to be closed.
async fn attend(
    paths: &Paths,
    attended: &AttendedSession,
    socket: &Path,
) -> Result<Option<(OwnHost, Leaving)>> {
    let program = harness::program_of(attended.harness)
        .ok_or_else(|| Error::usage("that harness has no attendants"))?;
    let listener = socket::listen(socket).context(|| "cannot make its socket".into())?;
    let (reports, question) = (Rc::new(Reports::default()), attendant::question_file(paths, attended));
    let _ = fs::remove_file(&question);
    // Returns the session, and the task that answers its hooks.
    let mut attaching = Box::pin(async {
        let live = program.attach(paths, attended, reports.clone()).await?;
        Ok((live.clone(), spawn_local(hooks::serve(listener, live, reports.clone()))))
    });
    let (live, mut listening): (Rc<dyn Live>, _) = tokio::select! {
        biased;
        attached = &mut attaching => attached.map(|(live, listening)| (live, Some(listening)))?,
        stand_in = AtStart::asked(paths, attended, &question, &reports) => (Rc::new(stand_in?), None),
    };
    let ((sent, mut outcomes), journal_file) = (mpsc::unbounded_channel(), socket.with_extension("json"));
    let journal = Journal::open(&journal_file, live.process());
    live.recall(&journal.memory);
    let format = harness::format_of(attended.harness);
    let mut attendant = Attendant {
        paths: paths.clone(),
        attended: AttendedSession { owns_process: live.owns_process(), ..attended.clone() },
        told_limits: live.limits(),
        stored: journal.deliveries.clone(),
        reading: Reading::new(Spending::new(paths, format).await, format, program),
        reports: reports.clone(),
        standing: Default::default(),
        screen: Default::default(),
        dialog: None,
        is_closed: false,
        is_stopped: Rc::default(),
        since: Timestamp::now(),
        stirred: Instant::now(),
        progressed: Instant::now(),
        host: None,
        hosts_so_far: 0,
        told: Value::Null,
        brake: None,
        stuck: Vec::new(),
        last_request: None,
        live,
        journal,
        journal_file,
        sent,
    };
    if attendant.step() {
        attendant.journal.write(&attendant.journal_file)?;
        journal::sweep(&paths.attendants());
        if listening.is_none() {
            let attached: Option<Result<_>> = tokio::select! {
                biased;
                attached = &mut attaching => Some(attached),
                () = follow(&mut attendant, &mut outcomes) => None,
            };
            if let Some(Ok((live, task))) = attached.map(|attached| attached.map_err(log::failure)) {
                (attendant.live, listening) = (live, Some(task));
            }
        }
        if listening.is_some() {
            // A successor must not undo what a person has changed since.
            (attendant.attended.mode, attendant.attended.is_opening) = Default::default();
            follow(&mut attendant, &mut outcomes).await;
        }
    }
    drop(attaching);
    listening.inspect(|task| task.abort());
    // The last lines of the transcript may hold an answer, and only a host can store it.
    attendant.is_closed = true;
    attendant.step();
    attendant.journal.deliveries.close(&attendant.standing);
    attendant.tell_host();
    if attendant.host.is_none() && !attendant.journal.deliveries.summary().is_empty() {
        attendant.start_host()?;
    }
    let is_meant = attendant.is_stopped.get() || !installed::is_on_here(paths, attended.harness);
    let leaving = if is_meant { Leaving::Quit } else { attendant.live.leaving().await };
    Ok(attendant.host.map(|host| (host, leaving)))
}

async fn follow(attendant: &mut Attendant, outcomes: &mut mpsc::UnboundedReceiver<Sent>) {
    let (process, reports) = (attendant.live.process().clone(), attendant.reports.clone());
    let mut ended = pin!(process.ended());
    let (mut watcher, mut pause, mut next_host) = (Watcher::new(), FIRST_PAUSE, tokio::time::Instant::now());
    let (paths, harness) = (attendant.paths.clone(), attendant.attended.harness);
    while installed::is_on_here(&paths, harness) && attendant.step() {
        let files = harness::traits(harness)
            .folder
            .map(|folder| folder.list_file(&paths))
            .into_iter()
            .chain([paths.config_file()]);
        let transcripts = attendant.journal.transcript.iter().chain(&attendant.standing.subagents);
        let transcripts = transcripts.flat_map(|transcript| harness::format_of(harness).watched(transcript));
        watcher.watch(files.chain(transcripts).chain(attendant.live.watched()));
        let (is_running, has_host) = (attendant.activity() != Activity::Idle, attendant.host.is_some());
        let next_look = attendant.live.next_look().map(|at| sleep_until(at.into()));
        tokio::select! {
            biased;
            () = &mut ended => return,
            Some((id, outcome)) = outcomes.recv() => {
                attendant.stirred = Instant::now();
                attendant.journal.deliveries.end_sending(&id, outcome.map_err(|error| error.explain()));
            }
            frame = async { attendant.host.as_mut()?.next().await }, if has_host => match frame {
                Some(frame) => attendant.receive(frame),
                None => {
                    let was_sound = attendant.host.take().is_some_and(|host| host.since.elapsed() > SOUND_HOST);
                    pause = if was_sound { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
                    next_host = tokio::time::Instant::now() + pause;
                }
            },
            () = sleep_until(next_host), if !has_host => {
                attendant.start_host().unwrap_or_else(log::failure);
                next_host += LONGEST_PAUSE;
            }
            Some(()) = OptionFuture::from(next_look) => {}
            () = reports.wake.notified() => {}
            () = watcher.changed_briefly() => {}
            () = sleep(TICK), if is_running => {}
        }
    }
}
