//! Gives every wait a voice and an end: after a second it says what it waits for, and `--timeout` ends it.
//!
//! A wait that the user asked for, such as one for an answer, is `shown` on a terminal's progress line.
//! One that holds a command up, such as one for a lock, is a `PollingWait` and prints a line wherever stderr goes.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::error::{Error, Kind, Result};
use super::{duration, text};

/// A shorter wait is not mentioned, and a `PollingWait` that short is not ended by a deadline.
pub const QUIET: Duration = Duration::from_secs(1);
const SLOWEST_LOOK: Duration = Duration::from_millis(50);

static VOICE: OnceLock<Voice> = OnceLock::new();
static COMMAND_DEADLINE: Mutex<Option<Deadline>> = Mutex::new(None);
/// What the `shown` waits that are under way wait for. The latest is on screen.
static ON_SHOW: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Listener = Box<dyn Fn(Duration)>;

thread_local! {
    static TIME_BLOCKED: RefCell<Option<Listener>> = RefCell::default();
}

pub struct Voice {
    pub say: fn(&str),
    /// Sets or removes the progress line, if there is a terminal for one.
    pub show: Option<fn(Option<&str>)>,
}

pub fn speak_with(voice: Voice) {
    VOICE.get_or_init(|| voice);
}

/// Tells `listener` of each stretch that this thread is about to sleep in a `PollingWait`.
pub fn on_blocking(listener: impl Fn(Duration) + 'static) {
    TIME_BLOCKED.set(Some(Box::new(listener)));
}

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    pub since: Instant,
    pub timeout: Duration,
}

impl Deadline {
    /// The `--timeout` of the shell command that this process runs.
    pub fn of_command() -> Option<Self> {
        *COMMAND_DEADLINE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_for_command(deadline: Option<Self>) {
        *COMMAND_DEADLINE.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }

    /// `timeout` from now, or the command's deadline if that comes first.
    pub fn after(timeout: Duration) -> Self {
        Self { since: Instant::now(), timeout }.within(Self::of_command())
    }

    /// The earlier of the two. An `outer` one that is near or past still leaves a second, so that each step looks once.
    fn within(self, outer: Option<Self>) -> Self {
        let Some(outer) = outer else { return self };
        let end = outer.end().max(self.since + QUIET);
        if end < self.end() { Self { since: end - outer.timeout, ..outer } } else { self }
    }

    pub fn end(self) -> Instant {
        self.since + self.timeout
    }

    pub fn error(self, what: &str) -> Error {
        Error::new(
            Kind::Timeout,
            format!("timed out after {} waiting for {what}", duration::brief(self.timeout)),
        )
    }

    /// Ends `work` at the deadline, but gives it a second, so that `--timeout 0` still looks once.
    pub async fn bound<T>(deadline: Option<Self>, what: &str, work: impl Future<Output = T>) -> Result<T> {
        let Some(deadline) = deadline else { return Ok(work.await) };
        let end = deadline.end().max(Instant::now() + QUIET);
        tokio::time::timeout_at(end.into(), work).await.map_err(|_| deadline.error(what))
    }
}

/// A wait for something that is normally there at once, and that has to be looked for again and again.
pub struct PollingWait {
    what: String,
    started: Instant,
    deadline: Option<Deadline>,
    has_spoken: bool,
}

impl PollingWait {
    /// `what` completes "Waiting for".
    pub fn new(what: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            started: Instant::now(),
            deadline: Deadline::of_command(),
            has_spoken: false,
        }
    }

