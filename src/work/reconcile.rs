//! Finds the events that a crash kept a host from reporting. This is the only place where pix looks at the world
//! to learn what has become of a delegate.

use jiff::Timestamp;

use super::delegations::{self, Delegations};
use super::rules::{Delegation, Ending, Event, Opening};
use super::tables::Tables;
use crate::base::error::Result;
use crate::harness;
use crate::harness::history::transcript::{Extent, Transcript};
use crate::state::live::record::{self, Record};
use crate::state::mail::store;
use crate::state::session_state::{SessionStates, State};
use crate::window::terminal::Terminal;

impl Delegations<'_> {
    /// Brings one up to date with its timer and with the programs that have its session open.
    pub fn reconcile(&self, id: &str) -> Result<Option<Delegation>> {
        self.apply_with(id, |state| self.missed_events(state))
    }

    /// The same for all that are under way, which it returns. With `also_open`, also for the idle ones that are open.
    pub fn reconcile_all(&self, also_open: bool) -> Result<Vec<Delegation>> {
        let tables = Tables(self.db);
        let ids = tables.ids(if also_open { "is_active OR is_open" } else { "is_active" }, [])?;
        let records = if ids.is_empty() { Vec::new() } else { record::read_all(&self.paths.live()) };
        let look = |id: &String| {
            let Some(state) = self.get(id)? else { return Ok(None) };
            let is_its_program = |(_, record): &(_, Record)| {
                record.session.id == state.session && record.pi.process == state.program
            };
            let is_as_expected = !state.expects_program() || records.iter().any(is_its_program);
            let is_due = state.timer().is_some_and(|timer| timer <= Timestamp::now());
            // Most often nothing was missed, and then this takes no lock.
            if is_as_expected && !is_due && tables.agrees_with(&state)? {
                Ok(Some(state))
            } else {
                self.reconcile(id)
            }
        };
        let is_usable = |found: &Result<_>| !found.as_ref().is_err_and(delegations::is_damaged);
        ids.iter().map(look).filter(is_usable).filter_map(Result::transpose).collect()
    }

    pub fn missed_events(&self, state: &Delegation) -> Result<Vec<Event>> {
        let records = record::of_session(&self.paths.live(), &state.session);
        let records: Vec<_> = records.into_iter().map(|(_, record)| record).collect();
        if state.program.is_some() && records.iter().any(|record| record.pi.process == state.program) {
            return Ok(Vec::new());
        }
        // Its host is still there, and will report the end itself.
        if records.is_empty()
            && SessionStates(self.db).get(self.paths, &state.session)?.state == State::Stopping
        {
            return Ok(Vec::new());
        }
        Ok(state.missed_events(
            records.into_iter().find_map(opening),
            self.ending_of_awaited(state)?,
            state.program.as_ref().and_then(|_| last_message_at(state)),
        ))
    }

    /// How the message that pix sent for the open round has ended, if it has.
    pub fn ending_of_awaited(&self, state: &Delegation) -> Result<Option<Ending>> {
        let Some(id) = state.awaited_message() else { return Ok(None) };
        Ok(store::get(self.db, id)?.and_then(Ending::of_message))
    }
}

/// Not the file's own time, since a side call or a new name also writes to it.
fn last_message_at(state: &Delegation) -> Option<Timestamp> {
    let (format, last) =
        (harness::format_of(state.assignment.harness), Extent { last: Some(1), ..Extent::default() });
    Transcript::open(format, state.file.as_ref()?, &last, u64::MAX).ok()??.next_item().ok()??.at
}

fn opening(Record { session, pi, .. }: Record) -> Option<Opening> {
    let is_pixs_window = Terminal::of(&session).marker().is_some();
    Some(Opening {
        program: pi.process?,
        file: session.file,
        terminal: session.terminal.filter(|_| is_pixs_window),
        model: session.model,
        thinking: session.thinking,
        cost: session.cost,
    })
}
