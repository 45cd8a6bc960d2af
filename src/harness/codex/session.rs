//! A running Codex session: a thread that an app server has loaded.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rustix::process::Signal;
use tokio::sync::Notify;
use tokio::task::spawn_local;

use super::folder::FOLDER;
use super::server::{self, Client, Event, Events, Status};
use super::settings::Settings;
use super::threads::Threads;
use super::{limits, own_server};
use crate::base::backoff::Backoff;
use crate::base::error::{Error, Result};
use crate::base::log;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::harness::live::event::{self, Leaving, RunEvent};
use crate::harness::live::standing::Reports;
use crate::harness::live::{AttendedSession, Live, Taken, dialog};
use crate::state::mail::{MessageId, Mode};
use crate::state::session::SessionId;
use crate::state::session_limits::Limits;

/// How long the server may take to load a thread again, as after a rewind.
const RELOAD_WAIT: Duration = Duration::from_secs(10);
/// How long an abort waits for the turn to end. The host gives up on the whole call after 5 s.
const ABORT_WAIT: Duration = Duration::from_secs(3);
/// A terminal that quits lets go of its thread a moment before it ends.
const QUIT_WAIT: Duration = Duration::from_secs(2);
const UNLOAD_WAIT: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub struct Session {
    attended: AttendedSession,
    socket: PathBuf,
    /// The one in its window if pix has opened that, and otherwise the daemon.
    process: Process,
    client: Client,
    threads: RefCell<Threads>,
    settings: Settings,
    limits: Limits,
    is_braked: Cell<bool>,
    /// Goes with the first message, and holds from then on.
    effort: Cell<Option<String>>,
    turn_ended: Notify,
    is_connected: Cell<bool>,
    reports: Rc<Reports>,
}

impl Session {
    pub async fn attach(paths: &Paths, attended: &AttendedSession, reports: Rc<Reports>) -> Result<Rc<Self>> {
        let (home, window) = (FOLDER.here(paths), attended.launched.as_ref());
        let socket =
            window.map_or_else(|| server::daemon_socket(&home), |own| own_server::socket_of(paths, own));
        let connect = async || {
            let (client, events, server) = Client::at(&socket).await?;
            match client.thread(&attended.id).await? {
                thread if thread.status.is_loaded() => Ok((client, events, server, thread)),
                _ => Err(Error::failed("Codex's app server has not loaded the session")),
            }
        };
        let may_come =
            || attended.is_opening && attended.is_launched() && window.is_some_and(Process::is_running);
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let (client, events, server, thread) = loop {
            match connect().await {
                Err(_) if may_come() => backoff.pause().await,
                outcome => break outcome?,
            }
        };
        let settings = Settings::new(socket.clone(), attended, &thread).await;
        match window.filter(|_| attended.is_opening) {
            // A session that cannot be given its limits must not run.
            Some(own) if attended.is_launched() => {
                settings.open_with(&attended.mode).await.inspect_err(|_| own.signal(Signal::TERM))?
            }
            // Codex tells no settings of a session that is new, and that one is the person's own.
            Some(_) if thread.path.as_ref().is_some_and(|path| path.exists()) => {
                settings.fit_to_folder().await?
            }
            _ => {}
        }
        let limits = Limits {
            own_flags: settings.kept_flags(),
            endpoint: thread.model_provider.as_deref().map(|provider| limits::endpoint(&home, provider)),
            cwd: thread.cwd.clone(),
            ..Limits::default()
        };
        let session = Rc::new(Self {
            attended: attended.clone(),
            socket,
            process: window.cloned().unwrap_or(server),
            threads: Threads::new(thread, client.has_goal(&attended.id).await, Instant::now()).into(),
            client,
            settings,
            limits,
            is_braked: Cell::new(false),
            effort: attended.thinking.clone().into(),
            turn_ended: Notify::new(),
            is_connected: Cell::new(true),
            reports,
        });
        for id in session.client.loaded_threads().await? {
            session.adopt_if_subagent(&id).await;
        }
        spawn_local(session.clone().follow(events));
        Ok(session)
    }

    /// A subagent is a thread of its own, which the session pays for and waits for.
    async fn adopt_if_subagent(&self, id: &SessionId) {
        if self.threads.borrow().all().any(|thread| thread.id == *id && thread.path.is_some()) {
            return;
        }
        let Ok(thread) = self.client.thread(id).await else { return };
        let mut threads = self.threads.borrow_mut();
        if thread.parent_thread_id.as_ref().is_some_and(|parent| threads.has(parent)) {
            threads.subagents.insert(id.clone(), thread);
        }
    }

