//! Keeps the loaded plugins in step with their files and config.toml.

use std::path::PathBuf;
use std::rc::Rc;

use super::plugin::Plugin;
use super::runtime::Runtime;
use super::slot::Slot;
use super::watchdog;
use crate::base::config::Config;
use crate::base::error::Error;
use crate::plugin::cache::{Cache, Declared, Finding};
use crate::plugin::{self, Activation, Origin};

/// The built-in plugins that load only with `enabled = true`.
const OFF_BY_DEFAULT: &[&str] = &["title"];

#[derive(Default)]
pub struct Changes {
    pub retired: Vec<Rc<Plugin>>,
    pub started: Vec<Rc<Plugin>>,
}

/// Which plugins have to be loaded. Of the others it is enough to know what they declare.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    Nothing,
    Command(&'a str),
    Event(&'a str),
    WindowLayers,
    Forges,
    Everything,
}

impl Need<'_> {
    fn includes(self, declared: &Declared) -> bool {
        match self {
            Self::Nothing => false,
            Self::Command(name) => declared.commands.iter().any(|command| command.name == name),
            Self::Event(name) => declared.events.contains(name),
            Self::WindowLayers => declared.has_window_layers,
            Self::Forges => declared.has_forges,
            Self::Everything => true,
        }
    }
}

impl Runtime {
    /// The loaded plugins, lowest precedence first, which are at least those that are needed.
    /// Nothing is looked at before the first call, which spares most scripts the time.
    pub fn plugins(self: &Rc<Self>, need: Need) -> Vec<Rc<Plugin>> {
        if !self.has_loaded.get() {
            self.refresh(need, false);
            self.report_problems();
        }
        let is_needed = |slot: &Slot| slot.deferred.as_ref().is_some_and(|declared| need.includes(declared));
        loop {
            // No borrow may last while Lua runs.
            let Some(at) = self.slots.borrow().iter().rposition(is_needed) else {
                return self.loaded_plugins();
            };
            let mut slot = Slot { deferred: None, ..self.slots.borrow()[at].clone() };
            self.load_into(&mut slot, None);
            let has_failed = slot.failed.is_some();
            self.slots.borrow_mut()[at] = slot;
            if has_failed {
                self.report_problems();
            }
        }
    }

    /// Loads what is new or has changed, or with `force` all that is needed. What fails leaves its last good
    /// version in use.
    pub fn refresh(self: &Rc<Self>, need: Need, force: bool) -> Changes {
        let _span = tracing::debug_span!("plugins").entered();
        self.has_loaded.set(true);
        let (before, paths) = (self.loaded_plugins(), &self.directory.paths);
        self.read_config();
        let config = self.config();
        let mut cache = self.may_defer.get().then(|| Cache::read(paths));
        let mut slots = Vec::<Slot>::new();
        let mut has_shared_changed = false;
        // Highest first: a plugin is only used if none above it has its name.
        for (source, mut activation) in plugin::discover(paths).into_iter().rev() {
            let is_opt_in =
                source.origin == Origin::Builtin && OFF_BY_DEFAULT.contains(&source.name.as_str());
            let is_shadowed = slots.iter().any(|slot| slot.source.name == source.name && slot.is_in_use());
            if !config.is_enabled(&source.name).unwrap_or(!is_opt_in) {
                activation = Activation::Disabled;
            } else if is_shadowed && source.origin == Origin::Builtin {
                activation = Activation::Replaced;
            }
            let mut slot = Slot::new(source, activation);
            match &mut cache {
                _ if activation != Activation::Active => {}
                Some(cache) => {
                    // What it does may now depend on that other plugin, which the cache cannot express.
                    let may_cache = !has_shared_changed || slot.source.origin == Origin::Builtin;
                    has_shared_changed |= self.fill_from_cache(&mut slot, cache, need, force, may_cache);
                }
                None => self.fill(&mut slot, &config, force),
            }
            // A project must not switch a guard off by having a plugin of the same name.
            if is_shadowed && activation == Activation::Active && !slot.may_guard() {
                slot = Slot::new(slot.source, Activation::Replaced);
            }
            slots.push(slot);
        }
        slots.reverse();
        self.slots.replace(slots);
        cache.into_iter().for_each(|cache| cache.save(paths));

        let after = self.loaded_plugins();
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

    /// Returns whether the plugin is known to change a shared table.
    fn fill_from_cache(
        self: &Rc<Self>,
        slot: &mut Slot,
        cache: &mut Cache,
        need: Need,
        force: bool,
        may_cache: bool,
    ) -> bool {
        let settings = self.config().settings(&slot.source.name);
        match cache.get(&slot.source, &settings).filter(|_| !force) {
            Some(Finding::Stuck { reason, .. }) => {
                self.leave_out(slot, Error::failed(reason).hint(watchdog::LEFT_OUT));
                false
            }
            _ if !may_cache => {
                cache.forget(&slot.source);
                self.load_into(slot, None)
            }
            Some(Finding::Declares(declared)) if !need.includes(declared) => {
                slot.deferred = Some(declared.clone());
                false
            }
            Some(finding) => {
                self.load_into(slot, None);
                *finding == Finding::ChangesSharedTables
            }
            None => self.load_into(slot, Some(cache)),
        }
    }

    fn fill(self: &Rc<Self>, slot: &mut Slot, config: &Config, force: bool) {
        let name = &slot.source.name;
        if let Some(old) = self.slots.borrow().iter().find(|old| old.source.is_same_plugin(&slot.source)) {
            (slot.good, slot.failed, slot.guarded) =
                (old.good.clone(), old.failed.clone(), old.guarded.clone());
        }
        let is_current = |plugin: &Rc<Plugin>| {
            plugin.source == slot.source
                && plugin.settings == config.settings(name)
                && !plugin.inputs.borrow().have_changed()
        };
        if force || !slot.latest().is_some_and(is_current) {
            self.load_into(slot, None);
        }
    }
}
