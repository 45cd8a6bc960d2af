//! Finds `*_test.lua` files, and the plugin that each one tests.

use std::path::{Path, PathBuf};

use super::{Activation, File, Origin, Source, TEST_ENDING, at_path, discover, tested_by, trust};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, paths, text};

/// How far below a folder its tests may be.
const DEPTH: usize = 3;

/// `typed` is a plugin's name, a plugin, a test or a folder. Without it, all plugins of the user and the project.
pub fn find(paths: &Paths, typed: Option<&str>) -> Result<Vec<PathBuf>> {
    let all = discover(paths);
    // A project's plugin runs as it was trusted, so its tests would say nothing of a change.
    let is_asked =
        |source: &Source| source.origin == Origin::Project && typed.is_none_or(|name| name == source.name);
    for project in trust::in_force(paths) {
        if all.iter().any(|(source, _)| is_asked(source) && source.project_copy() == project.copy.as_deref())
        {
            project.require_unchanged(paths)?;
        }
    }
    let Some(typed) = typed else {
        let trusted = all.iter().filter(|(_, activation)| *activation != Activation::Untrusted);
        return Ok(trusted.flat_map(|(source, _)| of_plugin(source)).collect());
    };
    let path = paths::expand(typed.as_ref(), &paths.home);
    match all.iter().rfind(|(source, _)| source.name == typed && source.origin != Origin::Builtin) {
        Some((_, Activation::Untrusted)) => {
            Err(Error::failed(format!("{typed} belongs to a project that is not trusted"))
                .hint("Read it, then run `pix plugin trust`."))
        }
        Some((source, _)) => Ok(of_plugin(source)),
        None if path.is_dir() => Ok(below(&path, DEPTH)),
        None if path.is_file() && is_test(&path) => Ok(vec![path]),
        None => at_path(&path).map(|source| of_plugin(&source)).ok_or_else(|| {
            let own = all.iter().filter(|(source, _)| source.origin != Origin::Builtin);
            let hint = text::did_you_mean(typed, own.map(|(source, _)| source.name.as_str()));
            let hint = hint.or(Some("A project's new plugin needs `pix plugin trust` first.".into()));
            Error { hint, ..Error::usage(format!("you have no plugin or file `{typed}`")) }
        }),
    }
}

/// The one beside the test, else the one whose folder it is in, else the built-in one that it or its folder is
/// named after.
pub fn plugin_of(paths: &Paths, test: &Path) -> Result<Source> {
    let folders = || test.ancestors().skip(1).take(DEPTH);
    let stem = test.file_name().and_then(|name| name.to_str()?.strip_suffix(TEST_ENDING));
    let built_in = || {
        let folder = test.parent().and_then(|folder| folder.file_name()?.to_str());
        let is_it = |source: &Source| {
            source.origin == Origin::Builtin && [stem, folder].contains(&Some(&source.name))
        };
        discover(paths).into_iter().map(|(source, _)| source).find(is_it)
    };
    tested_by(test).or_else(|| folders().find_map(at_path)).or_else(built_in).ok_or_else(|| {
        Error::failed("there is no plugin for it to test")
            .hint("Keep NAME_test.lua beside NAME.lua, or in the folder that has the plugin's init.lua.")
    })
}

fn of_plugin(source: &Source) -> Vec<PathBuf> {
    let File::Disk(file) = &source.file else { return Vec::new() };
    let own_folder = file.parent().filter(|_| file.ends_with("init.lua"));
    let stem = own_folder.map_or_else(|| file.with_extension(""), Path::to_owned);
    let mut beside = stem.into_os_string();
    beside.push(TEST_ENDING);
    let beside = Some(PathBuf::from(beside)).filter(|test| test.is_file());
    beside.into_iter().chain(own_folder.into_iter().flat_map(|folder| below(folder, DEPTH))).collect()
}

fn is_test(file: &Path) -> bool {
    file.to_string_lossy().ends_with(TEST_ENDING)
}

fn below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let is_hidden =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let tests_at = |path: PathBuf| match path.is_dir() {
        true if depth > 1 => below(&path, depth - 1),
        false if is_test(&path) => vec![path],
        _ => Vec::new(),
    };
    files::list(folder).into_iter().filter(|path| !is_hidden(path)).flat_map(tests_at).collect()
}
