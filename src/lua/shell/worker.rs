//! `pix host --worker TASK`: carries out one task of the runner.

use tokio::task::LocalSet;

use super::Shell;
use crate::base::error::Result;
use crate::base::signals;
use crate::lua::effects::HANDLER_TIME;
use crate::work::runner::worker::Task;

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
        signals::run_until_signal(async {
            tasks.run_until(working).await?;
            // What the handlers have left running.
            let _ = tokio::time::timeout(HANDLER_TIME, tasks).await;
            Ok(())
        })?
    }
}
