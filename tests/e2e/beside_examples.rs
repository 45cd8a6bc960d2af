//! The main jobs beside each of Pi's example extensions that hooks input, tool calls, compaction or dialogs.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::world::*;

const HOOKS: [&str; 4] =
    [r#"on("input""#, r#"on("tool_call""#, r#"on("session_before_compact""#, "ctx.compact("];
const DIALOGS: [&str; 5] = ["ui.confirm", "ui.select", "ui.input(", "ui.custom", "ui.editor("];

fn examples_folder() -> PathBuf {
    PathBuf::from(ROOT).join("node_modules/@earendil-works/pi-coding-agent/examples/extensions")
}

/// The examples whose source has one of the marks.
fn examples_with(marks: &[&str]) -> Vec<String> {
    let entries = fs::read_dir(examples_folder()).unwrap().map(|entry| entry.unwrap().path());
    let sources = entries.map(|path| if path.is_dir() { path.join("index.ts") } else { path });
    let has_mark = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "ts")
            && fs::read_to_string(path).is_ok_and(|source| marks.iter().any(|mark| source.contains(mark)))
    };
    let mut found: Vec<_> = sources.filter(has_mark).map(|path| path.to_str().unwrap().to_owned()).collect();
    found.sort();
    assert!(found.len() >= 8, "{found:?}");
    found
}

fn world_that_compacts_early() -> World {
    let world = World::new();
    world
        .edit_pi_file("settings.json", |settings| settings["compaction"] = json!({ "keepRecentTokens": 10 }));
    world
}

fn run_main_jobs(examples: &[String]) {
    eprintln!("Beside {examples:?}");
    let world = world_that_compacts_early();
    let flags: Vec<_> = examples.iter().flat_map(|example| ["-e", example]).collect();
    let _pi = world.tui("api", &flags);
    assert_eq!(world.ask("api", r#"@tool bash {"command":"printf hi"}"#), "result: hi");

    let running = world.occupy("api", "run");
    world.pix(&["abort", "api"]).ok();
    world.pix(&["mail", "wait", &running]).fails(1, "aborted");

    let delegating = tool("delegate", json!({ "agent": "general", "task": "@say found it", "wait": true }));
    assert_has(&world.ask("api", &delegating), "result: found it\n");
    world.pix(&["compact", "api"]).ok();
    assert_has(&world.pix(&["reload", "api"]).ok(), "eloaded");
    assert_eq!(world.ask("api", "afterwards"), "echo: afterwards");
}

/// Three at a time, as people have several.
#[test]
fn beside_each_example_that_hooks_a_run() {
    examples_with(&HOOKS).chunks(3).for_each(run_main_jobs);
}

/// They do nothing until they are asked, so one Pi loads them all.
#[test]
fn beside_the_examples_that_open_dialogs() {
    let (mut examples, tried) = (examples_with(&DIALOGS), examples_with(&HOOKS));
    examples.retain(|example| !tried.contains(example));
    run_main_jobs(&examples);
}

#[test]
fn a_compaction_after_the_final_reply_takes_nothing_from_the_waiter() {
    let world = world_that_compacts_early();
    let pi = world.rpc("api", &["-e", examples_folder().join("trigger-compact.ts").to_str().unwrap()]);
    world.ask("api", &"word ".repeat(40));
    assert_eq!(world.ask("api", "@tokens 101000\n@say the answer"), "the answer");
    pi.wait_for_notice("Compaction started");
}
