//! Puts back the host's files when someone has deleted them, or a write has failed.
//!
//! A running session recreates its socket, record and links within a second or so if they are deleted, and then takes
//! the mail that was queued for it meanwhile. If `state.db` is deleted or replaced, it copies the old file's contents
//! into the new one.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use tokio::net::UnixListener;
use tokio::sync::mpsc;

use super::Host;
use super::session_mail::SessionMail;
use crate::base::error::{Context, Result};
use crate::base::{files, log, socket};
use crate::harness::wire::frames::HostFiles;
use crate::state::db;
use crate::state::live::links;

const RETRY: Duration = Duration::from_millis(500);

/// See `host-files.ts`.
pub fn files_to_check(host: &Host) -> HostFiles {
    let (paths, presence) = (&host.directory.paths, host.presence.borrow());
    let mut lasting = vec![presence.socket(), paths.state_db(), db::log_of(&paths.state_db())];
    lasting.extend(links::of(paths, presence.session()));
    let text = |path: &Path| path.to_string_lossy().into_owned();
    HostFiles {
        record: text(presence.record_file()),
        lasting: lasting.iter().map(|path| text(path)).collect(),
    }
}

pub async fn serve(host: Rc<Host>, listeners: mpsc::UnboundedSender<UnixListener>) {
    let mut last_problem = None;
    while host.closing.run_until_cancelled(host.mending.notified()).await.is_some() {
        let problem = mend(&host, &listeners).err().map(|error| error.to_string());
        // Senders who could not find this host have left their mail in `state.db`.
        // If that file itself was deleted, the mail thread replaces it first, as it does before any task.
        host.mail.send(SessionMail::check, |_, checked| checked.unwrap_or_else(log::failure));
        if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
            host.warn(&format!("other sessions cannot see or reach this one: {problem}"));
        }
        if problem.is_some() {
            tokio::time::sleep(RETRY).await;
            host.mending.notify_one();
        }
        last_problem = problem;
    }
}

fn mend(host: &Host, listeners: &mpsc::UnboundedSender<UnixListener>) -> Result<()> {
    let (paths, mut presence) = (&host.directory.paths, host.presence.borrow_mut());
    files::private_folder(&paths.state)?;
    files::private_folder(&paths.live())?;
    if !socket::is_listening(&presence.socket()) {
        let listener = socket::listen(&presence.socket()).context(|| "cannot make its socket".into())?;
        let _ = listeners.send(listener);
    }
    presence.mend()
}
