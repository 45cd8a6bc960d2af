//! The source keeps to the layout that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::UseTree;
use syn::visit::{self, Visit};

/// Each may use only those after it.
const FOLDERS: [&str; 12] =
    ["cli", "host", "lua", "plugin", "work", "client", "index", "harness", "window", "state", "ui", "base"];

/// A module's path below the crate's root.
type Module = Vec<String>;

/// Every path that a file names, in imports and in code, outside its tests.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.add_tree(before, item)),
            UseTree::Name(name) => self.0.push(with(&name.ident)),
            UseTree::Rename(rename) => self.0.push(with(&rename.ident)),
            UseTree::Glob(_) => self.0.push(before.to_vec()),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        self.add_tree(&[], &import.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn read_modules(path: &Path, found: &mut BTreeMap<Module, String>) {
    if let Ok(entries) = fs::read_dir(path) {
        entries.for_each(|entry| read_modules(&entry.unwrap().path(), found));
    } else if path.extension().is_some_and(|ending| ending == "rs") && !path.ends_with("tests.rs") {
        let name = path.strip_prefix(source()).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned()).filter(|part| part != "mod");
        found.insert(parts.collect(), fs::read_to_string(path).unwrap());
    }
}

/// For each file, the other files that it uses.
fn imports(modules: &BTreeMap<Module, String>) -> BTreeMap<Module, BTreeSet<Module>> {
    let used_by = |own: &Module, code: &str| {
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(code).unwrap());
        let resolve = |path: Vec<String>| {
            let mut whole = own.clone();
            for part in path {
                match part.as_str() {
                    "crate" => whole.clear(),
                    "super" => drop(whole.pop()),
                    "self" => {}
                    _ => whole.push(part),
                }
            }
            (1..=whole.len()).rev().map(|end| whole[..end].to_vec()).find(|one| modules.contains_key(one))
        };
        paths.0.into_iter().filter_map(resolve).filter(|used| used != own).collect()
    };
    modules.iter().map(|(own, code)| (own.clone(), used_by(own, code))).collect()
}

fn upward_imports(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let height = |module: &Module| FOLDERS.iter().rev().position(|folder| *folder == module[0]);
    let mut found = Vec::new();
    for (own, used) in imports(modules) {
        let above = used.iter().filter(|used| height(used) > height(&own));
        found.extend(above.map(|used| format!("{} uses {}", own.join("::"), used.join("::"))));
    }
    found
}

/// The files that lie on a cycle of imports, or between two cycles.
fn tangled_files(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let mut left = imports(modules);
    loop {
        let is_tangled = |own: &Module| {
            left[own].iter().any(|used| left.contains_key(used))
                && left.values().any(|used| used.contains(own))
        };
        match left.keys().find(|own| !is_tangled(own)).cloned() {
            Some(loose) => left.remove(&loose),
            None => return left.into_keys().map(|module| module.join("::")).collect(),
        };
    }
}

fn modules_of_pix() -> BTreeMap<Module, String> {
    let mut modules = BTreeMap::new();
    FOLDERS.iter().for_each(|folder| read_modules(&source().join(folder), &mut modules));
    modules
}

#[test]
fn the_source_has_its_folders_and_no_loose_file() {
    let found =
        fs::read_dir(source()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let expected = FOLDERS.iter().chain(&["lib.rs", "main.rs"]).map(|name| name.to_string());
    assert_eq!(found.filter(|name| !name.starts_with('.')).collect::<BTreeSet<_>>(), expected.collect());
}

#[test]
fn no_import_runs_upward() {
    assert_eq!(upward_imports(&modules_of_pix()), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(tangled_files(&modules_of_pix()), [""; 0]);
}

#[test]
fn the_checks_see_each_way_of_writing_an_import() {
    for code in
        ["use crate::{ui, host::{Host}};", "fn f() { crate::host::run() }", "use super::super::host::*;"]
    {
        let files = [("host", "use crate::base::log;"), ("base/log", code), ("ui", "")];
        let modules =
            files.map(|(name, code)| (name.split('/').map(String::from).collect(), code.to_owned())).into();
        assert!(upward_imports(&modules).contains(&"base::log uses host".into()), "{code}");
        assert_eq!(tangled_files(&modules), ["base::log", "host"]);
    }
}

/// The harnesses' own folders, which are those that declare an adapter.
fn harnesses(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let declares = |(module, code): &(&Module, &String)| module.len() == 2 && code.contains("static ADAPTER");
    modules.iter().filter(declares).map(|(module, _)| module[1].clone()).collect()
}

#[test]
fn only_the_list_of_harnesses_imports_from_a_harnesss_folder() {
    let modules = modules_of_pix();
    let harnesses = harnesses(&modules);
    assert!(harnesses.len() >= 3);
    let folder_of = |module: &Module| {
        module.get(1).filter(|name| module[0] == "harness" && harnesses.contains(name)).cloned()
    };
    for (own, used) in imports(&modules).into_iter().filter(|(own, _)| *own != ["harness"]) {
        let foreign =
            used.iter().find(|used| folder_of(used).is_some_and(|other| Some(other) != folder_of(&own)));
        assert_eq!(foreign, None, "{own:?}");
    }
}

/// The lines of code, outside tests, that have a harness's id as text.
fn lines_that_name(ids: &[String], path: &Path, found: &mut Vec<String>) {
    let is_in = |id: &String| path.ends_with(Path::new("harness").join(id));
    if let Ok(entries) = fs::read_dir(path) {
        let entries = entries.filter(|_| !ids.iter().any(is_in));
        entries.for_each(|entry| lines_that_name(ids, &entry.unwrap().path(), found));
    } else if path.extension().is_some_and(|ending| ending == "rs" || ending == "lua")
        && !path.ends_with("tests.rs")
    {
        let code = fs::read_to_string(path).unwrap();
        let lines = code.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let spellings = |id| [format!("\"{id}\""), format!("'{id}'")];
        let names_one = |line: &&str| ids.iter().flat_map(spellings).any(|quoted| line.contains(&quoted));
        found.extend(lines.filter(names_one).map(|line| line.trim().to_owned()));
    }
}

#[test]
fn no_code_outside_a_harnesss_folder_names_it() {
    let (ids, mut found) = (harnesses(&modules_of_pix()), Vec::new());
    for folder in ["src", "plugins", "scripts"] {
        lines_that_name(&ids, &source().with_file_name(folder), &mut found);
    }
    assert_eq!(found, [r#"pub const DEFAULT: Self = Self("pi");"#]);
}
