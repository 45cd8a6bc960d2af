//! The part of `pix.delegations` that makes and changes them, on which the plugin `delegate` is built.

use serde::Deserialize;
use serde_json::Value;

use super::area::Area;
use super::call::Call;
use crate::base::error::{Error, Kind, Result};
use crate::base::{json, log};
use crate::client::budget;
use crate::lua::effects::Asker;
use crate::lua::scope::Scope;
use crate::state::db;
use crate::state::session::SessionId;
use crate::state::session_state::{SessionStates, State};
use crate::work::delegations::Texts;
use crate::work::needs;
use crate::work::rules::{Assignment, Delegation, Effect, Event, Fork, Worktree};
use crate::work::runner::link::{self, Environment, Origin};
use crate::work::runner::worker::Task;

pub fn register(area: &Area) -> Result<()> {
    area.waiting("pix.delegations.start", start)?;
    area.waiting("pix.delegations.go_on", go_on)?;
    area.waiting("pix.delegations.report", report)?;
    area.function("pix.delegations.carry_over", |call| {
        let (id, to): (String, SessionId) = (call.get(0, "id")?, call.get(1, "session")?);
        call.scope.runtime.with_delegations(|work| work.carry_over(&id, &to))
    })?;
    area.function("pix.delegations.forget", |call| {
        call.scope.runtime.with_delegations(|work| work.forget(&call.get::<String>(0, "id")?))
    })
}

/// A delegation as the plugin has planned it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct New {
    id: String,
    name: String,
    assignment: Assignment,
    #[serde(default)]
    texts: Texts,
    model: Option<String>,
    thinking: Option<String>,
    worktree: Option<Worktree>,
    fork: Option<Fork>,
    #[serde(default, deserialize_with = "json::list")]
    after: Vec<String>,
}

impl New {
    pub fn into_parts(self) -> (Delegation, Texts) {
        let Self { id, name, assignment, texts, model, thinking, worktree, fork, after } = self;
        let session = SessionId(id.clone());
        (
            Delegation {
                id,
                session,
                name,
                assignment,
                model,
                thinking,
                worktree,
                fork,
                after,
                ..Delegation::default()
            },
            texts,
        )
    }
}

/// If it has its turn at once, the caller starts it itself, so that its user sees the set-up and any error. If the
/// caller is killed, the runner takes over.
async fn start(call: Call) -> Result<()> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        /// For the program. They may hold keys, so they are not stored.
        args: Option<Value>,
        /// It holds only for a model.
        max_queued: Option<usize>,
    }
    let ((mut new, texts), Options { args, max_queued }) =
        (call.get::<New>(0, "new")?.into_parts(), call.options(1)?);
    if new.assignment.merges {
        call.scope.refuse_unless_person("let work merge unattended")?;
    }
    if new.assignment.pr.is_some() {
        call.scope.refuse_unless_person("push work")?;
    }
    let (runtime, paths, id) = (&call.scope.runtime, &call.directory().paths, new.id.clone());
    let _lock = Task::Effect { delegation: id.clone(), effect: Effect::Start }.lock(paths).await?;
    let environment = own_environment(&call, &id).with_flags(args.as_ref());
    (new.needs, new.assignment.payer) = (needs::of(&environment.variables), budget::payer(call.directory()));
    let connection = link::connect(paths, Some(&environment)).await?;
    // Those that have died unnoticed take up no room.
    runtime.with_delegations(|work| {
        work.reconcile_all(false)?;
        work.add(new, &texts, max_queued.filter(|_| call.scope.is_for_model()))
    })?;
    drop(connection);

    let mut cancellation = Cancellation { scope: &call.scope, id: Some(&id) };
    let outcome = runtime.carry_out(&id, &Effect::Start, Some(Asker { scope: &call.scope, args })).await;
    cancellation.id = None;
    let state = runtime.with_delegations(|work| work.reconcile(&id))?;
    match outcome {
        // The command's time ran out while the program was starting, which goes on.
        Err(error) if error.kind == Kind::Timeout && error.data.is_some() => Err(error),
        // It did start, and has ended before it was seen.
        Err(_) if state.is_some_and(|state| state.is_started && !state.is_closed) => Ok(()),
        Err(error) => withdraw(&call, &id).await.and(Err(error)),
        Ok(()) => Ok(()),
    }
}

