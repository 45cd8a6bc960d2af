//! `pix.backlogs`, on which the command `backlog` is built.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::area::Area;
use super::call::Call;
use super::delegation_changes::New;
use super::workflows::describe;
use crate::base::duration::Span;
use crate::base::error::Result;
use crate::base::json;
use crate::client::budget;
use crate::lua::json::Data;
use crate::state::ledger;
use crate::state::workflow::Workflows;
use crate::work::backlog::{self, Order};
use crate::work::workflow;

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.backlogs")?;
    area.function("pix.backlogs.of_file", |call| {
        let db = call.scope.runtime.state()?;
        let found = backlog::of_file(&Workflows(&db), &call.get::<String>(0, "file")?)?;
        let items_of = |found| call.scope.runtime.with_delegations(|work| backlog::items(work, found));
        let items = found.as_ref().map(items_of).transpose()?;
        Ok((
            Data(found.map(|found| describe(&call, &found)).transpose()?),
            Data(json!(items.unwrap_or_default())),
        ))
    })?;
    area.waiting("pix.backlogs.submit", submit)?;
    area.waiting("pix.backlogs.wait", wait)
}

async fn wait(call: Call) -> Result<Data<Value>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        timeout: Option<Span>,
    }
    let found = workflow::find(&*call.scope.runtime.state()?, &call.get::<String>(0, "name")?)?;
    let (note, what) = (|text: &str| call.scope.note(text), format!("the backlog {}", found.name));
    let observer = call.scope.observer(&note, call.options::<Options>(1)?.timeout.map(|span| span.0));
    tokio::select! {
        biased;
        ended = backlog::until_ended(&call.directory().paths, &found.id) => describe(&call, &ended?).map(Data),
        error = observer.gives_up(&what) => Err(error),
    }
}

async fn submit(call: Call) -> Result<Data<Value>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Given {
        file: String,
        name: String,
        cwd: PathBuf,
        jobs: u32,
        budget: Option<f64>,
        flags: Option<Value>,
        #[serde(deserialize_with = "json::list")]
        tasks: Vec<(String, New)>,
        #[serde(deserialize_with = "json::list")]
        orders: Vec<(String, Vec<String>)>,
        #[serde(deserialize_with = "json::list")]
        dropped: Vec<String>,
    }
    call.scope.refuse_unless_person("start a backlog")?;
    let Given { file, name, cwd, jobs, budget, flags, tasks, orders, dropped } = call.get(0, "order")?;
    let task = |(key, new): (String, New)| {
        let (delegation, texts) = new.into_parts();
        (key, delegation, texts)
    };
    let (budget, tasks) = (ledger::check_limit(budget)?, tasks.into_iter().map(task).collect());
    let order = Order { file, name, cwd, jobs, budget, flags, tasks, orders, dropped };
    let submitted = backlog::submit(call.directory(), order).await?;
    if budget.is_some() {
        budget::tell_sessions(call.directory()).await?;
    }
    describe(&call, &submitted).map(Data)
}
