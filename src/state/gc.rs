//! Clears away what dead processes left, and old finished mail and logs.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::live::{links, record};
use super::mail::oversized;
use super::mail::store::MailStore;
use super::session_state::SessionStates;
use super::workflow::Workflows;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{files, json, socket};

pub const KEEP: Duration = Duration::from_secs(30 * 24 * 3600);
const BETWEEN_RUNS: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Default, Serialize)]
pub struct Collected {
    pub files: Vec<PathBuf>,
    pub messages: usize,
}

pub fn collect(paths: &Paths, keep: Duration, is_dry: bool) -> Result<Collected> {
    let is_awaited = |link: &Path| {
        let target = link.canonicalize().ok();
        record::restarting(&paths.live())
            .iter()
            .any(|(socket, _)| socket.canonicalize().ok() == target && target.is_some())
    };
    let dead_links = || {
        let mut dead = files::list(&paths.session_control());
        dead.retain(|path| {
            (path.is_symlink() || is_socket(path)) && !socket::is_listening(path) && !is_awaited(path)
        });
        dead
    };
    // Removing a dead record also removes its links. They are listed first, so that the report includes them.
    let mut gone = dead_links();
    let mut collected = own_leftovers(paths, keep, is_dry)?;
    let _turn = files::lock_folder(&paths.session_control());
    gone.retain(|path| path.symlink_metadata().is_err());
    collected.files.extend(gone.into_iter().chain(remove(dead_links(), is_dry)));
    Ok(collected)
}

/// What a host does by itself, at most once a day. Unlike `pix gc`, it leaves the session-control extension's
/// files alone.
pub fn collect_daily(paths: &Paths) -> Result<()> {
    let stamp = paths.state.join("collected");
    if files::age(&stamp).is_some_and(|age| age < BETWEEN_RUNS) {
        return Ok(());
    }
    files::replace(&stamp, b"")?;
    own_leftovers(paths, KEEP, false).map(drop)
}

fn own_leftovers(paths: &Paths, keep: Duration, is_dry: bool) -> Result<Collected> {
    let is_older = |path: &Path, limit: Duration| files::age(path).is_some_and(|age| age >= limit);
    let (over, ids): (Vec<_>, Vec<_>) = record::over(&paths.live(), |_| false)
        .into_iter()
        .map(|(path, record)| (path, record.session.id))
        .unzip();
    let mut doomed: Vec<_> = files::list(&paths.live());
    doomed.retain(|path| {
        let record = path.with_extension("json");
        over.contains(&record)
            || (is_socket(path) && !record.exists() && !socket::is_listening(path))
            || (files::has_extension(path, "tmp") && files::is_abandoned(path))
    });
    let unheld = [paths.launches(), paths.waits()].into_iter().flat_map(|folder| files::list(&folder));
    doomed.extend(unheld.filter(|path| files::is_abandoned(path)));
    doomed
        .extend(files::list(&paths.log().with_file_name("")).into_iter().filter(|path| is_older(path, keep)));
    // Listed before the sessions are, so that a file which is written meanwhile is not among them.
    let mut large = files::list(&paths.large_messages());
    let store = MailStore::open(paths)?;
    let open = SessionStates(&store.db).not_closed(paths)?;
    large.retain(|file| is_older(file, keep) && !open.iter().any(|id| oversized::may_be_for(file, id)));
    doomed.extend(large);
    // The claims of terminals that never came back. A session can run for longer than `keep`.
    #[derive(Deserialize)]
    struct Claim {
        pi: Process,
    }
    let is_held = |claim: &Path| json::read_file::<Claim>(claim).is_some_and(|claim| claim.pi.is_running());
    doomed.extend(
        files::list(&paths.terminals()).into_iter().filter(|path| is_older(path, keep) && !is_held(path)),
    );
    let files = remove(doomed, is_dry);
    for id in ids.iter().filter(|_| !is_dry) {
        links::update(paths, id)?;
    }
    let before = Timestamp::now().saturating_sub(keep).unwrap_or(Timestamp::MIN);
    if !is_dry {
        Workflows(&store.db).forget_done(before)?;
        Ledger(&store.db).forget_unused(before)?;
        SessionStates(&store.db).forget_closed(before)?;
    }
    Ok(Collected { files, messages: store.forget_finished(before, is_dry)? })
}

fn is_socket(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket())
}

fn remove(mut paths: Vec<PathBuf>, is_dry: bool) -> Vec<PathBuf> {
    paths.retain(|path| is_dry || fs::remove_file(path).is_ok());
    paths
}
