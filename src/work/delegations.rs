//! The one way to change a delegation: an event goes through the rules, and the new state is stored with its effects.

use jiff::Timestamp;
use rusqlite::Connection;

use super::feed;
use super::rules::{self, Delegation, Effect, Event};
use super::tables::{self, Rounds, Tables};
pub use super::tables::{Texts, is_damaged};
use super::view;
use crate::base::error::{Error, Kind, Result};
use crate::base::paths::Paths;
use crate::state::announcements::{self, Announcements};
use crate::state::columns;
use crate::state::session::SessionId;

#[derive(Clone, Copy)]
pub struct Delegations<'a> {
    pub paths: &'a Paths,
    pub db: &'a Connection,
}

impl Delegations<'_> {
    /// With the rounds that the rules need.
    pub fn get(&self, id: &str) -> Result<Option<Delegation>> {
        // So that the rows of all tables are from one moment.
        let _snapshot = self.db.is_autocommit().then(|| self.db.unchecked_transaction()).transpose()?;
        Tables(self.db).load(id, Rounds::Recent).map_err(|cause| tables::unreadable(id, cause))
    }

    pub fn id_of_session(&self, session: &SessionId) -> Result<Option<String>> {
        Ok(Tables(self.db).ids("session = ?1", [session.as_str()])?.pop())
    }

    pub fn is_due(&self, id: &str, effect: &Effect) -> Result<bool> {
        Ok(Tables(self.db).has_effect(id, effect)?)
    }

    /// Stores a new one, unless its parent has `max_running` already. Its name gets a suffix if another has it.
    pub fn add(&self, mut new: Delegation, texts: &Texts, max_running: Option<usize>) -> Result<()> {
        columns::at_once(self.db, || {
            let (tables, wanted) = (Tables(self.db), new.name.clone());
            if !tables.ids("id = ?1", [&new.id])?.is_empty() {
                return Err(Error::failed(format!("there is a delegation {} already", new.id)));
            }
            let parent = new.assignment.parent.as_ref().map(SessionId::as_str);
            let running = tables.ids("parent IS ?1 AND is_running", [parent])?.len();
            if let Some(limit) = max_running.filter(|limit| running >= *limit) {
                return Err(Error::new(Kind::Limit, format!("the limit of {limit} running delegates is reached"))
                    .hint("Wait for a result, close one with delegation_close, or raise plugins.delegate.max_running."));
            }
            let mut number = 1;
            while !tables.ids("name = ?1", [&new.name])?.is_empty() {
                number += 1;
                new.name = format!("{wanted}-{number}");
            }
            tables.save_texts(&new.id, texts)?;
            self.store(None, new.begun(now()), Vec::new()).map(drop)
        })?;
        feed::tell_of_change(self.paths, self.db);
        Ok(())
    }

    /// Returns its new state. None if there is no such delegation, or no longer.
    pub fn apply(&self, id: &str, event: Event) -> Result<Option<Delegation>> {
        self.apply_with(id, |_| Ok(vec![event]))
    }

    /// `decide` sees the state under the write lock, so nothing can come between its look and its events.
    pub fn apply_with(
        &self,
        id: &str,
        decide: impl FnOnce(&Delegation) -> Result<Vec<Event>>,
    ) -> Result<Option<Delegation>> {
        let (state, has_changed) = columns::at_once(self.db, || {
            let Some(before) = self.get(id)? else { return Ok((None, false)) };
            self.store(Some(&before), before.clone(), decide(&before)?)
        })?;
        if has_changed {
            feed::tell_of_change(self.paths, self.db);
        }
        Ok(state)
    }

    /// Also returns whether anything has changed.
    fn store(
        &self,
        before: Option<&Delegation>,
        mut state: Delegation,
        events: Vec<Event>,
    ) -> Result<(Option<Delegation>, bool)> {
        let (tables, mut effects) = (Tables(self.db), Vec::new());
        for event in events.into_iter().chain([Event::Tick]) {
            (state, effects) = rules::step(state, event, now());
        }
        if before == Some(&state) && tables.agrees_with(&state)? {
            return Ok((Some(state), false));
        }
        let previous = before.map(Delegation::phase);
        if previous != Some(state.phase()) {
            let mut payload = view::summary(self.paths, &state, tables.texts(&state.id)?.task);
            payload["previous"] = serde_json::json!(previous);
            let folder = state.folder().map(|folder| folder.as_path());
            Announcements(self.db).add(announcements::DELEGATION, &state.id, folder, &payload)?;
        }
        if state.is_withdrawn && !state.must_undo_start {
            return Ok(tables.delete(&state.id).map(|()| (None, true))?);
        }
        tables.save(before, &state, &effects)?;
        Ok((Some(state), true))
    }

    /// Works on a damaged record too.
    pub fn forget(&self, id: &str) -> Result<()> {
        columns::at_once(self.db, || Ok(Tables(self.db).delete(id)?))?;
        feed::tell_of_change(self.paths, self.db);
        Ok(())
    }

    /// Lets a session see a delegation of the session that the person left for it.
    pub fn carry_over(&self, id: &str, to: &SessionId) -> Result<()> {
        Ok(self
            .db
            .execute("INSERT OR IGNORE INTO carried_delegations VALUES (?1, ?2)", [to.as_str(), id])
            .map(drop)?)
    }
}

/// In whole milliseconds, as transcripts and the tables have their times.
fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}
