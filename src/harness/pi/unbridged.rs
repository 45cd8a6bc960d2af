//! Looks for a Pi that has a session open without pix. Two Pis on one file would fork its conversation.
//!
//! Pi neither locks the file nor keeps it open, and overwrites its command line. So this goes by traces,
//! and needs Linux's `/proc`.

use std::path::Path;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process_table;
use crate::state::live::record;
use crate::state::session::Session;
use crate::window::tmux;

/// A Pi has no host either while it starts or quits.
const GRACE: Duration = Duration::from_secs(3);
const LOOK_PAUSE: Duration = Duration::from_millis(100);
/// Other extensions may write to the file after the host has closed.
const LAST_WRITES: SignedDuration = SignedDuration::from_secs(1);

/// `closed_at` is when the session's last host ended.
pub async fn check(paths: &Paths, session: &Session, closed_at: Option<Timestamp>) -> Result<()> {
    let started = Instant::now();
    while let Some(pid) = holder(paths, session, closed_at).await {
        if started.elapsed() > GRACE {
            return Err(Error::failed(format!(
                "it seems to be open in a Pi that runs without pix (pid {pid})"
            ))
            .hint("Run /reload in that Pi, or quit it."));
        }
        tokio::time::sleep(LOOK_PAUSE).await;
    }
    Ok(())
}

async fn holder(paths: &Paths, session: &Session, closed_at: Option<Timestamp>) -> Option<u32> {
    let written = Timestamp::try_from(session.file.as_ref()?.metadata().ok()?.modified().ok()?).ok()?;
    let was_written_without_pix = closed_at.is_none_or(|closed| written.duration_since(closed) > LAST_WRITES);
    let folder = session.cwd.as_ref()?.canonicalize().ok()?;
    let hosted = [record::read_all(&paths.live()), record::restarting(&paths.live())].concat();
    for pid in process_table::called("pi") {
        let is_hosted = hosted.iter().any(|(_, record)| record.session.pid == Some(pid));
        if is_hosted || process_table::folder_of(pid).as_ref() != Some(&folder) {
            continue;
        }
        let is_older_than_file = process_table::started_at(pid).is_some_and(|start| start < written);
        if pane_shows(pid, &folder, session).await.unwrap_or(was_written_without_pix && is_older_than_file) {
            return Some(pid);
        }
    }
    None
}

/// None if the Pi's tmux pane does not tell. Pi titles it `π - NAME - FOLDER`, and it keeps the command that
/// it was started with.
async fn pane_shows(pid: u32, folder: &Path, session: &Session) -> Option<bool> {
    let (server, pane) =
        process_table::variable_of(pid, "TMUX").zip(process_table::variable_of(pid, "TMUX_PANE"))?;
    let question = ["display-message", "-p", "-t", &pane, "#{pane_pid} #{pane_start_command}\n#{pane_title}"];
    let shown = tmux::run(server.split(',').next(), &question).await.ok()?;
    let (start, title) = shown.rsplit_once('\n')?;
    let before_folder = title.strip_suffix(&format!(" - {}", folder.file_name()?.to_string_lossy()));
    match before_folder.and_then(|rest| rest.split_once(" - ")) {
        Some((_, name)) => Some(session.name.as_deref() == Some(name)),
        None => {
            (start.starts_with(&format!("{pid} ")) && start.contains(session.id.as_str())).then_some(true)
        }
    }
}
