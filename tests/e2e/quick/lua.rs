//! Runs the unit tests of the built-in plugins, `tests/lua/*_test.lua`, each file in a home of its own.

use std::fs;

use crate::world::*;

#[test]
fn the_plugins_unit_tests_pass() {
    let files = fs::read_dir(format!("{ROOT}/tests/lua")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.to_string_lossy().ends_with("_test.lua")).collect();
    assert!(!files.is_empty());
    for file in files {
        let world = World::new();
        let mut command = world.command("pix");
        command.arg("run").arg(&file).env("LUA_PATH", format!("{ROOT}/plugins/?.lua"));
        let report = Running::start(&mut command, b"").finish().ok();
        println!("{}\n{report}", file.display());
        assert!(report.starts_with("ok "), "{} has no tests", file.display());
    }
}
