//! Sessions in the background: starting and stopping them, and the models that they can use.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::area::Area;
use super::call::Call;
use crate::base::error::{Error, Result};
use crate::base::log::Level;
use crate::base::waiting::Deadline;
use crate::client::launch::{self, Plan, carrying, here, models, wake};
use crate::client::sessions::Caller;
use crate::client::wait::Observer;
use crate::client::{budget, stop};
use crate::harness::tool_limits::ToolLimits;
use crate::harness::{self, flags};
use crate::lua::json::Data;
use crate::state::ledger::Ledger;
use crate::state::live::Address;
use crate::state::session::{Harness, Session, SessionId};

pub fn register(pix: &Area, sessions: &Area) -> Result<()> {
    sessions.waiting("pix.sessions.spawn", spawn)?;
    sessions.waiting("pix.sessions.new_id", new_id)?;
    sessions.waiting("pix.sessions.wake", wake)?;
    sessions.waiting("pix.sessions.become", become_session)?;
    sessions.waiting("pix.sessions.stop", stop)?;
    sessions.function("pix.sessions.renew_bridge", |call| {
        harness::of(Harness::DEFAULT)?.setup.follow_upgrade(&call.directory().paths, None)
    })?;
    let area = pix.area("pix.models")?;
    area.waiting(
        "pix.models.list",
        |call| async move { models::list(call.directory(), &cwd()).await.map(Data) },
    )?;
    area.waiting("pix.models.check", |call| async move {
        models::check(call.directory(), &call.get::<String>(0, "model")?, &cwd(), &[]).await
    })
}

fn cwd() -> PathBuf {
    env::current_dir().unwrap_or_default()
}

async fn spawn(call: Call) -> Result<Data<Session>> {
    let plan = call.options::<Plan>(0)?;
    check_bypass(&call, plan.harness, &plan.args)?;
    check_unhosted(&call, plan.harness)?;
    call.scope.check_reach(None, "spawn")?;
    let session = launch::spawn(call.directory(), &call.scope.runtime, plan.clone()).await?;
    let runtime = &call.scope.runtime;
    // The session runs by now, so a failure here costs only the warnings.
    let cap = runtime
        .state()
        .and_then(|db| budget::cap(call.directory(), &Ledger(&db), runtime.config().budget.day))
        .unwrap_or_default();
    if let Some(refusal) =
        session.require_countable().err().filter(|_| plan.budget.is_some() || cap.is_some())
    {
        if plan.agent.is_some() {
            // Its delegation is closed first, or that would report it as gone.
            return Err(Error { data: Some(json!({ "uncounted": true }).into()), ..refusal });
        } else if plan.budget.is_some() {
            if let Address::Running(peer) = call.directory().address_of(&Caller::of(session.id.clone()))? {
                stop::stop(&call.directory().paths, peer).await?;
            }
            return Err(refusal);
        }
        // A person can still type in a session that only another's budget covers.
        runtime.say(&refusal.explain(), Level::Warning);
    }
    if let Some(refusal) = cap.and_then(|cap| cap.refusal()) {
        runtime.say(&format!("{} is {refusal}", session.label()), Level::Warning);
    }
    Ok(Data(session))
}

async fn new_id(call: Call) -> Result<Data<SessionId>> {
    let mut plan = call.options::<Plan>(0)?;
    check_unhosted(&call, plan.harness)?;
    plan.tool_limits = ToolLimits::take_from(&mut plan.args).into_flags();
    if plan.agent.is_some() {
        check_delegates_flags(&call, plan.harness, &plan.args)?;
    }
    let is_trial = call.get::<Option<bool>>(1, "is_trial")?.unwrap_or(false);
    launch::new_id(call.directory(), &call.scope.runtime, plan, is_trial).await.map(Data)
}

/// pix knows nothing of what limits an agent that it does not host, so it can pass none of that on.
fn check_unhosted(call: &Call, harness: Harness) -> Result<()> {
    let runtime = &call.scope.runtime;
    let is_unhosted = runtime.unhosted_agent.get().is_some() && call.directory().current()?.is_none();
    let lost = Vec::from_iter(is_unhosted.then(|| "its caller's permission rules".to_owned()));
    carrying::check_delegate(&lost, harness, runtime.config().delegation.allow_unguarded)
}

fn check_bypass(call: &Call, harness: Harness, args: &[String]) -> Result<()> {
    match harness::of(harness)?.launcher.bypass_in(args) {
        Some(flag) => {
            call.scope.refuse_unless_person(&format!("start {} with {flag}", harness::title(harness)))
        }
        None => Ok(()),
    }
}

/// A flag could undo a limit that the delegate inherits. So a session may pass only those that are known to narrow.
fn check_delegates_flags(call: &Call, harness: Harness, args: &[String]) -> Result<()> {
    let narrowing = harness::traits(harness).narrowing_flags;
    let narrows = |(flag, values): &(&str, Vec<&str>)| {
        narrowing.contains(flag) || narrowing.contains(&&*format!("{flag}={}", values.join(" ")))
    };
    match flags::grouped(args).into_iter().find(|given| !narrows(given)) {
        Some((flag, _)) => {
            call.scope.refuse_unless_person(&format!("start {} with {flag}", harness::title(harness)))
        }
        None => Ok(()),
    }
}

async fn id_of_target(call: &Call) -> Result<SessionId> {
    match call.exact_target(0)? {
        Some(session) => Ok(session.id),
        None => Ok(call.catalog().resolve(&call.target(0)?).await?.id),
    }
}

async fn wake(call: Call) -> Result<Data<Session>> {
    let (catalog, overrides, id) = (call.catalog(), call.options::<Plan>(1)?, id_of_target(&call).await?);
    call.scope.check_reach(Some(&id), "wake")?;
    if !overrides.args.is_empty() {
        let harness = catalog.resolve(id.as_str()).await.map_or(overrides.harness, |session| session.harness);
        check_bypass(&call, harness, &overrides.args)?;
    }
    wake::wake(&catalog, &id, overrides, &call.scope.runtime, &|text| call.scope.note(text)).await?;
    catalog.resolve(id.as_str()).await.map(Data)
}

async fn become_session(call: Call) -> Result<()> {
    if call.scope.runtime.surface.is_host() || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::failed("only a shell command in a terminal can open a session there"));
    }
    let (overrides, id, note) =
        (call.options(1)?, id_of_target(&call).await?, |text: &str| call.scope.note(text));
    let observer = Observer { deadline: Deadline::of_command(), ..call.scope.observer(&note, None) };
    here::reopen(&call.catalog(), &id, overrides, &call.scope.runtime, &observer).await
}

async fn stop(call: Call) -> Result<Data<Option<Session>>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        if_unused: bool,
    }
    let (Options { if_unused }, paths) = (call.options(1)?, &call.directory().paths);
    let (peer, note) = (call.peer_for("stop", None).await?, |text: &str| call.scope.note(text));
    let session = peer.session.clone();
    let has_stopped = match if_unused {
        true => stop::stop_if_unused(paths, peer, &call.scope.observer(&note, None)).await?,
        false => stop::stop(paths, peer).await.map(|()| true)?,
    };
    Ok(Data(has_stopped.then(|| session.closed())))
}
