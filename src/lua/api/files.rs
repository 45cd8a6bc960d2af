//! `pix.fs` and `pix.scratchpad`

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use jiff::Timestamp;
use mlua::{LuaString, Table};
use serde::Deserialize;
use serde_json::{Value, json};

use super::area::Area;
use super::call::Call;
use crate::base::error::{Context, Result};
use crate::base::paths::{self, Paths};
use crate::base::{moment, text};
use crate::lua::json::{self, Data};
use crate::plugin::scratchpad;

pub fn register(pix: &Area) -> Result<()> {
    pix.function("pix.scratchpad", |call| {
        let session = call.directory().caller.as_ref().map(|caller| &caller.id);
        scratchpad::make(&env::temp_dir(), session).map(|folder| folder.to_string_lossy().into_owned())
    })?;
    pix.function("pix.paths", |call| {
        let Paths { home, config, state, cache, pi_agent } = &call.directory().paths;
        let folders =
            [("home", home), ("config", config), ("state", state), ("cache", cache), ("pi_agent", pi_agent)];
        Ok(call.lua.create_table_from(folders.map(|(name, path)| (name, path.as_path())))?)
    })?;
    let area = pix.area("pix.fs")?;
    area.function("pix.fs.read_text", |call| {
        Ok(text::decode(&read(call)?.as_bytes()).replace("\r\n", "\n").replace('\r', "\n"))
    })?;
    area.function("pix.fs.read", read)?;
    area.function("pix.fs.write", |call| write(&call, false))?;
    area.function("pix.fs.append", |call| write(&call, true))?;
    area.function("pix.fs.create", create)?;
    area.function("pix.fs.exists", |call| Ok(call.path(0, "path")?.exists()))?;
    area.function("pix.fs.real_path", |call| Ok(paths::real_path(&call.path(0, "path")?)))?;
    area.function("pix.fs.stat", stat)?;
    area.function("pix.fs.list", list)?;
    area.function("pix.fs.mkdir", |call| on_path(&call, "make", |path| fs::create_dir_all(path)))?;
    area.function("pix.fs.remove", remove)?;
    area.function("pix.fs.rename", |call| {
        let to = call.path(1, "to")?;
        on_path(&call, "rename", |path| fs::rename(path, to))
    })
}

fn on_path<T>(call: &Call, verb: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
    let path = call.path(0, "path")?;
    action(&path).context(|| format!("cannot {verb} {}", path.display()))
}

fn read(call: Call) -> Result<LuaString> {
    use std::io::Read;
    let mut bytes = Vec::new();
    // Bounded, as it may be a device that never ends.
    let most = crate::base::limits::LUA_BYTES;
    if on_path(&call, "read", |path| fs::File::open(path)?.take(most as u64).read_to_end(&mut bytes))? == most
    {
        return Err(crate::base::limits::too_large("the file", most));
    }
    Ok(call.lua.create_string(bytes)?)
}

fn write(call: &Call, appends: bool) -> Result<()> {
    let content = call.bytes(1, "content")?;
    on_path(call, "write", |path| {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::File::options()
            .create(true)
            .write(true)
            .append(appends)
            .truncate(!appends)
            .open(path)?
            .write_all(&content)
    })
}

fn create(call: Call) -> Result<bool> {
    let content = call.bytes(1, "content")?;
    // It appears whole or not at all, so that its content can tell whose lock it is.
    on_path(&call, "create", |path| {
        let usual = fs::Permissions::from_mode(0o666);
        let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(path.with_file_name(""))?;
        draft.write_all(&content)?;
        match draft.persist_noclobber(path) {
            Err(refused) if refused.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            placed => Ok(placed.map(|_| true)?),
        }
    })
}

fn stat(call: Call) -> Result<Data<Option<Value>>> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        no_follow: bool,
    }
    let (path, Options { no_follow }) = (call.path(0, "path")?, call.options(1)?);
    let describe = |file: fs::Metadata| {
        let kind = if file.is_dir() {
            "folder"
        } else if file.is_file() {
            "file"
        } else if file.is_symlink() {
            "link"
        } else {
            "other"
        };
        let modified = file.modified().ok().and_then(|time| Timestamp::try_from(time).ok());
        json!({ "type": kind, "size": file.len(), "modified_at": modified.map(moment::text) })
    };
    Ok(Data(if no_follow { path.symlink_metadata() } else { path.metadata() }.ok().map(describe)))
}

fn list(call: Call) -> Result<Table> {
    let read =
        |path: &Path| fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
    let mut names = on_path(&call, "list", read)?;
    names.sort();
    let table =
        call.lua.create_sequence_from(names.iter().map(|name| mlua::BString::from(name.as_bytes())))?;
    json::mark_as_array(&call.lua, &table)?;
    Ok(table)
}

fn remove(call: Call) -> Result<bool> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        recursive: bool,
    }
    let Options { recursive } = call.options(1)?;
    on_path(&call, "remove", |path| match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Ok(folder) if folder.is_dir() && recursive => fs::remove_dir_all(path).map(|()| true),
        Ok(folder) if folder.is_dir() => fs::remove_dir(path).map(|()| true),
        _ => fs::remove_file(path).map(|()| true),
    })
}
