//! One version of a plugin, or a script: its environment, its modules and what it registered.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use mlua::{Function, Lua, Table};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::display::Display;
use super::task_handle::Task;
use super::vm::Vm;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::harness::hooks::Hook;
use crate::plugin::cache::Declared;
use crate::plugin::command::Spec;
use crate::plugin::inputs::Inputs;
use crate::plugin::last_good::GoodPlugin;
use crate::plugin::{self, File, Source};

const MOST_NOTICES: usize = 10;

#[derive(Clone)]
pub struct Handler {
    pub name: String,
    pub function: Function,
    pub timeout: Option<Duration>,
    /// Its code can return a value.
    pub may_answer: bool,
}

impl Handler {
    /// For an event's handler: whether it can change or stop what the event is about, or narrow the session's tools.
    fn has_a_say(&self) -> bool {
        let takes_answer = Hook::named(&self.name).is_some_and(|hook| hook != Hook::Notice);
        matches!(self.name.as_str(), "launch" | "session_start")
            || self.is_guard()
            || (takes_answer && self.may_answer)
    }

    pub fn is_guard(&self) -> bool {
        Hook::named(&self.name)
            .is_some_and(|hook| hook.fails_closed() && (self.may_answer || !hook.can_hide_text()))
    }
}

pub struct Keymap {
    pub key: String,
    pub description: String,
    pub function: Function,
}

pub struct Command {
    pub spec: Spec,
    pub run: Function,
    pub render: Option<Function>,
    /// In a shell it takes the place of both, and prints as it goes.
    pub stream: Option<Function>,
    /// By parameter.
    pub completers: BTreeMap<String, Function>,
    /// The table that was given to `pix.command`.
    pub definition: Table,
}

pub struct WindowLayer {
    pub name: String,
    pub is_multiplexer: bool,
    /// By their keys in the definition.
    pub functions: BTreeMap<String, Function>,
}

pub struct Forge {
    pub name: String,
    /// By their keys in the definition.
    pub functions: BTreeMap<String, Function>,
}

#[derive(Default)]
pub struct Registered {
    pub commands: Vec<Rc<Command>>,
    pub events: Vec<Handler>,
    pub requests: Vec<Handler>,
    pub checks: Vec<Handler>,
    pub keys: Vec<Rc<Keymap>>,
    pub window_layers: Vec<Rc<WindowLayer>>,
    pub forges: Vec<Rc<Forge>>,
    /// They start when a host puts the plugin to use.
    pub timers: Vec<(Rc<Task>, Duration, Function)>,
    /// The keys of its table in config.toml, if it declared them.
    pub settings: Option<Vec<String>>,
}

impl Registered {
    /// Whether a session would be less restricted without this plugin, for all that pix can tell.
    pub fn may_restrict(&self) -> bool {
        self.replaces_tool() || self.events.iter().any(Handler::has_a_say)
    }

    /// The events that must not go on without this plugin.
    pub fn guarded(&self) -> impl Iterator<Item = &str> {
        self.events.iter().filter(|handler| handler.is_guard()).map(|handler| handler.name.as_str())
    }

    /// Whether a person can change its state from a session's keyboard.
    pub fn can_be_switched(&self) -> bool {
        !self.keys.is_empty() || self.commands.iter().any(|command| command.spec.slash.first_args().is_some())
    }

    pub fn replaces_tool(&self) -> bool {
        self.commands.iter().any(|command| command.spec.replaces)
    }
}

pub struct Plugin {
    pub source: Source,
    pub settings: Map<String, Value>,
    pub environment: Table,
    pub modules: Table,
    /// Names the main file and its content, once that is read.
    pub version: OnceCell<String>,
    pub inputs: RefCell<Inputs>,
    /// The copy that it runs from, because its files no longer load.
    pub recalled: OnceCell<GoodPlugin>,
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
            recalled: OnceCell::new(),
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
            events: registered.events.iter().map(|handler| handler.name.clone()).collect(),
            has_window_layers: !registered.window_layers.is_empty(),
            has_forges: !registered.forges.is_empty(),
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
        if let (File::Disk(path), Some(recalled)) = (file, self.recalled.get())
            && let Some(content) = recalled.content_of(path)
        {
            return Ok(content);
        }
        let content = file.read();
        if let File::Disk(path) = file {
            self.inputs.borrow_mut().record(path.clone(), content.as_deref().ok());
        }
        content.map(|content| content.into_owned())
    }

    /// Frees what a failed load has left, since it may have failed by filling the memory.
    pub fn discard(&self) {
        let _ = (self.environment.clear(), self.modules.clear(), self.registered.take());
    }

    pub fn is_news(&self, failure: &str) -> bool {
        let mut noticed = self.noticed.borrow_mut();
        noticed.len() < MOST_NOTICES && noticed.insert(failure.to_owned())
    }
}
