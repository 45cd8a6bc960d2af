//! Loads plugins, each into an environment of its own.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::FutureExt;
use mlua::{Function, Table};

use super::Runtime;
use super::commands::Command;
use super::scope::{Scope, Via};
use crate::bridge::frames::Level;
use crate::error::{Error, Result};
use crate::plugin::{self, Source};

pub struct Plugin {
    pub source: Source,
    pub environment: Table,
    pub commands: RefCell<Vec<Rc<Command>>>,
}

impl Plugin {
    /// Its globals are its own, and Lua's show through.
    pub fn new(runtime: &Runtime, source: Source) -> Result<Rc<Self>> {
        let lua = &runtime.vm.lua;
        let environment = lua.create_table()?;
        environment.raw_set("_G", &environment)?;
        environment.set_metatable(Some(lua.create_table_from([("__index", lua.globals())])?))?;
        Ok(Rc::new(Self { source, environment, commands: RefCell::default() }))
    }

    pub fn compile(&self, runtime: &Runtime) -> Result<Function> {
        let label = self.source.file.label(&runtime.directory.paths);
        runtime.vm.compile(&self.source.file.read()?, &label, &self.environment)
    }
}

impl Runtime {
    /// Loads the plugins on first use, which spares `pix eval` and most scripts the time.
    pub fn plugins(self: &Rc<Self>) -> Vec<Rc<Plugin>> {
        if !self.has_loaded.get() {
            self.load_plugins().iter().for_each(|error| self.say(&error.to_string(), Level::Warning));
        }
        self.plugins.borrow().clone()
    }

    /// Returns the failures.
    pub fn load_plugins(self: &Rc<Self>) -> Vec<Error> {
        self.has_loaded.set(true);
        let mut failures = Vec::new();
        for source in plugin::discover(&self.directory.paths) {
            let name = source.name.clone();
            match self.load(source) {
                Ok(plugin) => self.plugins.borrow_mut().push(plugin),
                Err(error) => {
                    failures.push(Error::failed(format!("the pix plugin {name} did not load: {error}")))
                }
            }
        }
        failures
    }

    fn load(self: &Rc<Self>, source: Source) -> Result<Rc<Plugin>> {
        let plugin = Plugin::new(self, source)?;
        let chunk = plugin.compile(self)?;
        let loaded = Scope::new(self, &plugin, Via::Load).call(&chunk, ()).now_or_never();
        loaded.ok_or_else(|| Error::failed("it yielded while loading"))??;
        Ok(plugin)
    }
}
