//! Ends the program on SIGINT, SIGTERM or SIGHUP, even when the main thread is stuck.

use std::cell::Cell;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::LocalSet;

use super::error::{Context, Result};

const TIME_TO_NOTICE: Duration = Duration::from_millis(300);
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(5);

static CLEAN_UP: OnceLock<fn()> = OnceLock::new();

thread_local! {
    static FOR_CLEAN_UP: Cell<Option<Runtime>> = const { Cell::new(None) };
}

/// Runs tasks on the calling thread alone.
pub fn executor() -> Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start".into())
}

/// A signal drops `work`, which lets it clean up, and then ends the program.
pub fn run_until_signal<T>(work: impl Future<Output = T>) -> Result<T> {
    let (executor, signal) = (executor()?, termination().context(|| "cannot start".into())?);
    let mut work = Box::pin(work);
    let outcome = executor.block_on(async {
        tokio::select! {
            biased;
            signal = signal => Err(signal),
            result = &mut work => Ok(result),
        }
    });
    let handle = executor.handle().clone();
    let _context = handle.enter();
    match outcome {
        Ok(result) => {
            drop(work);
            // Dropping it would wait for blocking work that nobody wants any more.
            executor.shutdown_background();
            Ok(result)
        }
        Err(signal) => {
            FOR_CLEAN_UP.set(Some(executor));
            drop(work);
            exit(signal)
        }
    }
}

/// A destructor cannot wait. So while a signal drops the work, this runs `step` to its end before it returns.
pub async fn also_in_clean_up<T>(step: impl Future<Output = T>) -> T {
    let Some(executor) = FOR_CLEAN_UP.take() else { return step.await };
    let result = LocalSet::new().block_on(&executor, step);
    FOR_CLEAN_UP.set(Some(executor));
    result
}

/// Resolves to the first signal. The caller then has a moment to clean up and call `exit`.
fn termination() -> io::Result<impl Future<Output = i32>> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let (announce, announced) = oneshot::channel();
    let (notice, noticed) = mpsc::channel();
    thread::Builder::new().name("signals".into()).spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let _ = announce.send(signal);
        if noticed.recv_timeout(TIME_TO_NOTICE).is_ok() {
            thread::spawn(move || {
                thread::sleep(TIME_TO_CLEAN_UP);
                exit(signal)
            });
            // A second Ctrl+C does not wait. A terminal that closes may send SIGHUP twice.
            signals.forever().find(|again| *again == SIGINT);
        }
        exit(signal);
    })?;
    Ok(async move {
        let Ok(signal) = announced.await else { return std::future::pending().await };
        let _ = notice.send(());
        signal
    })
}

/// Runs `clean_up` when a signal ends the program, even if the main thread is stuck and runs no destructors.
pub fn before_exit(clean_up: fn()) {
    CLEAN_UP.get_or_init(|| clean_up);
}

/// For quick work before the program's real work, with no handling of signals.
pub fn run_briefly<T>(work: impl Future<Output = T>) -> Result<T> {
    Ok(executor()?.block_on(work))
}

fn exit(signal: i32) -> ! {
    exit_with(128 + signal)
}

/// Ends the program from any thread, also while the main one is stuck.
pub fn exit_with(code: i32) -> ! {
    CLEAN_UP.get().inspect(|clean_up| clean_up());
    super::children::end_all();
    // Not `process::exit`, which takes locks that a stuck thread may hold.
    signal_hook::low_level::exit(code)
}
