//! `pix.delegations`: reading and following them. `delegation_changes.rs` has what changes them.

use serde::Deserialize;
use serde_json::Value;

use super::area::{self, Area};
use super::call::Call;
use crate::base::duration::Span;
use crate::base::error::Result;
use crate::lua::json::Data;
use crate::state::labels;
use crate::work::feed::Feed;
use crate::work::view::{self, Filter};
use crate::work::wait::{self, Goal};

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.delegations")?;
    area.function("pix.delegations.list", |call| {
        let (listing, left_out) =
            view::list(&call.directory().paths, &*call.scope.runtime.state()?, &call.options::<Filter>(0)?)?;
        Ok((Data(call.readable("delegation", listing)), left_out))
    })?;
    area.function("pix.delegations.phases", |call| Ok(Data(view::phases(&*call.scope.runtime.state()?)?)))?;
    area.function("pix.delegations.get", |call| {
        shown(&call, &id_of(&call)?, call.options::<Detail>(1)?.details)
    })?;
    area.function("pix.delegations.of_session", |call| {
        let session = call.get(0, "session")?;
        match call.scope.runtime.with_delegations(|work| work.id_of_session(&session))? {
            Some(id) => shown(&call, &id, call.options::<Detail>(1)?.details),
            None => Ok(Data(None)),
        }
    })?;
    area.waiting("pix.delegations.catch_up", |call| async move {
        let only = (!call.raw(0).is_nil()).then(|| id_of(&call)).transpose()?;
        wait::until_current(&call.directory().paths, &*call.scope.runtime.state()?, only.as_deref()).await
    })?;
    area.waiting("pix.delegations.wait", wait)?;
    area.waiting("pix.delegations.changes", |call| async move {
        area::iterator(&call.lua, Feed::open(&call.directory().paths)?, async |feed| {
            feed.changed().await;
            Ok(Some(true))
        })
    })?;
    super::delegation_changes::register(&area)
}

/// What a user would type, or a delegation that the API returned.
fn id_of(call: &Call) -> Result<String> {
    if let Some(delegation) = call.exact_target(0)? {
        return Ok(delegation.id.0);
    }
    let caller = call.directory().caller.as_ref().map(|caller| &caller.id);
    Ok(labels::require(&*call.scope.runtime.state()?, &call.target(0)?, caller)?.id)
}

fn shown(call: &Call, id: &str, with_details: bool) -> Result<Data<Option<Value>>> {
    call.scope.runtime.with_delegations(|work| view::one(work.paths, work.db, id, with_details)).map(Data)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Detail {
    details: bool,
}

async fn wait(call: Call) -> Result<Data<Option<Value>>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        goal: Goal,
        outwait_budget: bool,
        timeout: Option<Span>,
    }
    let (id, Options { goal, outwait_budget, timeout }) = (id_of(&call)?, call.options(1)?);
    let note = |text: &str| call.scope.note(text);
    let observer = call.scope.observer(&note, timeout.map(|span| span.0));
    wait::until(&call.directory().paths, &id, goal, outwait_budget, &observer).await?;
    shown(&call, &id, false)
}
