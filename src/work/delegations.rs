//! The one way to change a delegation: an event goes through the rules, and the new state is stored with its effects.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;

use super::queue::Queue;
use super::rules::queue::Turn;
use super::rules::{self, Delegation, Effect, Event, Place};
use super::tables::{self, Rounds, Tables};
pub use super::tables::{Texts, is_damaged};
use super::view;
use super::{backlog_state, feed};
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

    /// Stores a new one, unless it would have to queue behind `most_queued` others of its parent.
    pub fn add(&self, new: Delegation, texts: &Texts, most_queued: Option<usize>) -> Result<()> {
        self.change(|| {
            let new = self.introduce(new.begun(now()), texts)?;
            let (parent, stored) = (new.assignment.parent.clone(), self.store(None, new, Vec::new())?.0);
            let Some(limit) = most_queued.filter(|_| stored.is_some_and(|state| state.awaits_first_turn())) else {
                return Ok(());
            };
            let parent = [parent.as_ref().map(SessionId::as_str)];
            match Tables(self.db).ids("parent IS ?1 AND phase IN ('queued', 'blocked')", parent)?.len() > limit {
                true => Err(Error::new(Kind::Limit, format!("the limit of {limit} queued delegates is reached"))
                    .hint("Wait for a result, close one with delegation_close, or raise plugins.delegate.max_queued.")),
                false => Ok(()),
            }
        })
    }

    /// Stores many new ones, which keep their order. Call it in `change`, and `move_queue` after it.
    pub fn add_queued(&self, all: Vec<(Delegation, Texts)>) -> Result<()> {
        let last = now();
        for (before_last, (new, texts)) in (0..all.len() as i64).rev().zip(all) {
            let asked_at = last - SignedDuration::from_millis(before_last);
            let new = self.introduce(Delegation { has_queued: true, ..new.begun(asked_at) }, &texts)?;
            self.save(None, &new)?;
        }
        Ok(())
    }

    /// Stores its texts. Its name gets a suffix if another has it.
    fn introduce(&self, mut new: Delegation, texts: &Texts) -> Result<Delegation> {
        let (tables, wanted, mut number) = (Tables(self.db), new.name.clone(), 1);
        if !tables.ids("id = ?1", [&new.id])?.is_empty() {
            return Err(Error::failed(format!("there is a delegation {} already", new.id)));
        }
        while !tables.ids("name = ?1", [&new.name])?.is_empty() {
            number += 1;
            new.name = format!("{wanted}-{number}");
        }
        Ok(tables.save_texts(&new.id, texts).map(|()| new)?)
    }

    /// Runs `work` in one transaction, and then tells the runner and all other followers.
    pub fn change<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        columns::at_once(self.db, work).inspect(|_| feed::tell_of_change(self.paths, self.db))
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

    /// For many changes in one `change`, with `move_queue` after the last.
    pub fn apply_without_queue(&self, id: &str, events: Vec<Event>) -> Result<()> {
        let Some(before) = self.get(id)? else { return Ok(()) };
        let after = stepped(before.clone(), events);
        if after != before { self.save(Some(&before), &after) } else { Ok(()) }
    }

    /// Gives turns to those that can have one. Call it in `change`, when something other than a delegation has changed.
    pub fn move_queue(&self) -> Result<()> {
        self.hand_out(self.queue().turns(None)?, None)
    }

    pub fn queue(&self) -> Queue<'_> {
        Queue { paths: self.paths, db: self.db }
    }

    /// Also returns whether anything has changed. The queue moves in the same transaction, so that no reader ever
    /// finds room free and a delegation waiting for it.
    fn store(
        &self,
        before: Option<&Delegation>,
        state: Delegation,
        events: Vec<Event>,
    ) -> Result<(Option<Delegation>, bool)> {
        let mut state = stepped(state, events);
        if before == Some(&state) && Tables(self.db).agrees_with(&state)? {
            return Ok((Some(state), false));
        }
        let place = state.place();
        if before.map(Delegation::place).as_ref() == Some(&place) {
            self.save(before, &state)?;
        } else {
            let is_wanted = place.want().is_some() || self.queue().has_pending()?;
            let turns = if is_wanted { self.queue().turns(Some((&state.id, place)))? } else { Vec::new() };
            // Before it is saved, so that one which gets its turn at once is never announced as queued.
            let own = turns.iter().find(|(id, ..)| *id == state.id);
            let news = own.and_then(|(_, place, turn)| event_for(place, turn));
            state = stepped(state, Vec::from_iter(news));
            self.save(before, &state)?;
            self.hand_out(turns, Some(&state))?;
        }
        Ok((Some(state).filter(|state| !state.is_forgotten()), true))
    }

    /// `changed` has had its own turn already.
    fn hand_out(&self, turns: Vec<(String, Place, Turn)>, changed: Option<&Delegation>) -> Result<()> {
        let mut backlogs = BTreeSet::from_iter(changed.and_then(Delegation::backlog));
        for (id, place, turn) in turns.iter().filter(|(id, ..)| changed.is_none_or(|own| own.id != *id)) {
            let Some(event) = event_for(place, turn) else { continue };
            match self.apply_without_queue(id, vec![event]) {
                Err(error) if is_damaged(&error) => tracing::warn!("{error}"),
                applied => applied?,
            }
            backlogs.extend(place.backlog());
        }
        backlogs.into_iter().try_for_each(|backlog| backlog_state::review(self.queue(), backlog))
    }

    fn save(&self, before: Option<&Delegation>, state: &Delegation) -> Result<()> {
        let (tables, previous) = (Tables(self.db), before.map(Delegation::phase));
        if previous != Some(state.phase()) {
            let mut payload = view::summary(self.paths, state, tables.texts(&state.id)?.task);
            payload["previous"] = serde_json::json!(previous);
            // One worker tells of all a backlog's changes, or a long one would start a process for each task at once.
            let (subject, folder) = (state.subject(), state.folder().map(PathBuf::as_path));
            Announcements(self.db).add(announcements::DELEGATION, subject, folder, &payload)?;
            state.backlog().inspect(|backlog| backlog_state::log(self.paths, backlog, &payload));
        }
        match state.is_forgotten() {
            true => Ok(tables.delete(&state.id)?),
            false => Ok(tables.save(before, state, &state.effects())?),
        }
    }

    /// Works on a damaged record too.
    pub fn forget(&self, id: &str) -> Result<()> {
        self.change(|| Tables(self.db).delete(id).map_err(Error::from).and_then(|()| self.move_queue()))
    }

    /// Lets a session see a delegation of the session that the person left for it.
    pub fn carry_over(&self, id: &str, to: &SessionId) -> Result<()> {
        Ok(self
            .db
            .execute("INSERT OR IGNORE INTO carried_delegations VALUES (?1, ?2)", [to.as_str(), id])
            .map(drop)?)
    }
}

fn stepped(state: Delegation, events: Vec<Event>) -> Delegation {
    events.into_iter().chain([Event::Tick]).fold(state, |state, event| rules::step(state, event, now()).0)
}

/// None if the delegation knows it already.
fn event_for(place: &Place, turn: &Turn) -> Option<Event> {
    let is_blocked = matches!(turn, Turn::Blocked(_));
    match turn {
        Turn::Now => Some(Event::GotTurn),
        _ => (place.want()?.is_blocked != Some(is_blocked)).then_some(Event::GotNoTurn { is_blocked }),
    }
}

/// In whole milliseconds, as transcripts and the tables have their times.
fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}
