//! `pix.step`, and the ids by which a step that runs again finds what it started before.

use std::time::Instant;

use mlua::{Function, MultiValue, Value};

use super::json::{self, Nulls};
use super::scope::Scope;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::client::mail::mailbox;
use crate::state::db;
use crate::state::mail::MessageId;
use crate::state::session::SessionId;
use crate::state::workflow::{Place, Step, Workflows};
use crate::ui;
use crate::work::feed;

pub async fn run(scope: &Scope, name: &str, function: &Function) -> Result<MultiValue> {
    let (runtime, lua) = (&scope.runtime, &scope.runtime.vm.lua);
    let Some(attempt) = runtime.attempt.get() else { return scope.call(function, ()).await };
    let mut step = attempt.journal.borrow_mut().enter(&scope.place, name);
    let store = async |step: &Step| {
        db::patiently(Instant::now(), || {
            Workflows(&*runtime.state()?).put_step(&attempt.workflow.borrow(), step)
        })
        .await
    };
    let shown = text::one_line(name);
    if step.results.is_none() {
        // Without a pause, so that steps are stored in the order of their keys.
        let db = runtime.state()?;
        attempt.workflow.borrow_mut().step = Some(shown.clone());
        Workflows(&db).put_step(&attempt.workflow.borrow(), &step)?;
        feed::tell_followers(&runtime.directory.paths);
        ui::note(&format!("Step {shown}"));
        let inside = Scope {
            place: Place { step: Some(step.key.as_str().into()), ..Place::default() },
            ..scope.clone()
        };
        let results = inside.call(function, ()).await?;
        let unfit = |why| Error::failed(format!("the step {shown} cannot be stored: {why}"));
        step.results = Some(
            results.iter().map(|value| json::from_lua(lua, value).map_err(unfit)).collect::<Result<_>>()?,
        );
        store(&step).await.map_err(|error| error.within(&format!("the step {shown} cannot be stored")))?;
    } else {
        ui::note(&format!("Step {shown} is done already"));
    }
    // Through JSON also the first time, so that a script behaves the same when it is resumed.
    let restored = step.results.iter().flatten().map(|stored| match stored {
        serde_json::Value::Null => Ok(Value::Nil),
        stored => json::to_lua(lua, stored, Nulls::AsNil),
    });
    Ok(restored.collect::<mlua::Result<_>>()?)
}

/// None outside a workflow's step.
pub fn stable_id(scope: &Scope, subject: &str) -> Option<String> {
    Some(scope.runtime.attempt.get()?.journal.borrow_mut().stable_id(scope.place.step.as_ref()?, subject))
}

/// The id under which the step sent this text before, unless that message can never be answered.
pub fn message_id(scope: &Scope, to: &SessionId, text: &str) -> Result<Option<MessageId>> {
    let subject = format!("message/{to}/{text}");
    while let Some(id) = stable_id(scope, &subject).map(MessageId) {
        if !mailbox::has_failed(&scope.runtime.directory.paths, &id)? {
            return Ok(Some(id));
        }
    }
    Ok(None)
}
