//! Lua that runs beside its caller: tasks and timers.

use std::rc::Rc;
use std::time::Duration;

use mlua::{Function, MultiValue};
use tokio::task::spawn_local;
use tokio::time::{Instant, MissedTickBehavior};

use super::scope::Scope;
use super::task_handle::Task;

/// A lasting task goes on when its caller is cancelled, and when its plugin is reloaded.
pub fn spawn(scope: &Scope, function: Function, is_lasting: bool) -> Rc<Task> {
    let task = if is_lasting { Rc::default() } else { Task::within(&scope.cancelled) };
    let (scope, handle) = (Scope { cancelled: task.cancelled.clone(), ..scope.clone() }, task.clone());
    spawn_local(async move {
        tokio::select! {
            biased;
            () = task.cancelled.cancelled() => {}
            () = scope.outdated(), if !is_lasting => {}
            outcome = scope.call(&function, ()) => drop(task.outcome.set(outcome)),
        }
        task.finished.cancel();
        let (Some(Err(error)), Some(ended)) = (task.outcome.get(), &scope.ended) else { return };
        // The call that started the task may still wait for it and handle the error, so report only after
        // that call has ended.
        ended.cancelled().await;
        if !task.is_awaited.get() {
            scope.report("a task", error);
        }
    });
    handle
}

/// Ticks never overlap, and one that fails does not stop the rest.
pub fn repeat(scope: &Scope, task: Rc<Task>, period: Duration, function: Function) {
    let scope = Scope { cancelled: task.cancelled.clone(), ..scope.clone() };
    spawn_local(async move {
        let mut ticks = tokio::time::interval_at(Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let ticking = async {
            loop {
                tokio::select! {
                    biased;
                    () = scope.outdated() => break,
                    _ = ticks.tick() => {}
                }
                if let Err(error) = (Scope { ended: None, ..scope.clone() }).call(&function, ()).await {
                    scope.report("a timer", &error);
                }
                tokio::task::yield_now().await;
            }
        };
        task.cancelled.run_until_cancelled(ticking).await;
        let _ = task.outcome.set(Ok(MultiValue::new()));
        task.finished.cancel();
    });
}