    async fn follow(self: Rc<Self>, mut events: Events) {
        let waiting = self
            .threads
            .borrow()
            .all()
            .filter(|one| one.status.is_waiting() || (one.id == self.attended.id && one.status.is_active()))
            .map(|one| one.id.clone())
            .collect::<Vec<_>>();
        for id in waiting {
            self.client.subscribe(&id, true).await.unwrap_or_else(log::failure);
        }
        while let Some(event) = events.recv().await {
            self.take(event).await;
            self.reports.wake.notify_one();
        }
        self.is_connected.set(false);
        self.reports.report(event::Event::Closed);
    }

    async fn take(&self, event: Event) {
        let own = &self.attended.id;
        match event {
            Event::Status(id, status) => self.take_status(id, status).await,
            Event::Closed(id) if id == *own => self.reports.report(event::Event::Closed),
            Event::Rewound(id) if id == *own => self.follow_rewind().await.unwrap_or_else(log::failure),
            Event::Goal(id, has_goal) if id == *own => self.threads.borrow_mut().has_goal = has_goal,
            Event::Named(id, name) if id == *own => self.threads.borrow_mut().own.name = name,
            Event::Retrying(id, refusal) if id == *own => {
                self.reports.report(event::Event::Run(RunEvent::Retrying(refusal)))
            }
            Event::Asked(mut approval) => {
                // The server also asks about other sessions' subagents, and asks again when pix has one described.
                let is_new =
                    |threads: &Threads| threads.approvals.iter().all(|one| one.request != approval.request);
                if self.threads.borrow().has(&approval.thread) && is_new(&self.threads.borrow()) {
                    self.client.describe(&mut approval).await;
                    self.threads.borrow_mut().approvals.push(*approval);
                }
            }
            Event::Resolved(request) => {
                self.threads.borrow_mut().approvals.retain(|one| one.request != request)
            }
            Event::Started(_)
            | Event::Closed(_)
            | Event::Rewound(_)
            | Event::Goal(..)
            | Event::Named(..)
            | Event::Retrying(..) => {}
        }
    }

    async fn take_status(&self, id: SessionId, status: Status) {
        let (is_own, is_active) = (id == self.attended.id, status.is_active());
        let has_news = |status: &Status| status.is_waiting() || (is_own && status.is_active());
        let was_heard = self.threads.borrow().all().any(|thread| thread.id == id && has_news(&thread.status));
        let is_heard = has_news(&status);
        if is_active {
            self.adopt_if_subagent(&id).await;
        }
        if !self.threads.borrow().has(&id) {
            return;
        }
        self.threads.borrow_mut().set_status(&id, status, Instant::now());
        if is_own && !is_active {
            self.settings.tidy_repository();
            self.turn_ended.notify_waiters();
        }
        // Its own thread must not stay loaded for pix's sake.
        if is_heard != was_heard && (is_heard || is_own) {
            self.client.subscribe(&id, is_heard).await.unwrap_or_else(log::failure);
        }
        if !is_own && is_active && self.is_braked.get() {
            self.client.interrupt(&id).await.unwrap_or_else(log::failure);
        }
    }

    async fn follow_rewind(&self) -> Result<()> {
        // No message may start a run before the sandbox is right again.
        self.threads.borrow_mut().takes_no_messages = true;
        let fitted =
            if self.attended.launched.is_some() { self.settings.fit_to_folder().await } else { Ok(()) };
        let thread = self.client.thread(&self.attended.id).await;
        let mut threads = self.threads.borrow_mut();
        threads.takes_no_messages = false;
        threads.own.path = thread?.path;
        fitted
    }

    fn unloaded_until(&self) -> Option<Instant> {
        let threads = self.threads.borrow();
        (!threads.own.status.is_loaded()).then(|| threads.changed_at + RELOAD_WAIT)
    }

    async fn has_other_sessions(&self) -> bool {
        let loaded = self.client.loaded_sessions().await.unwrap_or_default();
        loaded.iter().any(|thread| thread.id != self.attended.id)
    }

    async fn interrupt_subagents(&self) {
        let is_active = |thread: &&server::Thread| thread.status.is_active();
        let active: Vec<_> =
            self.threads.borrow().subagents.values().filter(is_active).map(|one| one.id.clone()).collect();
        for id in active {
            // One that has just ended refuses.
            let _ = self.client.interrupt(&id).await;
        }
    }
}

#[async_trait(?Send)]
impl Live for Session {
    fn process(&self) -> &Process {
        &self.process
    }

    /// The daemon does not tell which terminal shows a thread.
    fn has_terminal(&self) -> bool {
        self.attended.launched.is_some()
    }

    fn owns_process(&self) -> bool {
        self.attended.launched.is_some()
    }

