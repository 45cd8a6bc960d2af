//! Stops Lua that runs too long without yielding, or takes too much memory.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mlua::debug::DebugEvent;
use mlua::{Function, HookTriggers, Lua, VmState};
use tokio::sync::{Notify, watch};

use crate::base::error::Result;
use crate::base::limits;
use crate::harness::wire::frames::Stuck;

const INSTRUCTIONS_BETWEEN_CHECKS: u32 = 2_000;

/// Lua running without a yield, as a watchdog on another thread sees it.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub since: Instant,
    pub culprit: Stuck,
}

pub type CallListener = Box<dyn Fn(Function)>;

#[derive(Default)]
pub struct Guard {
    pub stretch: watch::Sender<Option<Stretch>>,
    /// Lua's memory is full and stays so, and only dropping the plugins' state can free it.
    pub memory_full: Notify,
    since: Cell<Option<Instant>>,
    is_tripped: Cell<bool>,
    trips: Cell<usize>,
    is_armed: Cell<bool>,
    is_recovering: Cell<bool>,
}

impl Guard {
    pub fn arm(self: &Rc<Self>, lua: &Lua, on_call: Option<CallListener>) -> Result<()> {
        self.is_armed.set(true);
        let guard = self.clone();
        let counting = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_BETWEEN_CHECKS);
        lua.set_memory_limit(limits::LUA_BYTES)?;
        lua.set_global_hook(HookTriggers { on_calls: on_call.is_some(), ..counting }, move |_, frame| {
            if let Some(listener) = on_call.as_ref().filter(|_| frame.event() != DebugEvent::Count) {
                listener(frame.function());
            } else if guard.since.get().is_some_and(|since| since.elapsed() >= limits::LUA_STRETCH) {
                guard.is_tripped.set(true);
                guard.trips.update(|trips| trips + 1);
                let seconds = limits::LUA_STRETCH.as_secs();
                return Err(mlua::Error::runtime(format!("stopped after {seconds} s without yielding")));
            }
            Ok(VmState::Continue)
        })?;
        Ok(())
    }

    /// How often the time limit has struck.
    pub fn trips(&self) -> usize {
        self.trips.get()
    }

    pub fn disarm(&self, lua: &Lua) -> Result<()> {
        self.is_armed.set(false);
        lua.remove_global_hook();
        Ok(lua.set_memory_limit(0).map(drop)?)
    }

    /// Doubles the memory limit during `work`, since new versions of the plugins must load before the old
    /// ones are freed.
    pub async fn with_more_memory(&self, lua: &Lua, work: impl Future<Output = ()>) {
        self.is_recovering.set(true);
        let _ = lua.set_memory_limit(2 * limits::LUA_BYTES);
        work.await;
        let _ = lua.set_memory_limit(limits::LUA_BYTES);
        self.is_recovering.set(false);
    }

    /// Takes time that pix itself spends waiting for a lock off the running plugin's account.
    pub fn excuse(&self, time: Duration) {
        self.since.set(self.since.get().map(|since| since + time));
        self.stretch
            .send_if_modified(|stretch| stretch.as_mut().map(|stretch| stretch.since += time).is_some());
    }

    /// While true, `pcall` and its relatives pass the error on.
    pub fn is_tripped(&self) -> bool {
        self.is_tripped.get()
    }

    /// Times `run` as one stretch, unless it is part of one already.
    pub fn stretch<T>(&self, culprit: impl FnOnce() -> Stuck, run: impl FnOnce() -> T) -> T {
        if self.since.get().is_some() || !self.is_armed.get() {
            return run();
        }
        let since = Instant::now();
        self.since.set(Some(since));
        self.stretch.send_replace(Some(Stretch { since, culprit: culprit() }));
        let result = run();
        self.stretch.send_replace(None);
        self.since.set(None);
        self.is_tripped.set(false);
        result
    }

    /// After a call, which may have filled the memory and may even have caught the error.
    pub fn check_memory(&self, lua: &Lua, ran_out: bool) {
        let is_over = |share: usize| lua.used_memory() > limits::LUA_BYTES / 100 * share;
        if self.is_armed.get() && !self.is_recovering.get() && (ran_out || is_over(98)) {
            let _ = lua.gc_collect();
            if is_over(if ran_out { 25 } else { 98 }) {
                self.memory_full.notify_one();
            }
        }
    }
}
