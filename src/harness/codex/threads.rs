//! What the server has told of a session's thread and of its subagents' threads. It does no I/O.

use std::collections::BTreeMap;
use std::iter;
use std::time::{Duration, Instant};

use super::approval::Approval;
use super::server::{Status, Thread};
use crate::harness::live::dialog;
use crate::harness::live::event::{Description, State, Work};
use crate::harness::live::standing::Standing;
use crate::state::session::SessionId;

/// A goal starts its next turn at once. One that has not after this long was interrupted, and waits for a prompt.
const GOAL_PAUSE: Duration = Duration::from_secs(2);

pub struct Threads {
    pub own: Thread,
    /// With their subagents.
    pub subagents: BTreeMap<SessionId, Thread>,
    pub approvals: Vec<Approval>,
    pub has_goal: bool,
    /// pix has asked for a turn, and the server has not yet said that it has begun.
    pub is_turn_due: bool,
    /// The running turn has refused a message.
    pub takes_no_messages: bool,
    pub changed_at: Instant,
}

impl Threads {
    pub fn new(own: Thread, has_goal: bool, now: Instant) -> Self {
        let (subagents, approvals) = Default::default();
        Self {
            own,
            subagents,
            approvals,
            has_goal,
            is_turn_due: false,
            takes_no_messages: false,
            changed_at: now,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Thread> {
        iter::once(&self.own).chain(self.subagents.values())
    }

    pub fn has(&self, id: &SessionId) -> bool {
        *id == self.own.id || self.subagents.contains_key(id)
    }

    pub fn set_status(&mut self, id: &SessionId, status: Status, now: Instant) {
        if !status.is_waiting() {
            self.approvals.retain(|approval| approval.thread != *id);
        }
        if let Some(subagent) = self.subagents.get_mut(id) {
            subagent.status = status;
        } else if *id == self.own.id {
            self.is_turn_due &= !status.is_active();
            self.takes_no_messages &= status.is_active();
            (self.own.status, self.changed_at) = (status, now);
        }
    }

    /// When a goal that starts no further turn stops counting.
    pub fn goal_lapses_at(&self) -> Option<Instant> {
        (self.has_goal && !self.own.status.is_active()).then(|| self.changed_at + GOAL_PAUSE)
    }

    pub fn standing(&self, now: Instant) -> Standing {
        let own = &self.own;
        let is_waiting =
            |id: &SessionId| self.all().any(|thread| thread.id == *id && thread.status.is_waiting());
        let approval = self.approvals.iter().find(|approval| is_waiting(&approval.thread));
        let question =
            self.all().any(|thread| thread.status.is_waiting()).then(|| dialog::undescribed("a question"));
        let background = [
            (self.subagents.values().any(|thread| thread.status.is_active()), Work::Subagent),
            (self.has_goal && self.goal_lapses_at().is_none_or(|end| now < end), Work::Goal),
        ];
        Standing {
            description: Description { name: own.name.clone(), cwd: own.cwd.clone(), model: own.model() },
            state: match own.status.is_active() || self.is_turn_due {
                _ if self.takes_no_messages || !own.status.is_loaded() => State::Occupied,
                true => State::Working,
                false => State::Idle,
            },
            dialog: approval.map(|approval| approval.dialog.clone()).or(question),
            background: background.into_iter().filter_map(|(runs, work)| runs.then_some(work)).collect(),
            transcript: own.path.clone(),
            subagents: self.subagents.values().filter_map(|thread| thread.path.clone()).collect(),
        }
    }
}
