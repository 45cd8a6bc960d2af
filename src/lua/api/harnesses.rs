//! `pix.harnesses`

use serde_json::{Map, Value, json};

use super::area::Area;
use crate::base::error::Result;
use crate::harness::{self, capability};
use crate::lua::json::Data;
use crate::state::session::Harness;

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.harnesses")?;
    area.function("pix.harnesses.list", |_| Ok(Data(harness::ids().map(describe).collect::<Vec<_>>())))?;
    area.waiting("pix.harnesses.require", |call| async move {
        harness::require(&call.catalog().resolve(&call.target(0)?).await?, call.get(1, "capability")?)
    })?;
    area.function("pix.harnesses.trusts", |call| {
        let (directory, launcher) = (call.directory(), harness::of(Harness::DEFAULT)?.launcher);
        Ok(launcher.trusts(&directory.paths, directory.current()?.as_ref(), &call.path(0, "folder")?))
    })?;
    area.function("pix.harnesses.get", |call| {
        Ok(Data(describe(call.get::<Option<Harness>>(0, "id")?.unwrap_or_default())))
    })
}

fn describe(id: Harness) -> Value {
    let entry =
        |(capability, _)| Some((json!(capability).as_str()?.into(), harness::can(id, capability).into()));
    let traits = harness::traits(id);
    json!({
        "id": id,
        "title": harness::title(id),
        "can": capability::ALL.into_iter().filter_map(entry).collect::<Map<_, _>>(),
        "lists_models": harness::of(id).is_ok_and(|adapter| adapter.models.is_some()),
        "resumes_anywhere": traits.resumes_anywhere,
        "splits_replies": traits.splits_replies,
        "permission_files": traits.permission_files,
        "rule_files": traits.rule_files,
    })
}
