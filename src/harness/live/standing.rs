//! How a session stands, which follows from its events. A harness that can only be looked at goes the other way, and
//! has its events worked out from two looks.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use tokio::sync::Notify;

use super::event::{Description, Event, State, Work};
use crate::state::session::Dialog;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub description: Description,
    pub state: State,
    pub dialog: Option<Dialog>,
    pub background: BTreeSet<Work>,
    pub transcript: Option<PathBuf>,
    pub subagents: BTreeSet<PathBuf>,
}

impl Standing {
    /// Returns the event if it is about something else.
    pub fn apply(&mut self, event: Event) -> Option<Event> {
        match event {
            Event::Described(description) => self.description = description,
            Event::StateChanged(state) => self.state = state,
            Event::DialogOpened(dialog) => self.dialog = Some(dialog),
            Event::DialogClosed => self.dialog = None,
            Event::BackgroundBegan(work) => _ = self.background.insert(work),
            Event::BackgroundEnded(work) => _ = self.background.remove(&work),
            Event::TranscriptMoved(file) => self.transcript = Some(file),
            Event::SubagentFound(file) => _ = self.subagents.insert(file),
            other => return Some(other),
        }
        None
    }

    fn events_since(&self, old: &Self) -> Vec<Event> {
        let dialog = || self.dialog.clone().map_or(Event::DialogClosed, Event::DialogOpened);
        let changed = [
            (self.description != old.description).then(|| Event::Described(self.description.clone())),
            (self.state != old.state).then_some(Event::StateChanged(self.state)),
            (self.dialog != old.dialog).then(dialog),
            self.transcript.clone().filter(|_| self.transcript != old.transcript).map(Event::TranscriptMoved),
        ];
        let began = self.background.difference(&old.background).copied().map(Event::BackgroundBegan);
        let ended = old.background.difference(&self.background).copied().map(Event::BackgroundEnded);
        let found = self.subagents.difference(&old.subagents).cloned().map(Event::SubagentFound);
        changed.into_iter().flatten().chain(began).chain(ended).chain(found).collect()
    }
}

/// Where a harness puts a session's events, and the attendant takes them.
#[derive(Default)]
pub struct Reports {
    events: RefCell<Vec<Event>>,
    last_look: RefCell<Standing>,
    /// Wakes the attendant, which then calls `Live::look`.
    pub wake: Notify,
}

impl Reports {
    pub fn report(&self, event: Event) {
        self.events.borrow_mut().push(event);
        self.wake.notify_one();
    }

    /// Reports what has changed since the last look.
    pub fn saw(&self, now: Standing) {
        let events = now.events_since(&self.last_look.borrow());
        self.last_look.replace(now);
        events.into_iter().for_each(|event| self.report(event));
    }

    pub fn take(&self) -> Vec<Event> {
        self.events.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_events_between_two_looks_lead_from_one_to_the_other() {
        let busy = Standing {
            description: Description { name: Some("api".into()), ..Description::default() },
            state: State::Working,
            dialog: Some(Dialog::default()),
            background: [Work::Command, Work::Goal].into(),
            transcript: Some("/a".into()),
            subagents: [PathBuf::from("/sub")].into(),
        };
        let moved = Standing {
            transcript: Some("/b".into()),
            subagents: busy.subagents.clone(),
            ..Standing::default()
        };
        let (reports, mut followed) = (Reports::default(), Standing::default());
        for look in [busy, moved.clone(), moved] {
            reports.saw(look.clone());
            assert!(reports.take().into_iter().all(|event| followed.apply(event).is_none()));
            assert_eq!(followed, look);
        }
    }
}