    fn look(&self) {
        self.reports.saw(self.threads.borrow().standing(Instant::now()));
        if self.unloaded_until().is_some_and(|end| end <= Instant::now()) {
            self.reports.report(event::Event::Closed);
        }
    }

    fn next_look(&self) -> Option<Instant> {
        let ends = self.threads.borrow().goal_lapses_at().into_iter().chain(self.unloaded_until());
        ends.filter(|end| *end > Instant::now()).min()
    }

    async fn leaving(&self) -> Leaving {
        match &self.attended.launched {
            None if self.is_connected.get() && self.process.is_running() => Leaving::Quit,
            None => Leaving::Died,
            Some(_) if self.has_other_sessions().await => Leaving::Switched,
            Some(window) if !window.ends_within(QUIT_WAIT).await && self.is_connected.get() => {
                Leaving::Switched
            }
            Some(_) => own_server::leaving_of(&self.socket).unwrap_or(Leaving::Died),
        }
    }

    fn limits(&self) -> Limits {
        let mode = self.settings.mode.borrow().clone();
        Limits { is_narrowed: limits::is_narrowed(&mode), mode, ..self.limits.clone() }
    }

    async fn refresh_limits(&self) -> Result<()> {
        self.settings.read().await
    }

    async fn deliver(&self, id: &MessageId, text: &str, _: Mode) -> Result<Taken> {
        self.settings.fit_if_due().await?;
        let is_idle = !self.threads.borrow().own.status.is_active();
        if is_idle {
            self.settings.tidy_repository();
            self.threads.borrow_mut().is_turn_due = true;
        }
        let effort = self.effort.take();
        let outcome = self.client.send(&self.attended.id, id, text, effort.clone()).await;
        if let Ok(Some(turn)) = outcome {
            return Ok(Taken::Yes(Some(turn)));
        }
        self.effort.set(effort);
        // Its status may have changed while the message was on its way.
        let status = self.client.thread(&self.attended.id).await.map(|thread| thread.status);
        let mut threads = self.threads.borrow_mut();
        threads.is_turn_due = false;
        match (outcome, status) {
            (Ok(_), status) => {
                threads.takes_no_messages =
                    status.is_ok_and(|status| status.is_active()) && threads.own.status.is_active()
            }
            // It is being rewound, or is ending.
            (Err(_), Ok(status)) if !status.is_loaded() || !threads.own.status.is_loaded() => {}
            (Err(error), _) if error.message.contains("thread not found") || !self.is_connected.get() => {}
            (Err(error), _) => return Err(error),
        }
        Ok(Taken::NotNow)
    }

    async fn abort(&self) -> Result<()> {
        self.interrupt_subagents().await;
        // Without a turn, an interruption would cancel the start of the session's MCP servers.
        let is_turn_due = std::mem::take(&mut self.threads.borrow_mut().is_turn_due);
        if !is_turn_due && !self.threads.borrow().own.status.is_active() {
            return Ok(());
        }
        let ended = self.turn_ended.notified();
        self.client.interrupt(&self.attended.id).await?;
        // What comes next, such as a message or a stop, should find the turn ended.
        let _ = tokio::time::timeout(ABORT_WAIT, ended).await;
        Ok(())
    }

    async fn stop(&self) -> Result<()> {
        let Some(window) = &self.attended.launched else {
            return Err(Error::failed(
                "Codex does not tell which terminal shows this session, so pix cannot end it",
            )
            .hint("Quit it there. `pix abort` ends its run."));
        };
        self.abort().await.unwrap_or_else(log::failure);
        if !self.has_other_sessions().await {
            window.signal(Signal::TERM);
            return Ok(());
        }
        // Now that it has no run, the server unloads it, unless the terminal holds on to it as after `/fork`.
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(LONGEST_PAUSE));
        while self.threads.borrow().own.status.is_loaded() {
            if started.elapsed() > UNLOAD_WAIT {
                return Err(Error::failed(
                    "its window has another session too, so pix has only ended this one's run",
                )
                .hint("Quit Codex there to close both."));
            }
            backoff.pause().await;
        }
        Ok(())
    }

    async fn answer(&self, dialog: &str, is_allowed: bool) -> Result<()> {
        let approvals = &mut self.threads.borrow_mut().approvals;
        let at = dialog::answerable(dialog, approvals.iter().map(|approval| &approval.dialog))?;
        self.reports.wake.notify_one();
        self.client.decide(&approvals.remove(at), is_allowed)
    }

    async fn brake(&self, reason: Option<String>) {
        self.is_braked.set(reason.is_some());
        if reason.is_some() {
            self.abort().await.unwrap_or_else(log::failure);
        }
    }
}
