//! Drives the rules through seeded schedules, with no process, a fake clock, and crashes around every effect.

mod forge;
mod night;
mod session;

use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;

pub use self::night::Night;
use super::effect::Effect;
use super::event::Event;
use super::phase::Phase;
use super::round::{Cause, Round, Status};
use super::state::News;

const SCHEDULES: u64 = 10_000;
const KINDS_OF_EFFECT: usize = 19;

/// What is wrong in the morning, if anything.
fn fault_of(night: &Night) -> Option<&'static str> {
    let (state, latest) = (&night.state, night.state.rounds.last());
    let times_heard = |news: &(News, u32)| night.heard.iter().filter(|heard| *heard == news).count();
    let is_unreadable =
        |(event, _): &(Event, _)| matches!(event, Event::GaveUp { effect: Effect::Read { .. }, .. });
    let is_undisturbed =
        !(state.is_closed || state.is_past_deadline || night.events.iter().any(is_unreadable));
    let has_passed = matches!(state.phase(), Phase::Ready | Phase::Done) && state.assignment.check.is_some();
    let of_pr = state.assignment.pr.as_ref().map_or(0, |terms| terms.retries);
    let retries = state.assignment.check.as_ref().map_or(of_pr, |check| check.retries);
    let has_heard = |round: &&Round| round.cause == Cause::Review && round.status() == Some(Status::Done);
    let is_repeated = |numbers: &BTreeSet<u32>| {
        state.rounds.iter().filter(|round| numbers.contains(&round.number)).filter(has_heard).count() > 1
    };
    let faults = [
        (!night.is_over(), "it never comes to rest"),
        (state.ended_at.is_none() || state.is_running(), "it has not reached an end"),
        (night.heard.iter().any(|news| times_heard(news) > 1), "news was told twice"),
        (state.news().is_some_and(|news| times_heard(&(news, state.resumptions)) == 0), "news was not told"),
        (
            is_undisturbed && night.session.last_reply().is_some() && state.result.is_none(),
            "a reply gave no result",
        ),
        (
            has_passed && night.checked_files.get(&state.latest_round_number()) != Some(&night.session.files),
            "it counts as passed, and its files were not checked",
        ),
        (
            latest.is_some_and(|round| round.status() == Some(Status::Done) && round.check.is_none())
                && state.assignment.check.is_some(),
            "its last answer was not checked",
        ),
        (night.forge.passed_on.values().any(is_repeated), "a comment was passed on twice"),
        (
            state.rounds.iter().filter(has_heard).count() > of_pr as usize,
            "its review has had too many rounds",
        ),
        (night.merged_files.iter().any(|(_, checked)| checked.is_none()), "work landed unchecked"),
        (
            (state.assignment.merges || state.assignment.pr.is_some())
                && state.phase() == Phase::Ready
                && !state.is_closed,
            "it is set to land, and stays ready",
        ),
        (
            state
                .rounds
                .iter()
                .any(|round| matches!(round.cause, Cause::Check | Cause::Merge) && round.retry > retries),
            "it was sent back too often",
        ),
    ];
    faults.into_iter().find(|(is_there, _)| *is_there).map(|(_, fault)| fault)
}

#[test]
fn no_result_is_lost_or_told_twice_and_every_delegation_reaches_an_end() {
    let (mut crashes, mut ends) = (HashSet::new(), BTreeSet::new());
    for seed in 0..SCHEDULES {
        let night = Night::run(seed);
        if let Some(fault) = fault_of(&night) {
            let events = night.events.iter().map(|(event, at)| format!("{} {event:?}\n", at.as_second()));
            panic!("seed {seed}: {fault}\n{}{:?}", events.collect::<String>(), night.state);
        }
        crashes.extend(night.crashes.iter().map(|(effect, when)| (discriminant(effect), *when as u8)));
        ends.insert(format!("{:?}", night.state.phase()));
    }
    assert_eq!(crashes.len(), 2 * KINDS_OF_EFFECT, "each kind of effect has crashed before and after");
    assert_eq!(Vec::from_iter(ends), ["Done", "Failed", "Landed", "NeedsYou", "Ready", "Stopped"]);
}
