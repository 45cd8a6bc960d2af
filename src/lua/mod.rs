//! Runs plugins and scripts. No other module knows mlua.

mod api;
mod commands;
mod errors;
pub mod hosted;
mod json;
mod loader;
mod scope;
pub mod shell;
mod vm;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::watch;

use self::loader::Plugin;
use self::vm::Vm;
use crate::bridge::frames::Level;
use crate::bridge::link::Link;
use crate::error::Result;
use crate::sessions::Directory;
use crate::ui;

/// Where the code runs, and so where its words go.
enum Surface {
    Shell,
    Host { link: Link, steered: watch::Receiver<bool> },
}

struct Runtime {
    vm: Vm,
    surface: Surface,
    directory: Directory,
    /// In the order of loading.
    plugins: RefCell<Vec<Rc<Plugin>>>,
    has_loaded: Cell<bool>,
}

impl Runtime {
    fn new(directory: Directory, surface: Surface) -> Result<Rc<Self>> {
        let vm = Vm::new()?;
        api::install(&vm)?;
        Ok(Rc::new(Self {
            vm,
            surface,
            directory,
            plugins: RefCell::default(),
            has_loaded: Cell::new(false),
        }))
    }

    /// Tells the user, whether or not a call is under way.
    fn say(&self, text: &str, level: Level) {
        match (&self.surface, level) {
            (Surface::Host { link, .. }, _) => link.say(text, level),
            (Surface::Shell, Level::Info) => ui::note(text),
            (Surface::Shell, _) => ui::warn(text),
        }
    }
}
