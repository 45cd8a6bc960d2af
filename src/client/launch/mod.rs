//! Starting a session in a window, or without one.

pub mod attended;
pub mod carrying;
pub mod file;
pub mod here;
mod keeper;
pub mod models;
pub mod once;
mod plan;
pub mod program;
pub mod stand_in;
pub mod starting;
pub mod wake;
pub mod window;

use std::path::Path;
use std::rc::Rc;

use serde_json::json;

use self::once::Next;
pub use self::plan::{Plan, Plugins};
use self::starting::Starting;
use self::window::Order;
use super::connection::{self, Client, Failure};
use super::sessions::{Caller, Directory};
use crate::base::error::{Error, Result};
use crate::base::waiting::Deadline;
use crate::base::{self, paths};
use crate::harness;
use crate::harness::capability::Capability;
use crate::harness::live::dialog;
use crate::harness::tool_limits::ToolLimits;
use crate::state::db;
use crate::state::live::Address;
use crate::state::session::{Session, SessionId};
use crate::state::session_limits::Limits;
use crate::state::session_state::{State, Ticket};
use crate::window::layer::Layer;
use crate::window::layers;
use crate::window::terminal::{HEADLESS, TMUX};

/// Names a session that runs only for its RPC clients, and ends when they have gone: by its id, or as
/// `FIRST_SESSION` if Pi picks it.
pub const TRANSIENT_VARIABLE: &str = "PIX_TRANSIENT";
pub const FIRST_SESSION: &str = "*";

/// Returns the session once it is reachable. Dropping the future lets a program that was launched go on.
/// With an id that is running or starting already, it returns that session.
pub async fn spawn(directory: &Directory, plugins: &dyn Plugins, plan: Plan) -> Result<Session> {
    let mut plan = plan.checked(&directory.paths)?;
    let given = plan.id.clone();
    if given.is_none() {
        plan.id = harness::of(plan.harness)?.launcher.id_for(&mut plan.args);
        if plan.id.is_some() {
            plan.id = Some(new_id(directory, plugins, plan.clone(), false).await?);
        }
    }
    let planning = async || under_parent(directory, plugins, plan.amended(plugins).await?, true).await;
    let Some(id) = given else {
        let starting = open(directory, plugins, &planning().await?, None).await?;
        return until_reachable(directory, plugins, starting).await;
    };
    match start_once(directory, &id, plugins, planning).await? {
        Some(started) => Ok(started),
        None => Ok(directory.address_of(&Caller::of(id))?.session().clone()),
    }
}

/// Returns when the session runs, and with the session unless it ran already. `plan` is asked only if this caller
/// is the one to start it.
pub async fn start_once(
    directory: &Directory,
    id: &SessionId,
    plugins: &dyn Plugins,
    plan: impl AsyncFnOnce() -> Result<Plan>,
) -> Result<Option<Session>> {
    let mut turn = match once::next(&directory.paths, id).await? {
        Next::Nothing => return Ok(None),
        Next::Join(starting) => return until_reachable(directory, plugins, *starting).await.map(Some),
        Next::Start(turn) => turn,
    };
    let plan = plan().await?;
    // A person may have opened it meanwhile.
    if turn.states().get(&directory.paths, id)?.state == State::Running {
        return Ok(None);
    }
    let starting = open(directory, plugins, &plan, Some(turn.ticket.clone())).await?;
    turn.states().note_window(&turn.ticket, &starting)?;
    let outcome = until_reachable(directory, plugins, starting).await;
    turn.has_failed = outcome.as_ref().is_err_and(|error| error.data.is_none());
    outcome.map(Some)
}

/// If the command's time runs out first, the error's data says that the start goes on.
async fn until_reachable(
    directory: &Directory,
    plugins: &dyn Plugins,
    starting: Starting,
) -> Result<Session> {
    let (layers, awaited) = (plugins.layers(), format!("{} to start", harness::title(starting.harness)));
    let in_time =
        Deadline::bound(Deadline::of_command(), &awaited, starting.finish(directory, &layers)).await;
    let session = in_time.map_err(|late| late.data(json!({ "starting": true })))??;
    if let Some(question) = session.dialog.as_ref().filter(|dialog| dialog.id == dialog::AT_START) {
        let words: Vec<_> =
            question.title.iter().chain(&question.message).flat_map(|text| text.lines()).collect();
        plugins.warn(&format!(
            "{} asks a question before it starts, and waits for a person:\n  {}\n`pix attach {}` goes there.",
            harness::title(session.harness),
            words.join("\n  "),
            session.short_id
        ));
    }
    Ok(session)
}

