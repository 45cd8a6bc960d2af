//! Decides where, as whom and with which environment a task runs.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::sleep;

use super::environments::Environments;
use super::link::{self, Origin};
use super::worker::{Setting, Task};
use super::{ENVIRONMENT_WAIT, Runner};
use crate::base::error::Result;
use crate::client::sessions::Caller;
use crate::state::announcements::Announcements;
use crate::state::db;
use crate::state::workflow::{State, Workflows};
use crate::work::delegations::Delegations;
use crate::work::rules::{Delegation, Effect, Event};

const HOST_FIRST: [Origin; 3] = [Origin::Host, Origin::Starter, Origin::Command];
/// A merge runs in the user's checkout, and is not to see the variables of a delegate's session.
const STARTER_FIRST: [Origin; 3] = [Origin::Starter, Origin::Command, Origin::Host];

impl Runner {
    /// None if the task is no longer due.
    pub(super) async fn setting_for(&self, task: &Task) -> Result<Option<Setting>> {
        let (paths, id) = (&self.paths, task.subject());
        let Some(effect) = task.effect() else {
            let folder = Announcements(&*db::open(paths)?).folder(id)?.map(PathBuf::from);
            let pick = |all: &Environments| all.first(&[id], &HOST_FIRST).ok_or(());
            let environment = self.server.until_environment(sleep(ENVIRONMENT_WAIT), pick).await.ok();
            return Ok(Some(Setting { environment, folder, ..Setting::default() }));
        };
        let found = Delegations { paths, db: &*db::open(paths)? }.get(id)?;
        let Some(state) = found.filter(|state| state.effects().contains(effect)) else { return Ok(None) };
        let (folder, subjects) = (state.folder().cloned(), [id, state.subject()]);
        let project = folder.as_deref().map(|folder| link::project_of(paths, folder));
        if effect.starts_program() {
            return self.setting_for_start(state, effect, project).await;
        }
        // Checks, hooks and a teardown are the user's own code, which may need any variable.
        let (origins, patience) = match effect {
            Effect::Check { .. } => (HOST_FIRST, ENVIRONMENT_WAIT),
            Effect::Land { .. } | Effect::Publish { .. } | Effect::Close | Effect::Remove => {
                (STARTER_FIRST, ENVIRONMENT_WAIT)
            }
            Effect::Poll { .. } => (STARTER_FIRST, Duration::ZERO),
            _ => (HOST_FIRST, Duration::ZERO),
        };
        let pick = |all: &Environments| {
            all.first(&subjects, &origins).map_or_else(|| all.stand_in(&state, project.as_deref(), true), Ok)
        };
        let environment = self.server.until_environment(sleep(patience), pick).await.ok();
        Ok(Some(Setting {
            environment,
            folder,
            caller: Some(Caller::of(state.session.clone())),
            payer: None,
        }))
    }

    async fn setting_for_start(
        &self,
        state: Delegation,
        effect: &Effect,
        project: Option<PathBuf>,
    ) -> Result<Option<Setting>> {
        let pick = |all: &Environments| all.for_start(&state, project.as_deref());
        let patience = async {
            sleep(ENVIRONMENT_WAIT).await;
            while self.is_environment_coming(&state) {
                sleep(ENVIRONMENT_WAIT).await;
            }
        };
        match self.server.until_environment(patience, pick).await {
            Ok(environment) => {
                let caller = environment.caller.clone().or(state.assignment.parent.clone().map(Caller::of));
                let (folder, payer) = (state.folder().cloned(), state.assignment.payer.clone());
                Ok(Some(Setting { environment: Some(environment), folder, caller, payer }))
            }
            Err(reason) => {
                let event = match state.is_started_by_caller() {
                    true => Event::GaveUp { effect: effect.clone(), reason },
                    false => Event::LacksEnvironment { reason },
                };
                Delegations { paths: &self.paths, db: &*db::open(&self.paths)? }
                    .apply(&state.id, event)
                    .map(|_| None)
            }
        }
    }

    /// A backlog's process lends it as soon as it has connected.
    fn is_environment_coming(&self, state: &Delegation) -> bool {
        let backlog =
            state.backlog().and_then(|id| Workflows(&*db::open(&self.paths).ok()?).with_id(id).ok()?);
        backlog.is_some_and(|backlog| backlog.state == State::Running)
            && self.server.environments.borrow().first(&[state.subject()], &[Origin::Starter]).is_none()
    }
}
