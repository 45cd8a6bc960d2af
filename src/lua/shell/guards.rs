//! The user's guards, for a harness that does not load pix's bridge.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::LocalSet;

use super::Shell;
use crate::base::error::Result;
use crate::base::signals;
use crate::client::sessions::Caller;
use crate::client::{connection, protocol};
use crate::lua::loader::Need;
use crate::plugin::Origin;
use crate::state::live::Address;
use crate::state::session::SessionId;

/// Under the time after which the harness gives up on its hook, and runs the tool.
const VERDICT_WAIT: Duration = Duration::from_secs(120);

impl Shell {
    /// The user's and the projects' plugins that guard this event, whether or not they load.
    pub fn guards_of(&self, event: &str) -> Vec<String> {
        let plugins = self.runtime.plugins(Need::Event(event));
        let guarding = plugins.iter().filter(|plugin| {
            plugin.source.origin != Origin::Builtin
                && plugin.registered.borrow().guarded().any(|own| own == event)
        });
        let broken =
            self.runtime.broken_guards().into_iter().filter(|(_, own)| own == event).map(|(name, _)| name);
        guarding.map(|plugin| plugin.name().to_owned()).chain(broken).collect()
    }

    /// The outcome of a `tool_call`, from the session's host if it has one, since a guard may keep state there.
    pub fn judge(&self, session: &SessionId, call: Value) -> Result<Value> {
        let mut outcome = Value::Null;
        let judging = async {
            outcome = match self.runtime.directory.address_of(&Caller::of(session.clone()))? {
                Address::Running(mut peer) => {
                    let request = json!({ "type": protocol::JUDGE_CALL, "call": call });
                    let asking = async |client: &mut connection::Client| {
                        client.request_within(&request, VERDICT_WAIT).await
                    };
                    let answer =
                        connection::across_restarts(&self.runtime.directory.paths, &mut peer, asking).await;
                    answer.map_err(|failure| failure.about(&peer.session))?
                }
                Address::Closed(_) => self.runtime.judge_unasked(call).await,
            };
            Ok(())
        };
        signals::run_until_signal(LocalSet::new().run_until(judging))?.map(|()| outcome)
    }
}
