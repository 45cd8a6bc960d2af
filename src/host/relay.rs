//! Carries RPC commands to Pi, and its responses and events back, byte for byte and in order.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::json;
use tokio::task::spawn_local;

use super::outbox::Outbox;
use super::{Host, moves};
use crate::base::error::{Error, Result};
use crate::base::json;
use crate::client::protocol::{MOVES, Request};
use crate::client::relayed;

/// Between the records of one line from the bridge. JSON cannot hold it.
const SEPARATOR: u8 = 0x1e;

pub fn command(host: &Rc<Host>, request: Request, outbox: &Outbox) {
    #[derive(Deserialize)]
    struct Typed {
        r#type: String,
    }
    let Some(line) = request.lenient::<String>("command").or_else(|| request.raw("command").map(Into::into))
    else {
        return outbox.respond("rpc", request.id, Err(Error::usage("Missing command")));
    };
    if json::parse::<Typed>(line.as_bytes()).is_ok_and(|command| MOVES.contains(&command.r#type.as_str())) {
        let (host, outbox) = (host.clone(), outbox.clone());
        spawn_local(async move {
            match moves::carry_out(&host, &line).await {
                Ok((response, to)) => outbox.send_lines(
                    relayed::response(request.id.as_deref(), &response.to_string(), to.as_ref()).into(),
                ),
                Err(error) => outbox.respond("rpc", request.id, Err(error)),
            }
        });
        return;
    }
    let mut calls = host.calls.borrow_mut();
    calls.last += 1;
    let call = calls.last;
    calls.pending.insert(call, (outbox.clone(), request.id));
    host.link.notify("rpc", json!({ "call": call, "line": line }));
}

/// `line` is `<channel> <records>`. The channel is `all`, `job`, or the number of a call.
pub fn receive(host: &Host, line: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(line);
    let (channel, records) =
        text.split_once(' ').ok_or_else(|| Error::failed("unreadable record from the bridge"))?;
    let each = records.split(char::from(SEPARATOR));
    match channel {
        "all" => host.subscriptions.borrow().relay(each),
        "job" => host.jobs.relay(each),
        call => {
            let caller = call.parse().ok().and_then(|call| host.calls.borrow_mut().pending.remove(&call));
            let Some((outbox, id)) = caller else { return Ok(()) };
            // In place of Pi's response, the bridge may send a string that says why the command failed.
            match records.starts_with('"').then(|| json::parse::<String>(records.as_bytes())) {
                Some(reason) => outbox.respond("rpc", id, Err(Error::failed(reason.unwrap_or_default()))),
                None => outbox.send_lines(relayed::response(id.as_deref(), records, None).into()),
            }
        }
    }
    Ok(())
}
