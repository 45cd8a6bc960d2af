//! Notices a workflow whose process has died without a word. A backlog gets a new one, unless everything has died.

use jiff::Timestamp;

use super::link::{self, Environment, Origin};
use super::{ENVIRONMENT_WAIT, Runner, Watchlist};
use crate::base::error::Result;
use crate::base::log;
use crate::base::process::Process;
use crate::state::db::Database;
use crate::state::workflow::{State, Workflow, Workflows};
use crate::work::backlog;
use crate::work::delegations::Delegations;
use crate::work::rules::Delegation;

impl Runner {
    /// Returns the ids of those that are running.
    pub(super) fn watch_workflows(
        &self,
        db: &Database,
        active: &[Delegation],
        watchlist: &mut Watchlist,
    ) -> Result<Vec<String>> {
        let (work, mut running) = (Delegations { paths: &self.paths, db }, Vec::new());
        for workflow in Workflows(db).unfinished()? {
            if let Some(process) = workflow.process.clone().filter(|_| workflow.state == State::Running) {
                watchlist.processes.push(process);
            } else if workflow.jobs.is_none() || !self.revives(work, &workflow, active, watchlist) {
                work.change(|| match Workflows(db).with_id(&workflow.id)? {
                    Some(latest)
                        if (latest.state, &latest.process) == (workflow.state, &workflow.process) =>
                    {
                        Workflows(db).put(&self.paths, &Workflow { state: State::Interrupted, ..latest })
                    }
                    _ => Ok(()),
                })?;
                continue;
            }
            running.push(workflow.id);
        }
        self.backlog_times.borrow_mut().retain(|id, _| running.contains(id));
        Ok(running)
    }

    /// Whether the backlog has got a new process, or may yet get one.
    fn revives(
        &self,
        work: Delegations,
        backlog: &Workflow,
        active: &[Delegation],
        watchlist: &mut Watchlist,
    ) -> bool {
        let now = Timestamp::now();
        let mut times = self.backlog_times.borrow_mut();
        let is_recent = times.get(&backlog.id).is_some_and(|since| now < *since + ENVIRONMENT_WAIT);
        match self.environment_of(backlog, active) {
            // A process that fails at its start is not replaced at full speed.
            Some(_) if is_recent && backlog.process.is_some() && backlog.updated_at >= times[&backlog.id] => {
            }
            Some(environment) => {
                times.insert(backlog.id.clone(), now);
                self.server.changed.notify_one();
                return backlog::revive(work, backlog, &environment).map_err(log::failure).is_ok();
            }
            None => {
                times.retain(|id, since| *id != backlog.id || *since > backlog.updated_at);
                if now >= *times.entry(backlog.id.clone()).or_insert(now) + ENVIRONMENT_WAIT {
                    return false;
                }
            }
        }
        watchlist.timers.push(times[&backlog.id] + ENVIRONMENT_WAIT);
        true
    }

    /// Another's will do if the backlog had ended and has begun to move again, or if one of its programs has lived on.
    fn environment_of(&self, backlog: &Workflow, active: &[Delegation]) -> Option<Environment> {
        let environments = self.server.environments.borrow();
        let vouches = |task: &&Delegation| {
            let has_lived_on = task.program.as_ref().is_some_and(Process::is_running);
            task.backlog() == Some(&backlog.id) && (backlog.process.is_none() || has_lived_on)
        };
        // A command that waits for the backlog lends as its host.
        environments.first(&[&backlog.id], &[Origin::Starter, Origin::Host]).or_else(|| {
            let task = active.iter().find(vouches)?;
            environments.stand_in(task, Some(&link::project_of(&self.paths, task.folder()?)), true).ok()
        })
    }
}
