//! A forge whose reviewers comment on a pull request, and in the end merge or close it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::SignedDuration;

use crate::work::rules::event::{Event, Poll};
use crate::work::rules::publication::{Feedback, PrState, PullRequest, Push, Route};
use crate::work::rules::round::Cause;
use crate::work::rules::state::Delegation;

#[derive(Default)]
pub struct Forge {
    comments: u32,
    state: PrState,
    /// For each comment, the rounds whose message had it.
    pub passed_on: BTreeMap<String, BTreeSet<u32>>,
}

impl Forge {
    pub fn push(&self, state: &Delegation, round: u32) -> [Event; 2] {
        let retries = state.assignment.pr.as_ref().unwrap().retries;
        let content = state.changes.as_ref().and_then(|changes| changes.content.clone()).unwrap_or_default();
        let pushed = state.publication.as_ref().and_then(|own| own.pushed.clone());
        [
            Event::Pushing {
                route: Route { retries, ..Route::default() },
                pushed,
                pushing: Some(Push { content, ..Push::default() }),
            },
            Event::Published { round, pr: PullRequest::default(), upstream: String::new(), was_asked: false },
        ]
    }

    pub fn answer(&mut self, state: &Delegation, number: u32, rng: &mut Rng) -> Event {
        match rng.u8(..12) {
            _ if self.state != PrState::Open => {}
            0..=3 => self.comments += 1,
            4 | 5 => self.state = PrState::Merged,
            6 => self.state = PrState::Closed,
            _ => {}
        }
        if self.state != PrState::Open {
            let pr = PullRequest { state: self.state, ..PullRequest::default() };
            let merged_as = (self.state == PrState::Merged).then(String::new);
            return Event::PrEnded { pr, merged_as, into: String::new(), upstream: String::new() };
        }
        let seen = &state.publication.as_ref().unwrap().seen;
        let ids: Vec<_> =
            (0..self.comments).map(|id| id.to_string()).filter(|id| !seen.contains(id)).collect();
        let feedback = (!ids.is_empty()).then(|| Feedback { ids, ..Feedback::default() });
        Event::Polled(Poll { number, wait: Some(SignedDuration::from_secs(3)), feedback, ..Poll::default() })
    }

    /// For a round whose message is being sent.
    pub fn note_round(&mut self, state: &Delegation) {
        let Some(round) = state.open_round().filter(|round| round.cause == Cause::Review) else { return };
        for id in &state.publication.as_ref().and_then(|own| own.feedback.as_ref()).unwrap().ids {
            self.passed_on.entry(id.clone()).or_default().insert(round.number);
        }
    }
}
