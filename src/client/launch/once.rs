//! Makes sure that only one pix at a time starts a program for a session.

use std::time::{Duration, Instant};

use serde::Deserialize;

use super::starting::Starting;
use crate::base::backoff::Backoff;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::waiting::{self, Deadline, PollingWait};
use crate::base::{files, log};
use crate::state::db::{self, Database};
use crate::state::session::{Session, SessionId};
use crate::state::session_state::{SessionState, SessionStates, State, Ticket};

/// Longer than another pix waits for its program.
const TURN_WAIT: Duration = Duration::from_secs(120);
/// Longer than `pix stop` waits before it kills a program.
const STOP_WAIT: Duration = Duration::from_secs(15);
const ANOTHER: &str = "another pix to wake the session";

/// This process's right to start a session. Dropping it gives that up, unless the program has been launched.
pub struct Turn {
    db: Database,
    pub ticket: Ticket,
    pub has_failed: bool,
}

impl Turn {
    /// None if `may_start` refuses the session's state.
    pub fn take(
        paths: &Paths,
        id: &SessionId,
        may_start: impl FnOnce(&SessionStates, &SessionState) -> bool,
    ) -> Result<Option<Self>> {
        let db = db::open(paths)?;
        let states = SessionStates(&db);
        let ticket = states.begin_start(paths, id, |now| may_start(&states, now))?;
        Ok(ticket.map(|ticket| Self { db, ticket, has_failed: false }))
    }

    pub fn states(&self) -> SessionStates<'_> {
        SessionStates(&self.db)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.states().give_up_start(&self.ticket, self.has_failed).unwrap_or_else(log::failure);
    }
}

/// What a caller that wants a session to run has to do.
pub enum Next {
    Nothing,
    Start(Box<Turn>),
    /// Wait for the program that another caller has launched.
    Join(Box<Starting>),
}

pub async fn next(paths: &Paths, id: &SessionId) -> Result<Next> {
    let looking = async {
        let (db, mut backoff) = (db::open(paths)?, Backoff::up_to(Duration::from_millis(50)));
        loop {
            let now = SessionStates(&db).get(paths, id)?;
            let window = now.window.as_ref().and_then(|window| Starting::deserialize(window).ok());
            // Outside tmux, a window stays open after its program has failed to start.
            let has_failed =
                now.is_launched && window.as_ref().is_some_and(|window| !window.is_running(paths));
            match (now.state, window) {
                (State::Running, _) => return Ok(Next::Nothing),
                (State::Starting, Some(window)) if now.is_launched && !has_failed => {
                    return Ok(Next::Join(window.into()));
                }
                (State::Starting, _) if !has_failed => {}
                (State::Stopping, _) => {}
                _ => {
                    let is_unchanged = |_: &SessionStates, latest: &SessionState| {
                        (latest.state, &latest.process) == (now.state, &now.process)
                    };
                    if let Some(turn) = Turn::take(paths, id, is_unchanged)? {
                        return Ok(Next::Start(turn.into()));
                    }
                }
            }
            backoff.pause().await;
        }
    };
    let deadline = Deadline { since: Instant::now(), timeout: TURN_WAIT };
    let found = Deadline::bound(Some(deadline), ANOTHER, waiting::said(ANOTHER, looking)).await;
    found.map_err(|late| late.hint(files::MAY_BE_SUSPENDED))?
}

/// The session's state, after a wait for it to close if it is stopping. One that hangs there counts as running.
pub async fn after_stop(paths: &Paths, session: &Session) -> Result<SessionState> {
    let (db, mut polling) = (db::open(paths)?, PollingWait::new(format!("{} to end", session.label())));
    loop {
        let mut now = SessionStates(&db).get(paths, &session.id)?;
        if now.state == State::Stopping && polling.elapsed() > STOP_WAIT {
            now.state = State::Running;
        }
        if now.state != State::Stopping {
            return Ok(now);
        }
        polling.pause().await?;
    }
}
