//! Tells the runner and every other follower that a delegation or a workflow has changed, so that none has to poll.
//!
//! A follower listens on a socket in one folder. A connection, without a word, is the news.
//!
//! A wait also looks every 30 s, in case its socket was deleted.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use futures_util::FutureExt;
use rusqlite::Connection;
use tokio::net::UnixListener;

use crate::base::binary;
use crate::base::confinement;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{self, detached, files, log, socket};
use crate::window::environment;

pub fn runner_socket(paths: &Paths) -> PathBuf {
    paths.followers().join("runner.sock")
}

/// Call it after the change has been committed. That stands whatever happens here.
pub fn tell_of_change(paths: &Paths, db: &Connection) {
    tell_followers(paths);
    ensure_runner(paths, db).unwrap_or_else(log::failure);
}

/// All but the runner.
pub fn tell_followers(paths: &Paths) {
    let runner = runner_socket(paths);
    for follower in files::list(&paths.followers()).into_iter().filter(|path| *path != runner) {
        if !socket::is_listening(&follower) && files::is_abandoned(&follower) {
            let _ = fs::remove_file(follower);
        }
    }
}

/// Wakes the runner, or starts one if there is unfinished work.
pub fn ensure_runner(paths: &Paths, db: &Connection) -> Result<()> {
    if !is_confined() && !socket::is_listening(&runner_socket(paths)) && has_unfinished_work(db)? {
        start_runner(paths)?;
    }
    Ok(())
}

/// A runner that began in a delegate's shell could not write to any checkout. The delegate's host starts one.
fn is_confined() -> bool {
    env::var_os(confinement::INSIDE_VARIABLE).is_some()
}

fn has_unfinished_work(db: &Connection) -> Result<bool> {
    let sql =
        "SELECT EXISTS (SELECT 1 FROM delegations WHERE is_active) OR EXISTS (SELECT 1 FROM announcements)
        OR EXISTS (SELECT 1 FROM workflows WHERE state = 'running')";
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

/// Returns the new runner's first connection, which keeps it from ending before its starter has spoken.
/// Of two that start together, one closes that again and ends.
pub fn start_runner(paths: &Paths) -> Result<UnixStream> {
    if is_confined() {
        return Err(Error::failed("a delegate's shell cannot start pix's runner"));
    }
    let mut command = Command::new(binary::own(paths));
    command.args(["host", "--runner"]);
    // It works for every project and session, so it must not have the keys of the one that happens to start it.
    command.env_clear().envs(env::vars_os().filter(|(name, _)| environment::is_basic(name)));
    let started = UnixStream::pair().and_then(|(own_end, runners_end)| {
        detached::start_with_input(&mut command, OwnedFd::from(runners_end).into()).map(|_| own_end)
    });
    started.context(|| "cannot start pix's runner".into())
}

/// Hears of every change from its opening on.
pub struct Feed {
    listener: UnixListener,
    path: PathBuf,
}

impl Feed {
    pub fn open(paths: &Paths) -> Result<Self> {
        files::private_folder(&paths.state)?;
        files::private_folder(&paths.followers())?;
        let path = paths.followers().join(format!("{:012x}.sock", base::random() >> 16));
        let listener = socket::listen(&path).context(|| "cannot follow the delegations".into())?;
        Ok(Self { listener, path })
    }

    /// Changes that have come together count as one.
    pub async fn changed(&self) {
        let _ = self.listener.accept().await;
        while let Some(Ok(_)) = self.listener.accept().now_or_never() {}
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
