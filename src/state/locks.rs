//! Waits for a SQLite database that another connection has locked.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use crate::base::limits;
use crate::base::waiting::PollingWait;

/// Other pix processes hold a lock for less, so a wait this short is no sign of trouble.
pub const USUAL_WAIT: Duration = Duration::from_millis(200);

thread_local! {
    /// SQLite's busy handler is a plain function, so what it needs to know is kept here.
    static WAIT: RefCell<Option<PollingWait>> = const { RefCell::new(None) };
    static GIVE_UP_AT: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs `work`, whose statements fail if the database is still locked at `end`.
pub fn waiting_until<T>(end: Instant, work: impl FnOnce() -> T) -> T {
    let before = GIVE_UP_AT.replace(Some(end));
    let result = work();
    GIVE_UP_AT.set(before);
    result
}

/// The body of a busy handler. Returns whether SQLite should try again.
pub fn wait(attempts: i32, what: &str) -> bool {
    WAIT.with_borrow_mut(|polling| {
        polling.take_if(|_| attempts == 0);
        let polling = polling.get_or_insert_with(|| PollingWait::new(what));
        let has_time =
            GIVE_UP_AT.get().map_or(polling.elapsed() < limits::LOCK_WAIT, |end| Instant::now() < end);
        has_time && polling.block().is_ok()
    })
}
