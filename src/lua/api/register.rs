//! Extension points: events, socket requests and checks.

use super::area::Area;
use super::call::{Call, WaitOptions};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::client::protocol::CORE_REQUESTS;
use crate::lua::events::{FROM_HOST, FROM_PI};
use crate::lua::plugin::Handler;

pub fn register(pix: &Area) -> Result<()> {
    pix.function("pix.on", on)?;
    pix.function("pix.handle", handle)?;
    pix.function("pix.check", check)
}

fn handler(call: &Call, name_of_first: &str) -> Result<Handler> {
    let timeout = call.options::<WaitOptions>(2)?.timeout.map(|span| span.0);
    Ok(Handler { name: call.get(0, name_of_first)?, function: call.function(1, "fn")?, timeout })
}

fn on(call: Call) -> Result<()> {
    let handler = handler(&call, "event")?;
    let events = [FROM_HOST, FROM_PI].concat();
    if !events.contains(&handler.name.as_str()) {
        let hint = text::did_you_mean(&handler.name, events.iter().copied());
        let hint = hint.or_else(|| Some(format!("The events are: {}.", events.join(", "))));
        return Err(Error { hint, ..call.bad("event", format!("there is no event `{}`", handler.name)) });
    }
    call.registered()?.events.push(handler);
    Ok(())
}

fn handle(call: Call) -> Result<()> {
    let handler = handler(&call, "type")?;
    if handler.timeout.is_some() {
        return Err(call.bad("opts", "it is the one who asks that sets a timeout"));
    }
    let requests = &mut call.registered()?.requests;
    if CORE_REQUESTS.contains(&handler.name.as_str())
        || requests.iter().any(|other| other.name == handler.name)
    {
        return Err(call.bad("type", format!("`{}` is already handled", handler.name)));
    }
    requests.push(handler);
    Ok(())
}

fn check(call: Call) -> Result<()> {
    let handler = handler(&call, "name")?;
    call.registered()?.checks.push(handler);
    Ok(())
}
