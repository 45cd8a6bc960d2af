//! Trust is for content, and a guard stays in force through saves and nested projects.

use std::fs;

use serde_json::json;

use crate::world::*;

const PLUGIN: &str = "project/.pix/plugins/local.lua";
const GUARD: &str = "pix.on('tool_call', function() return 'not today' end)";

fn saying(word: &str) -> String {
    format!("pix.command({{ name = 'word', run = function() return '{word}' end }})")
}

#[test]
fn the_trusted_version_stays_in_force_until_a_person_accepts_the_change() {
    let world = World::new();
    world.write(PLUGIN, &saying("first"));
    world.pix(&["plugin", "trust"]).ok();
    let pi = world.rpc("api", &[]);
    world
        .ask("api", &tool("write", json!({ "path": ".pix/plugins/local.lua", "content": saying("second") })));
    world.write("project/.pix/plugins/new.lua", "pix.fs.write('~/ran', '')");
    pi.wait_for_notice("pix plugin trust");
    assert_eq!(world.pix(&["word"]).ok(), "first");
    assert_has(&world.ask("api", &shell("pix plugin trust")), "a person");
    let shown = world.pix(&["plugin", "trust", "--dry-run"]).ok();
    assert!(shown.contains(&format!("+{}", saying("second"))) && shown.contains("new.lua"), "{shown}");
    assert!(!world.home.join("ran").exists());

    world.pix(&["plugin", "trust"]).ok();
    fs::remove_dir_all(world.home.join("project/.pix")).unwrap();
    assert_eq!(world.pix(&["word"]).ok(), "second");
}

#[test]
fn dev_trusts_a_save_and_not_a_checkout() {
    let world = World::with_repository();
    world.write(PLUGIN, &saying("first"));
    let project = world.home.join("project");
    world.commit(&project, ".pix/plugins/local.lua", &saying("first"));
    world.git(&["switch", "-c", "theirs"]);
    world.commit(&project, ".pix/plugins/local.lua", &saying("theirs"));
    world.git(&["switch", "main"]);
    world.pix(&["plugin", "trust"]).ok();
    let dev = world.start(&["plugin", "dev"]);
    dev.stderr.wait_for("Following");
    world.git(&["restore", "--source", "theirs", "."]);
    dev.stderr.wait_for("because git may have done that");
    assert_eq!(world.pix(&["word"]).ok(), "first");
    world.write(PLUGIN, &saying("saved"));
    until("the save to count", || world.pix(&["word"]).stdout.trim() == "saved");
}

#[test]
fn a_project_that_was_trusted_by_its_path_keeps_what_it_holds_at_the_upgrade() {
    let world = World::new();
    world.write(PLUGIN, &saying("first"));
    world.write(".local/state/pix/trust/projects.json", &json!([world.home.join("project")]).to_string());
    assert_eq!(world.pix(&["word"]).ok(), "first");
    world.write(PLUGIN, &saying("second"));
    assert_eq!(world.pix(&["word"]).ok(), "first");
}

#[test]
fn a_nested_project_leaves_the_outer_guard_in_force() {
    let world = World::new();
    world.model();
    world.write("project/.pix/plugins/guard.lua", GUARD);
    world.write("project/inner/.pix/plugins/guard.lua", "-- none");
    world.write("project/inner/.pix/config.toml", "[plugins.guard]\nenabled = false");
    for folder in [".", "inner"] {
        world.pix(&["plugin", "trust", folder]).ok();
        let mut pi = world.command("pi");
        pi.current_dir(world.home.join("project/inner")).args(["-p", &format!(" {}", shell("true"))]);
        assert_eq!(Running::start(&mut pi, b"").finish().ok(), "result: not today");
    }
}

#[test]
fn an_emptied_file_does_not_replace_a_guard() {
    let world = World::new();
    world.plugin("guard", GUARD);
    let pi = world.rpc("api", &[]);
    for (text, notice) in [("", "empty"), ("a typo", "guard.lua:1")] {
        world.plugin("guard", text);
        pi.wait_for_notice(notice);
        assert_eq!(world.ask("api", &shell("true")), "result: not today");
    }
}
