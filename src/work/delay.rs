//! Puts into words what holds a delegation up.

use jiff::Timestamp;

use super::rules::queue::Turn;
use super::rules::{Delegation, Effect, HaltKind, Phase};
use super::runner::environments;
use crate::base::{duration, moment};
use crate::state::session::Waiting;

const BACKGROUND: &str =
    "it has answered, but a command still runs in its background. `/tasks` there stops that.";

/// Whether it waits for a turn or a start that only a person's environment can give it.
pub fn needs_restore(state: &Delegation) -> bool {
    let is_to_start = state.pending().is_some() || state.effects().iter().any(Effect::starts_program);
    state.halt().is_some_and(|halt| halt.kind == HaltKind::Environment)
        || (is_to_start && environments::has_rebooted(state))
}

/// Why it needs a person, or has failed although its delegate has not.
pub fn problem(state: &Delegation) -> Option<String> {
    let hold = state.hold.as_ref().filter(|_| state.open_round().is_some()).map(|hold| &hold.reason);
    let failure = state.merge_failure().filter(|_| state.pending().is_none()).map(|failure| &failure.message);
    let outage = state.lasting_outage().map(|outage| {
        let reset = outage.refusal.until.filter(|reset| *reset > Timestamp::now());
        let end = reset.map(|reset| format!(", until {}", moment::on_clock(reset))).unwrap_or_default();
        format!("its provider refuses for longer than `wait_for_provider`{end}: {}", outage.refusal.reason)
    });
    let background = state.is_kept_by_background().then(|| BACKGROUND.into());
    let review = state.review_problem().map(String::from);
    hold.or(state.halt().map(|halt| &halt.reason))
        .cloned()
        .or(review)
        .or(failure.cloned())
        .or(outage)
        .or(background)
}

/// What it is doing, where its phase does not say enough.
pub fn detail(state: &Delegation) -> Option<String> {
    let tool =
        state.long_tool.as_ref().filter(|_| state.open_round().is_some() && !state.is_kept_by_background());
    let limit = duration::brief(state.assignment.stall_after.unwrap_or_default().unsigned_abs());
    match state.phase() {
        Phase::Waiting => Some(Waiting::detail(state.waits_until())),
        _ if let Some(time) = state.next_push_try() => {
            Some(format!("is pushed again at {}", moment::on_clock(time)))
        }
        _ if let Some(trouble) = state.followed().and_then(|publication| publication.trouble.as_ref()) => {
            Some(format!("cannot follow its pull request: {trouble}"))
        }
        _ => tool.map(|tool| format!("has run one tool for over {limit}: {}", tool.name)),
    }
}

/// One word for scripts, and the same as a phrase that follows the delegation's name.
pub fn of_turn(turn: &Turn) -> (&'static str, String) {
    match turn {
        Turn::Now | Turn::Room => ("room", "waits for room".into()),
        Turn::Blocked(name) => ("mending", format!("is blocked by {name}")),
        Turn::After(names) => ("after", format!("waits for {}", names.join(", "))),
        Turn::Provider(until) => ("provider", Waiting::detail(Some(*until))),
        Turn::Behind(name) => ("person", format!("waits until a person has seen to {name}")),
        Turn::Stopped => ("backlog", "waits until its backlog is resumed".into()),
        Turn::Budget(reason) => ("budget", format!("is {reason}")),
    }
}
