//! Reopens a session in the caller's own terminal: a closed one, or one that runs without a terminal.

use std::os::unix::process::CommandExt;

use super::file::LaunchFile;
use super::once::Turn;
use super::{Plan, Plugins, wake};
use crate::base::error::{Context, Error, Result};
use crate::base::{children, files};
use crate::client::sessions::Caller;
use crate::client::sessions::catalog::Catalog;
use crate::client::wait::Observer;
use crate::client::{stop, wait};
use crate::state::live::{Address, Peer};
use crate::state::session::{Session, SessionId};
use crate::state::session_state::{SessionState, SessionStates};
use crate::ui;
use crate::window::terminal::{HEADLESS, Terminal};

/// This process becomes the session's program, so it returns only with an error.
pub async fn reopen(
    catalog: &Catalog,
    id: &SessionId,
    mut overrides: Plan,
    plugins: &dyn Plugins,
    observer: &Observer<'_>,
) -> Result<()> {
    let (directory, paths) = (&catalog.directory, &catalog.directory.paths);
    let program = catalog.resolve(id.as_str()).await.map_or(overrides.harness, |session| session.harness);
    if files::on_path(program.id()).is_empty() {
        return Err(Error::failed(format!("`{program}` is not on PATH"))
            .hint("`pix doctor` checks what is installed."));
    }
    let running = || match directory.address_of(&Caller::of(id.clone()))? {
        Address::Running(peer) => check_headless(&peer.session).map(|()| Some(peer)),
        Address::Closed(_) => Ok(None),
    };
    if let Some(peer) = running()? {
        check_restart(catalog, &peer, &overrides, plugins).await?;
        // Until its first message a session has no file, and only its Pi knows these.
        overrides.cwd = overrides.cwd.or_else(|| peer.session.cwd.clone());
        overrides.name = overrides.name.or_else(|| peer.session.name.clone());
        // A delegate may exit by itself as it settles, and one that is out of budget is idle enough.
        if let Err(error) = wait::settled(paths, peer, observer).await
            && running()?.is_some_and(|peer| !peer.session.settled)
        {
            return Err(error);
        }
    }
    let is_free =
        |states: &SessionStates, _: &SessionState| states.has_start_under_way(id).is_ok_and(|is_so| !is_so);
    let mut turn = Turn::take(paths, id, is_free)?.ok_or_else(|| {
        Error::failed("another pix is starting the session just now").hint("Try again in a moment.")
    })?;
    let headless = running()?;
    let prepared = async {
        if let Some(peer) = headless {
            stop::stop_when_idle(paths, peer, observer).await?;
        }
        let plan = wake::plan(catalog, id, overrides, plugins, observer.note).await?;
        let cwd = plan.cwd.clone().unwrap_or_default();
        let (argv, env) = (plan.argv(paths, None, false)?, plan.environment(directory, None)?);
        LaunchFile { argv, env, cwd: cwd.into(), ..LaunchFile::default() }.command()
    };
    let mut command = prepared.await?;
    if !turn.states().launch(&turn.ticket)? {
        return Err(Error::failed("the session was opened elsewhere meanwhile"));
    }
    ui::progress(None);
    children::end_all();
    // Only a failure of `exec` gets as far as dropping the turn.
    turn.has_failed = true;
    Err(command.exec()).context(|| format!("cannot run {program}"))
}

fn check_headless(session: &Session) -> Result<()> {
    match Terminal::of(session).layer() {
        Some(HEADLESS) if !session.subagent => Ok(()),
        Some(HEADLESS) => {
            Err(Error::failed(format!("{} is a subagent that another extension runs", session.label())))
        }
        _ => Err(Error::failed(format!("{} is already running in a terminal", session.label()))
            .hint(format!("`pix attach {}` goes there.", session.short_id))),
    }
}

/// A session must not be stopped if it could not start here, as when this shell lacks its model's key.
async fn check_restart(
    catalog: &Catalog,
    peer: &Peer,
    overrides: &Plan,
    plugins: &dyn Plugins,
) -> Result<()> {
    let (directory, Session { id, cwd, model, short_id, .. }) = (&catalog.directory, &peer.session);
    if peer.session.file.is_none() && peer.session.messages > 0 {
        let label = peer.session.label();
        return Err(Error::failed(format!(
            "{label} has no session file, so reopening it would lose its conversation"
        ))
        .hint("It goes on without a terminal, and `pix send` reaches it."));
    }
    let (plan, _) = wake::as_last_started(&directory.paths, id, overrides.clone(), plugins, &|_| {})?;
    let plan = Plan { cwd: cwd.clone(), ..plan }.checked(&directory.paths)?;
    let checked = wake::check(directory, &plan, model.as_deref(), short_id).await;
    checked.map_err(|error| error.hint("The session goes on without a terminal."))
}
