//! One call from Lua into the API. A wrong argument is an error that names the function and the argument.

use std::cell::RefMut;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use mlua::{Function, Lua, MultiValue, Table, Value};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::base::duration::Span;
use crate::base::error::{Error, Result};
use crate::base::log::Level;
use crate::base::{paths, streams, text};
use crate::client::sessions::catalog::Catalog;
use crate::client::sessions::{self, Caller, Directory};
use crate::lua::display::Display;
use crate::lua::footprint::HARMLESS_CALLS;
use crate::lua::hosted::port::Port;
use crate::lua::plugin::Registered;
use crate::lua::runtime::Surface;
use crate::lua::scope::{Scope, Via};
use crate::lua::{errors, json};
use crate::state::columns::Listing;
use crate::state::live::Peer;
use crate::state::session::{Harness, SessionId};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WaitOptions {
    pub timeout: Option<Span>,
}

pub struct Call {
    pub lua: Lua,
    pub scope: Scope,
    /// False while a plugin loads, and in a callback of a C function such as `table.sort`.
    pub can_yield: bool,
    name: &'static str,
    args: MultiValue,
}

impl Call {
    pub fn new(lua: &Lua, name: &'static str, args: MultiValue) -> Result<Self> {
        let scope = Scope::current()?;
        let can_yield = scope.origin != Via::Load && errors::caller_can_yield();
        let call = Self { lua: lua.clone(), scope, can_yield, name, args };
        if call.is_loading() && !HARMLESS_CALLS.contains(&name) {
            call.scope.plugin.inputs.borrow_mut().has_untracked = true;
        }
        Ok(call)
    }

    pub fn directory(&self) -> &Directory {
        &self.scope.runtime.directory
    }

    pub fn is_loading(&self) -> bool {
        self.scope.origin == Via::Load
    }

    pub fn not_while_loading(&self) -> Error {
        Error::failed(format!("{} cannot be called while a plugin loads", self.name))
            .hint("Loading only registers. Call it from a command or a handler, such as session_start's.")
    }

