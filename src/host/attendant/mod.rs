//! The attendant: one process beside each session of a harness that cannot load a bridge. It follows the harness's
//! events and reports to an ordinary host, so that mail, records, budgets and plugins work alike for every harness.

mod at_start;
mod deliveries;
mod from_host;
mod hooks;
mod journal;
pub mod lifecycle;
mod own_host;
mod reading;
mod screen;
mod spending;

use std::cell::Cell;
use std::env;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::deliveries::Deliveries;
use self::journal::Journal;
use self::own_host::{OwnHost, Purpose};
use self::reading::Reading;
use self::screen::Screen;
use crate::base::error::{Context, Result};
use crate::base::log;
use crate::base::paths::Paths;
use crate::client::budget::TERMS_VARIABLE;
use crate::client::sessions::Caller;
use crate::harness::live::event::{Ending, Event, RunEvent, State, Work};
use crate::harness::live::standing::{Reports, Standing};
use crate::harness::live::{AttendedSession, Live, Taken};
use crate::harness::wire::frames::{self, LiveState, Progress, SessionFacts};
use crate::state::mail::MessageId;
use crate::state::mail::queue::Activity;
use crate::state::session::{Dialog, SessionId};
use crate::state::session_limits::Limits;
use crate::window::environment::PARENT_VARIABLE;

/// A harness reports that it is idle before its transcript shows why. This is how long that may take, when a
/// message depends on it and when none does.
const QUIET_WITH_MAIL: Duration = Duration::from_secs(5);
const QUIET_WITHOUT_MAIL: Duration = Duration::from_secs(1);

/// A message's id, and what the harness did with it.
type Sent = (MessageId, Result<Taken>);

struct Attendant {
    paths: Paths,
    attended: AttendedSession,
    live: Rc<dyn Live>,
    journal: Journal,
    journal_file: PathBuf,
    /// As the file has it.
    stored: Deliveries,
    reading: Reading,
    reports: Rc<Reports>,
    standing: Standing,
    screen: Screen,
    /// As pix shows it.
    dialog: Option<Dialog>,
    is_closed: bool,
    /// pix has ended it.
    is_stopped: Rc<Cell<bool>>,
    since: Timestamp,
    /// When the harness last showed any sign of work.
    stirred: Instant,
    /// When the run last got anywhere. A harness that only says that it is working may have stalled.
    progressed: Instant,
    /// None between two hosts.
    host: Option<OwnHost>,
    hosts_so_far: u32,
    told: Value,
    told_limits: Limits,
    brake: Option<String>,
    /// The plugins that made earlier hosts hang.
    stuck: Vec<Value>,
    sent: mpsc::UnboundedSender<Sent>,
    /// The task that `in_order` started last, which the next one waits for.
    last_request: Option<JoinHandle<()>>,
}

impl Attendant {
    /// Follows the harness, and tells the host what is new. False once the session is over.
    fn step(&mut self) -> bool {
        let was_unseen = self.journal.deliveries.unseen;
        self.live.look();
        self.reports.take().into_iter().for_each(|event| self.follow(event));
        let has_grown = self.read_transcript();
        if self.reading.spending.catch_up(&self.standing) || has_grown {
            self.progressed = Instant::now();
        }
        self.dialog =
            self.screen.shown(self.standing.dialog.as_ref(), self.live.has_terminal(), &self.reports);
        self.follow_silence(has_grown);
        let deliveries = &self.journal.deliveries;
        let is_over = self.is_closed || (self.journal.successor.is_some() && !deliveries.has_open_messages());
        if let Some(host) = self.host.as_mut().filter(|_| deliveries.unseen && !was_unseen) {
            host.call("is_visible", Value::Null, Purpose::Visibility);
        }
        let brake = deliveries.brake();
        if brake != self.brake {
            let live = self.live.clone();
            self.brake.clone_from(&brake);
            tokio::task::spawn_local(async move { live.brake(brake).await });
        }
        self.tell_host();
        !is_over
    }

    fn follow(&mut self, event: Event) {
        (self.stirred, self.progressed) = (Instant::now(), Instant::now());
        match self.standing.apply(event) {
            Some(Event::Run(RunEvent::Ended(Ending::Answered)))
                if self.standing.background.contains(&Work::Subagent) =>
            {
                self.journal.deliveries.follow(RunEvent::Ended(Ending::Paused))
            }
            Some(Event::Run(event)) => self.journal.deliveries.follow(event),
            Some(Event::Succeeded(transcript)) => {
                // Its own last rows come first.
                self.read_transcript();
                self.journal.deliveries.hand_over();
                (self.journal.successor, self.journal.transcript) =
                    (Some(transcript.clone()), Some(transcript));
                self.reading.start_over(&mut self.journal);
            }
            Some(Event::Closed) => self.is_closed = true,
            _ => {}
        }
    }

