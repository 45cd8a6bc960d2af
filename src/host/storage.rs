//! The mail thread's hold on `state.db`: it follows a file that is deleted or replaced, and records the session's state and limits.

use std::cell::OnceCell;
use std::process;

use jiff::Timestamp;

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::harness::wire::frames::Hello;
use crate::plugin::trust;
use crate::state::mail::queue::Seq;
use crate::state::mail::store::MailStore;
use crate::state::session::SessionId;
use crate::state::session_limits::Limits;
use crate::state::session_state::{SessionStates, State};

pub struct Storage {
    paths: Paths,
    session: SessionId,
    store: OnceCell<MailStore>,
    /// Why the file that replaced the open one cannot be used yet.
    problem: Option<String>,
    /// None for a session without a file, which cannot be woken.
    start: Option<Limits>,
    is_start_stored: bool,
    is_one_shot: bool,
    instance: String,
    /// With whether it was in a run then. None once that is stored.
    unstored_state: Option<(State, bool)>,
    /// A new file numbers its messages from 1, and this keeps them behind those of the old one.
    first_place: Seq,
    last_place: Seq,
}

impl Storage {
    pub fn new(paths: &Paths, hello: &Hello) -> Self {
        let start = Some(with_projects(paths, hello.started.clone()))
            .filter(|_| hello.state.session.file.is_some() || hello.attended.is_some());
        Self {
            paths: paths.clone(),
            session: hello.state.session.id.clone(),
            store: OnceCell::new(),
            problem: None,
            is_start_stored: start.is_none(),
            start,
            is_one_shot: hello.is_one_shot(),
            instance: hello.instance.clone(),
            unstored_state: Some((State::Running, false)),
            first_place: 0,
            last_place: 0,
        }
    }

    /// Opened anew after a failure, so that a repair takes effect without a restart.
    pub fn mail(&self) -> Result<&MailStore> {
        match (&self.problem, self.store.get()) {
            (Some(problem), _) => Err(Error::failed(problem.clone())),
            (None, Some(store)) => Ok(store),
            (None, None) => MailStore::open(&self.paths).map(|store| self.store.get_or_init(|| store)),
        }
    }

    /// Comes before each task, so that nothing is acknowledged into a file that is gone.
    pub fn follow_file(&mut self) {
        let Some(store) = self.store.get_mut() else { return };
        // A process shares the log between its connections, so only a new host gets a sound one.
        if store.db.has_lost_its_log() {
            tracing::warn!("state.db-wal was deleted, so the host restarts");
            process::exit(1);
        }
        self.problem = None;
        match store.follow_file(&self.paths) {
            Ok(false) => {}
            Ok(true) => self.first_place = self.last_place,
            Err(error) => self.problem = Some(error.explain()),
        }
    }

    /// A stored message's place in the session's queue.
    pub fn place(&mut self, seq: Seq) -> Seq {
        self.last_place = self.last_place.max(self.first_place + seq);
        self.first_place + seq
    }

    pub fn set_start(&mut self, start: Limits) {
        if let Some(known) = &mut self.start {
            let start = with_projects(&self.paths, start);
            self.is_start_stored &= std::mem::replace(known, start.clone()) == start;
        }
    }

    pub fn can_be_woken(&self) -> bool {
        self.start.is_some()
    }

    pub fn is_behind(&self) -> bool {
        !self.is_start_stored || self.unstored_state.is_some() || self.problem.is_some()
    }

    pub fn catch_up(&mut self) -> Result<()> {
        let db = &self.mail()?.db;
        if let Some((state, is_in_run)) = self.unstored_state {
            SessionStates(db).report(&self.session, &self.instance, state, is_in_run)?;
            self.unstored_state = None;
        }
        if !self.is_start_stored {
            self.record_start(None)?;
            self.is_start_stored = true;
        }
        Ok(())
    }

    pub fn set_state(&mut self, state: State, is_in_run: bool) -> Result<()> {
        self.unstored_state = Some((state, is_in_run));
        self.catch_up()
    }

    pub fn note_close(&mut self, is_in_run: bool) -> Result<()> {
        self.record_start(Some(Timestamp::now()))?;
        self.is_start_stored = true;
        self.set_state(State::Closed, is_in_run)
    }

    pub fn checkpoint(&self) {
        self.store.get().inspect(|store| store.checkpoint());
    }

    fn record_start(&self, closed_at: Option<Timestamp>) -> Result<()> {
        let Some(own) = &self.start else { return Ok(()) };
        let db = &self.mail()?.db;
        let stored = Limits::read(db, &self.session).unwrap_or_default();
        // A quick `pi -p` on a session is no decision to lift its limits.
        let kept = stored.as_ref().filter(|_| self.is_one_shot).unwrap_or(own);
        let start =
            Limits { closed_at: closed_at.or(stored.as_ref().and_then(|old| old.closed_at)), ..kept.clone() };
        if stored.as_ref() == Some(&start) { Ok(()) } else { start.write(db, &self.session) }
    }
}

/// Adds what only the host knows to the limits that the program has described.
pub fn with_projects(paths: &Paths, limits: Limits) -> Limits {
    let trusted = trust::in_force(paths).into_iter().filter(|project| project.copy.is_some());
    Limits { projects: trusted.map(|project| project.root).collect(), ..limits }
}
