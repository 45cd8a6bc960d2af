//! Asks a closed session something through a copy of it, which runs only for that request.
//!
//! Waking the session itself would deliver its mail, add to its transcript and bring a delegate's worktree back.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::file::Written;
use super::{Plan, Plugins, TRANSIENT_VARIABLE, spawn, wake};
use crate::base::error::{Error, Result};
use crate::client::sessions::{Caller, Directory};
use crate::client::{connection, rpc, stop};
use crate::harness::{self, capability::Capability};
use crate::index::costs::{account::Payer, temporary};
use crate::state::live::Address;
use crate::state::session::{Session, SessionId};
use crate::window::environment::COPY_VARIABLE;
use crate::window::terminal::HEADLESS;

pub async fn request(
    directory: &Directory,
    session: &Session,
    record: &Value,
    limit: Duration,
    plugins: &dyn Plugins,
) -> Result<Value> {
    harness::require(session, Capability::Fork)?;
    let (paths, id) = (&directory.paths, SessionId(uuid::Uuid::now_v7().to_string()));
    let folders = [session.cwd.clone(), session.project.clone(), Some(paths.home.clone())];
    // As the session's subagent it is within that one's budget, and gets no broadcast.
    let env = [(TRANSIENT_VARIABLE, id.to_string()), (COPY_VARIABLE, session.id.to_string())];
    let plan = Plan {
        harness: session.harness,
        id: Some(id.clone()),
        name: Some(format!("copy of {}", session.short_id)),
        layer: Some(HEADLESS.into()),
        cwd: folders.into_iter().flatten().find(|folder| folder.is_dir()),
        fork: Some(session.file.clone().ok_or_else(|| Error::failed("the session has no transcript"))?),
        // No listing looks in that folder, and what a crash leaves there is cleared away.
        args: vec!["--no-tools".into(), "--session-dir".into(), paths.launches().to_string_lossy().into()],
        env: env.map(|(name, value)| (name.into(), value)).into(),
        ..Plan::default()
    };
    let (plan, _) = wake::as_last_started(paths, &session.id, plan, plugins, &|text| plugins.warn(text))?;
    wake::check(directory, &plan, session.model.as_deref(), &session.short_id).await?;
    let payer = as_subagent(&id, session);
    let transcript = spawn(directory, plugins, plan).await?.file.map(Written);
    let Address::Running(mut copy) = directory.address_of(&Caller::of(id))? else {
        return Err(Error::failed("the copy of the session has ended before it answered"));
    };
    // It ends by itself when its last client has gone, also if this process is killed.
    let _client = rpc::subscribe(paths, &mut copy).await?;
    let answer = connection::request(&copy, record, limit).await;
    let stopped = stop::stop(paths, copy).await;
    // A call that has failed may have cost something too.
    if let Some(Written(file)) = &transcript
        && let Err(error) = temporary::keep(paths, payer, file).await
    {
        plugins.warn(&format!("`pix stats` may miss this call's cost: {error}"));
    }
    stopped.and(answer)
}

/// What the copy spends from now on counts for the session.
fn as_subagent(copy: &SessionId, session: &Session) -> Payer {
    let now = Some(Timestamp::now().as_millisecond());
    Payer {
        harness: session.harness,
        id: copy.clone(),
        cwd: session.cwd.clone(),
        owner: Some(session.id.to_string()),
        started_at: now,
        updated_at: now,
        ..Payer::default()
    }
}
