//! A running Codex session: a thread that its daemon has loaded.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rustix::process::Signal;
use tokio::sync::Notify;
use tokio::task::spawn_local;

use super::daemon::{Approval, Client, Event, Events, Thread};
use super::{command_line, limits};
use crate::base::backoff::Backoff;
use crate::base::confinement::Confinement;
use crate::base::error::{Error, Result};
use crate::base::log;
use crate::base::process::Process;
use crate::harness::live::{self, AttendedSession, Live, Look, START_WAIT};
use crate::state::mail::{MessageId, Mode};
use crate::state::session::SessionId;
use crate::state::session_limits::Limits;

/// How long the daemon may take to load a thread again that it has unloaded for a window.
const RELOAD_WAIT: Duration = Duration::from_secs(10);
/// How long an abort waits for the turn to end. The host gives up on the whole call after 5 s.
const ABORT_WAIT: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

pub struct Session {
    home: PathBuf,
    attended: AttendedSession,
    limits: RefCell<Limits>,
    /// The threads of its subagents and of theirs, each with its transcript.
    subagents: RefCell<BTreeMap<SessionId, Option<PathBuf>>>,
    is_braked: Cell<bool>,
    daemon: Process,
    client: Client,
    thread: RefCell<Thread>,
    approvals: RefCell<Vec<Approval>>,
    /// Goes with the first message, and holds from then on.
    effort: Cell<Option<String>>,
    /// pix has asked for a turn, and the daemon has not yet said that it has begun.
    is_turn_due: Cell<bool>,
    turn_ended: Notify,
    is_connected: Cell<bool>,
    changed: Rc<Notify>,
}

impl Session {
    pub async fn attach(home: &Path, attended: &AttendedSession, changed: Rc<Notify>) -> Result<Rc<Self>> {
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(LONGEST_PAUSE));
        let connect = async || {
            let (client, events, daemon) = Client::of_daemon(home).await?;
            match client.thread(&attended.id).await? {
                thread if thread.status.is_loaded() => Ok((client, events, daemon, thread)),
                _ => Err(Error::failed("Codex's daemon has not loaded the session")),
            }
        };
        let may_come =
            || attended.launched.as_ref().is_some_and(Process::is_running) && started.elapsed() < START_WAIT;
        let (client, events, daemon, thread) = loop {
            match connect().await {
                Err(_) if may_come() => backoff.pause().await,
                outcome => break outcome?,
            }
        };
        let limits = Limits {
            own_flags: command_line::kept_flags(&attended.args),
            endpoint: thread.model_provider.as_deref().map(|provider| limits::endpoint(home, provider)),
            cwd: thread.cwd.clone(),
            ..Limits::default()
        };
        let session = Rc::new(Self {
            home: home.into(),
            limits: limits.into(),
            subagents: RefCell::default(),
            is_braked: Cell::new(false),
            attended: attended.clone(),
            daemon,
            client,
            thread: thread.into(),
            approvals: RefCell::default(),
            effort: attended.thinking.clone().into(),
            is_turn_due: Cell::new(false),
            turn_ended: Notify::new(),
            is_connected: Cell::new(true),
            changed,
        });
        if let Some(program) = &attended.launched {
            // A session that cannot be given its limits must not run.
            session.take_over_limits().await.inspect_err(|_| program.signal(Signal::TERM))?;
        }
        spawn_local(session.clone().follow(events));
        Ok(session)
    }

    async fn take_over_limits(&self) -> Result<()> {
        let confinement = Confinement::from_env()?;
        if self.attended.mode.is_empty() && confinement.is_none() {
            return Ok(());
        }
        self.refresh_limits().await?;
        let model = self.thread.borrow().model.clone().unwrap_or_default();
        let changes = limits::changes(&self.limits().mode, &self.attended.mode, confinement.as_ref(), &model);
        if !changes.is_empty() {
            self.client.change_settings(&self.attended.id, changes).await?;
        }
        self.refresh_limits().await
    }

    /// A subagent is a thread of its own, which the session pays for.
    async fn note_other_thread(&self, id: SessionId) {
        if self.subagents.borrow().get(&id).is_none_or(Option::is_none) {
            let is_own = |parent: &SessionId| {
                *parent == self.attended.id || self.subagents.borrow().contains_key(parent)
            };
            let thread = self.client.thread(&id).await.ok();
            let Some(thread) = thread.filter(|thread| thread.parent_thread_id.as_ref().is_some_and(is_own))
            else {
                return;
            };
            self.subagents.borrow_mut().insert(id.clone(), thread.path);
        }
        if self.is_braked.get() {
            self.client.interrupt(&id).await.unwrap_or_else(log::failure);
        }
    }

    async fn follow(self: Rc<Self>, mut events: Events) {
        let mut is_subscribed = false;
        loop {
            let is_waiting = self.thread.borrow().status.is_waiting();
            if std::mem::replace(&mut is_subscribed, is_waiting) != is_waiting {
                self.approvals.borrow_mut().clear();
                self.client.subscribe(&self.attended.id, is_waiting).await.unwrap_or_else(log::failure);
            }
            match events.recv().await {
                Some(Event::Status(id, status)) if id == self.attended.id => {
                    if !status.is_loaded() && self.is_loaded_again().await {
                        continue;
                    }
                    match status.is_active() {
                        true => self.is_turn_due.set(false),
                        false => self.turn_ended.notify_waiters(),
                    }
                    self.thread.borrow_mut().status = status
                }
                Some(Event::Status(id, status)) if status.is_active() => self.note_other_thread(id).await,
                Some(Event::Named(id, name)) if id == self.attended.id => {
                    self.thread.borrow_mut().name = name
                }
                // Describing one makes the daemon ask it again.
                Some(Event::Asked(again))
                    if self.approvals.borrow().iter().any(|one| one.request == again.request) => {}
                Some(Event::Asked(mut approval)) => {
                    self.client.describe(&self.attended.id, &mut approval).await;
                    self.approvals.borrow_mut().push(*approval);
                }
                Some(Event::Resolved(request)) => {
                    self.approvals.borrow_mut().retain(|one| one.request != request)
                }
                Some(_) => continue,
                None => break,
            }
            self.changed.notify_one();
        }
        self.is_connected.set(false);
        self.changed.notify_one();
    }

    /// When a window resumes a thread that the daemon still has from its last window, the daemon unloads the thread
    /// and loads it anew. That is not the session's end.
    async fn is_loaded_again(&self) -> bool {
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(LONGEST_PAUSE));
        while self.attended.launched.as_ref().is_some_and(Process::is_running)
            && started.elapsed() < RELOAD_WAIT
        {
            match self.client.thread(&self.attended.id).await {
                Ok(thread) if !thread.status.is_loaded() => backoff.pause().await,
                outcome => return outcome.is_ok(),
            }
        }
        false
    }
}

