//! The Lua state of a process, with its plugins and settings.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tokio::sync::{Mutex, Notify};

use super::hosted::port::Port;
use super::plugin::{Keymap, Plugin};
use super::slot::Slot;
use super::vm::Vm;
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::log::{self, Level};
use crate::base::tier::{ModelFacts, Tier};
use crate::client::mail::sender::UnhostedAgent;
use crate::client::sessions::Directory;
use crate::client::sessions::catalog::Catalog;
use crate::harness::wire::frames::Handover;
use crate::plugin::command::Headline;
use crate::plugin::{Source, project_config, trust};
use crate::state::db::{self, Database};
use crate::state::session::Session;
use crate::ui;
use crate::work::workflow::Attempt;

/// Where the code runs, which decides where its output and notices go.
pub enum Surface {
    Shell { wants_json: bool },
    Host(Port),
}

impl Surface {
    pub fn is_host(&self) -> bool {
        matches!(self, Self::Host(_))
    }
}

pub struct Runtime {
    pub vm: Vm,
    pub surface: Surface,
    pub directory: Directory,
    pub config: RefCell<Option<Rc<Config>>>,
    pub config_error: RefCell<Option<Error>>,
    pub slots: RefCell<Vec<Slot>>,
    pub has_loaded: Cell<bool>,
    /// Plugins may be left unloaded until they are needed. Not where their files are watched.
    pub may_defer: Cell<bool>,
    /// The problems that the user has been told of.
    pub reported: RefCell<Vec<String>>,
    pub handover: Handover,
    /// A module was required, so there is more to watch.
    pub inputs_grew: Notify,
    /// The latest failure that had no caller to return to.
    pub background_failure: RefCell<Option<Error>>,
    /// What `pix eval --in` runs as.
    pub console: OnceCell<Rc<Plugin>>,
    /// The workflow that this process runs.
    pub attempt: OnceCell<Attempt>,
    /// Settled when the session starts and when its model changes, so that the prompt cache holds in between.
    tier: Cell<Option<Tier>>,
    /// The command came through ssh, from a pix that asks the other machines itself.
    pub is_for_another_machine: Cell<bool>,
    /// It works for the runner, so nobody reads its stderr.
    pub is_worker: Cell<bool>,
    /// Set for a call through `pix mcp`.
    pub unhosted_agent: OnceCell<UnhostedAgent>,
    /// See `judge_unasked`.
    pub tools_to_ask_about: RefCell<BTreeSet<String>>,
    state: RefCell<Option<Rc<Database>>>,
    /// Writes that wait for `state.db` line up here.
    pub store_turns: Mutex<()>,
}

impl Runtime {
    pub fn new(vm: Vm, directory: Directory, surface: Surface, handover: Handover) -> Rc<Self> {
        Rc::new(Self {
            vm,
            may_defer: Cell::new(!surface.is_host()),
            surface,
            directory,
            config: RefCell::default(),
            config_error: RefCell::default(),
            slots: RefCell::default(),
            has_loaded: Cell::new(false),
            reported: RefCell::default(),
            tier: Cell::new(handover.tier),
            handover,
            inputs_grew: Notify::new(),
            background_failure: RefCell::default(),
            console: OnceCell::new(),
            attempt: OnceCell::new(),
            is_for_another_machine: Cell::new(false),
            tools_to_ask_about: RefCell::default(),
            is_worker: Cell::new(false),
            unhosted_agent: OnceCell::new(),
            state: RefCell::default(),
            store_turns: Mutex::new(()),
        })
    }

    /// Tells the user, whether or not a call is under way.
    pub fn say(&self, text: &str, level: Level) {
        match &self.surface {
            Surface::Host(host) => host.link.say(text, level),
            Surface::Shell { .. } if self.is_worker.get() => log::from_lua(level, None, text),
            Surface::Shell { .. } => ui::say(text, level),
        }
    }

    pub fn current_session(&self) -> Result<Option<Session>> {
        match &self.surface {
            Surface::Host(host) => {
                let mut session = host.session.borrow().clone();
                // This thread finds the window, and the host's copy follows a moment later.
                if let Some(terminal) = &host.offer.borrow().terminal {
                    session.terminal = terminal.clone().into_field();
                }
                Ok(Some(session))
            }
            Surface::Shell { .. } => Ok(self.directory.current()?.map(|peer| peer.session)),
        }
    }

    pub fn catalog(&self) -> Catalog {
        Catalog::new(self.directory.clone(), &self.config(), !self.surface.is_host())
    }

    pub fn state(&self) -> Result<Rc<Database>> {
        let (paths, mut known) = (&self.directory.paths, self.state.borrow_mut());
        let db = match &*known {
            Some(db) => db.successor(paths)?.map_or_else(|| db.clone(), Rc::new),
            None => Rc::new(db::open(paths)?),
        };
        Ok(known.insert(db).clone())
    }

    pub fn config(&self) -> Rc<Config> {
        if self.config.borrow().is_none() {
            self.read_config();
        }
        self.config.borrow().clone().unwrap_or_default()
    }

    /// A file that cannot be read leaves the last good one in force.
    pub fn read_config(&self) {
        let paths = &self.directory.paths;
        let projects = trust::in_force(paths);
        let read = project_config::load(paths, &projects);
        self.config_error.replace(read.as_ref().err().cloned());
        let read = read.ok().or_else(|| project_config::load_last_good(paths, &projects));
        let mut config = self.config.borrow_mut();
        *config = Some(read.map(Rc::new).or(config.take()).unwrap_or_default());
    }

    /// None in a shell, which has no model.
    pub fn tier(&self) -> Option<Tier> {
        if self.surface.is_host() && self.tier.get().is_none() {
            self.set_model(&self.handover.model);
        }
        self.tier.get()
    }

    pub fn set_model(&self, model: &ModelFacts) {
        self.tier.set(Some(Tier::of(model, &self.config().tiers)));
    }

    /// Every plugin's commands, by name, without loading any. A later plugin's replaces an earlier one's.
    pub fn declared_commands(&self) -> Vec<Headline> {
        let slots = self.slots.borrow();
        let commands = slots.iter().filter_map(Slot::declared).flat_map(|declared| declared.commands);
        commands
            .map(|command| (command.name.clone(), command))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    /// In the order of precedence, lowest first.
    pub fn loaded_plugins(&self) -> Vec<Rc<Plugin>> {
        self.slots.borrow().iter().filter_map(|slot| slot.good.clone()).collect()
    }

    /// By key. A later plugin's replaces an earlier one's.
    pub fn keymaps(&self) -> BTreeMap<String, (Rc<Plugin>, Rc<Keymap>)> {
        let of = |plugin: Rc<Plugin>| {
            let keymaps = plugin.registered.borrow().keys.clone();
            keymaps.into_iter().map(move |keymap| (keymap.key.clone(), (plugin.clone(), keymap)))
        };
        self.loaded_plugins().into_iter().flat_map(of).collect()
    }

    pub fn new_plugin(&self, source: Source) -> Result<Rc<Plugin>> {
        Plugin::new(&self.vm.lua, self.config().settings(&source.name), source)
    }
}
