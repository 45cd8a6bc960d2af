//! Takes an RPC client to another session, which is started for it if need be, and ends when it has left.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Host;
use crate::base::error::Result;
use crate::client::launch::{self, Plan};
use crate::state::live::record;
use crate::state::session::SessionId;

/// How long a session that runs only for its clients waits for its client to arrive, or to come back after a restart of the host.
const ARRIVAL_WAIT: Duration = Duration::from_secs(30);
const CLIENT_CHECK: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct Move {
    response: Value,
    to: Option<Destination>,
}

#[derive(Deserialize)]
struct Destination {
    id: SessionId,
    cwd: Option<PathBuf>,
    file: Option<PathBuf>,
    #[serde(default)]
    args: Vec<String>,
}

/// Returns Pi's response, and the session to go to, which is then running.
pub async fn carry_out(host: &Host, line: &str) -> Result<(Value, Option<SessionId>)> {
    let paths = &host.directory.paths;
    let sessions = record::read_all(&paths.live()).into_iter().map(|(_, record)| record.session);
    let running: HashMap<_, _> = sessions.filter_map(|session| Some((session.file?, session.id))).collect();
    let Move { response, to } = host.link.call("move", json!({ "line": line, "running": running })).await?;
    let Some(Destination { id, cwd, file, args }) = to else { return Ok((response, None)) };
    let env = [(launch::TRANSIENT_VARIABLE.to_owned(), id.to_string())].into();
    let plan = Plan { id: Some(id.clone()), cwd, resumes: file, args, env, ..Plan::default() };
    host.plugins.start_session(id.clone(), plan).await?;
    Ok((response, Some(id)))
}

/// `is_pis_first` is whether Pi started with this session. A person who goes on to another wants that to stay.
pub async fn end_with_last_client(host: Rc<Host>, is_pis_first: bool) {
    let named = env::var(launch::TRANSIENT_VARIABLE).unwrap_or_default();
    if named != host.presence.borrow().session().id.as_str()
        && !(named == launch::FIRST_SESSION && is_pis_first)
    {
        return;
    }
    let started = Instant::now();
    loop {
        tokio::time::sleep(CLIENT_CHECK).await;
        let (has_clients, has_had_clients) = host.subscriptions.borrow().rpc_clients();
        let is_deserted = !has_clients && (has_had_clients || started.elapsed() > ARRIVAL_WAIT);
        if is_deserted && host.stop(true).await.is_ok_and(|outcome| outcome != "busy") {
            return;
        }
    }
}
