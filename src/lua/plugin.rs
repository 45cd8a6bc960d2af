//! One version of a plugin, or a script: its environment, its modules and what it registered.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use mlua::{Function, Lua, Table};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::task_handle::Task;
use super::vm::Vm;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::plugin::cache::Declared;
use crate::plugin::command::Spec;
use crate::plugin::inputs::Inputs;
use crate::plugin::{self, File, Source};

const MOST_NOTICES: usize = 10;

#[derive(Clone)]
pub struct Handler {
    pub name: String,
    pub function: Function,
    pub timeout: Option<Duration>,
}

pub struct Command {
    pub spec: Spec,
    pub run: Function,
    pub render: Option<Function>,
    /// By parameter.
    pub completers: BTreeMap<String, Function>,
    /// The table that was given to `pix.command`.
    pub definition: Table,
}

#[derive(Default)]
pub struct Registered {
    pub commands: Vec<Rc<Command>>,
    pub events: Vec<Handler>,
    pub requests: Vec<Handler>,
    pub checks: Vec<Handler>,
    /// They start when a host puts the plugin to use.
    pub timers: Vec<(Rc<Task>, Duration, Function)>,
    /// The keys of its table in config.toml, if it declared them.
    pub settings: Option<Vec<String>>,
}

/// What a plugin shows on its session's record and in Pi's footer.
#[derive(Default)]
pub struct Display {
    pub fields: Map<String, Value>,
    pub status: Option<String>,
}

pub struct Plugin {
    pub source: Source,
    pub settings: Map<String, Value>,
    pub environment: Table,
    pub modules: Table,
    /// Names the main file and its content, once that is read.
    pub version: OnceCell<String>,
    pub inputs: RefCell<Inputs>,
    pub registered: RefCell<Registered>,
    pub display: RefCell<Display>,
    /// Another version has taken its place.
    pub retired: CancellationToken,
    noticed: RefCell<HashSet<String>>,
}

impl Plugin {
    /// The plugin gets its own table of globals, in which reads fall back on Lua's.
    pub fn new(lua: &Lua, settings: Map<String, Value>, source: Source) -> Result<Rc<Self>> {
        let environment = lua.create_table()?;
        environment.raw_set("_G", &environment)?;
        environment.set_metatable(Some(lua.create_table_from([("__index", lua.globals())])?))?;
        Ok(Rc::new(Self {
            settings,
            source,
            environment,
            modules: lua.create_table()?,
            version: OnceCell::new(),
            inputs: RefCell::default(),
            registered: RefCell::default(),
            display: RefCell::default(),
            retired: CancellationToken::new(),
            noticed: RefCell::default(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    pub fn declared(&self) -> Declared {
        let registered = self.registered.borrow();
        Declared {
            commands: registered.commands.iter().map(|command| command.spec.headline()).collect(),
            amends_launches: registered.events.iter().any(|handler| handler.name == "launch"),
            settings: registered.settings.clone(),
        }
    }

    pub fn compile(&self, vm: &Vm, paths: &Paths) -> Result<Function> {
        let label = self.source.file.label(paths);
        let code = self.read(&self.source.file)?;
        self.version.get_or_init(|| format!("{label}#{:x}", xxh3_64(&code)));
        self.chunk(vm, paths, &self.source.file, &code)
    }

    /// Lua refuses bytecode that was made on another kind of machine.
    fn chunk(&self, vm: &Vm, paths: &Paths, file: &File, code: &[u8]) -> Result<Function> {
        match file.bytecode().and_then(|bytecode| vm.load_bytecode(bytecode, &self.environment).ok()) {
            Some(chunk) => Ok(chunk),
            None => vm.compile(code, &file.label(paths), &self.environment),
        }
    }

    /// A module beside the plugin or in the config folder. Else the places that were tried.
    pub fn find_module(&self, vm: &Vm, paths: &Paths, name: &str) -> Result<Result<Function, String>> {
        let mut tried = Vec::new();
        for file in plugin::module_files(paths, &self.source, name) {
            match self.read(&file) {
                Ok(code) => return self.chunk(vm, paths, &file, &code).map(Ok),
                Err(_) => tried.push(file.label(paths)),
            }
        }
        Ok(Err(tried.join(", ")))
    }

    fn read(&self, file: &File) -> Result<Vec<u8>, Error> {
        let content = file.read();
        if let File::Disk(path) = file {
            self.inputs.borrow_mut().record(path.clone(), content.as_deref().ok());
        }
        content.map(|content| content.into_owned())
    }

    pub fn is_news(&self, failure: &str) -> bool {
        let mut noticed = self.noticed.borrow_mut();
        noticed.len() < MOST_NOTICES && noticed.insert(failure.to_owned())
    }
}