    /// Returns whether it has grown.
    fn read_transcript(&mut self) -> bool {
        let transcript = self.journal.successor.clone().or(self.standing.transcript.clone());
        let has_grown = self.reading.catch_up(transcript.as_deref(), &mut self.journal);
        std::mem::take(&mut self.reading.events).into_iter().for_each(|event| self.follow(event));
        has_grown.context(|| "cannot read the transcript".into()).map_err(log::failure) == Ok(true)
    }

    /// Settles what only the harness's silence can decide.
    fn follow_silence(&mut self, has_grown: bool) {
        let deliveries = &mut self.journal.deliveries;
        if has_grown || self.standing.state != State::Idle || self.standing.dialog.is_some() {
            self.stirred = Instant::now();
        }
        let quiet = if deliveries.has_open_messages() { QUIET_WITH_MAIL } else { QUIET_WITHOUT_MAIL };
        if !self.is_closed && self.stirred.elapsed() > quiet {
            deliveries.stop_waiting();
        }
        deliveries.release(&self.standing, self.stirred.elapsed() > QUIET_WITHOUT_MAIL);
    }

    fn tell_host(&mut self) {
        let mut reports = self.journal.deliveries.take_reports();
        self.store().unwrap_or_else(log::failure);
        let state = json!(self.state());
        let Some(host) = &mut self.host else { return };
        let limits = self.live.limits();
        if std::mem::replace(&mut self.told_limits, limits.clone()) != limits {
            host.outbox.notify("started", json!(limits));
        }
        // A returned message must be back in its place before the host hears that the session can take one. Any
        // other report comes after the state, so that whoever gets an answer sees the newest one.
        for report in reports.extract_if(.., |report| report.state == Progress::Returned) {
            host.call("mail", json!(report), Purpose::Report(report));
        }
        if self.told != state {
            host.outbox.notify("state", state.clone());
            self.told = state;
        }
        reports.into_iter().for_each(|report| host.call("mail", json!(report), Purpose::Report(report)));
    }

    fn store(&mut self) -> Result<()> {
        let memory = self.live.memory();
        let is_new = std::mem::replace(&mut self.journal.memory, memory.clone()) != memory;
        if is_new || self.journal.deliveries != self.stored {
            self.journal.write(&self.journal_file)?;
            self.stored = self.journal.deliveries.clone();
        }
        Ok(())
    }

    fn activity(&self) -> Activity {
        let deliveries = &self.journal.deliveries;
        // Its background work can go on only when the budget has been raised.
        let is_waiting = deliveries.awaited(&self.standing).is_some() && deliveries.brake().is_none();
        match self.standing.state {
            _ if self.journal.successor.is_some() => Activity::Busy,
            State::Occupied => Activity::Busy,
            State::Idle if self.standing.dialog.is_none() && !is_waiting && !deliveries.is_running() => {
                Activity::Idle
            }
            State::Idle | State::Working => Activity::Running,
        }
    }

    fn state(&self) -> LiveState {
        let deliveries = &self.journal.deliveries;
        let delegator = env::var(PARENT_VARIABLE).ok().filter(|_| self.attended.is_launched()).map(SessionId);
        let facts = self.reading.session(&self.attended.id, &self.standing, self.since);
        let awaited = deliveries.awaited(&self.standing).filter(|_| self.standing.state == State::Idle);
        // Its name and its dialogs are its successor's now.
        let is_succeeded = self.journal.successor.is_some();
        LiveState {
            activity: self.activity(),
            question: self.dialog.clone().filter(|_| !is_succeeded),
            is_typed: deliveries.is_typed(),
            tool: deliveries.tool().or(awaited.map(|work| work.detail().into())),
            failure: deliveries.failure.clone(),
            refusal: deliveries.refusal.clone(),
            unseen: deliveries.unseen,
            hops: deliveries.hops,
            session: SessionFacts { delegator, name: facts.name.clone().filter(|_| !is_succeeded), ..facts },
            ..LiveState::default()
        }
    }

    fn start_host(&mut self) -> Result<()> {
        let session = Caller::of(self.attended.id.clone());
        let mut host =
            OwnHost::start(&self.paths, &session, &self.standing.description.cwd, self.live.has_terminal())?;
        let mail = self.journal.deliveries.summary();
        let reason = if self.hosts_so_far == 0 { "startup" } else { "restart" };
        self.told = json!(self.state());
        let hello = json!({
            "protocol": frames::PROTOCOL,
            "seat": self.attended,
            "instance": self.journal.instance,
            "pid": self.live.process().pid,
            "mode": "tui",
            "state": self.told,
            "mail": mail,
            "start": { "type": "session_start", "reason": reason },
            "started": self.live.limits(),
            "terms": env::var(TERMS_VARIABLE).ok().filter(|_| self.attended.is_launched()),
            "handover": { "stuck": self.stuck, "guards": [] },
        });
        host.call("hello", hello, Purpose::Greeting(mail));
        (self.host, self.hosts_so_far) = (Some(host), self.hosts_so_far + 1);
        Ok(())
    }
}
