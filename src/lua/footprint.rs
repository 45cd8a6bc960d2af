//! Finds out whether loading a plugin did more than declare things.
//!
//! One that read a file or the clock may declare something else next time, and one that changed a shared table
//! may be changing other plugins. A shell cannot leave either unloaded.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use mlua::{Function, Lua, LuaString, Table, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::guard::CallListener;
use super::plugin::Plugin;
use super::watchdog::Trail;

/// The functions of pix whose results and effects the cache can do without.
pub const HARMLESS_CALLS: &[&str] = &[
    "pix.command",
    "pix.on",
    "pix.keymap",
    "pix.window_layer",
    "pix.requires",
    "pix.handle",
    "pix.check",
    "pix.every",
    "pix.settings",
    "pix.publish",
    "pix.paths",
    "pix.harnesses.list",
    "pix.harnesses.get",
    "pix.array",
    "pix.json.encode",
    "pix.json.decode",
    "pix.yaml.decode",
    "pix.regex.match",
    "pix.regex.all",
    "pix.regex.replace",
    "pix.regex.escape",
    "pix.ui.status",
    "pix.ui.widget",
    "pix.ui.title",
    "pix.ui.fit",
    "pix.log.debug",
    "pix.log.info",
];

/// Lua's own functions that look at or change the world outside. `require` reaches system modules by `searchpath`.
const OUTSIDE_CALLS: &str = "io.open io.lines io.read io.input io.output os.time os.date os.clock os.remove os.rename \
    os.tmpname os.setlocale math.random math.randomseed package.searchpath package.loadlib _G.dofile _G.loadfile";
const PROGRAM_CALLS: &str = "io.popen os.execute";

/// For the guard to call with each function that Lua is about to run. Wrapping those functions would change
/// their errors.
pub fn call_listener(lua: &Lua, plugin: Rc<Plugin>, trail: Arc<Trail>) -> CallListener {
    let addresses = |names: &str| -> Vec<_> {
        let function =
            |(library, name)| lua.globals().raw_get::<Table>(library).ok()?.raw_get::<Function>(name).ok();
        names
            .split(' ')
            .filter_map(|name| function(name.split_once('.')?))
            .map(|found| found.to_pointer())
            .collect()
    };
    let (outside, starting) = (addresses(OUTSIDE_CALLS), addresses(PROGRAM_CALLS));
    Box::new(move |called| {
        let is_start = starting.contains(&called.to_pointer());
        if is_start {
            trail.about_to_start_program();
        }
        if is_start || outside.contains(&called.to_pointer()) {
            let mut inputs = plugin.inputs.borrow_mut();
            inputs.has_untracked = true;
            trail.about_to_block(&inputs);
        }
    })
}

/// A number that changes with anything in the tables that all plugins see, such as `pix` and `string`.
pub fn of_shared_tables(lua: &Lua) -> u64 {
    let (mut sum, mut seen) = (0_u64, HashSet::new());
    let mut tables: Vec<_> = [lua.globals()].into_iter().chain(lua.type_metatable::<LuaString>()).collect();
    while let Some(table) = tables.pop() {
        if !seen.insert(table.to_pointer()) {
            continue;
        }
        // The API makes a function on its first use, which must not look like a plugin's change.
        let lister = table.metatable().and_then(|metatable| metatable.raw_get::<Function>("__pairs").ok());
        lister.filter(|lister| lister.info().what == "C").map(|lister| lister.call::<()>(&table));
        let metatable = table.metatable().map(|metatable| (Value::Nil, Value::Table(metatable)));
        for (key, value) in table.pairs::<Value, Value>().flatten().chain(metatable) {
            let field = [table.to_pointer() as u64, identity(&key), identity(&value)];
            sum = sum.wrapping_add(xxh3_64(field.map(u64::to_le_bytes).as_flattened()));
            tables.extend(value.as_table().cloned());
        }
    }
    sum
}

fn identity(value: &Value) -> u64 {
    match value {
        Value::Boolean(truth) => (*truth).into(),
        Value::Integer(number) => number.cast_unsigned(),
        Value::Number(number) => number.to_bits(),
        Value::String(text) => xxh3_64(&text.as_bytes()),
        other => other.to_pointer() as u64,
    }
}
