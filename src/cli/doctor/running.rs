//! Checks the running sessions by asking each for something that only its Pi knows.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use crate::base::paths::Paths;
use crate::client::connection;
use crate::state::live;
use crate::state::live::record::{self, Record};
use crate::ui::check::Check;

/// Longer than a host waits for its Pi, and than it takes to make its socket again.
const ANSWER_WAIT: Duration = Duration::from_secs(7);

pub async fn check(paths: &Paths) -> Vec<Check> {
    let records = record::read_all(&paths.live());
    let count = records.len();
    let mut problems: Vec<_> =
        join_all(records.into_iter().map(problem_of)).await.into_iter().flatten().collect();
    for (_, Record { session, .. }) in record::restarting(&paths.live()) {
        let advice = format!("Its Pi starts another. If this stays, see {}.", paths.abbreviate(&paths.log()));
        problems.push(Check::warning(
            "sessions",
            format!("the host of {} is down", session.label()),
            &advice,
        ));
    }
    if problems.is_empty() { vec![Check::ok("sessions", format!("{count} running"))] } else { problems }
}

async fn problem_of(found: (PathBuf, Record)) -> Option<Check> {
    let is_outdated = found.1.version != crate::base::VERSION;
    let peer = live::hosted(found);
    let (name, request) = (peer.session.label(), json!({ "type": "get_message" }));
    match connection::request(&peer, &request, ANSWER_WAIT).await {
        Err(error) if record::has_host(&peer.socket) => Some(Check::error(
            "sessions",
            format!("{name} does not answer: {error}"),
            &format!("If its Pi is suspended, `fg` wakes it. `pix stop {}` ends it.", peer.session.short_id),
        )),
        Ok(_) if is_outdated => Some(Check::warning(
            "sessions",
            format!("another version of pix serves {name}"),
            "Run /reload there.",
        )),
        _ => None,
    }
}
