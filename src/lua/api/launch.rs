//! Sessions in the background: starting and stopping them, their panes, and the models that they can use.

use std::env;
use std::path::PathBuf;

use serde::Deserialize;

use super::area::Area;
use super::call::Call;
use crate::base::error::Result;
use crate::client::launch::{self, Plan, models, wake};
use crate::client::stop;
use crate::lua::json::Data;
use crate::state::session::Session;
use crate::window::tmux;
use crate::window::tmux::pane::Pane;

pub fn register(pix: &Area, sessions: &Area) -> Result<()> {
    sessions.waiting("pix.sessions.spawn", spawn)?;
    sessions.waiting("pix.sessions.wake", wake)?;
    sessions.waiting("pix.sessions.stop", stop)?;
    let area = pix.area("pix.models")?;
    area.waiting(
        "pix.models.list",
        |call| async move { models::list(call.directory(), &cwd()).await.map(Data) },
    )?;
    area.waiting("pix.models.check", |call| async move {
        models::check(call.directory(), &call.get::<String>(0, "model")?, &cwd()).await
    })?;
    let area = pix.area("pix.tmux")?;
    area.function("pix.tmux.socket", |_| Ok(tmux::own_socket()))?;
    area.waiting("pix.tmux.run", run)?;
    area.waiting("pix.tmux.state", |call| async move {
        call.get::<Pane>(0, "terminal")?.state().await.map(Data)
    })?;
    area.waiting("pix.tmux.kill", |call| async move { call.get::<Pane>(0, "terminal")?.kill().await })
}

fn cwd() -> PathBuf {
    env::current_dir().unwrap_or_default()
}

async fn spawn(call: Call) -> Result<Data<Session>> {
    let plan = call.options::<Plan>(0)?.checked(&call.directory().paths)?;
    launch::spawn(call.directory(), &call.scope.runtime.amend_launch(plan).await?).await.map(Data)
}

async fn wake(call: Call) -> Result<Data<Session>> {
    let (catalog, wishes) = (call.catalog(), call.options(1)?);
    let id = match call.exact_target(0)? {
        Some(session) => session.id,
        None => catalog.resolve(&call.target(0)?).await?.id,
    };
    wake::wake(&catalog, &id, wishes, async |plan| call.scope.runtime.amend_launch(plan).await).await?;
    catalog.resolve(id.as_str()).await.map(Data)
}

async fn stop(call: Call) -> Result<Data<Option<Session>>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        if_unused: bool,
    }
    let (Options { if_unused }, paths) = (call.options(1)?, &call.directory().paths);
    let (peer, note) = (call.peer(None).await?, |text: &str| call.scope.note(text));
    let session = peer.session.clone();
    let has_stopped = match if_unused {
        true => stop::stop_if_unused(paths, peer, &call.scope.observer(&note, None)).await?,
        false => stop::stop(paths, peer).await.map(|()| true)?,
    };
    Ok(Data(has_stopped.then(|| session.closed())))
}

async fn run(call: Call) -> Result<String> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        socket: Option<String>,
    }
    let (args, Options { socket }) = (call.list::<String>(0, "args")?, call.options(1)?);
    if args.is_empty() {
        return Err(call.bad("args", "the list is empty"));
    }
    tmux::run(socket.as_deref(), &args.iter().map(String::as_str).collect::<Vec<_>>()).await
}
