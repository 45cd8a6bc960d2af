//! Resumes a closed session in the background, once however many ask for it.

use std::fs;
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::xxh3_64;

use super::starting::Starting;
use super::{Plan, models};
use crate::base::error::{Error, Kind, Result};
use crate::base::lock::Lock;
use crate::base::paths::Paths;
use crate::base::waiting::{self, Deadline};
use crate::base::{files, json, text};
use crate::client::sessions::Directory;
use crate::client::sessions::catalog::Catalog;
use crate::state::live::record;
use crate::state::session::{Session, SessionId};

/// Longer than the other pix waits for its Pi.
const TURN_WAIT: Duration = Duration::from_secs(120);

/// The caller's `wishes` override what the session's file says, and `amend` can change the finished plan.
pub async fn wake(
    catalog: &Catalog,
    id: &SessionId,
    wishes: Plan,
    amend: impl AsyncFnOnce(Plan) -> Result<Plan>,
) -> Result<()> {
    let plan = async || {
        let plan = match catalog.resolve(id.as_str()).await {
            Ok(session) => plan_for(&catalog.directory, session, wishes).await?,
            // It had no message, and so no file.
            Err(error) if error.kind == Kind::Target && wishes.cwd.is_some() => {
                Plan { id: Some(id.clone()), ..wishes }
            }
            Err(error) => return Err(error),
        };
        amend(plan.checked(&catalog.directory.paths)?).await
    };
    let outcome = start_once(&catalog.directory, id, plan).await;
    outcome.map_err(|error| error.within("cannot wake the session"))
}

/// Returns when the session runs. `plan` is asked only if this caller is the one to start it.
pub async fn start_once(
    directory: &Directory,
    id: &SessionId,
    plan: impl AsyncFnOnce() -> Result<Plan>,
) -> Result<()> {
    let paths = &directory.paths;
    let is_running = || record::find(&paths.live(), |record| record.session.id == *id).is_some();
    let _turn = take_turn(paths, id).await?;
    // An earlier caller that gave up or was killed left this note, and the Pi that it started may still be on its way.
    let note = paths.launches().join(format!("waking-{:016x}", xxh3_64(id.as_str().as_bytes())));
    let earlier = fs::read(&note).ok().and_then(|note| serde_json::from_slice::<Starting>(&note).ok());
    let waking = async {
        let starting = match earlier.filter(Starting::is_running) {
            _ if is_running() => return Ok(()),
            Some(starting) => starting,
            None => {
                let plan = plan().await?;
                if is_running() {
                    return Ok(());
                }
                let starting = super::open(directory, &plan).await?;
                files::replace(&note, &json::line(&starting))?;
                starting
            }
        };
        starting.finish(directory).await.map(drop)
    };
    let outcome = waking.await;
    let _ = fs::remove_file(note);
    outcome
}

async fn take_turn(paths: &Paths, id: &SessionId) -> Result<Lock> {
    let (what, folder, name) = ("another pix to wake the session", paths.locks(), format!("wake {id}"));
    let deadline = Deadline { since: Instant::now(), timeout: TURN_WAIT };
    let taken =
        Deadline::bound(Some(deadline), what, waiting::said(what, Lock::acquire(&folder, &name))).await;
    taken.map_err(|late| late.hint(files::MAY_BE_SUSPENDED))?
}

/// Checks the folder and the model first. Pi would stop to ask about a missing folder, and would silently
/// replace a missing model.
async fn plan_for(directory: &Directory, session: Session, wishes: Plan) -> Result<Plan> {
    let Session { id, name, cwd, file, model, short_id, .. } = session;
    let cwd = wishes.cwd.clone().or(cwd).unwrap_or_default();
    if !cwd.is_dir() {
        return Err(Error::failed(format!("its folder is gone: {}", text::one_line(&cwd.to_string_lossy())))
            .hint("Make that folder again, or go on elsewhere with `pi --fork`."));
    }
    if let Some(model) = model {
        let checked = models::check(directory, &model, &cwd).await;
        checked.map_err(|error| {
            Error::failed(error.message).hint(format!("`pix resume {short_id}` opens it with another model."))
        })?;
    }
    Ok(Plan { id: Some(id), name: name.or(Some(short_id)), cwd: Some(cwd), resumes: file, ..wishes })
}
