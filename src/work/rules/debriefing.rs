//! When a delegate is asked for its debrief, which has to happen while its program and its prompt cache last.

use super::round::{Cause, Debrief, Round};
use super::state::Delegation;

impl Delegation {
    /// Its merge, its push and its exit wait for that.
    pub(super) fn wants_debrief(&self) -> bool {
        self.assignment.may_debrief
            && (self.assignment.is_in_backlog || self.pushes_itself())
            && !self.was_debriefed
            && self.program.is_some()
            && self.may_go_on()
            && self.has_changes()
            && self.rounds.last().is_some_and(Round::has_gone_well)
            && !(self.has_round_under_way() || self.has_settled_latest_round() || self.is_published())
    }

    /// Without a debrief, the call has failed. It is not tried again.
    pub(super) fn note_debrief(&mut self, round: u32, debrief: Option<Debrief>) {
        if round == self.latest_round_number() {
            (self.was_debriefed, self.debrief) = (true, debrief.or(self.debrief.take()));
        }
    }

    /// A round that only mends a check or a conflict is not worth another call.
    pub(super) fn outdate_debrief(&mut self, cause: Cause) {
        if matches!(cause, Cause::Message | Cause::Prompt | Cause::Review) {
            self.was_debriefed = false;
            self.debrief.iter_mut().for_each(|debrief| debrief.is_outdated = true);
        }
    }
}
