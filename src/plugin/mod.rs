//! Finds the Lua files that pix runs: plugins and scripts, built in or the user's.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::error::{Context, Error, Result};
use crate::paths::Paths;
use crate::util::{files, text};

static PLUGINS: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugins");
static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scripts");

/// How the names of embedded files start in error messages.
pub const BUILTIN_PREFIX: &str = "builtin:";

/// Later ones replace earlier ones of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Builtin,
    User,
}

#[derive(Clone, Debug, PartialEq)]
pub enum File {
    Embedded(&'static include_dir::File<'static>),
    Disk(PathBuf),
}

impl File {
    pub fn label(&self, paths: &Paths) -> String {
        match self {
            Self::Embedded(file) => format!("{BUILTIN_PREFIX}{}", file.path().display()),
            Self::Disk(path) => paths.abbreviate(path),
        }
    }

    pub fn read(&self) -> Result<Cow<'static, [u8]>> {
        match self {
            Self::Embedded(file) => Ok(file.contents().into()),
            Self::Disk(path) => {
                fs::read(path).map(Cow::Owned).context(|| format!("cannot read {}", path.display()))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub name: String,
    pub origin: Origin,
    pub file: File,
}

/// In the order of loading.
pub fn discover(paths: &Paths) -> Vec<Source> {
    let builtin = embedded(&PLUGINS).map(|(name, file)| Source { name, origin: Origin::Builtin, file });
    let user = in_folder(&paths.plugins()).map(|(name, file)| Source { name, origin: Origin::User, file });
    let by_name: BTreeMap<_, _> = builtin.chain(user).map(|source| (source.name.clone(), source)).collect();
    let mut sources: Vec<_> = by_name.into_values().collect();
    sources.sort_by_key(|source| source.origin);
    sources
}

/// A path, else a script in the config folder, else a built-in one. `.lua` may be left out.
pub fn find_script(paths: &Paths, typed: &str) -> Result<Source> {
    let name = Path::new(typed).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let bare = typed.strip_suffix(".lua").unwrap_or(typed);
    let places = [typed.into(), paths.scripts().join(typed), paths.scripts().join(format!("{bare}.lua"))];
    if let Some(path) = places.into_iter().find(|path: &PathBuf| path.exists() && !path.is_dir()) {
        return Ok(Source { name, origin: Origin::User, file: File::Disk(path) });
    }
    if let Some((name, file)) = embedded(&SCRIPTS).find(|(name, _)| name == bare) {
        return Ok(Source { name, origin: Origin::Builtin, file });
    }
    let known = script_names(paths);
    let hint = text::did_you_mean(typed, known.iter().map(String::as_str))
        .unwrap_or_else(|| format!("Give a path, or one of: {}.", known.join(", ")));
    Err(Error::usage(format!("there is no script `{typed}`")).hint(hint))
}

pub fn script_names(paths: &Paths) -> Vec<String> {
    embedded(&SCRIPTS).chain(in_folder(&paths.scripts())).map(|(name, _)| format!("{name}.lua")).collect()
}

fn embedded(folder: &'static Dir) -> impl Iterator<Item = (String, File)> {
    folder.files().filter_map(|file| Some((lua_name(file.path())?, File::Embedded(file))))
}

/// `name.lua` and `name/init.lua`.
fn in_folder(folder: &Path) -> impl Iterator<Item = (String, File)> + use<> {
    files::list(folder).into_iter().filter_map(|path| {
        let (name, file) = match path.is_dir() {
            true => (path.file_name()?.to_str()?.to_owned(), path.join("init.lua")),
            false => (lua_name(&path)?, path),
        };
        // Editors and sync tools keep their copies under such names.
        let is_litter = name.starts_with(['.', '#', '~']) || name.ends_with('~');
        (!is_litter && file.is_file()).then_some((name, File::Disk(file)))
    })
}

fn lua_name(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_str()?.strip_suffix(".lua")?.to_owned())
}
