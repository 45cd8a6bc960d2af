//! Runs plugins and scripts. No other module knows mlua.

mod api;
mod commands;
mod errors;
mod events;
mod guard;
pub mod hosted;
mod json;
mod loader;
mod plugin;
mod problems;
mod scope;
pub mod shell;
mod stdlib;
mod tasks;
mod vm;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rusqlite::Connection;
use tokio::sync::Notify;

use self::hosted::Port;
use self::loader::Slot;
use self::vm::Vm;
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::log::Level;
use crate::client::sessions::Directory;
use crate::client::sessions::catalog::History;
use crate::harness::pi::bridge::frames::Handover;
use crate::state::db;
use crate::state::session::Session;
use crate::ui;

/// Where the code runs, and so where its words go.
enum Surface {
    Shell { wants_json: bool },
    Host(Port),
}

impl Surface {
    fn is_host(&self) -> bool {
        matches!(self, Self::Host(_))
    }
}

struct Runtime {
    vm: Vm,
    surface: Surface,
    directory: Directory,
    config: RefCell<Option<Rc<Config>>>,
    config_error: RefCell<Option<Error>>,
    slots: RefCell<Vec<Slot>>,
    has_loaded: Cell<bool>,
    /// While set, the built-in plugins that cannot have this command are left unloaded.
    only_for: RefCell<Option<String>>,
    /// The problems that the user has been told of.
    reported: RefCell<Vec<String>>,
    handover: Handover,
    /// A module was required, so there is more to watch.
    inputs_grew: Notify,
    /// Something failed in the background.
    has_failed: Cell<bool>,
    /// That machine asks its other hosts itself.
    is_for_another_machine: Cell<bool>,
    state: OnceCell<Connection>,
}

impl Runtime {
    fn new(directory: Directory, surface: Surface, handover: Handover) -> Result<Rc<Self>> {
        let vm = Vm::new(|lua, guard| stdlib::adapt(lua, guard, surface.is_host()))?;
        api::install(&vm)?;
        Ok(Rc::new(Self {
            vm,
            surface,
            directory,
            config: RefCell::default(),
            config_error: RefCell::default(),
            slots: RefCell::default(),
            has_loaded: Cell::new(false),
            only_for: RefCell::default(),
            reported: RefCell::default(),
            handover,
            inputs_grew: Notify::new(),
            has_failed: Cell::new(false),
            is_for_another_machine: Cell::new(false),
            state: OnceCell::new(),
        }))
    }

    /// Tells the user, whether or not a call is under way.
    fn say(&self, text: &str, level: Level) {
        match &self.surface {
            Surface::Host(host) => host.link.say(text, level),
            Surface::Shell { .. } => ui::say(text, level),
        }
    }

    fn current_session(&self) -> Result<Option<Session>> {
        match &self.surface {
            Surface::Host(host) => Ok(Some(host.session.borrow().clone())),
            Surface::Shell { .. } => Ok(self.directory.current()?.map(|peer| peer.session)),
        }
    }

    fn history(&self) -> History {
        History {
            directory: self.directory.clone(),
            extra_folders: self.config().index.folders.clone(),
            is_shell: !self.surface.is_host(),
        }
    }

    fn state(&self) -> Result<&Connection> {
        match self.state.get() {
            Some(db) => Ok(db),
            None => db::open(&self.directory.paths).map(|db| self.state.get_or_init(|| db)),
        }
    }
}
