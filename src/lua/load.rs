//! Runs one plugin's top level, and notes what it declared and what that depended on.

use std::path::PathBuf;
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
use crate::harness::wire::frames::Stuck;
use crate::plugin::cache::{Cache, Finding};
use crate::plugin::last_good::GoodPlugin;
use crate::plugin::{self, File, Origin, Source};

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
            Ok(Ending::Returned) => (
                self.refuse_emptied_guard(&plugin).and_then(|()| self.refuse_misspelt_settings(&plugin)),
                false,
            ),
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
            Ok(()) => {
                self.keep_if_guard(&plugin);
                (slot.good, slot.failed) = (Some(plugin), None);
            }
            Err(error) => {
                plugin.discard();
                slot.good = slot.good.take().or_else(|| self.recall(slot, was_stuck.then_some(&plugin)));
                slot.failed = Some((plugin, error));
            }
        }
        changed_shared
    }

    /// For a version that got stuck in an earlier process. A guard's last good version stands in for it.
    pub fn leave_out(self: &Rc<Self>, slot: &mut Slot, error: Error) {
        let Ok(plugin) = self.new_plugin(slot.source.clone()) else { return };
        slot.good = self.recall(slot, Some(&plugin));
        slot.failed = Some((plugin, error));
    }

    /// Loads a plugin that is not going to be used, and leaves no trace of it.
    pub fn try_out(self: &Rc<Self>, slot: &mut Slot) {
        let Ok(plugin) = self.new_plugin(slot.source.clone()) else { return };
        match self.load(&plugin) {
            Ok(Ending::Returned) => slot.good = Some(plugin),
            Ok(Ending::Stuck(error)) | Err(error) => slot.failed = Some((plugin, error)),
        }
    }

    /// An empty file is valid Lua, and a save in place leaves one for a moment.
    fn refuse_emptied_guard(&self, plugin: &Plugin) -> Result<()> {
        let (inputs, paths) = (plugin.inputs.borrow(), &self.directory.paths);
        let had_content = |file: &&PathBuf| {
            let before = GoodPlugin::recall(paths, &plugin.source).and_then(|before| before.content_of(file));
            before.is_some_and(|content| !content.is_empty())
        };
        match inputs.empty_files().find(had_content) {
            Some(file) => Err(Error::failed(format!("{} is empty", paths.abbreviate(file)))
                .hint("To switch the plugin off, delete it or set `enabled = false`.")),
            None => Ok(()),
        }
    }

    /// A guard must not fall back on its defaults because a key or its table's name has been mistyped.
    fn refuse_misspelt_settings(&self, plugin: &Plugin) -> Result<()> {
        let registered = plugin.registered.borrow();
        let before =
            registered.may_restrict().then(|| GoodPlugin::recall(&self.directory.paths, &plugin.source));
        let Some(before) = before.flatten() else { return Ok(()) };
        let is_declared =
            |key: &str| registered.settings.as_ref().is_none_or(|all| all.iter().any(|one| one == key));
        let lost = before.settings.keys().find(|key| is_declared(key) && !plugin.settings.contains_key(*key));
        let config = self.config();
        let is_real = |path: &[&str]| match path {
            ["plugins", name, key] if *name == plugin.name() => is_declared(key),
            ["plugins", name, _] => {
                plugin::discover(&self.directory.paths).iter().any(|(other, _)| other.name == *name)
            }
            _ => false,
        };
        match lost.and_then(|key| Some((key, config.lookalike_of(&["plugins", plugin.name(), key])?))) {
            Some((key, typo)) if !is_real(&typo) => Err(config.problem_at(
                &typo,
                format!("`{}` looks like a typo for `plugins.{}.{key}`", typo.join("."), plugin.name()),
            )),
            _ => Ok(()),
        }
    }

    fn keep_if_guard(&self, plugin: &Plugin) {
        let (File::Disk(main), paths) = (&plugin.source.file, &self.directory.paths) else { return };
        let registered = plugin.registered.borrow();
        if !registered.may_restrict() {
            return GoodPlugin::keep(paths, &plugin.source, None);
        }
        let Some(contents) = plugin.inputs.borrow().contents() else { return };
        let guarded = registered
            .guarded()
            .chain(registered.replaces_tool().then_some("tool_call"))
            .map(str::to_owned)
            .collect();
        let version = GoodPlugin::new(main.clone(), contents, plugin.settings.clone(), guarded);
        GoodPlugin::keep(paths, &plugin.source, Some(&version));
    }

    /// The last version that loaded in any process. One that got `stuck` just now is not tried again.
    fn recall(self: &Rc<Self>, slot: &mut Slot, stuck: Option<&Rc<Plugin>>) -> Option<Rc<Plugin>> {
        let paths = &self.directory.paths;
        let version = GoodPlugin::recall(paths, &slot.source)?;
        slot.guarded.clone_from(&version.guarded);
        if stuck.is_some_and(|stuck| version.is_current(&stuck.source, &stuck.settings)) {
            return None;
        }
        let source = Source { file: File::Disk(version.main.clone()), ..slot.source.clone() };
        let plugin = Plugin::new(&self.vm.lua, version.settings.clone(), source).ok()?;
        plugin.recalled.get_or_init(|| version);
        let is_well = matches!(self.load(&plugin), Ok(Ending::Returned));
        if !is_well {
            plugin.discard();
        }
        is_well.then_some(plugin)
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
