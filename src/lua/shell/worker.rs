//! `pix host --worker TASK`: carries out one task of the runner.

use tokio::task::LocalSet;

use super::Shell;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::signals;
use crate::lua::effects::HANDLER_TIME;
use crate::work::runner::worker::Task;
use crate::work::wait;

impl Shell {
    pub fn work_on(&self, task: &Task) -> Result<()> {
        let (runtime, tasks) = (&self.runtime, LocalSet::new());
        runtime.is_worker.set(true);
        let working = async {
            let _lock = task.lock(&runtime.directory.paths).await?;
            match task {
                Task::Effect { delegation, effect } => runtime.carry_out(delegation, effect, None).await,
                Task::Announce { subject } => runtime.announce_changes(subject).await,
            }
        };
        let working = async {
            tasks.run_until(working).await?;
            // What the handlers have left running.
            let _ = tokio::time::timeout(HANDLER_TIME, tasks).await;
            Ok(())
        };
        signals::run_until_signal(async {
            tokio::select! {
                outcome = working => outcome,
                // The worker sees to this itself, because the runner that started it may have been killed.
                true = becomes_needless(&runtime.directory.paths, task) => Ok(()),
            }
        })?
    }
}

/// False at once for a task that always finishes what it has begun.
async fn becomes_needless(paths: &Paths, task: &Task) -> bool {
    let Some(effect) = task.effect().filter(|effect| effect.is_cancelled_when_needless()) else {
        return false;
    };
    wait::until_needless(paths, task.subject(), effect).await.is_ok()
}
