//! Which sessions a delegate may reach. One with limits must not have another session do what it may not.

use super::delegations::Delegations;
use super::rules::Delegation;
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::client::protocol;
use crate::client::sessions::Directory;
use crate::state::db;
use crate::state::session::SessionId;
use crate::state::session_limits::Limits;

/// The requests that change nothing and call no model.
const READING: [&str; 6] = [protocol::PROBE, "status", "hello", "get_message", "get_models", "subscribe"];
/// What a limited delegate may ask of its parent.
const ASKING: [&str; 3] = ["send", "side_call", "get_summary"];
const ALLOW: &str =
    "The user can allow it with `allow_any_session = true` under `[delegation]` in pix's config.toml.";

/// For a `request` of the wire protocol that the caller's model makes. `target` is None for a new session, and for
/// another machine.
pub fn check(
    directory: &Directory,
    config: &Config,
    target: Option<&SessionId>,
    request: &str,
) -> Result<()> {
    let is_free = config.delegation.allow_any_session || READING.contains(&request);
    let Some(caller) = directory.caller.as_ref().filter(|_| !is_free) else { return Ok(()) };
    let db = &*db::open(&directory.paths)?;
    let delegations = Delegations { paths: &directory.paths, db };
    let own = delegations.id_of_session(&caller.id)?.map(|id| delegations.get(&id)).transpose()?.flatten();
    let Some(Delegation { assignment, worktree, .. }) = own.filter(|own| !own.assignment.is_plain) else {
        return Ok(());
    };
    if request == "spawn" && (worktree.is_some() || assignment.copy.is_some()) {
        return Err(Error::failed(
            "a delegate in a worktree cannot start a session, which could write outside it",
        )
        .hint(ALLOW));
    }
    if request == "clear" {
        return Err(Error::failed("a delegate cannot clear a session").hint(ALLOW));
    }
    let is_to_parent = target.is_some() && target == assignment.parent.as_ref() && ASKING.contains(&request);
    let is_limited = || -> Result<bool> {
        Ok(!assignment.tool_limits.is_empty()
            || Limits::read(db, &caller.id)?.is_some_and(|own| own.is_narrowed))
    };
    if is_to_parent || target == Some(&caller.id) || !is_limited()? {
        return Ok(());
    }
    Err(Error::failed("a delegate with limits may message only its parent")
        .hint(format!("Say in your result what you need. {ALLOW}")))
}
