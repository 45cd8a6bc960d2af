//! The Lua state of a process, with its plugins and settings.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use rusqlite::Connection;
use tokio::sync::{Mutex, Notify};

use super::hosted::port::Port;
use super::plugin::Plugin;
use super::slot::Slot;
use super::vm::Vm;
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::log::Level;
use crate::client::sessions::Directory;
use crate::client::sessions::catalog::Catalog;
use crate::harness::pi::bridge::frames::Handover;
use crate::plugin::Source;
use crate::plugin::command::Headline;
use crate::state::db;
use crate::state::session::Session;
use crate::ui;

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
    /// Something failed in the background.
    pub has_failed: Cell<bool>,
    /// The command came through ssh, from a pix that asks the other machines itself.
    pub is_for_another_machine: Cell<bool>,
    state: OnceCell<Connection>,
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
            handover,
            inputs_grew: Notify::new(),
            has_failed: Cell::new(false),
            is_for_another_machine: Cell::new(false),
            state: OnceCell::new(),
            store_turns: Mutex::new(()),
        })
    }

    /// Tells the user, whether or not a call is under way.
    pub fn say(&self, text: &str, level: Level) {
        match &self.surface {
            Surface::Host(host) => host.link.say(text, level),
            Surface::Shell { .. } => ui::say(text, level),
        }
    }

    pub fn current_session(&self) -> Result<Option<Session>> {
        match &self.surface {
            Surface::Host(host) => Ok(Some(host.session.borrow().clone())),
            Surface::Shell { .. } => Ok(self.directory.current()?.map(|peer| peer.session)),
        }
    }

    pub fn catalog(&self) -> Catalog {
        Catalog::new(self.directory.clone(), &self.config(), !self.surface.is_host())
    }

    pub fn state(&self) -> Result<&Connection> {
        match self.state.get() {
            Some(db) => Ok(db),
            None => db::open(&self.directory.paths).map(|db| self.state.get_or_init(|| db)),
        }
    }

    pub fn config(&self) -> Rc<Config> {
        if self.config.borrow().is_none() {
            self.read_config();
        }
        self.config.borrow().clone().unwrap_or_default()
    }

    /// A file that cannot be read leaves the last good one in force.
    pub fn read_config(&self) {
        let read = Config::load(&self.directory.paths);
        self.config_error.replace(read.as_ref().err().cloned());
        let mut config = self.config.borrow_mut();
        *config = Some(read.map(Rc::new).unwrap_or_else(|_| config.take().unwrap_or_default()));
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

    pub fn new_plugin(&self, source: Source) -> Result<Rc<Plugin>> {
        Plugin::new(&self.vm.lua, self.config().settings(&source.name), source)
    }
}
