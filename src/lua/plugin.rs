//! One version of a plugin, or a script: its environment, its modules and what it registered.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use mlua::{Function, Table};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::Runtime;
use super::commands::Command;
use super::tasks::Task;
use crate::base::error::{Error, Result};
use crate::plugin::inputs::{self, Inputs};
use crate::plugin::{self, File, Source};

const MOST_NOTICES: usize = 10;

#[derive(Clone)]
pub struct Handler {
    pub name: String,
    pub function: Function,
    pub timeout: Option<Duration>,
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
    /// Its globals are its own, and Lua's show through.
    pub fn new(runtime: &Runtime, source: Source) -> Result<Rc<Self>> {
        let lua = &runtime.vm.lua;
        let environment = lua.create_table()?;
        environment.raw_set("_G", &environment)?;
        environment.set_metatable(Some(lua.create_table_from([("__index", lua.globals())])?))?;
        Ok(Rc::new(Self {
            settings: runtime.config().settings(&source.name),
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

    pub fn compile(&self, runtime: &Runtime) -> Result<Function> {
        let label = self.source.file.label(&runtime.directory.paths);
        let code = self.read(&self.source.file)?;
        self.version.get_or_init(|| format!("{label}#{:x}", inputs::digest(&code)));
        self.chunk(runtime, &self.source.file, &code)
    }

    /// Lua refuses bytecode that was made on another kind of machine.
    fn chunk(&self, runtime: &Runtime, file: &File, code: &[u8]) -> Result<Function> {
        match file.bytecode().and_then(|bytecode| runtime.vm.load_bytecode(bytecode, &self.environment).ok())
        {
            Some(chunk) => Ok(chunk),
            None => runtime.vm.compile(code, &file.label(&runtime.directory.paths), &self.environment),
        }
    }

    /// A module beside the plugin or in the config folder. Else the places that were tried.
    pub fn find_module(&self, runtime: &Runtime, name: &str) -> Result<Result<Function, String>> {
        let paths = &runtime.directory.paths;
        let mut tried = Vec::new();
        runtime.inputs_grew.notify_one();
        for file in plugin::module_files(paths, &self.source, name) {
            match self.read(&file) {
                Ok(code) => return self.chunk(runtime, &file, &code).map(Ok),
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
