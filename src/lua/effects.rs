//! Has the plugins carry out a delegation's effects, and hear of the changes of delegations and workflows.

use std::env;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::commands::context;
use super::json::Data;
use super::loader::Need;
use super::runtime::Runtime;
use super::scope::{Scope, Via};
use crate::base::error::{Error, Result};
use crate::state::announcements::{Announcement, Announcements};
use crate::window::environment::PROGRAM_FLAGS_VARIABLE;
use crate::work::delegations::Delegations;
use crate::work::rules::{Delegation, Effect, Event};

pub const EFFECT_EVENT: &str = "delegation_effect";
/// For a handler of `delegation` or `workflow`, which the later changes of the same one wait for.
pub const HANDLER_TIME: Duration = Duration::from_secs(600);

/// A call that carries out an effect itself. The handlers run as part of it, and speak to its user.
pub struct Asker<'a> {
    pub scope: &'a Scope,
    /// More arguments for the program that it starts.
    pub args: Option<Value>,
}

impl Runtime {
    pub fn with_delegations<T>(&self, work: impl FnOnce(Delegations) -> Result<T>) -> Result<T> {
        work(Delegations { paths: &self.directory.paths, db: &*self.state()? })
    }

    pub fn report_event(&self, id: &str, event: Event) -> Result<Option<Delegation>> {
        self.with_delegations(|work| work.apply(id, event))
    }

    /// Call it with the effect's lock. Without an `asker`, this is a worker.
    pub async fn carry_out(
        self: &Rc<Self>,
        id: &str,
        effect: &Effect,
        asker: Option<Asker<'_>>,
    ) -> Result<()> {
        let is_due = || self.with_delegations(|work| work.is_due(id, effect));
        if !is_due()? {
            return Ok(());
        }
        let listeners = self.listeners(&self.plugins(Need::Event(EFFECT_EVENT)), EFFECT_EVENT);
        if listeners.is_empty() {
            return Err(Error::failed("no plugin carries out delegations")
                .hint("The plugin `delegate` is switched off."));
        }
        let mut payload = json!(effect);
        payload["delegation"] = id.into();
        let caller = asker.as_ref().map(|asker| asker.scope);
        payload["args"] = match &asker {
            Some(asker) => json!(asker.args),
            None => {
                env::var(PROGRAM_FLAGS_VARIABLE).ok().and_then(|flags| flags.parse().ok()).unwrap_or_default()
            }
        };
        for listener in listeners {
            let in_call = |caller: &Scope| Scope { plugin: listener.scope.plugin.clone(), ..caller.clone() };
            let scope = caller.map_or_else(|| listener.scope.clone(), in_call);
            let via = caller.map_or(Via::Event, |caller| caller.origin);
            scope.call(&listener.handler.function, (Data(&payload), context(&scope, via)?)).await?;
        }
        self.report_event(id, Event::Finished(effect.clone()))?;
        match is_due()? {
            true => Err(Error::failed(format!("no plugin has reported on the effect {effect:?}"))),
            false => Ok(()),
        }
    }

    /// A change is removed after its handlers have run, so after a crash they may hear of it again.
    pub async fn announce_changes(self: &Rc<Self>, subject: &str) -> Result<()> {
        while let Some(Announcement { seq, event, payload }) =
            Announcements(&*self.state()?).first(subject)?
        {
            let listeners = self.listeners(&self.plugins(Need::Event(&event)), &event);
            for (listener, payload) in
                listeners.iter().filter_map(|listener| Some((listener, payload.as_ref()?)))
            {
                if let Err(error) = listener.call(Data(payload), Some(HANDLER_TIME)).await {
                    listener.report(&error);
                }
            }
            Announcements(&*self.state()?).remove(seq)?;
        }
        Ok(())
    }
}