    /// Where a loading plugin's registrations go.
    pub fn registered(&self) -> Result<RefMut<'_, Registered>> {
        match self.is_loading() {
            true => Ok(self.scope.plugin.registered.borrow_mut()),
            false => Err(Error::failed(format!("{} can only be called while a plugin loads", self.name))
                .hint("Call it at the top of a file in the plugins folder.")),
        }
    }

    /// Changes what the plugin shows in its session. False in a shell, which is none.
    pub fn show(&self, change: impl FnOnce(&mut Display)) -> Result<bool> {
        change(&mut self.scope.plugin.display.borrow_mut());
        if !self.is_loading() {
            self.scope.runtime.share_display();
        }
        Ok(self.scope.runtime.surface.is_host())
    }

    /// The way to the Pi that this code runs beside.
    pub fn port(&self) -> Result<&Port> {
        match &self.scope.runtime.surface {
            Surface::Host(port) => Ok(port),
            Surface::Shell { .. } => Err(Error::failed(format!("{} only works inside a session", self.name))
                .hint("Use it from a tool, a slash command, a key or a handler, or with `pix eval --in SESSION`.")),
        }
    }

    pub fn all(&self) -> &MultiValue {
        &self.args
    }

    pub fn bytes(&self, index: usize, name: &str) -> Result<Vec<u8>> {
        let text =
            self.raw(index).as_string().ok_or_else(|| self.expected("a string", self.raw(index), name))?;
        Ok(text.as_bytes().to_vec())
    }

    pub fn path(&self, index: usize, name: &str) -> Result<PathBuf> {
        let path = PathBuf::from(OsString::from_vec(self.bytes(index, name)?));
        streams::before_opening(&path);
        match path.as_os_str().is_empty() {
            true => Err(self.bad(name, "it is empty")),
            false => Ok(paths::expand(&path, &self.directory().paths.home)),
        }
    }

    pub fn bad(&self, argument: &str, why: impl std::fmt::Display) -> Error {
        Error::failed(format!("{}: bad argument `{argument}`: {why}", self.name))
    }

    pub fn raw(&self, index: usize) -> &Value {
        self.args.get(index).unwrap_or(&Value::Nil)
    }

    pub fn get<T: DeserializeOwned>(&self, index: usize, name: &str) -> Result<T> {
        self.convert(self.raw(index), name)
    }

    /// A table of options, which may be left out.
    pub fn options<T: DeserializeOwned + Default>(&self, index: usize) -> Result<T> {
        self.get::<Option<T>>(index, "opts").map(Option::unwrap_or_default)
    }

    pub fn convert<T: DeserializeOwned>(&self, value: &Value, name: &str) -> Result<T> {
        self.decode(json::from_lua(&self.lua, value).map_err(|why| self.bad(name, why))?, name)
    }

    pub fn decode<T: DeserializeOwned>(&self, json: Json, name: &str) -> Result<T> {
        serde_path_to_error::deserialize(json).map_err(|error| {
            let place = match error.path().to_string() {
                whole if whole == "." => name.to_owned(),
                item if item.starts_with('[') => format!("{name}{}", count_from_one(&item)),
                field => format!("{name}.{}", count_from_one(&field)),
            };
            self.bad(&place, in_lua_words(&error.inner().to_string()))
        })
    }

    /// Reads a list, which may be empty.
    pub fn list<T: DeserializeOwned>(&self, index: usize, name: &str) -> Result<Vec<T>> {
        match self.table(index, name)?.is_empty() {
            true => Ok(Vec::new()),
            false => self.get(index, name),
        }
    }

    pub fn table(&self, index: usize, name: &str) -> Result<Table> {
        self.raw(index).as_table().cloned().ok_or_else(|| self.expected("a table", self.raw(index), name))
    }

    /// An option that need not be text.
    pub fn bytes_option(&self, index: usize, key: &str) -> Result<Option<Vec<u8>>> {
        let given = self.raw(index).as_table().map(|options| options.get::<Option<mlua::BString>>(key));
        Ok(given.transpose()?.flatten().map(Vec::from))
    }

    pub fn function(&self, index: usize, name: &str) -> Result<Function> {
        self.as_function(self.raw(index), name)
    }

    pub fn as_function(&self, value: &Value, name: &str) -> Result<Function> {
        value.as_function().cloned().ok_or_else(|| self.expected("a function", value, name))
    }

    /// What a user would type, or a session that the API returned.
    pub fn target(&self, index: usize) -> Result<String> {
        if let Some(Caller { id, .. }) = self.exact_target(index)? {
            let short_id = self.table(index, "target")?.raw_get::<Option<String>>("short_id")?;
            return Ok(sessions::exact_target(id.as_str(), short_id.as_deref()));
        }
        let text = self.raw(index).as_string().map(mlua::LuaString::to_string_lossy);
        text.ok_or_else(|| self.expected("a session, or its name or id", self.raw(index), "target"))
    }

    /// A target that is a table with an id.
    pub fn exact_target(&self, index: usize) -> Result<Option<Caller>> {
        let Value::Table(session) = self.raw(index) else { return Ok(None) };
        let pid = session.raw_get("pid").ok();
        Ok(session.raw_get::<Option<String>>("id")?.map(|id| Caller { id: SessionId(id), pid }))
    }

    /// The default, unless the target is a table that names another.
    pub fn harness_of_target(&self, index: usize) -> Result<Harness> {
        match self.raw(index).as_table().map(|session| session.raw_get("harness")).transpose()? {
            None | Some(Value::Nil) => Ok(Harness::DEFAULT),
            Some(name) => self.convert(&name, "target.harness"),
        }
    }

    /// The running session that the first argument names.
    pub async fn peer(&self, timeout: Option<Duration>) -> Result<Peer> {
        self.catalog().within(timeout).resolve_live(&self.target(0)?).await
    }

    /// The same, for a request that the caller may not be allowed to make of it.
    pub async fn peer_for(&self, request: &str, timeout: Option<Duration>) -> Result<Peer> {
        let peer = self.peer(timeout).await?;
        self.scope.check_reach(Some(&peer.session.id), request).map(|()| peer)
    }

    pub fn catalog(&self) -> Catalog {
        self.scope.runtime.catalog()
    }

    /// What a listing could read. It warns of the rest, each of which is a `kind`.
    pub fn readable<T>(&self, kind: &str, listing: Listing<T>) -> Vec<T> {
        for name in listing.damaged {
            let warning =
                format!("the record of the {kind} {} is damaged, and is left out", text::one_line(&name));
            if self.scope.plugin.is_news(&warning) {
                self.scope.log(Level::Warning, &warning);
            }
        }
        listing.found
    }

    pub fn expected(&self, what: &str, got: &Value, name: &str) -> Error {
        self.bad(name, format!("expected {what}, got {}", got.type_name()))
    }
}

fn count_from_one(path: &str) -> String {
    let renumber = |piece: &str| match piece
        .split_once(']')
        .and_then(|(index, rest)| Some((index.parse::<usize>().ok()?, rest)))
    {
        Some((index, rest)) => format!("{}]{rest}", index + 1),
        None => piece.to_owned(),
    };
    path.split('[').map(renumber).collect::<Vec<_>>().join("[")
}

/// Serde says "invalid type: null, expected a string".
fn in_lua_words(message: &str) -> String {
    let mismatch = message.strip_prefix("invalid type: ").or_else(|| message.strip_prefix("invalid value: "));
    let Some((got, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.replace("unknown variant", "unknown value");
    };
    let got = match got {
        "null" => "nil",
        "map" | "sequence" => "a table",
        other => other,
    };
    let expected = match expected {
        "a map" => "a table",
        "a sequence" => "a list",
        "f64" => "a number",
        "usize" | "u64" | "u32" | "u8" => "a whole number, not below 0",
        other if other.starts_with("struct ") => "a table",
        other => other,
    };
    format!("expected {expected}, got {}", text::fit(got, 60))
}