    pub fn until(self, deadline: Option<Deadline>) -> Self {
        Self { deadline, ..self }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Speaks once it is time to, and fails at the deadline.
    pub fn check(&mut self) -> Result<()> {
        if self.elapsed() < QUIET {
            return Ok(());
        }
        if !mem::replace(&mut self.has_spoken, true) {
            say(&self.what);
        }
        match self.deadline.filter(|deadline| deadline.end() <= Instant::now()) {
            Some(deadline) => Err(deadline.error(&self.what)),
            None => Ok(()),
        }
    }

    pub async fn pause(&mut self) -> Result<()> {
        self.check()?;
        tokio::time::sleep(self.next_pause()).await;
        Ok(())
    }

    /// `pause`, for where nothing can be awaited.
    pub fn block(&mut self) -> Result<()> {
        self.check()?;
        let pause = self.next_pause();
        TIME_BLOCKED.with_borrow(|listener| listener.as_ref().map(|listener| listener(pause)));
        thread::sleep(pause);
        Ok(())
    }

    fn next_pause(&self) -> Duration {
        (self.elapsed() / 10).clamp(Duration::from_millis(1), SLOWEST_LOOK)
    }
}

fn sentence(what: &str) -> String {
    format!("Waiting for {}…", text::one_line(what))
}

fn say(what: &str) {
    match VOICE.get() {
        Some(voice) => (voice.say)(&sentence(what)),
        None => tracing::info!("{}", sentence(what)),
    }
}

/// For `work` that is normally done at once, and that has an end of its own.
pub async fn said<T>(what: &str, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Ok(done) = tokio::time::timeout(QUIET, &mut work).await {
        return done;
    }
    say(what);
    work.await
}

/// For `work` that shows its own progress on a terminal.
pub async fn said_in_a_pipe<T>(what: &str, work: impl Future<Output = T>) -> T {
    match VOICE.get() {
        Some(Voice { show: None, .. }) => said(what, work).await,
        _ => work.await,
    }
}

/// For `work` that is expected to take a while.
pub async fn shown<T>(what: &str, work: impl Future<Output = T>) -> T {
    let Some(show) = VOICE.get().and_then(|voice| voice.show) else { return work.await };
    let mut work = pin!(work);
    if let Ok(done) = tokio::time::timeout(QUIET, &mut work).await {
        return done;
    }
    let line = Line { text: sentence(what), show };
    line.redraw(|lines| lines.push(line.text.clone()));
    work.await
}

/// Leaves the screen when it is dropped.
struct Line {
    text: String,
    show: fn(Option<&str>),
}

impl Line {
    fn redraw(&self, change: impl FnOnce(&mut Vec<String>)) {
        let mut lines = ON_SHOW.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut lines);
        (self.show)(lines.last().map(String::as_str));
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.redraw(|lines| {
            drop(lines.iter().position(|line| *line == self.text).map(|at| lines.remove(at)))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn polling(lasted: Duration, timeout: Duration) -> PollingWait {
        let since = Instant::now() - lasted;
        PollingWait { started: since, ..PollingWait::new("a lock").until(Some(Deadline { since, timeout })) }
    }

    #[test]
    fn a_step_ends_with_its_command_whatever_its_own_timeout_but_gets_a_second() {
        let now = Instant::now();
        let step = |spent: u32, own: u32| {
            let command = Deadline { since: now - spent * QUIET, timeout: 20 * QUIET };
            let deadline = Deadline { since: now, timeout: own * QUIET }.within(Some(command));
            ((deadline.end() - now).as_secs(), deadline.timeout.as_secs())
        };
        assert_eq!([step(5, 20), step(5, 21), step(5, 19)], [(15, 20); 3]);
        assert_eq!([step(5, 3), step(25, 0), step(25, 9)], [(3, 3), (0, 0), (1, 20)]);
    }

    #[test]
    fn a_polling_wait_speaks_after_a_second_and_ends_at_its_deadline() {
        let mut within_time = polling(2 * QUIET, 3600 * QUIET);
        assert!(within_time.check().is_ok() && within_time.has_spoken);
        let error = polling(2 * QUIET, QUIET).check().unwrap_err();
        assert_eq!(
            (error.exit_code(), error.message.as_str()),
            (124, "timed out after 1s waiting for a lock")
        );
    }
}
