//! Whether a session is starting, running, stopping or closed. Sending, waking and stopping decide on this.
//!
//! Each stored state names the process that will store the next one. Once that process has died, the session is closed.
//!
//! `starting` is stored by the one pix that has won the right to start it, and other wakers wait for that start. The
//! host stores the other three. A message to a session that is starting or stopping is queued, and `--wake` waits for
//! the close.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::columns::{self, Json, Text};
use super::live::record;
use super::session::SessionId;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::process::Process;

/// How long a program may take from its launch until its session is reachable.
pub const START_WAIT: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Running,
    /// It takes no more messages, and cannot be started again until it has closed.
    Stopping,
    #[default]
    Closed,
}

#[derive(Clone, Debug, Default)]
pub struct SessionState {
    pub state: State,
    token: String,
    /// Whoever starts it, then its program, and from `Running` on its host.
    pub process: Option<Process>,
    /// A start has got as far as its program, and goes on without whoever began it.
    pub is_launched: bool,
    /// Where that program starts, once its starter knows.
    pub window: Option<Value>,
    /// It was in a run when it began to stop, or it died without a word.
    pub was_interrupted: bool,
    age: Duration,
}

impl SessionState {
    /// The stored state as far as it still holds. `instances` are those of the session's records in `live/`.
    fn checked(self, instances: &[String], is_process_running: bool) -> Self {
        let is_only_one = instances.iter().all(|instance| *instance == self.token);
        let state = match self.state {
            State::Stopping if !instances.is_empty() && is_only_one => State::Stopping,
            _ if !instances.is_empty() => State::Running,
            _ if !is_process_running => State::Closed,
            State::Starting if self.is_launched && self.age > START_WAIT => State::Closed,
            // Its host has withdrawn the record, and is putting its mail in order.
            State::Running => State::Stopping,
            stored => stored,
        };
        let has_died = self.state == State::Running && state == State::Closed;
        Self { state, was_interrupted: self.was_interrupted || has_died, ..self }
    }
}

/// One attempt to start a session. Only the latest may launch a program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    session: SessionId,
    token: String,
}

pub struct SessionStates<'a>(pub &'a Connection);

