//! What a resumed workflow or backlog does with a delegation that has ended badly.

use super::round::{Cause, Round, Status};
use super::state::Delegation;

impl Delegation {
    pub(super) fn go_on(&mut self) {
        let (was_cut_off, starts_again) = (self.was_cut_off(), self.has_failed_to_start());
        if !(was_cut_off || starts_again || self.has_outdated_result() || self.merge_again()) {
            return;
        }
        (self.result, self.told, self.returned) = (None, None, None);
        self.resumptions += 1;
        self.mishaps = 0;
        if was_cut_off {
            // At a long limit, a harness may have left a dialog open.
            let restarts = self.outage.take().is_some();
            self.plan_round(Cause::Resume).restarts = restarts;
        } else if starts_again {
            self.plan_round(Cause::Task);
            if let Some(tree) = &mut self.worktree {
                (tree.removed, tree.has_remains, tree.lacks_setup) = (false, false, true);
            }
        } else {
            // `give_result` would skip one that has been merged since, because that is closed.
            self.result = self.due_result();
        }
    }

    /// A backlog's task keeps its delegation, which others may come after. A workflow's step makes a new one.
    fn has_failed_to_start(&self) -> bool {
        let is_undone = !self.must_undo_start && self.worktree.as_ref().is_none_or(|tree| !tree.has_remains);
        self.assignment.is_in_backlog
            && !self.is_started
            && self.is_at_rest()
            && is_undone
            && self.may_go_on()
    }

    /// Whether a reboot, a budget, an abort or a provider's error ended it early.
    /// A failed check and a deadline are ordinary results.
    pub fn was_cut_off(&self) -> bool {
        let has_ended_early =
            self.rounds.last().and_then(Round::status).is_some_and(|status| status != Status::Done);
        has_ended_early
            && self.is_started
            && self.is_at_rest()
            && !(self.has_good_result() || self.is_closed || self.is_past_deadline)
    }

    /// Someone has aborted its latest round, or ended its program.
    pub fn was_stopped_by_person(&self) -> bool {
        self.rounds.last().is_some_and(|round| round.was_quit || round.status() == Some(Status::Stopped))
    }

    /// Whether its result is a bad one, and someone has since sent it more work, which goes on or has gone well.
    pub fn has_outdated_result(&self) -> bool {
        let has_bad_result = self.result.is_some() && !self.has_good_result();
        let has_gone_well = self.rounds.last().is_some_and(Round::has_gone_well);
        has_bad_result && if self.is_at_rest() { has_gone_well } else { !self.is_closed }
    }
}
