//! What plugins add to the start of a session: their `launch` handlers, and their window layers.

use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::commands::{as_json, context};
use super::events::{ANSWER_TIME, Listener};
use super::json::{self, Nulls};
use super::loader::Need;
use super::runtime::Runtime;
use super::scope::Via;
use crate::base::error::{Context, Error, Result};
use crate::base::log::Level;
use crate::client::launch::{Plan, Plugins};
use crate::harness::{self, tool_limits};
use crate::window::layers::Layers;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    #[serde(deserialize_with = "crate::base::json::list")]
    args: Vec<String>,
    env: BTreeMap<String, String>,
}

#[async_trait(?Send)]
impl Plugins for Rc<Runtime> {
    /// A handler that fails stops the launch, since what it would have added may be a restriction.
    async fn amend(&self, mut plan: Plan) -> Result<Plan> {
        // The caller's arguments for another harness are no flags of Pi's, whatever they look like.
        let foreign = if harness::traits(plan.harness).takes_handlers_args { 0 } else { plan.args.len() };
        for Listener { scope, handler } in self.listeners(&self.plugins(Need::Event("launch")), "launch") {
            let amending = async {
                let event = json::to_lua(&self.vm.lua, &json!(plan), Nulls::AsNil)?;
                let args = (&event, context(&scope, Via::Event)?);
                let limit = handler.timeout.unwrap_or(ANSWER_TIME);
                let returned = scope.call_within(limit, &handler.function, args).await?.pop_front();
                let read = |value: &mlua::Value| {
                    let extras = serde_json::from_value::<Option<Extras>>(as_json(&self.vm.lua, value)?);
                    extras.map(Option::unwrap_or_default).context(|| "`args` and `env` hold text".into())
                };
                Ok::<_, Error>([
                    read(&event)?,
                    read(&returned.filter(|value| *value != event).unwrap_or_default())?,
                ])
            };
            let [edited, added] = amending.await.map_err(|error| {
                error.within(&format!("the launch handler of {} failed", scope.plugin.name()))
            })?;
            // What it has appended in place counts like what it returns.
            let appended = match edited.args.strip_prefix(&plan.args[..]) {
                Some(appended) => appended.to_vec(),
                None => {
                    plan.args = edited.args;
                    Vec::new()
                }
            };
            let for_pi = plan.args.split_off(foreign.min(plan.args.len()));
            plan.args.extend([appended, added.args].into_iter().fold(for_pi, tool_limits::joined));
            plan.env = edited.env.into_iter().chain(added.env).collect();
        }
        Ok(plan)
    }

    fn layers(&self) -> Layers {
        let (paths, configured) = (self.directory.paths.clone(), self.config().window.layer.clone());
        let runtime = self.clone();
        Layers { paths, configured, from_plugins: Box::new(move || runtime.window_layers()) }
    }

    fn allows_unguarded(&self) -> bool {
        self.config().delegation.allow_unguarded
    }

    fn warn(&self, text: &str) {
        self.say(text, Level::Warning);
    }
}
