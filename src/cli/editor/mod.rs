//! `pix --mode rpc`: stands in for `pi --mode rpc`, on a session that terminals and other clients can share.

mod rpc_line;

use std::env;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tokio::task::LocalSet;

pub use self::rpc_line::RpcLine;
use self::rpc_line::Wanted;
use super::context::Cli;
use super::rpc::{self, Prompts};
use crate::base::error::{Context, Result};
use crate::base::{files, paths, signals};
use crate::client::connection;
use crate::client::launch::starting::AskedAboutTrust;
use crate::client::launch::{self, Plan, wake};
use crate::client::sessions::catalog::Catalog;
use crate::client::sessions::{Caller, Directory};
use crate::lua::shell::Shell;
use crate::state::live::{Address, Peer};
use crate::state::session::{Harness, Session, SessionId};
use crate::ui;

/// `words` is the whole command line.
pub fn run(cli: &Cli, line: &RpcLine, words: &[String]) -> Result<()> {
    let catalog = cli.catalog();
    let shell = cli.shell()?;
    signals::run_until_signal(async {
        let peer = LocalSet::new().run_until(reach(&catalog, &shell, line, words)).await?;
        drop(shell);
        rpc::run(&cli.directory, peer, Prompts::InTurn).await
    })?
}

async fn reach(catalog: &Catalog, shell: &Shell, line: &RpcLine, words: &[String]) -> Result<Peer> {
    let (directory, found) = (&catalog.directory, find(catalog, &line.wanted).await?);
    let running = |session: &Session| match directory
        .address_of(&Caller { id: session.id.clone(), pid: session.pid })?
    {
        Address::Running(peer) => Ok(peer),
        Address::Closed(session) => Err(connection::closed(&session)),
    };
    if let Some(peer) = found.as_ref().and_then(|session| running(session).ok()) {
        if !line.other_flags.is_empty() {
            ui::warn(&format!("{} is running already, so it keeps its own flags", peer.session.label()));
        }
        return Ok(peer);
    }
    if let Err(obstacle) = Plan::default().checked(&directory.paths) {
        ui::warn(&format!("{obstacle}, so Pi runs by itself and no terminal can attach to it"));
        let program = Harness::default();
        return Err(Command::new(program.id()).args(words).exec())
            .context(|| format!("cannot run {program}"));
    }
    let started = match start(directory, shell, found.as_ref(), line, None).await {
        // In RPC mode Pi does not ask, and leaves the project's own settings and extensions out.
        Err(error) if error.causes().any(|cause| cause.is::<AskedAboutTrust>()) => {
            start(directory, shell, found.as_ref(), line, Some("--no-approve")).await
        }
        other => other,
    };
    running(&started?)
}

/// None if Pi is to make the session, or to look for it itself.
async fn find(catalog: &Catalog, wanted: &Wanted) -> Result<Option<Session>> {
    let directory = &catalog.directory;
    let mut live = directory.live()?.into_iter().map(|peer| peer.session);
    let find = async |id| catalog.address(id).await.ok().map(|address| address.session().clone());
    Ok(match wanted {
        Wanted::New => None,
        Wanted::Named(named) if rpc_line::is_path(named) => {
            // A running session has no file until its first message.
            let file = paths::expand(named.as_ref(), &directory.paths.home);
            match rpc_line::session_in(&file) {
                Some(session) => {
                    let name = catalog.resolve(session.id.as_str()).await.ok().and_then(|known| known.name);
                    Some(Session { name, ..session })
                }
                None => live.find(|session| session.file.as_ref() == Some(&file)),
            }
        }
        Wanted::Named(id) => find(id).await.filter(|found| found.id.as_str().starts_with(id)),
        Wanted::Id(id) => find(id).await.filter(|found| found.id.as_str() == id),
        Wanted::Latest => {
            let cwd = env::current_dir().ok();
            let is_latest = |file: &PathBuf| {
                let others = files::list(&file.with_file_name(""));
                others
                    .iter()
                    .filter(|other| files::has_extension(other, "jsonl"))
                    .min_by_key(|other| files::age(other))
                    == Some(file)
            };
            live.find(|session| session.cwd == cwd && session.file.as_ref().is_some_and(is_latest))
        }
    })
}

async fn start(
    directory: &Directory,
    shell: &Shell,
    closed: Option<&Session>,
    line: &RpcLine,
    trust_flag: Option<&str>,
) -> Result<Session> {
    let mut plan = Plan { args: line.other_flags.clone(), ..Plan::default() };
    plan.args.extend(trust_flag.map(String::from));
    // With an id, the session still ends with its last client after its host has restarted.
    plan.id = closed
        .map(|session| session.id.clone())
        .or_else(|| (line.wanted == Wanted::New).then(|| SessionId(uuid::Uuid::now_v7().to_string())));
    let transient = plan.id.as_ref().map_or(launch::FIRST_SESSION, SessionId::as_str);
    plan.env.insert(launch::TRANSIENT_VARIABLE.into(), transient.into());
    match closed {
        Some(session) => wake::open_file(directory, session, plan, shell.plugins(), &ui::warn)
            .await
            .map(|()| session.clone()),
        None => {
            plan.args.extend(line.session_flags.iter().cloned());
            launch::spawn(directory, shell.plugins(), plan).await
        }
    }
}
