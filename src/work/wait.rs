//! Waits until a delegation has got somewhere.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use serde::Deserialize;

use super::delay;
use super::delegations::Delegations;
use super::feed::{self, Feed};
use super::rules::queue::Turn;
use super::rules::{Delegation, Effect, Phase};
use super::runner::link::{self, Environment, Origin};
use crate::base::error::{Error, Kind, Result};
use crate::base::paths::Paths;
use crate::base::{text, waiting};
use crate::client::wait::Observer;
use crate::state::db::{self, Database};
use crate::state::live::record;
use crate::state::mail::Mode;
use crate::state::session::Waiting;

/// In case someone has deleted the feed's socket.
const SLOWEST_LOOK: Duration = Duration::from_secs(30);
/// Reading a round takes a few runs of git.
const READING_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// It has no round under way, and no check or retry to come.
    #[default]
    Rest,
    /// It has a result, is gone or is closed.
    Result,
}

/// Returns None if the delegation was withdrawn. Unless `outwaits_budget`, a budget that holds it up is an error,
/// and so is anything else between its rounds that only a person can mend.
pub async fn until(
    paths: &Paths,
    id: &str,
    goal: Goal,
    outwaits_budget: bool,
    observer: &Observer<'_>,
) -> Result<Option<Delegation>> {
    // From here on the runner notices a crash.
    let first_look = Delegations { paths, db: &*db::open(paths)? }.reconcile(id)?;
    let Some(first) = first_look else { return Ok(None) };
    lend_to_cut_off_work(paths, &first).await;
    // If the runner is killed, this process may be the one to start it again.
    let lent = Some(Environment::own(paths, "", None, Origin::Host)).filter(|_| !first.is_at_rest());
    let (name, mut noted, mut recorded) = (first.name, None, None);
    let reached = follow(paths, lent.as_ref(), |work| {
        let Some(state) = work.get(id)? else { return Ok(Some(None)) };
        if if goal == Goal::Rest { state.is_at_rest() } else { !state.is_running() } {
            return Ok(Some(Some(state)));
        }
        let (cause, is_lasting) = delay_of(work, &state)?.unzip();
        match &cause {
            Some(cause) if is_lasting == Some(true) && !outwaits_budget => {
                return Err(Error::new(Kind::Limit, format!("{name} {cause}")));
            }
            Some(new) if is_lasting == Some(false) && cause != noted => {
                (observer.note)(&format!("{name} {new}"))
            }
            _ => {}
        }
        noted = cause;
        // So that a question from the delegate to this caller's session is refused, and does not wait for ever.
        if recorded.as_ref().is_none_or(|(program, _)| *program != state.program) {
            let running =
                record::of_session(&paths.live(), &state.session).pop().map(|(_, record)| record.session);
            let wait = running.map(|session| observer.enter(paths, &session, Some(Mode::Now))).transpose()?;
            recorded = Some((state.program, wait));
        }
        Ok(None)
    });
    tokio::select! {
        biased;
        reached = reached => reached,
        error = observer.gives_up(&name) => Err(error),
    }
}

/// What keeps it from working, and whether that lasts until a person has run a command.
fn delay_of(work: Delegations, state: &Delegation) -> Result<Option<(String, bool)>> {
    Ok(match (state.phase(), state.halt(), &state.hold) {
        (Phase::NeedsYou, Some(halt), _) => {
            Some((format!("needs a person: {}", text::one_line(&halt.reason)), true))
        }
        (Phase::NeedsYou, _, Some(hold)) if hold.is_budget => Some((format!("is {}", hold.reason), true)),
        (Phase::NeedsYou, _, Some(hold)) => {
            Some((format!("is waiting for a person: {}", text::one_line(&hold.reason)), false))
        }
        (Phase::Waiting, ..) => Some((Waiting::detail(state.waits_until()), false)),
        (Phase::Queued | Phase::Blocked, ..) => work.queue().turns_by_id()?.get(&state.id).map(|turn| {
            let passes =
                matches!(turn, Turn::Now | Turn::Room | Turn::After(_) | Turn::Provider(_) | Turn::Stopped);
            (delay::of_turn(turn).1, !passes)
        }),
        _ => None,
    })
}

/// Returns once what has happened so far shows in the delegations: crashes are noticed, and ended rounds are read.
/// With `only`, other delegations are not waited for.
pub async fn until_current(paths: &Paths, db: &Database, only: Option<&str>) -> Result<()> {
    let is_unread =
        |state: &Delegation| only.is_none_or(|id| id == state.id) && state.unread_round().is_some();
    let unfinished = Delegations { paths, db }.reconcile_all(true)?;
    for state in &unfinished {
        lend_to_cut_off_work(paths, state).await;
    }
    feed::ensure_runner(paths, db)?;
    let unread: Vec<_> = unfinished.into_iter().filter(is_unread).collect();
    if unread.is_empty() {
        return Ok(());
    }
    // Only for the rounds that had ended by now, or busy delegates would keep this waiting.
    let reading = follow(paths, None, |work| {
        for before in &unread {
            let now = work.get(&before.id)?.and_then(|now| now.unread_round().map(|round| round.number));
            if now.is_some_and(|number| number <= before.latest_round_number()) {
                return Ok(None);
            }
        }
        Ok(Some(()))
    });
    tokio::time::timeout(READING_WAIT, waiting::said("the runner to read an answer", reading))
        .await
        .unwrap_or(Ok(()))
}

/// After a reboot, a check or a poll has neither a host nor a starter to take its environment from.
async fn lend_to_cut_off_work(paths: &Paths, state: &Delegation) {
    let will_be_checked =
        state.assignment.check.is_some() && state.unread_round().or(state.unchecked_round()).is_some();
    let has_lost_its_forge = state.followed().is_some_and(|publication| publication.trouble.is_some());
    let needs_environment =
        will_be_checked || state.is_landing() || has_lost_its_forge || state.next_push_try().is_some();
    if needs_environment && state.program.is_none() {
        link::lend_within_project(paths, state).await;
    }
}

/// Returns once the effect is no longer due.
pub async fn until_needless(paths: &Paths, id: &str, effect: &Effect) -> Result<()> {
    follow(paths, None, |work| Ok((!work.is_due(id, effect)?).then_some(()))).await
}

/// Calls `look` now and after each change, until it has a value. Meanwhile a runner that is killed is started again.
pub(super) async fn follow<T>(
    paths: &Paths,
    lent: Option<&Environment>,
    mut look: impl FnMut(Delegations) -> Result<Option<T>>,
) -> Result<T> {
    let (feed, mut db) = (Feed::open(paths)?, db::open(paths)?);
    let mut guarding = Box::pin(link::guard(paths, lent).fuse());
    loop {
        db = db.successor(paths)?.unwrap_or(db);
        if let Some(found) = look(Delegations { paths, db: &db })? {
            return Ok(found);
        }
        tokio::select! {
            () = feed.changed() => {}
            () = &mut guarding => {}
            () = tokio::time::sleep(SLOWEST_LOOK) => if guarding.is_terminated() {
                guarding = Box::pin(link::guard(paths, lent).fuse());
            },
        }
    }
}
