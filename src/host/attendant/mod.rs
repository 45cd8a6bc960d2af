//! The attendant: one process beside each session of a harness that cannot load pix's bridge. It plays the bridge to
//! an ordinary host, so that mail, records, budgets and plugins work as they do for Pi.

mod deliveries;
mod from_host;
mod hooks;
mod journal;
pub mod lifecycle;
mod own_host;
mod reading;
mod spending;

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
use crate::base::error::{Context, Result};
use crate::base::log;
use crate::base::paths::Paths;
use crate::client::budget::TERMS_VARIABLE;
use crate::client::sessions::Caller;
use crate::harness::live::{AttendedSession, Live, Look};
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
const QUESTION_WAIT: Duration = Duration::from_millis(900);

/// A message's id, and the turn that it went into.
type Sent = (MessageId, Result<Option<String>>);

struct Attendant {
    paths: Paths,
    attended: AttendedSession,
    live: Rc<dyn Live>,
    journal: Journal,
    journal_file: PathBuf,
    /// As the file has it.
    stored: Deliveries,
    reading: Reading,
    look: Look,
    since: Timestamp,
    /// When the harness last showed any sign of work.
    stirred: Instant,
    /// Since when it has waited for a person without a question that pix could show.
    waiting_since: Option<Instant>,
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
    /// Looks at the harness and tells the host what is new. False once the session is over.
    fn step(&mut self) -> bool {
        let look = self.live.look();
        let goes_on = look.is_some();
        self.look = look.unwrap_or_else(|| self.look.clone());
        self.show_own_screen();
        let was_unseen = self.journal.deliveries.unseen;
        let has_grown = self.reading.catch_up(self.look.file.as_deref(), &mut self.journal);
        self.reading.spending.catch_up(&self.look);
        let has_grown =
            has_grown.context(|| "cannot read the transcript".into()).map_err(log::failure) == Ok(true);
        let deliveries = &mut self.journal.deliveries;
        let quiet = if deliveries.has_messages() { QUIET_WITH_MAIL } else { QUIET_WITHOUT_MAIL };
        if has_grown || self.look.is_working || self.look.waiting_for.is_some() {
            self.stirred = Instant::now();
        } else if goes_on && self.stirred.elapsed() > quiet {
            deliveries.stop_waiting();
        }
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
        goes_on
    }

    /// The harness says that it waits a moment before its question arrives, and a moment after that has been answered.
    fn show_own_screen(&mut self) {
        let title = self.look.waiting_for.clone().filter(|_| self.look.dialog.is_none());
        self.waiting_since = title.as_ref().map(|_| self.waiting_since.unwrap_or_else(Instant::now));
        if self.waiting_since.is_some_and(|since| since.elapsed() > QUESTION_WAIT) {
            self.look.dialog =
                Some(Dialog { id: "screen".into(), kind: "custom".into(), title, ..Dialog::default() });
        }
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
        if self.journal.deliveries != self.stored {
            self.journal.write(&self.journal_file)?;
            self.stored = self.journal.deliveries.clone();
        }
        Ok(())
    }

    fn activity(&self) -> Activity {
        match self.look.is_working || self.look.waiting_for.is_some() || self.journal.deliveries.is_running()
        {
            true => Activity::Running,
            false => Activity::Idle,
        }
    }

    fn state(&self) -> LiveState {
        let deliveries = &self.journal.deliveries;
        let delegator =
            env::var(PARENT_VARIABLE).ok().filter(|_| self.attended.launched.is_some()).map(SessionId);
        LiveState {
            activity: self.activity(),
            question: self.look.dialog.clone(),
            is_typed: deliveries.is_typed(),
            tool: deliveries.tool(),
            failure: deliveries.failure.clone(),
            unseen: deliveries.unseen,
            hops: deliveries.hops,
            session: SessionFacts {
                delegator,
                ..self.reading.session(&self.attended.id, &self.look, self.since)
            },
            ..LiveState::default()
        }
    }

    fn start_host(&mut self) -> Result<()> {
        let session = Caller::of(self.attended.id.clone());
        let mut host = OwnHost::start(&self.paths, &session, &self.look.cwd, self.live.has_terminal())?;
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
            "terms": env::var(TERMS_VARIABLE).ok().filter(|_| self.attended.launched.is_some()),
            "handover": { "stuck": self.stuck, "guards": [] },
        });
        host.call("hello", hello, Purpose::Greeting(mail));
        (self.host, self.hosts_so_far) = (Some(host), self.hosts_so_far + 1);
        Ok(())
    }
}
