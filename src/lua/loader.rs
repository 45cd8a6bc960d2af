//! Keeps the loaded plugins in step with their files and config.toml.

use std::path::PathBuf;
use std::rc::Rc;

use futures_util::FutureExt;

use super::plugin::Plugin;
use super::runtime::Runtime;
use super::scope::{Scope, Via};
use super::slot::Slot;
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::harness::pi::bridge::frames::Stuck;
use crate::plugin::{self, Activation, File, Source};

#[derive(Default)]
pub struct Changes {
    pub retired: Vec<Rc<Plugin>>,
    pub started: Vec<Rc<Plugin>>,
}

impl Runtime {
    /// In the order of precedence, lowest first. They load on first use, which spares most scripts the time.
    pub fn plugins(self: &Rc<Self>) -> Vec<Rc<Plugin>> {
        if !self.has_loaded.get() {
            self.refresh(false);
            self.report_problems();
        }
        self.slots.borrow().iter().filter_map(|slot| slot.good.clone()).collect()
    }

    /// Loads what is new or has changed, or with `force` everything. What fails leaves its last good version in use.
    pub fn refresh(self: &Rc<Self>, force: bool) -> Changes {
        self.has_loaded.set(true);
        let before = self.plugins();
        self.read_config();
        let config = self.config();
        let mut slots = Vec::<Slot>::new();
        // Highest first: a plugin only loads if none above it has its name.
        for (source, mut activation) in plugin::discover(&self.directory.paths).into_iter().rev() {
            if !config.is_enabled(&source.name) {
                activation = Activation::Disabled;
            } else if slots.iter().any(|slot| slot.source.name == source.name && slot.good.is_some()) {
                activation = Activation::Replaced;
            }
            let mut slot = Slot { source, activation, good: None, failed: None };
            if activation == Activation::Active && !self.can_skip(&slot.source, &config) {
                self.fill(&mut slot, &config, force);
            }
            slots.push(slot);
        }
        slots.reverse();
        self.slots.replace(slots);

        let after = self.plugins();
        let missing_from = |these: &[Rc<Plugin>], those: &[Rc<Plugin>]| -> Vec<_> {
            these.iter().filter(|one| !those.iter().any(|other| Rc::ptr_eq(one, other))).cloned().collect()
        };
        let changes =
            Changes { retired: missing_from(&before, &after), started: missing_from(&after, &before) };
        changes.retired.iter().for_each(|plugin| plugin.retired.cancel());
        changes
    }

    /// Everything whose change could change a plugin.
    pub fn watched_paths(&self) -> Vec<PathBuf> {
        let mut paths = plugin::places(&self.directory.paths);
        for plugin in self.slots.borrow().iter().filter_map(Slot::latest) {
            paths.extend(plugin.inputs.borrow().paths());
        }
        paths
    }

    /// Loading them all would double what a quick command takes. Their settings are still checked.
    fn can_skip(&self, source: &Source, config: &Config) -> bool {
        let (Some(command), File::Embedded(file)) = (&*self.only_for.borrow(), &source.file) else {
            return false;
        };
        let definition = format!("name = \"{command}\"");
        !config.plugins.contains_key(&source.name)
            && memchr::memmem::find(file.contents(), definition.as_bytes()).is_none()
    }

    fn fill(self: &Rc<Self>, slot: &mut Slot, config: &Config, force: bool) {
        let (name, origin) = (&slot.source.name, slot.source.origin);
        if let Some(old) =
            self.slots.borrow().iter().find(|old| old.source.name == *name && old.source.origin == origin)
        {
            (slot.good, slot.failed) = (old.good.clone(), old.failed.clone());
        }
        let is_current = |plugin: &Rc<Plugin>| {
            plugin.source == slot.source
                && plugin.settings == config.settings(name)
                && !plugin.inputs.borrow().have_changed()
        };
        if force || !slot.latest().is_some_and(is_current) {
            self.load_into(slot);
        }
    }

    pub fn load_into(self: &Rc<Self>, slot: &mut Slot) {
        let Ok(plugin) = self.new_plugin(slot.source.clone()) else { return };
        if let Some(old) = &slot.good {
            plugin.display.borrow_mut().fields = old.display.borrow().fields.clone();
        }
        match self.load(&plugin) {
            Ok(()) => (slot.good, slot.failed) = (Some(plugin), None),
            Err(error) => {
                // It may have failed by filling the memory.
                let _ = (plugin.environment.clear(), plugin.modules.clear(), plugin.registered.take());
                slot.failed = Some((plugin, error));
            }
        }
    }

    fn load(self: &Rc<Self>, plugin: &Rc<Plugin>) -> Result<()> {
        let chunk = plugin.compile(&self.vm, &self.directory.paths)?;
        let stuck: Vec<_> = self
            .handover
            .stuck
            .iter()
            .filter(|stuck| stuck.version.as_ref() == plugin.version.get())
            .collect();
        if let [Stuck { was_loading: true, .. }] | [_, _, ..] = stuck[..] {
            let (file, when) = (
                plugin.source.file.label(&self.directory.paths),
                if stuck.len() == 1 { "while loading" } else { "twice" },
            );
            return Err(Error::failed(format!("{file} got stuck {when}")));
        }
        // In a shell too, or one bad plugin would hang every command.
        let was_armed = self.vm.guard.arm(&self.vm.lua)?;
        let loaded = Scope::new(self, plugin, Via::Load).call(&chunk, ()).now_or_never();
        if !was_armed {
            self.vm.guard.disarm(&self.vm.lua)?;
        }
        loaded.ok_or_else(|| Error::failed("it yielded while loading"))?.map(drop)
    }
}
