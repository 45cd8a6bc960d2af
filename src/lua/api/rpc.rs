//! `pix.rpc`: Pi's own protocol, on any running session.

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::area::{self, Area};
use super::call::{Call, WaitOptions};
use super::talk::{self, REQUEST_TIMEOUT};
use crate::base::duration::Span;
use crate::base::error::Result;
use crate::base::json;
use crate::client::job::{self, Outcome};
use crate::client::rpc::{self, Events};
use crate::harness::prompts;
use crate::lua::json::Data;
use crate::state::session::SessionId;

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.rpc")?;
    area.waiting("pix.rpc.call", call)?;
    area.waiting("pix.rpc.events", events)?;
    area.waiting("pix.rpc.prompt", prompt)
}

async fn call(call: Call) -> Result<(Data<Json>, Data<Option<SessionId>>)> {
    let command: Map<String, Json> = call.get(1, "command")?;
    let timeout = call.options::<WaitOptions>(2)?.timeout.map_or(REQUEST_TIMEOUT, |span| span.0);
    let (data, moved_to) = rpc::call(
        &call.directory().paths,
        call.peer_for("rpc", Some(timeout)).await?,
        command.into(),
        timeout,
    )
    .await?;
    Ok((Data(data), Data(moved_to)))
}

async fn events(call: Call) -> Result<area::Iterator> {
    let events = Events::open(&call.directory().paths, call.peer(None).await?).await?;
    area::iterator(&call.lua, events, async |events| events.next().await)
}

async fn prompt(call: Call) -> Result<Data<Outcome>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        input: String,
        #[serde(deserialize_with = "json::list")]
        files: Vec<String>,
        wake: bool,
        timeout: Option<Span>,
    }
    let (Options { input, files, wake, timeout }, paths) = (call.options(2)?, &call.directory().paths);
    let prompts = prompts::build(call.list(1, "prompts")?, &input, &files, &paths.home)?;
    let listener = Some(call.raw(3)).filter(|value| !value.is_nil());
    let listener = listener.map(|value| call.as_function(value, "on_record")).transpose()?;
    let call = &call;
    let on_record = listener.map(|listener| {
        async move |record: &[u8]| call.scope.call(&listener, call.lua.create_string(record)?).await.map(drop)
    });
    let note = |text: &str| call.scope.note(text);
    let sender = talk::sender(call, &note, timeout);
    call.scope.check_reach(None, "prompt")?;
    let (peer, hops) = sender.reach(&call.target(0)?, wake).await?;
    job::run(paths, peer, (prompts, hops), on_record, &sender.observer).await.map(Data)
}
