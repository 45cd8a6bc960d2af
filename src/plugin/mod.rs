//! Finds the Lua files that pix runs: plugins and scripts, built in or the user's.

pub mod cache;
pub mod command;
pub mod inputs;
pub mod install;
pub mod last_good;
pub mod project_config;
pub mod scaffold;
pub mod scratchpad;
pub mod test_files;
pub mod trust;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{fs, ptr};

use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, text};

static PLUGINS: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugins");
static COMPILED_PLUGINS: Dir = include_dir!("$OUT_DIR/plugins");
static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scripts");

/// How the names of embedded files start in error messages.
pub const BUILTIN_PREFIX: &str = "builtin:";

/// In the plugins folder: the versions that `pix plugin add` has fetched.
const INSTALLED: &str = ".installed";
const TEST_ENDING: &str = "_test.lua";

/// Later ones replace earlier ones of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Builtin,
    User,
    Project,
}

/// Whether a plugin is to run, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    Active,
    Disabled,
    Replaced,
    Untrusted,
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

    /// What `build.rs` made of a built-in plugin's file. A script may have the same name.
    pub fn bytecode(&self) -> Option<&'static [u8]> {
        let Self::Embedded(file) = self else { return None };
        embedded_file(&PLUGINS, file.path()).filter(|plugin| ptr::eq(*plugin, *file))?;
        Some(embedded_file(&COMPILED_PLUGINS, file.path())?.contents())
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

impl Source {
    /// Whether one is a version of the other. Two projects can each have a plugin of one name.
    pub fn is_same_plugin(&self, other: &Self) -> bool {
        (&self.name, self.origin) == (&other.name, other.origin)
            && self.project_copy() == other.project_copy()
    }

    /// The folder with the `.pix` that it is in.
    pub fn project_copy(&self) -> Option<&Path> {
        let File::Disk(file) = &self.file else { return None };
        let folder = file.ancestors().find(|folder| folder.file_name().is_some_and(|name| name == ".pix"));
        folder.filter(|_| self.origin == Origin::Project)?.parent()
    }
}

/// In the order of precedence, lowest first.
pub fn discover(paths: &Paths) -> Vec<(Source, Activation)> {
    let from = |origin, activation| move |(name, file)| (Source { name, origin, file }, activation);
    let mut found: Vec<_> = embedded(&PLUGINS).map(from(Origin::Builtin, Activation::Active)).collect();
    found.extend(in_folder(&paths.plugins()).map(from(Origin::User, Activation::Active)));
    for project in trust::in_force(paths) {
        let activation = if project.copy.is_some() { Activation::Active } else { Activation::Untrusted };
        let folder = trust::plugins_of(project.copy.as_ref().unwrap_or(&project.root));
        found.extend(in_folder(&folder).map(from(Origin::Project, activation)));
    }
    found
}

/// Where a change can alter what `discover` finds, or how it is configured.
pub fn places(paths: &Paths) -> Vec<PathBuf> {
    let mut places = vec![paths.config_file(), trust::file(paths), paths.plugins()];
    // A folder that has no init.lua yet, and a link that leads nowhere yet.
    places.extend(files::list(&paths.plugins()).into_iter().filter(|entry| !entry.is_file()));
    for project in trust::in_force(paths) {
        // The project's own files are watched only to tell of their changes.
        places.extend(
            project
                .copy
                .iter()
                .flat_map(|copy| [copy, &project.root])
                .flat_map(|root| trust::content::places(root)),
        );
    }
    places
}

/// Where `require` looks: beside the file, in the folder above a `name/init.lua`, then in the config folder.
pub fn module_files(paths: &Paths, source: &Source, module: &str) -> Vec<File> {
    let stem = module.replace('.', "/");
    let names = [format!("{stem}.lua"), format!("{stem}/init.lua")];
    let File::Disk(file) = &source.file else {
        return names
            .iter()
            .filter_map(|name| embedded_file(&PLUGINS, name.as_ref()))
            .map(File::Embedded)
            .collect();
    };
    let own = file.ancestors().skip(1).take(if file.ends_with("init.lua") { 2 } else { 1 });
    let folders = own.chain([paths.config.as_path()]);
    folders.flat_map(|folder| names.iter().map(|name| File::Disk(folder.join(name)))).collect()
}