#[async_trait(?Send)]
impl Live for Session {
    fn process(&self) -> &Process {
        &self.daemon
    }

    /// The daemon does not tell which terminal shows a thread.
    fn has_terminal(&self) -> bool {
        self.attended.launched.is_some()
    }

    fn look(&self) -> Option<Look> {
        let thread = self.thread.borrow();
        let has_lost_window = self.attended.launched.as_ref().is_some_and(|program| !program.is_running());
        // A turn goes on in the daemon after its window has closed.
        let is_over = !thread.status.is_loaded() || (has_lost_window && !thread.status.is_active());
        let waiting_for = thread.status.is_waiting().then(|| "a question".to_owned());
        (self.is_connected.get() && !is_over).then(|| Look {
            is_working: thread.status.is_active(),
            dialog: self
                .approvals
                .borrow()
                .first()
                .map(|first| first.dialog.clone())
                .filter(|_| waiting_for.is_some()),
            waiting_for,
            name: thread.name.clone(),
            cwd: thread.cwd.clone(),
            file: thread.path.clone(),
            model: thread.model(),
            subagent_files: self.subagents.borrow().values().flatten().cloned().collect(),
        })
    }

    fn limits(&self) -> Limits {
        self.limits.borrow().clone()
    }

    async fn refresh_limits(&self) -> Result<()> {
        let (client, ..) = Client::of_daemon(&self.home).await?;
        let mode = limits::mode_in(&client.settings(&self.attended.id).await?);
        let mut own = self.limits.borrow_mut();
        (own.is_narrowed, own.mode) = (limits::is_narrowed(&mode), mode);
        Ok(())
    }

    async fn deliver(&self, id: &MessageId, text: &str, _: Mode) -> Result<Option<String>> {
        if !self.thread.borrow().status.is_active() {
            self.is_turn_due.set(true);
        }
        let effort = self.effort.take();
        let send = || self.client.send(&self.attended.id, id, text, effort.clone());
        let outcome = match send().await {
            // The message may have arrived while the daemon was loading the thread anew.
            Err(_) if self.is_loaded_again().await => send().await,
            outcome => outcome,
        };
        outcome.map(Some).inspect_err(|_| self.is_turn_due.set(false))
    }

    async fn abort(&self) -> Result<()> {
        // Without a turn, an interruption would cancel the start of the session's MCP servers.
        if !self.is_turn_due.take() && !self.thread.borrow().status.is_active() {
            return Ok(());
        }
        let ended = self.turn_ended.notified();
        self.client.interrupt(&self.attended.id).await?;
        // What comes next, such as a message or a stop, should find the turn ended.
        let _ = tokio::time::timeout(ABORT_WAIT, ended).await;
        Ok(())
    }

    async fn stop(&self) -> Result<()> {
        let Some(program) = &self.attended.launched else {
            return Err(Error::failed(
                "Codex does not tell which terminal shows this session, so pix cannot end it",
            )
            .hint("Quit it there. `pix abort` ends its run."));
        };
        self.abort().await.unwrap_or_else(log::failure);
        program.signal(Signal::TERM);
        Ok(())
    }

    async fn answer(&self, dialog: &str, is_allowed: bool) -> Result<()> {
        let mut approvals = self.approvals.borrow_mut();
        let at = live::answerable(dialog, approvals.iter().map(|approval| &approval.dialog))?;
        self.client.decide(&approvals.remove(at), is_allowed)
    }

    async fn brake(&self, reason: Option<String>) {
        self.is_braked.set(reason.is_some());
        if reason.is_some() {
            let subagents: Vec<_> = self.subagents.borrow().keys().cloned().collect();
            for id in subagents {
                // One that has ended refuses.
                let _ = self.client.interrupt(&id).await;
            }
            self.abort().await.unwrap_or_else(log::failure);
        }
    }
}
