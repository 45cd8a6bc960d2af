//! Resumes a closed session in the background, once however many ask for it.

use jiff::Timestamp;

use super::{Plan, Plugins, carrying, models, start_once};
use crate::base::error::{Error, Kind, Result};
use crate::base::paths::{self, Paths};
use crate::base::text;
use crate::client::sessions::Directory;
use crate::client::sessions::catalog::Catalog;
use crate::harness;
use crate::state::db;
use crate::state::session::{Session, SessionId};
use crate::state::session_limits::Limits;

/// The caller's `overrides` override what the session's file says.
pub async fn wake(
    catalog: &Catalog,
    id: &SessionId,
    overrides: Plan,
    plugins: &dyn Plugins,
    note: &dyn Fn(&str),
) -> Result<()> {
    let planning = async || plan(catalog, id, overrides, plugins, note).await;
    let outcome = start_once(&catalog.directory, id, plugins, planning).await;
    outcome.map(drop).map_err(|error| error.within("cannot wake the session"))
}

/// How to start a closed session as it last ran.
pub(super) async fn plan(
    catalog: &Catalog,
    id: &SessionId,
    overrides: Plan,
    plugins: &dyn Plugins,
    note: &dyn Fn(&str),
) -> Result<Plan> {
    let paths = &catalog.directory.paths;
    let plan = match catalog.resolve(id.as_str()).await {
        Ok(session) => {
            let session = catalog.restored(session)?;
            let overrides = Plan { harness: session.harness, resumes: session.file.clone(), ..overrides };
            let (overrides, closed_at) = as_last_started(paths, id, overrides, plugins, note)?;
            harness::of(session.harness)?.launcher.check_closed(paths, &session, closed_at).await?;
            return plan_for(&catalog.directory, session, overrides, plugins).await;
        }
        // It had no message, and so no file.
        Err(error) if error.kind == Kind::Target && overrides.cwd.is_some() => {
            Plan { id: Some(id.clone()), ..as_last_started(paths, id, overrides, plugins, note)?.0 }
        }
        Err(error) => return Err(error),
    };
    plan.checked(&catalog.directory.paths)?.amended(plugins).await
}

/// Like `wake`, for a session that is known by its file. As with `pi --session`, Pi replaces a model that is gone.
pub async fn open_file(
    directory: &Directory,
    session: &Session,
    overrides: Plan,
    plugins: &dyn Plugins,
    note: &dyn Fn(&str),
) -> Result<()> {
    let plan = async || {
        let (overrides, closed_at) =
            as_last_started(&directory.paths, &session.id, overrides, plugins, note)?;
        harness::of(session.harness)?.launcher.check_closed(&directory.paths, session, closed_at).await?;
        let Session { id, name, cwd, file, .. } = session.clone();
        plugins
            .amend(Plan { id: Some(id), name, cwd, resumes: file, ..overrides }.checked(&directory.paths)?)
            .await
    };
    start_once(directory, &session.id, plugins, plan).await.map(drop)
}

/// Adds the session's recorded limits. Also returns when its last host ended.
pub fn as_last_started(
    paths: &Paths,
    id: &SessionId,
    overrides: Plan,
    plugins: &dyn Plugins,
    note: &dyn Fn(&str),
) -> Result<(Plan, Option<Timestamp>)> {
    let earlier = Limits::read(&*db::open(paths)?, id)?.unwrap_or_default();
    let (closed_at, left_out) = (earlier.closed_at, earlier.left_out.clone());
    let inheritance =
        carrying::for_wake(earlier, overrides.harness, overrides.resumes.as_deref(), &overrides.args)?;
    carrying::check(&inheritance.lost, "it", plugins.allows_unguarded()).map_err(|refusal| {
        refusal.hint(format!("Open it yourself, with the flags that it needs. {}", carrying::ALLOW))
    })?;
    let left_out = left_out.iter().filter(|flag| !carrying::is_given(flag, &overrides.args));
    for missing in left_out
        .map(|flag| format!("{flag}, whose value may be a secret and is not stored"))
        .chain(inheritance.lost.clone())
    {
        note(&format!("The session starts without {missing}."));
    }
    Ok((Plan { inheritance, ..overrides }, closed_at))
}

async fn plan_for(
    directory: &Directory,
    session: Session,
    overrides: Plan,
    plugins: &dyn Plugins,
) -> Result<Plan> {
    let Session { id, name, cwd, file, model, short_id, harness, .. } = session;
    let cwd = overrides.cwd.clone().or(cwd).unwrap_or_default();
    let name = name.or_else(|| Some(short_id.clone()));
    // Before the checks, because a handler may make the folder again, or add the model's provider.
    let plan = Plan { harness, id: Some(id), name, cwd: Some(cwd), resumes: file, ..overrides }
        .amended(plugins)
        .await?;
    check(directory, &plan, model.as_deref(), &short_id).await?;
    plan.checked(&directory.paths)
}

/// Pi would stop to ask about a missing folder, and would silently replace a missing model.
pub(super) async fn check(
    directory: &Directory,
    plan: &Plan,
    model: Option<&str>,
    short_id: &str,
) -> Result<()> {
    let cwd = paths::expand(&plan.cwd.clone().unwrap_or_default(), &directory.paths.home);
    if !cwd.is_dir() {
        return Err(Error::failed(format!("its folder is gone: {}", text::one_line(&cwd.to_string_lossy())))
            .hint(format!(
                "Make that folder again, or go on elsewhere with `pix delegate --from {short_id} TASK`."
            )));
    }
    let Some((model, catalogue)) = model.zip(harness::of(plan.harness)?.models) else { return Ok(()) };
    let extensions = catalogue.flags_that_matter(&plan.inheritance.flags, &plan.args);
    models::check(directory, model, &cwd, &extensions).await.map_err(|error| {
        Error::failed(error.message).hint(format!("`pix resume {short_id}` opens it with another model."))
    })
}
