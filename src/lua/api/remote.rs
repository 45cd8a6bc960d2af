//! `pix.remote`

use std::time::Duration;

use serde_json::Value;

use super::area::{Area, iterator};
use super::call::{Call, WaitOptions};
use crate::base::error::Result;
use crate::client::ssh::Machine;
use crate::lua::json::Data;

const TIMEOUT: Duration = Duration::from_secs(3);

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.remote")?;
    area.function("pix.remote.hosts", |call| {
        let runtime = &call.scope.runtime;
        Ok(Data(if runtime.is_for_another_machine.get() {
            Vec::new()
        } else {
            runtime.config().remote.hosts.clone()
        }))
    })?;
    area.waiting("pix.remote.call", call)?;
    area.waiting("pix.remote.stream", |call| async move {
        let stream = machine(&call)?.stream(&call.list(1, "args")?).await;
        iterator(&call.lua, stream, async |stream| match stream {
            Some(stream) => Ok(stream.next().await),
            None => Ok(None),
        })
    })
}

fn machine(call: &Call) -> Result<Machine> {
    Machine::new(&call.get::<String>(0, "host")?, &call.scope.runtime.config().remote)
}

async fn call(call: Call) -> Result<Data<Value>> {
    let timeout = call.options::<WaitOptions>(2)?.timeout.or(call.scope.runtime.config().remote.timeout);
    machine(&call)?.call(&call.list(1, "args")?, timeout.map_or(TIMEOUT, |span| span.0)).await.map(Data)
}
