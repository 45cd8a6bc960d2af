//! What a delegation does when its provider refuses: go on with another model, wait, or ask for a person.

use jiff::{SignedDuration, Timestamp};

use super::pause::{Halt, HaltKind, Outage};
use super::round::Cause;
use super::state::Delegation;
use crate::state::refusal::{Refusal, RefusalKind};

/// The pause doubles with each refusal. Where the provider names a time, the pause only keeps pix from hammering it.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(5);
const FIRST_PAUSE_WITH_TIME: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(10);
/// The clocks of this machine and of the provider differ a little.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(1);
/// A harness that goes on by itself does so a minute or two after the reset. pix steps in only if it has not.
const HARNESS_GRACE: SignedDuration = SignedDuration::from_mins(5);

impl Delegation {
    pub(super) fn meet_refusal(&mut self, refusal: Refusal, now: Timestamp) {
        let earlier = self.outage.take().filter(|outage| outage.given_up_after.is_none());
        // Whoever has just started it would sooner hear that a server is not running.
        if refusal.kind == RefusalKind::Unreachable && !self.is_unattended() && earlier.is_none() {
            return;
        }
        let (since, pauses) = earlier.as_ref().map_or((now, 0), |outage| (outage.since, outage.pauses));
        let mut outage = earlier.filter(|outage| outage.models_tried > 0).unwrap_or(Outage {
            since,
            refusal,
            models_tried: 0,
            pauses,
            until: None,
            given_up_after: None,
        });
        // The models form a ring, so after a whole turn it is back at the one that it will wait for.
        let others = self.assignment.fallback.len();
        self.fallback_number = (self.fallback_number + 1) % (others + 1);
        outage.models_tried = (outage.models_tried + 1) % (others + 1);
        self.plan_round(Cause::Resume).restarts = others > 0;
        if outage.models_tried == 0 {
            outage.refusal.goes_on &= others == 0;
            self.sit_out(&mut outage, now);
        }
        self.outage = Some(outage);
    }

    /// For a round that had responses before it was refused at `at`. That refusal has begun a new outage.
    pub(super) fn start_outage_anew(&mut self, at: Timestamp) {
        let Some(earlier) = self.outage.take() else { return };
        let mut outage = Outage { since: at, pauses: 0, given_up_after: None, ..earlier };
        if earlier.given_up_after.is_some() {
            self.plan_round(Cause::Resume).restarts = !self.assignment.fallback.is_empty();
        }
        if outage.models_tried == 0 {
            self.sit_out(&mut outage, at);
        }
        self.outage = Some(outage);
    }

    fn sit_out(&mut self, outage: &mut Outage, now: Timestamp) {
        let Refusal { kind, reason, until: reset, goes_on } = outage.refusal.clone();
        let patience = self.assignment.wait_for_provider.unwrap_or_default();
        let end = outage.since.saturating_add(patience).unwrap_or(Timestamp::MAX);
        let reset = reset.filter(|reset| *reset > now);
        let Some(pending) = self.pending_mut() else { return };
        if kind == RefusalKind::Account {
            pending.halt = Some(Halt { kind: HaltKind::Account, reason, since: now });
        } else if reset.unwrap_or(now) >= end {
            outage.given_up_after = Some(pending.follows);
            self.pending = None;
        } else {
            let first = if reset.is_some() { FIRST_PAUSE_WITH_TIME } else { FIRST_PAUSE };
            let pause = first.saturating_mul(1 << outage.pauses.min(16)).min(LONGEST_PAUSE);
            let until = end.min(now + pause).max(reset.map_or(now, |reset| reset + CLOCK_SLACK));
            pending.not_before = Some(if goes_on { until + HARNESS_GRACE } else { until });
            (outage.until, outage.pauses) = (Some(until), outage.pauses + 1);
        }
    }

    /// A harness whose program has ended will not go on by itself.
    pub(super) fn stop_relying_on_harness(&mut self) {
        let until = self.waits_until();
        if let Some(pending) = self.pending_mut().filter(|_| until.is_some()) {
            pending.not_before = until;
        }
    }

    /// When it is to go on, while it waits for its provider.
    pub fn waits_until(&self) -> Option<Timestamp> {
        self.pending()?.not_before.and(self.outage.as_ref()?.until)
    }

    /// The outage that has outlasted `wait_for_provider`, if that is how its latest round ended.
    pub fn lasting_outage(&self) -> Option<&Outage> {
        let is_latest = |outage: &&Outage| outage.given_up_after == Some(self.latest_round_number());
        self.outage.as_ref().filter(is_latest).filter(|_| !self.is_closed && self.pending().is_none())
    }

    /// The model that it runs on now.
    pub fn present_model(&self) -> Option<&String> {
        let fallback = self.fallback_number.checked_sub(1).and_then(|at| self.assignment.fallback.get(at));
        fallback.or(self.model.as_ref())
    }
}
