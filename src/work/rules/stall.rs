//! Notices a round that has stopped moving. Sessions send no heartbeat: pix asks one when it might have stalled.

use jiff::{SignedDuration, Timestamp};

use super::pause::{Halt, HaltKind};
use super::round::Cause;
use super::state::{Delegation, LongTool};
use crate::base::duration;

/// How often a stalled delegate is told to go on.
const MOST_STALLS: u32 = 2;
/// While a long tool is shown, pix asks at least this often whether it still runs.
const TOOL_LOOK: SignedDuration = SignedDuration::from_mins(1);

impl Delegation {
    fn may_stall(&self) -> bool {
        let is_watched = self.open_round().is_some_and(|round| round.is_sent && round.cause != Cause::Prompt);
        is_watched && self.program.is_some() && self.hold.is_none()
    }

    pub(super) fn coming_probe(&self) -> Option<Timestamp> {
        self.probe_at.filter(|_| self.may_stall() && !self.must_probe)
    }

    pub(super) fn is_probe_due(&self) -> bool {
        self.must_probe && self.may_stall()
    }

    /// `last_sign` is when its session last showed life.
    pub(super) fn plan_probe(&mut self, last_sign: Timestamp) {
        let limit = self.assignment.stall_after.filter(|limit| !limit.is_zero());
        self.probe_at = limit.and_then(|limit| last_sign.checked_add(limit).ok());
        (self.must_probe, self.long_tool) = (false, None);
    }

    /// `quiet` is None if the session did not answer.
    pub(super) fn note_probe(
        &mut self,
        quiet: Option<SignedDuration>,
        tool: Option<LongTool>,
        now: Timestamp,
    ) {
        let Some(limit) = self.assignment.stall_after.filter(|_| self.is_probe_due()) else { return };
        if let Some(quiet) = quiet.filter(|quiet| *quiet < limit) {
            return self.plan_probe(now - quiet);
        }
        self.plan_probe(now);
        if tool.is_some() {
            (self.long_tool, self.probe_at) = (tool, Some(now + TOOL_LOOK.min(limit)));
        } else if let Some(round) = self.open_round_mut() {
            round.is_stalled = true;
        }
    }

    /// It has answered long ago, and is not done because a command still runs. If that is a server, it never will be.
    pub fn is_kept_by_background(&self) -> bool {
        self.is_unattended()
            && self.may_stall()
            && self.long_tool.as_ref().is_some_and(|tool| tool.is_background)
    }

    pub(super) fn plan_after_stall(&mut self, since: Timestamp) {
        self.stalls += 1;
        let quiet = duration::brief(self.assignment.stall_after.unwrap_or_default().unsigned_abs());
        let reason = format!("it has stalled {} times, with no sign of life for {quiet}", self.stalls);
        let halt = (self.stalls > MOST_STALLS).then_some(Halt { kind: HaltKind::Stall, reason, since });
        self.plan_round(Cause::Resume).halt = halt;
    }
}
