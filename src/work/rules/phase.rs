//! Where a delegation stands.

use serde::{Deserialize, Serialize};

use super::round::{How, Round, Status};
use super::state::Delegation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Starting,
    Working,
    NeedsYou,
    Checking,
    /// It has finished with changes, and has passed its check if it has one.
    Ready,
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
        } else if self.open_round().is_some() && self.hold.is_some() {
            return Phase::NeedsYou;
        } else if self.open_round().is_some() || self.unread_round().is_some() {
            return Phase::Working;
        } else if self.unchecked_round().is_some() {
            return Phase::Checking;
        }
        match self.landings.last().filter(|landing| landing.round == self.latest_round_number()) {
            Some(landing) if landing.is_discarded => Phase::Discarded,
            Some(_) => Phase::Landed,
            None => self.phase_after_latest_round(),
        }
    }

    fn phase_after_latest_round(&self) -> Phase {
        let latest = self.rounds.last();
        let verdict = latest.and_then(|round| round.check.as_ref());
        let has_changes = self.present_worktree().is_some()
            && self.changes.as_ref().is_some_and(|changes| !changes.is_empty);
        match latest.and_then(|round| round.status()) {
            Some(Status::Stopped) => Phase::Stopped,
            Some(Status::Gone) if self.is_closed => Phase::Stopped,
            Some(Status::Failed | Status::Gone) => Phase::Failed,
            _ if verdict.is_some_and(|verdict| verdict.skipped) => Phase::Stopped,
            _ if verdict.is_some_and(|verdict| !verdict.passed) => Phase::Failed,
            None if !self.is_started => Phase::Stopped,
            _ if has_changes => Phase::Ready,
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