/// A path, else a script in the config folder, else a built-in one. `.lua` may be left out.
pub fn find_script(paths: &Paths, typed: &str) -> Result<Source> {
    let name = Path::new(typed).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let bare = typed.strip_suffix(".lua").unwrap_or(typed);
    let places = [typed.into(), paths.scripts().join(typed), paths.scripts().join(format!("{bare}.lua"))];
    let on_disk = places.into_iter().filter(|path: &PathBuf| path.exists() && !path.is_dir());
    let mut found: Vec<_> = on_disk.map(|path| (Origin::User, File::Disk(path))).collect();
    found.extend(embedded(&SCRIPTS).find(|(name, _)| name == bare).map(|(_, file)| (Origin::Builtin, file)));
    // A plugin cannot run as a script, so one that happens to be in the current folder gives way.
    if matches!(&found[..], [(_, first), _, ..] if !typed.contains('/') && is_plugin(first)) {
        found.remove(0);
    }
    if let Some((origin, file)) = found.into_iter().next() {
        return Ok(Source { name, origin, file });
    }
    let known = script_names(paths);
    let hint = text::did_you_mean(typed, known.iter().map(String::as_str))
        .unwrap_or_else(|| format!("Give a path, or one of: {}.", known.join(", ")));
    Err(Error::usage(format!("there is no script `{typed}`")).hint(hint))
}

/// Whether it has a line that only a plugin can run.
fn is_plugin(file: &File) -> bool {
    let registers = |line: &str| {
        let call = line.trim_start().strip_prefix("pix.").and_then(|rest| rest.split(['(', '{', ' ']).next());
        matches!(call, Some("command" | "on" | "handle" | "keymap" | "check"))
    };
    file.read().is_ok_and(|code| text::decode(&code).lines().any(registers))
}

pub fn script_names(paths: &Paths) -> Vec<String> {
    embedded(&SCRIPTS).chain(in_folder(&paths.scripts())).map(|(name, _)| format!("{name}.lua")).collect()
}

/// `Dir::get_file` splits each path into its parts to compare it, which was a tenth of the work of starting a host.
fn embedded_file(folder: &'static Dir, path: &Path) -> Option<&'static include_dir::File<'static>> {
    let own = folder.files().find(|file| file.path().as_os_str() == path.as_os_str());
    own.or_else(|| folder.dirs().find_map(|inner| embedded_file(inner, path)))
}

fn embedded(folder: &'static Dir) -> impl Iterator<Item = (String, File)> {
    let in_folder = |own: &'static Dir| {
        Some((own.path().to_str()?.to_owned(), embedded_file(own, &own.path().join("init.lua"))?))
    };
    let single = folder.files().filter_map(|file| Some((lua_name(file.path())?, file)));
    single.chain(folder.dirs().filter_map(in_folder)).map(|(name, file)| (name, File::Embedded(file)))
}

/// `name.lua` and `name/init.lua`.
fn in_folder(folder: &Path) -> impl Iterator<Item = (String, File)> + use<> {
    // Editors and sync tools keep their copies under such names.
    let is_litter = |name: &str| name.starts_with(['.', '#', '~']) || name.ends_with('~');
    let sources = files::list(folder)
        .into_iter()
        .filter(|path| tested_by(path).is_none())
        .filter_map(|path| at_path(&path));
    sources.filter(move |source| !is_litter(&source.name)).map(|source| (source.name, source.file))
}

pub fn at_path(path: &Path) -> Option<Source> {
    let name = if path.is_dir() { path.file_name()?.to_str()?.to_owned() } else { lua_name(path)? };
    // A plugin keeps to the version that it started with, also for modules that it requires after an update.
    let path = installed_version(path).unwrap_or_else(|| path.to_owned());
    let file = if path.is_dir() { path.join("init.lua") } else { path };
    file.is_file().then_some(Source { name, origin: Origin::User, file: File::Disk(file) })
}

/// Where a link that `pix plugin add` made leads.
fn installed_version(link: &Path) -> Option<PathBuf> {
    fs::read_link(link)
        .ok()
        .filter(|target| target.starts_with(INSTALLED))
        .map(|target| link.with_file_name(target))
}

/// For `NAME_test.lua`, the plugin NAME beside it. Without one the file is no test, and may be a plugin itself.
fn tested_by(file: &Path) -> Option<Source> {
    let name = file.file_name()?.to_str()?.strip_suffix(TEST_ENDING).filter(|name| !name.is_empty())?;
    at_path(&file.with_file_name(format!("{name}.lua"))).or_else(|| at_path(&file.with_file_name(name)))
}

fn lua_name(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_str()?.strip_suffix(".lua")?.to_owned())
}