/// The id under which a plan can be started later. A harness that chooses its own ids makes an empty session for it,
/// so what would refuse the start refuses this too. A trial does only that, and makes no session.
pub async fn new_id(
    directory: &Directory,
    plugins: &dyn Plugins,
    plan: Plan,
    is_trial: bool,
) -> Result<SessionId> {
    let wanted = plan.id.clone().unwrap_or_else(|| SessionId(uuid::Uuid::new_v4().to_string()));
    let adapter = harness::of(plan.harness)?;
    if adapter.program.is_none() {
        return Ok(wanted);
    }
    // The folder may be a worktree that is yet to be made.
    let cwd = paths::expand(plan.cwd.as_deref().unwrap_or(Path::new(".")), &directory.paths.home);
    let plan = under_parent(
        directory,
        plugins,
        Plan { id: Some(wanted.clone()), cwd: Some("/".into()), ..plan }.checked(&directory.paths)?,
        false,
    )
    .await?;
    plan.argv(&directory.paths, None, false)?;
    choose_layer(plugins, &plan).await?;
    if is_trial {
        return Ok(wanted);
    }
    adapter.launcher.reserve_id(wanted, plan.name.as_deref(), &cwd).await
}

/// Adds what a delegate inherits. `has_folder` is false while its worktree may be yet to be made.
async fn under_parent(
    directory: &Directory,
    plugins: &dyn Plugins,
    mut plan: Plan,
    has_folder: bool,
) -> Result<Plan> {
    let (Some(id), cwd) = (&plan.parent, plan.cwd.as_deref().filter(|_| has_folder)) else { return Ok(plan) };
    let (from, to) = (directory.address_of(&Caller::of(id.clone()))?.session().harness, plan.harness);
    let parent = describe_parent(directory, id).await?;
    let missing =
        cwd.filter(|_| from == to).map(|cwd| carrying::missing_rules(&directory.paths, to, &parent.cwd, cwd));
    let mut inheritance = carrying::for_delegate(parent, from, to, cwd)?;
    inheritance.lost.extend(missing.into_iter().flatten());
    carrying::check_delegate(&inheritance.lost, to, plugins.allows_unguarded())?;
    // With variables of its own, a `launch` handler may have named another endpoint on purpose.
    if plugins.allows_unguarded() || plan.env.keys().any(|name| !name.starts_with("PIX_")) {
        inheritance.carried.endpoint = None;
    }
    let own = ToolLimits::take_from(&mut plan.tool_limits);
    plan.tool_limits = own.within(ToolLimits::take_from(&mut inheritance.tool_limits)).into_flags();
    Ok(Plan { inheritance, ..plan })
}

async fn choose_layer(plugins: &dyn Plugins, plan: &Plan) -> Result<Rc<dyn Layer>> {
    let (layers, wanted) =
        (plugins.layers(), plan.layer.as_deref().or(plan.tmux_session.as_ref().map(|_| TMUX)));
    let layer = match plan.split {
        Some(_) => layers.choose_for_split(wanted).await?,
        None => layers.choose(wanted, &|text| plugins.warn(text)).await?,
    };
    if layer.name() == HEADLESS && !harness::can(plan.harness, Capability::Headless) {
        return Err(Error::failed(format!(
            "{} needs a terminal to take messages",
            harness::title(plan.harness)
        ))
        .hint("Install tmux, or name another layer with --window."));
    }
    Ok(layer)
}

/// Only the running program knows its present mode, and the values of flags that are not stored.
async fn describe_parent(directory: &Directory, id: &SessionId) -> Result<Limits> {
    let wanted = directory.caller.clone().filter(|caller| caller.id == *id);
    let wanted = wanted.unwrap_or_else(|| Caller::of(id.clone()));
    if let Address::Running(mut peer) = directory.address_of(&wanted)? {
        let request = json!({ "type": "get_parent" });
        let asking = async |client: &mut Client| client.request::<Limits>(&request).await;
        match connection::across_restarts(&directory.paths, &mut peer, asking).await {
            Err(Failure::Lost) => {}
            Err(Failure::Error(error)) => {
                return Err(error.within("cannot learn the parent's guards and tools"));
            }
            Ok(parent) => return Ok(parent),
        }
    }
    Ok(Limits::read(&*db::open(&directory.paths)?, id)?.unwrap_or_default())
}

async fn open(
    directory: &Directory,
    plugins: &dyn Plugins,
    plan: &Plan,
    ticket: Option<Ticket>,
) -> Result<Starting> {
    let (paths, cwd, layers) = (&directory.paths, plan.cwd.clone().unwrap_or_default(), plugins.layers());
    let layer = choose_layer(plugins, plan).await?;
    let argv = plan.argv(paths, directory.current()?.as_ref(), layer.name() == HEADLESS)?;
    let refusal_file = paths.launches().join(format!("{:016x}.refusal", base::random()));
    let order = Order {
        argv,
        env: plan.environment(directory, Some(&refusal_file))?,
        cwd,
        name: plan.window.as_deref().or(plan.name.as_deref()).unwrap_or(plan.harness.id()),
        split: plan.split,
        focus: false,
        tmux_session: plan.tmux_session.as_deref(),
        position: plan.position.as_ref(),
        is_watched: true,
        ticket,
    };
    // Finding the caller's window may load plugins, which the built-in layers can do without.
    let from =
        if matches!(layer.name(), TMUX | HEADLESS) { layers::built_in_terminal() } else { layers.here() };
    window::open(paths, &*layer, &from, order)
        .await
        .map(|window| Starting::new(window, plan.harness, plan.id.clone(), refusal_file))
}
