//! What becomes of a worktree and its work: the merge queue, landings and removals.

use jiff::Timestamp;

use super::event::Removal;
use super::round::{Cause, MergeFailure};
use super::state::Delegation;
use super::worktree::{Landing, Merged};

impl Delegation {
    /// Its work is on its way into the merge queue, or to its pull request.
    pub fn is_landing(&self) -> bool {
        self.is_merging() || self.is_publishing()
    }

    /// It is set to merge, and its latest round has passed its check. A person may have opened a pull request instead.
    pub(super) fn is_merging(&self) -> bool {
        self.assignment.merges
            && self.pull_request().is_none()
            && !(self.is_closed || self.has_settled_latest_round())
            && self.has_changes()
            && self.unread_round().is_none()
            && self.rounds.last().is_some_and(|round| round.has_gone_well() && round.check.is_some())
    }

    /// While it stands in the way of its landing.
    pub fn merge_failure(&self) -> Option<&MergeFailure> {
        self.rounds.last()?.merge_failure.as_ref().filter(|_| !self.has_settled_latest_round())
    }

    pub(super) fn note_merge_failure(&mut self, number: u32, failure: MergeFailure, now: Timestamp) {
        if !(self.is_merging() || self.is_push_due()) || number != self.latest_round_number() {
            return;
        }
        if failure.may_pass {
            self.put_push_off(failure.wait, now);
        } else if failure.request.is_some() && self.has_retries() && self.may_go_on() {
            self.plan_round(Cause::Merge).retry += 1;
        }
        if let Some(round) = self.rounds.last_mut() {
            round.merge_failure = Some(failure);
        }
    }

    /// Puts it back into the merge queue if only a person's doing kept it out. Returns whether it was so.
    pub(super) fn merge_again(&mut self) -> bool {
        let needs_person = self.merge_failure().is_some_and(|failure| failure.request.is_none());
        let round = self.rounds.last_mut().filter(|_| needs_person && !self.is_closed);
        round.map(|round| round.merge_failure = None).is_some()
    }

    pub(super) fn note_worktree(&mut self, base: Option<String>, lacks_setup: bool) {
        let Some(tree) = &mut self.worktree else { return };
        tree.lacks_setup = lacks_setup;
        if let Some(base) = base {
            let was_removed = tree.removed;
            tree.earlier_kept.splice(..0, tree.kept.take());
            (tree.base, tree.origin, tree.kept_files, tree.removed) = (base, None, None, false);
            (tree.earlier_landings, self.changes) = (self.landings.len(), None);
            // A folder that was only deleted comes back with its work.
            if was_removed {
                (self.publication, self.debrief) = (None, None);
            }
        }
    }

    fn land(&mut self, round: u32, is_discarded: bool, merged: Option<Merged>, now: Timestamp) {
        self.landings.push(Landing { round, at: now, is_discarded, merged });
        self.ended_at = None;
    }

    pub(super) fn note_merge(&mut self, round: u32, merged: Merged, origin: String, now: Timestamp) {
        self.worktree.iter_mut().for_each(|tree| _ = tree.origin.get_or_insert(origin.clone()));
        // A merge that was killed and run again finds nothing left to do.
        let is_repeat = self.landing().is_some_and(|landing| {
            landing.round == round
                && landing.merged.as_ref().is_some_and(|earlier| {
                    (&earlier.content, &earlier.into) == (&merged.content, &merged.into)
                })
        });
        if !is_repeat {
            self.must_close = self.assignment.merges && round == self.latest_round_number();
            self.land(round, false, Some(merged), now);
        }
    }

    pub(super) fn remove_worktree(
        &mut self,
        Removal { kept, origin, kept_files, has_landed }: Removal,
        now: Timestamp,
    ) {
        let (round, landed_round) = (self.latest_round_number(), self.landing().map(|landing| landing.round));
        let Some(tree) = self.worktree.as_mut().filter(|tree| !tree.removed) else { return };
        (tree.removed, tree.has_remains, tree.kept, tree.kept_files) = (true, true, kept, kept_files);
        tree.origin = tree.origin.take().or(origin);
        if tree.kept.is_some() && landed_round != Some(round) {
            self.land(round, true, None, now);
        } else if has_landed && landed_round.is_none() {
            self.land(round, false, None, now);
        }
    }
}
