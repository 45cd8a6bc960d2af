//! `install`, `uninstall` and `doctor`.

use std::fs;

use serde_json::{Value, json};

use crate::world::*;

fn check(world: &World, name: &str) -> Value {
    let checks: Vec<Value> = serde_json::from_str(&world.pix(&["doctor", "--json"]).stdout).unwrap();
    checks.into_iter().rfind(|check| check["name"] == name).unwrap()
}

#[test]
fn doctor_names_each_problem_with_advice() {
    let world = World::with_home("home");
    world.pix(&["doctor"]).fails(1, "1 check failed");
    assert_has(&text(&check(&world, "bridge")["hint"]), "pix install");
    world.pix(&["install"]).ok();
    assert_has(&world.pix(&["doctor"]).ok(), "✓ pi        1.11.0");

    world.plugin("broken", "\n\nnot lua");
    assert_has(&text(&check(&world, "plugins")["message"]), "plugins/broken.lua:3:");
    let db = world.write(".local/state/pix/state.db", &"not a database".repeat(100));
    ["-wal", "-shm"].iter().for_each(|side| drop(fs::remove_file(format!("{}{side}", db.display()))));
    assert_eq!(check(&world, "folders")["status"], "error");
    assert_eq!(fs::read_to_string(db).unwrap(), "not a database".repeat(100));

    let mut bare = world.command(world.binary().to_str().unwrap());
    let report = Running::start(bare.arg("doctor").env("PATH", "/nowhere"), b"").finish().stdout;
    assert_has(&report, "npm install -g");
    assert_has(&report, "new sessions run without a terminal");
}

#[test]
fn an_upgraded_binary_renews_the_bridge_and_a_reload_takes_it_up() {
    let world = World::new();
    let manifest = json!({ "binary": "/gone/with/the/old/version/pix", "revision": "older" });
    world.write(".pi/agent/extensions/pix/manifest.json", &manifest.to_string());
    world.write(".pi/agent/extensions/pix/retired.ts", "");
    let pi = world.rpc("worker", &["-e", &extension("meddler")]);
    assert_eq!(world.json(&["install"])["changed"], false);
    assert!(!world.names_in(".pi/agent/extensions/pix").contains(&"retired.ts".into()));

    let old_host = world.host_pids();
    pi.call(json!({ "type": "prompt", "message": "/refresh" }));
    assert_eq!(world.ask("worker", "hi"), "echo: hi");
    assert_ne!(world.host_pids(), old_host);
    assert_eq!((world.traces().len(), pi.notices().len()), (4, 0));

    world.pix(&["uninstall"]).ok();
    pi.call(json!({ "type": "prompt", "message": "/refresh" }));
    until("the host to go", || world.traces().is_empty());
}

#[test]
fn pix_disable_turns_the_bridge_off() {
    let world = World::new();
    world.model();
    let mut pi = world.command("pi");
    Running::start(pi.args(["-p", "hi"]).env("PIX_DISABLE", "1"), b"").finish().ok();
    assert!(!world.model().last_body().to_string().contains("send_to_session"));
    assert_eq!(world.names_in(".local/state/pix"), ["search-path.json"]);
}

#[test]
fn sessions_stay_reachable_when_the_binary_is_replaced_under_them() {
    let world = World::new();
    // A new file each time, as `cargo install` leaves one. `cp` writes it, or a parallel test's fork could hold it open.
    let replace = || {
        fs::remove_file(world.binary()).unwrap();
        Running::start(world.command("cp").arg(env!("CARGO_BIN_EXE_pix")).arg(world.binary()), b"")
            .finish()
            .ok();
    };
    replace();
    let pi = world.rpc("worker", &[]);
    let waiter = world.start(&["send", "worker", "@stall run\n@say across", "--wait"]);
    world.model().wait_for_stall("run");
    replace();
    world.model().release("run");
    assert_eq!(waiter.finish().ok(), "across");
    let task = json!({ "agent": "general", "task": "@say from the new binary", "wait": true });
    assert_has(&world.ask("worker", &tool("delegate", task)), "from the new binary");
    signal(world.host_of(&pi.session), rustix::process::Signal::KILL);
    assert_eq!(world.ask("worker", "hi"), "echo: hi");
}

#[test]
fn doctor_starts_pi_to_see_what_the_bridge_can_do_there() {
    let world = World::new();
    let (real, seal) = (format!("{ROOT}/node_modules/.bin/pi"), extension("sealed"));
    let newer = format!("#!/bin/sh\n[ \"$1\" = --version ] && echo 9.0.0 || exec {real} -e {seal} \"$@\"\n");
    world.write_executable(&world.binary().with_file_name("pi"), &newer);
    world.write(".pi/agent/settings.json", r#"{ "extensions": ["-extensions/pix/index.ts"] }"#);
    let report = world.pix(&["doctor"]).fails(1, "1 check failed").stdout.clone();
    for finding in ["9.0.0 is newer than the tested", "- delivering messages", "Pi's settings switch"] {
        assert_has(&report, finding);
    }
}
