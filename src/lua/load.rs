//! Runs one plugin's top level, and notes what it declared and what that depended on.

use std::rc::Rc;

use futures_util::FutureExt;

use super::footprint;
use super::plugin::Plugin;
use super::runtime::Runtime;
use super::scope::{Scope, Via};
use super::slot::Slot;
use super::vm::Vm;
use super::watchdog::{Verdict, Watchdog};
use crate::base::error::{Error, Result};
use crate::harness::pi::bridge::frames::Stuck;
use crate::plugin::Origin;
use crate::plugin::cache::{Cache, Finding};

impl Runtime {
    /// `cache` is given if it lacks this version of the plugin. Only then does this find out, and return,
    /// whether the plugin changed a shared table.
    pub fn load_into(self: &Rc<Self>, slot: &mut Slot, cache: Option<&mut Cache>) -> bool {
        let _span = tracing::debug_span!("load", plugin = slot.source.name).entered();
        let Ok(plugin) = self.new_plugin(slot.source.clone()) else { return false };
        if let Some(old) = &slot.good {
            plugin.display.borrow_mut().fields = old.display.borrow().fields.clone();
        }
        // A built-in plugin's commands depend on nothing but its settings, and it leaves shared tables alone.
        let is_builtin = slot.source.origin == Origin::Builtin;
        let shared_before =
            (cache.is_some() && !is_builtin).then(|| footprint::of_shared_tables(&self.vm.lua));
        let (outcome, was_stuck) = match self.load(&plugin) {
            Ok(Ending::Returned) => (Ok(()), false),
            Ok(Ending::Stuck(error)) => (Err(error), true),
            Err(error) => (Err(error), false),
        };
        let changed_shared =
            shared_before.is_some_and(|before| before != footprint::of_shared_tables(&self.vm.lua));
        let finding = || match &outcome {
            Err(error) if was_stuck => Finding::stuck(error.to_string()),
            _ if changed_shared => Finding::ChangesSharedTables,
            Ok(()) if is_builtin || !plugin.inputs.borrow().has_untracked => {
                Finding::Declares(plugin.declared())
            }
            _ => Finding::MustLoad,
        };
        let put = |cache: &mut Cache| {
            cache.put(&plugin.source, &plugin.settings, &plugin.inputs.borrow(), finding())
        };
        match cache {
            Some(cache) => put(cache),
            None if was_stuck && self.may_defer.get() => Cache::change(&self.directory.paths, put),
            None => {}
        }
        match outcome {
            Ok(()) => (slot.good, slot.failed) = (Some(plugin), None),
            Err(error) => {
                // It may have failed by filling the memory.
                let _ = (plugin.environment.clear(), plugin.modules.clear(), plugin.registered.take());
                slot.failed = Some((plugin, error));
            }
        }
        changed_shared
    }

    fn load(self: &Rc<Self>, plugin: &Rc<Plugin>) -> Result<Ending> {
        let (Vm { lua, guard, .. }, paths) = (&self.vm, &self.directory.paths);
        let chunk = plugin.compile(&self.vm, paths)?;
        self.refuse_if_stuck_before(plugin)?;
        let run = || {
            let loaded = Scope::new(self, plugin, Via::Load).call(&chunk, ()).now_or_never();
            loaded.ok_or_else(|| Error::failed("it yielded while loading"))?.map(|_| Ending::Returned)
        };
        // A host's guard is always armed, and its main thread is the watchdog.
        if self.surface.is_host() || plugin.source.origin == Origin::Builtin {
            return run();
        }
        let watchdog = Watchdog::start(plugin, paths, guard.stretch.subscribe())?;
        let trips = guard.trips();
        guard.arm(lua, Some(footprint::call_listener(lua, plugin.clone(), watchdog.trail())))?;
        let loaded = run();
        guard.disarm(lua)?;
        match (watchdog.stop(), loaded) {
            (Verdict::Blocked(error), _) => Ok(Ending::Stuck(error)),
            (Verdict::NoFault, Err(error)) if guard.trips() > trips => Ok(Ending::Stuck(error)),
            (Verdict::NoFault | Verdict::WasSuspended, loaded) => loaded,
        }
    }

    /// The bridge remembers which plugins made earlier hosts of this Pi restart.
    fn refuse_if_stuck_before(&self, plugin: &Plugin) -> Result<()> {
        let stuck: Vec<_> = self
            .handover
            .stuck
            .iter()
            .filter(|stuck| stuck.version.as_ref() == plugin.version.get())
            .collect();
        let when = match stuck[..] {
            [Stuck { was_loading: true, .. }] => "while loading",
            [_, _, ..] => "twice",
            _ => return Ok(()),
        };
        Err(Error::failed(format!("{} got stuck {when}", plugin.source.file.label(&self.directory.paths))))
    }
}

enum Ending {
    Returned,
    /// It ran or blocked for too long, and was stopped.
    Stuck(Error),
}