impl SessionStates<'_> {
    pub fn get(&self, paths: &Paths, session: &SessionId) -> Result<SessionState> {
        let stored = self.stored(session)?;
        let records = record::of_session(&paths.live(), session);
        let instances: Vec<_> = records.into_iter().map(|(_, record)| record.instance).collect();
        let is_process_running = stored.process.as_ref().is_some_and(Process::is_running);
        Ok(stored.checked(&instances, is_process_running))
    }

    /// Those that run, also while their host is being replaced, and those that are starting or stopping.
    pub fn not_closed(&self, paths: &Paths) -> Result<Vec<SessionId>> {
        let mut open: Vec<_> =
            record::read_all(&paths.live()).into_iter().map(|(_, record)| record.session.id).collect();
        let mut query = self.0.prepare("SELECT session FROM session_states WHERE state != 'closed'")?;
        for id in query.query_map([], |row| row.get(0).map(SessionId))? {
            let id = id?;
            if self.get(paths, &id)?.state != State::Closed {
                open.push(id);
            }
        }
        Ok(open)
    }

    fn stored(&self, session: &SessionId) -> Result<SessionState> {
        let mut query = self.0.prepare_cached(
            "SELECT state, token, process, is_launched, window, was_interrupted, max(unixepoch() - changed_at, 0)
             FROM session_states WHERE session = ?1",
        )?;
        let found = query.query_row([session.as_str()], |row| {
            Ok(SessionState {
                state: row.get::<_, Text<_>>(0)?.0,
                token: row.get(1)?,
                process: row.get::<_, Option<Json<_>>>(2)?.map(|json| json.0),
                is_launched: row.get(3)?,
                window: row.get::<_, Option<Json<_>>>(4)?.map(|json| json.0),
                was_interrupted: row.get(5)?,
                age: Duration::from_secs(row.get::<_, u32>(6)?.into()),
            })
        });
        match found.optional() {
            Err(error) if columns::is_damage(&error) => Ok(SessionState::default()),
            found => Ok(found?.unwrap_or_default()),
        }
    }

    /// Makes this process the one that starts the session, unless `may_start` refuses its present state.
    pub fn begin_start(
        &self,
        paths: &Paths,
        session: &SessionId,
        may_start: impl FnOnce(&SessionState) -> bool,
    ) -> Result<Option<Ticket>> {
        let ticket = Ticket { session: session.clone(), token: uuid::Uuid::new_v4().to_string() };
        columns::at_once(self.0, || match may_start(&self.get(paths, session)?) {
            true => self.replace(session, State::Starting, &ticket.token).map(|()| Some(ticket)),
            false => Ok(None),
        })
    }

    /// Whether some process is about to start the session, even if it first has to stop its present program.
    pub fn has_start_under_way(&self, session: &SessionId) -> Result<bool> {
        let stored = self.stored(session)?;
        let is_process_running = stored.process.as_ref().is_some_and(Process::is_running);
        Ok(stored.checked(&[], is_process_running).state == State::Starting)
    }

    /// For the process that is about to become the session's program. False if the start was given up or taken over.
    pub fn launch(&self, ticket: &Ticket) -> Result<bool> {
        let sql = "UPDATE session_states SET is_launched = 1, process = ?3, changed_at = unixepoch()
            WHERE session = ?1 AND token = ?2 AND state = 'starting'";
        Ok(self.0.execute(sql, params![ticket.session.0, ticket.token, Json(Process::own()?)])? == 1)
    }

    pub fn note_window(&self, ticket: &Ticket, window: &impl Serialize) -> Result<()> {
        let sql = "UPDATE session_states SET window = ?3 WHERE session = ?1 AND token = ?2";
        Ok(self.0.execute(sql, params![ticket.session.0, ticket.token, Json(window)]).map(drop)?)
    }

    /// Unless the start `has_failed`, a program that was launched already goes on.
    pub fn give_up_start(&self, ticket: &Ticket, has_failed: bool) -> Result<()> {
        let sql = "UPDATE session_states SET state = 'closed' WHERE session = ?1 AND token = ?2 AND (?3 OR NOT is_launched)";
        Ok(self.0.execute(sql, params![ticket.session.0, ticket.token, has_failed]).map(drop)?)
    }

    /// For a host. A start that waits for this program to stop keeps its place.
    pub fn report(&self, session: &SessionId, instance: &str, state: State, is_in_run: bool) -> Result<()> {
        columns::at_once(self.0, || {
            let before = self.stored(session)?;
            let is_own = before.token == instance;
            // A host that was restarted does not know that its program has agreed to stop.
            let is_stopping = is_own && before.state == State::Stopping;
            if state != State::Running && self.has_start_under_way(session)? {
                return Ok(());
            }
            self.replace(
                session,
                if is_stopping && state == State::Running { before.state } else { state },
                instance,
            )?;
            let was_interrupted =
                if is_stopping { before.was_interrupted } else { is_in_run && state != State::Running };
            let sql = "UPDATE session_states SET was_interrupted = ?2 WHERE session = ?1";
            Ok(self.0.execute(sql, params![session.0, was_interrupted]).map(drop)?)
        })
    }

    /// A session without a row is closed.
    pub fn forget_closed(&self, before: Timestamp) -> Result<()> {
        let sql = "DELETE FROM session_states WHERE state = 'closed' AND changed_at < ?1";
        Ok(self.0.execute(sql, [before.as_second()]).map(drop)?)
    }

    fn replace(&self, session: &SessionId, state: State, token: &str) -> Result<()> {
        let sql = "REPLACE INTO session_states (session, state, token, process, changed_at) VALUES (?1, ?2, ?3, ?4, unixepoch())";
        Ok(self.0.execute(sql, params![session.0, Text(state), token, Json(Process::own()?)]).map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;
    use crate::state::migrations;

    fn state(stored: State, instances: &[&str], is_process_running: bool) -> State {
        let instances: Vec<_> = instances.iter().map(|instance| instance.to_string()).collect();
        let stored = SessionState { state: stored, token: "own".into(), ..SessionState::default() };
        stored.checked(&instances, is_process_running).state
    }

    #[test]
    fn a_state_holds_only_while_its_process_or_a_record_does() {
        for stored in [Starting, Running, Stopping, Closed] {
            assert_eq!(state(stored, &[], false), Closed);
            assert_eq!(state(stored, &["own", "other"], true), Running, "it is open twice");
        }
        assert_eq!(state(Stopping, &["own"], false), Stopping, "its host restarts");
        let without_record = [Starting, Running, Stopping, Closed].map(|stored| state(stored, &[], true));
        assert_eq!(without_record, [Starting, Stopping, Stopping, Closed]);
        let stuck = SessionState {
            state: Starting,
            is_launched: true,
            age: 2 * START_WAIT,
            ..SessionState::default()
        };
        assert_eq!(stuck.checked(&[], true).state, Closed);
    }

    #[test]
    fn only_the_latest_start_may_launch_and_only_a_failure_takes_a_launch_back() {
        let (db, folder) = (migrations::in_memory(""), tempfile::tempdir().unwrap());
        let (states, id) = (SessionStates(&db), SessionId("a".into()));
        let paths = Paths { state: folder.path().into(), ..Paths::from_env().unwrap() };
        let begin = || states.begin_start(&paths, &id, |now| now.state == Closed).unwrap();
        let first = begin().unwrap();
        assert!(begin().is_none());
        states.give_up_start(&first, false).unwrap();
        let second = begin().unwrap();
        assert_eq!([&first, &second].map(|ticket| states.launch(ticket).unwrap()), [false, true]);
        states.give_up_start(&second, false).unwrap();
        states.report(&id, "earlier program", Closed, false).unwrap();
        assert!(begin().is_none());
        states.give_up_start(&second, true).unwrap();
        assert!(begin().is_some());
    }

    #[test]
    fn a_stop_remembers_that_it_cut_a_run_off() {
        let (db, id) = (migrations::in_memory(""), SessionId("a".into()));
        let after = |state, is_in_run| {
            SessionStates(&db).report(&id, "own", state, is_in_run).unwrap();
            SessionStates(&db).stored(&id).map(|stored| (stored.state, stored.was_interrupted)).unwrap()
        };
        assert_eq!([after(Running, true), after(Closed, false)], [(Running, false), (Closed, false)]);
        let stop = [after(Stopping, true), after(Running, false), after(Closed, false)];
        assert_eq!(stop, [(Stopping, true), (Stopping, true), (Closed, true)]);
    }
}
