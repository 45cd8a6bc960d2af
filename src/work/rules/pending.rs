//! Plans the rounds that pix begins by itself. Each waits for a turn from the queue, so one place
//! decides on room, budgets and providers.

use jiff::Timestamp;

use super::assignment::Needs;
use super::pause::{Halt, HaltKind, Pending};
use super::round::{Cause, How, Round, Status};
use super::state::Delegation;
use crate::state::ledger::OUT_OF_BUDGET;

/// How often an unattended delegate is brought back after its program has died, with no answer in between.
const MOST_REVIVALS: u32 = 5;
/// A start that fails again is seldom an accident, and its setup may take long.
const MOST_RESTARTS: u32 = 2;

impl Delegation {
    pub fn pending(&self) -> Option<&Pending> {
        self.pending.as_ref().filter(|pending| pending.follows == self.latest_round_number())
    }

    pub(super) fn pending_mut(&mut self) -> Option<&mut Pending> {
        let latest = self.latest_round_number();
        self.pending.as_mut().filter(|pending| pending.follows == latest)
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.pending()?.halt.as_ref()
    }

    /// It has neither a session nor a worktree yet.
    pub fn awaits_first_turn(&self) -> bool {
        self.pending().is_some_and(|pending| pending.cause == Cause::Task)
    }

    /// With as many retries used up as the latest round had.
    pub(super) fn plan_round(&mut self, cause: Cause) -> &mut Pending {
        let (follows, retry) = self.rounds.last().map_or((0, 0), |round| (round.number, round.retry));
        self.pending.insert(Pending { follows, cause, retry, ..Pending::default() })
    }

    pub(super) fn take_turn(&mut self, now: Timestamp) {
        let may_begin = |pending: &&Pending| pending.halt.is_none() && pending.not_before.is_none();
        let Some(&Pending { cause, retry, restarts, .. }) =
            self.pending().filter(may_begin).filter(|_| self.unread_round().is_none())
        else {
            return;
        };
        if !std::mem::replace(&mut self.has_had_turn, true) {
            let end = |limit| now.saturating_add(limit).unwrap_or(Timestamp::MAX);
            self.deadline = self.assignment.time_limit.map(end).or(self.deadline);
        }
        (self.pending, self.programs, self.was_asked_to_exit) = (None, self.program.is_some().into(), false);
        let round = self.open(cause, now);
        (round.retry, round.restarts) = (retry, restarts);
    }

    pub(super) fn stay_in_queue(&mut self, is_blocked: bool) {
        if let Some(pending) = self.pending_mut() {
            pending.is_blocked = is_blocked;
            self.has_queued = true;
        }
    }

    /// Puts a round whose program cannot be started back into the queue, where it waits for a person.
    pub(super) fn give_turn_back(&mut self, reason: String, since: Timestamp) {
        let Some(Round { cause, retry, restarts, .. }) =
            self.rounds.pop_if(|round| round.ending.is_none() && !round.is_sent)
        else {
            return;
        };
        // The next try has the same number, and so the same message, which may be queued already.
        self.last_round -= 1;
        let pending = self.plan_round(cause);
        (pending.retry, pending.restarts) = (retry, restarts);
        pending.halt = Some(Halt { kind: HaltKind::Environment, reason, since });
    }

    /// Another process may have started its program just as the runner gave the turn back.
    pub(super) fn note_late_start(&mut self, now: Timestamp) {
        if self.awaits_first_turn() && self.has_had_turn {
            self.pending.iter_mut().for_each(|pending| pending.halt = None);
            self.take_turn(now);
        }
    }

    /// For the round that has just ended.
    pub(super) fn plan_after_ending(&mut self, now: Timestamp) {
        let Some(Round { ending: Some(ending), is_stalled, cause, .. }) = self.rounds.last().cloned() else {
            return;
        };
        // A person who types to a delegate that has finished looks after that run themselves.
        let is_persons = cause == Cause::Prompt && self.result.is_some() && !self.assignment.is_in_backlog;
        let is_out_of_budget = ending.text.is_some_and(|text| text.starts_with(OUT_OF_BUDGET));
        match (ending.how, ending.refusal) {
            _ if !self.may_go_on() || is_persons => self.outage = None,
            (How::Failed, Some(refusal)) => self.meet_refusal(refusal, now),
            (How::Answered | How::Deadline, _) => self.outage = None,
            _ if is_stalled => self.plan_after_stall(now),
            // The queue holds it until the budget is raised.
            (How::Failed, None) if is_out_of_budget && self.assignment.is_in_backlog => {
                self.plan_round(Cause::Resume);
            }
            (How::CutOff, _) => {}
            _ => self.outage = None,
        }
    }

    /// For the latest round, once it has been read.
    pub(super) fn plan_after_reading(&mut self) {
        let Some(round) = self.rounds.last() else { return };
        let has_died = round.status() == Some(Status::Gone) && !round.was_quit && self.pending().is_none();
        if round.status() == Some(Status::Done) {
            (self.pending, self.outage, self.stalls, self.mishaps) = (None, None, 0, 0);
        } else if has_died && self.survives_mishap(MOST_REVIVALS) {
            self.plan_round(Cause::Resume);
        }
    }

    /// Whether a program that has not started is tried again.
    pub(super) fn survives_failed_start(&mut self) -> bool {
        self.survives_mishap(if self.is_started { MOST_REVIVALS } else { MOST_RESTARTS })
    }

    fn survives_mishap(&mut self, most: u32) -> bool {
        self.mishaps += 1;
        self.is_unattended() && self.may_go_on() && self.mishaps <= most
    }

    pub(super) fn may_go_on(&self) -> bool {
        !(self.is_closed || self.is_past_deadline || self.assignment.is_plain)
    }

    /// A person who stops its session does not want pix to wake it again.
    pub(super) fn call_off(&mut self, now: Timestamp) {
        if self.pending().is_some_and(|pending| pending.halt.is_none()) && self.is_started {
            self.outage = None;
            self.open(Cause::Resume, now);
            self.end_round_with(Status::Stopped, "It was stopped while it waited.".into(), now);
        }
    }

    /// A person has asked for it again, from an environment that has `needs`, or else is to be as the first was.
    pub(super) fn ask_again(&mut self, needs: Option<Needs>, now: Timestamp) {
        self.asked_at = now;
        self.needs = needs.unwrap_or(std::mem::take(&mut self.needs));
        if let Some(pending) = self.pending_mut()
            && let Some(halt) = pending.halt.take()
        {
            pending.restarts |= halt.kind == HaltKind::Account;
            (self.outage, self.stalls) = (None, 0);
        }
    }
}
