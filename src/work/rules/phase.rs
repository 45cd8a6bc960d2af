//! Where a delegation stands.

use serde::{Deserialize, Serialize};

use super::round::{How, Round, Status};
use super::state::Delegation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// It waits for room, or for the delegations in `after`.
    Queued,
    /// One of those has ended badly.
    Blocked,
    Starting,
    Working,
    /// Its provider has refused for now.
    Waiting,
    NeedsYou,
    Checking,
    /// It has finished with changes, and has passed its check if it has one.
    Ready,
    /// It is in the merge queue, or is being pushed.
    Landing,
    /// Its pull request is open.
    InReview,
    Landed,
    Discarded,
    /// It has finished, with nothing to land.
    Done,
    Failed,
    Stopped,
}

impl Delegation {
    pub fn phase(&self) -> Phase {
        if self.is_starting() {
            return Phase::Starting;
        } else if (self.open_round().is_some() && self.hold.is_some()) || self.is_kept_by_background() {
            return Phase::NeedsYou;
        } else if self.open_round().is_some() || self.unread_round().is_some() {
            return Phase::Working;
        } else if self.unchecked_round().is_some() {
            return Phase::Checking;
        } else if self.is_landing() {
            return Phase::Landing;
        }
        match self.pending() {
            Some(pending) if pending.halt.is_some() => return Phase::NeedsYou,
            Some(pending) if pending.not_before.is_some() => return Phase::Waiting,
            Some(pending) if pending.is_blocked => return Phase::Blocked,
            Some(_) => return Phase::Queued,
            None => {}
        }
        match self.landings.last().filter(|landing| landing.round == self.latest_round_number()) {
            Some(landing) if landing.is_discarded => Phase::Discarded,
            Some(_) => Phase::Landed,
            None if self.review_problem().is_some() => Phase::NeedsYou,
            None if self.is_in_review() => Phase::InReview,
            None => self.phase_after_latest_round(),
        }
    }

    fn phase_after_latest_round(&self) -> Phase {
        let latest = self.rounds.last();
        let verdict = latest.and_then(|round| round.check.as_ref());
        let merge_failure = self.merge_failure();
        match latest.and_then(|round| round.status()) {
            Some(Status::Stopped) => Phase::Stopped,
            Some(Status::Gone) if self.is_closed => Phase::Stopped,
            Some(Status::Failed | Status::Gone) => Phase::Failed,
            _ if verdict.is_some_and(|verdict| verdict.skipped) => Phase::Stopped,
            _ if verdict.is_some_and(|verdict| !verdict.passed) => Phase::Failed,
            _ if merge_failure.is_some_and(|failure| failure.request.is_none()) && !self.is_closed => {
                Phase::NeedsYou
            }
            _ if merge_failure.is_some() => Phase::Failed,
            None if !self.is_started => Phase::Stopped,
            _ if self.has_changes() => Phase::Ready,
            _ => Phase::Done,
        }
    }

    /// Whether its deadline has ended its latest round, or that round's check.
    pub fn was_ended_by_deadline(&self) -> bool {
        let is_cut_short = |round: &Round| {
            round.ending.as_ref().is_some_and(|ending| ending.how == How::Deadline)
                || round.check.as_ref().is_some_and(|verdict| verdict.skipped)
        };
        self.is_past_deadline && self.rounds.last().is_some_and(is_cut_short)
    }

    /// The coarser word that scripts wait on.
    pub fn state(&self) -> &'static str {
        match self {
            Self { is_closed: true, .. } => "closed",
            Self { result: Some(_), .. } => "done",
            _ if self.is_gone() => "gone",
            _ => "running",
        }
    }
}
