//! `pix.step` and `pix.workflows`

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde::Deserialize;
use serde_json::{Value, json};

use super::area::Area;
use super::call::Call;
use crate::base::children;
use crate::base::error::{Context, Error, Result};
use crate::lua::json::Data;
use crate::lua::runtime::Surface;
use crate::lua::steps;
use crate::state::workflow::{Workflow, Workflows};
use crate::work::{backlog, workflow};

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.step", |call| async move {
        steps::run(&call.scope, &call.get::<String>(0, "name")?, &call.function(1, "fn")?).await
    })?;
    let area = pix.area("pix.workflows")?;
    area.function("pix.workflows.stable_id", |call| {
        Ok(steps::stable_id(&call.scope, &call.get::<String>(0, "subject")?))
    })?;
    area.function("pix.workflows.current", |call| {
        let own = call.scope.runtime.attempt.get().map(|attempt| describe(&call, &attempt.workflow.borrow()));
        own.transpose().map(Data)
    })?;
    area.function("pix.workflows.list", |call| {
        let all = call.readable("workflow", Workflows(&*call.scope.runtime.state()?).list()?);
        all.iter().map(|workflow| describe(&call, workflow)).collect::<Result<Vec<_>>>().map(Data)
    })?;
    area.function("pix.workflows.get", |call| {
        describe(&call, &workflow::find(&*call.scope.runtime.state()?, &name(&call)?)?).map(Data)
    })?;
    area.waiting("pix.workflows.stop", |call| async move {
        describe(&call, &workflow::stop(&call.directory().paths, &name(&call)?).await?).map(Data)
    })?;
    area.waiting("pix.workflows.forget", |call| async move {
        match workflow::forget(&call.directory().paths, &name(&call)?).await? {
            Some(forgotten) => describe(&call, &forgotten).map(Data),
            None => Ok(Data(json!({ "name": name(&call)? }))),
        }
    })?;
    area.waiting("pix.workflows.resume", resume)
}

fn name(call: &Call) -> Result<String> {
    call.get(0, "name")
}

pub fn describe(call: &Call, workflow: &Workflow) -> Result<Value> {
    Ok(Workflows(&*call.scope.runtime.state()?).describe(&call.directory().paths, workflow))
}

async fn resume(call: Call) -> Result<Data<Value>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        here: bool,
    }
    let (name, paths) = (name(&call)?, &call.directory().paths);
    let (Options { here }, found) = (call.options(1)?, workflow::find(&*call.scope.runtime.state()?, &name)?);
    if found.jobs.is_some() {
        call.scope.refuse_unless_person("resume a backlog")?;
        return describe(&call, &backlog::resume(paths, &found.id).await?).map(Data);
    } else if !here {
        return describe(&call, &workflow::detach(paths, &name, Stdio::null()).await?).map(Data);
    }
    let Surface::Shell { wants_json } = call.scope.runtime.surface else {
        return Err(Error::failed("only a shell command can hand its terminal to a workflow"));
    };
    children::end_all();
    Err(workflow::resume_command(paths, &name).args(wants_json.then_some("--json")).exec())
        .context(|| "cannot run pix".into())
}