/// What the runner needs to start the program in this process's place. Stay connected until the change is stored, or
/// the runner may end first.
fn own_environment(call: &Call, id: &str) -> Environment {
    Environment::own(&call.directory().paths, id, call.directory().caller.clone(), Origin::Starter)
}

/// Leaves nothing of it by the time that the command returns.
async fn withdraw(call: &Call, id: &str) -> Result<()> {
    let undoing = Task::Effect { delegation: id.into(), effect: Effect::UndoStart };
    let _lock = undoing.lock(&call.directory().paths).await?;
    call.scope.runtime.report_event(id, Event::Withdrawn)?;
    // The start's own error matters more, and the runner tries this again.
    call.scope
        .runtime
        .carry_out(id, &Effect::UndoStart, Some(Asker { scope: &call.scope, args: None }))
        .await
        .unwrap_or_else(log::failure);
    Ok(())
}

/// After Ctrl+C or Escape, a start that has not launched its program yet is taken back.
struct Cancellation<'a> {
    scope: &'a Scope,
    id: Option<&'a str>,
}

impl Drop for Cancellation<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        let withdrawn = self.scope.runtime.with_delegations(|work| {
            work.apply_with(id, |state| {
                let now = SessionStates(work.db).get(work.paths, &state.session)?;
                let goes_on =
                    now.state == State::Running || (now.state == State::Starting && now.is_launched);
                Ok(if goes_on { Vec::new() } else { vec![Event::Withdrawn] })
            })
        });
        withdrawn.map(drop).unwrap_or_else(log::failure);
    }
}

async fn report(call: Call) -> Result<()> {
    let (id, event): (String, Event) = (call.get(0, "id")?, call.get(1, "event")?);
    if matches!(event, Event::Closed) {
        let session = call.scope.runtime.with_delegations(|work| work.get(&id))?.map(|state| state.session);
        call.scope.check_reach(session.as_ref(), "stop")?;
    }
    // The runner follows the pull request, and wakes the delegate, in the environment of whoever has pushed.
    let _connection = match event {
        Event::Published { was_asked: true, .. } => {
            Some(link::connect(&call.directory().paths, Some(&own_environment(&call, &id))).await?)
        }
        _ => None,
    };
    let (runtime, mut phase_before) = (&call.scope.runtime, None);
    let apply = || {
        runtime.with_delegations(|work| {
            work.apply_with(&id, |state| {
                phase_before = Some(state.phase());
                Ok(vec![event.clone()])
            })
        })
    };
    let after = db::patiently(std::time::Instant::now(), apply).await?;
    // The delegate and its starter may be long gone, and the handlers of this change need an environment.
    if let Some(state) = after.filter(|state| Some(state.phase()) != phase_before && !runtime.is_worker.get())
    {
        link::lend_within_project(&call.directory().paths, &state).await;
    }
    Ok(())
}

async fn go_on(call: Call) -> Result<()> {
    let (id, runtime, paths): (String, _, _) =
        (call.get(0, "id")?, &call.scope.runtime, &call.directory().paths);
    let before = runtime.with_delegations(|work| work.get(&id))?;
    let before = before.ok_or_else(|| Error::target(format!("there is no delegation {id}")))?;
    let effect = Effect::Resume { round: before.last_round + 1 };
    let _lock = Task::Effect { delegation: id.clone(), effect: effect.clone() }.lock(paths).await?;
    let connection = link::connect(paths, Some(&own_environment(&call, &id))).await?;
    let events = vec![Event::AskedAgain { needs: None }, Event::GoOn];
    let after = runtime.with_delegations(|work| work.apply_with(&id, |_| Ok(events)))?;
    drop(connection);
    // Only the runner tells whether an environment will do for one that has had to wait.
    if after.is_none_or(|state| state.has_queued || before.pending().is_some()) {
        return Ok(());
    }
    let Err(error) = runtime.carry_out(&id, &effect, Some(Asker { scope: &call.scope, args: None })).await
    else {
        return Ok(());
    };
    runtime.report_event(&id, Event::GaveUp { effect, reason: error.message.clone() }).and(Err(error))
}
