//! The commands that also do a neighbour's job: `summary`, `attach` and `stop`.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

#[test]
fn a_closed_session_is_summed_up_and_stays_as_it_was() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    world.ask("api", "Fix the zebra.");
    let file = text(&world.session("api")["file"]);
    pi.quit();
    world.pix(&["send", "api", "for later", "--queue"]).ok();
    let before = fs::read(&file).unwrap();
    world.model().next("@stall copy");
    let killed = world.start(&["summary", "api"]);
    world.model().wait_for_stall("copy");
    world.pix(&["broadcast", "hello"]).fails(3, "no other session");
    killed.signal(Signal::INT);
    killed.finish();
    until("the copy to end by itself", || world.sessions().is_empty());
    world.model().next("@say It fixed that.");
    let summary = world.json(&["summary", "api"]);
    assert_eq!([&summary["text"], &summary["reason"]], ["It fixed that.", "the session is closed"]);
    assert_has(&world.model().last_body().to_string(), "Fix the zebra.");
    assert_eq!(
        (fs::read(&file).unwrap(), world.states()),
        (before, vec!["answered".into(), "queued".into()])
    );
    assert_eq!(world.column(&["sessions", "--all"], "status"), ["closed"]);
    assert_eq!((world.names_in(".local/state/pix/launch"), world.lost_sessions()), (vec![], vec![]));

    world.pix(&["attach", "api"]).fails(3, "is closed");
    world.pane(&["pix", "attach", "api"]).wait_for("echo: for later");
}

#[test]
fn the_summary_of_a_closed_session_counts_once_in_its_costs() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    world.ask("api", "Fix the zebra.");
    let id = pi.session["id"].clone();
    pi.quit();
    let spent = || world.json(&["stats"])["total"]["cost"].as_f64().unwrap();
    let is_same = |one: f64, other: f64| (one - other).abs() < 1e-9;
    let mut expected = spent();
    let mut assert_adds = |summary: &Value| {
        let cost = summary["cost"].as_f64().unwrap();
        expected += cost;
        let stats = world.json(&["stats", "--by", "session"]);
        let [row] = &stats["rows"].as_array().unwrap()[..] else { panic!("{stats}") };
        assert_eq!(row["key"], id);
        assert!(cost > 0.0 && is_same(row["cost"].as_f64().unwrap(), expected), "{expected}: {stats}");
    };
    assert_adds(&world.json(&["summary", "api"]));

    // The index reads the copy's transcript too, if it is asked while the copy runs.
    world.model().next("@stall copy");
    let second = world.start(&["summary", "api", "--json"]);
    world.model().wait_for_stall("copy");
    second.signal(Signal::STOP);
    let before = spent();
    world.model().release("copy");
    until("the index to have the copy's call", || !is_same(spent(), before));
    second.signal(Signal::CONT);
    assert_adds(&serde_json::from_str(&second.finish().ok()).unwrap());

    let whole = spent();
    fs::remove_dir_all(world.home.join(".cache/pix")).unwrap();
    assert!(is_same(spent(), whole));
}

#[test]
fn stop_takes_several_targets_and_delegates_that_have_not_begun() {
    let world = World::new();
    world.config("[plugins.delegate]\nmax_running = 1");
    let _both = ["api", "web"].map(|name| world.rpc(name, &[]));
    world.pix(&["delegate", "@stall first", "--label", "first"]).ok();
    world.pix(&["delegate", "never", "--label", "second"]).ok();
    world.model().wait_for_stall("first");
    assert_eq!(world.pix(&["sessions", "--count"]).ok(), "1 working");

    world.pix(&["stop", "api", "wbe"]).fails(3, "wbe");
    assert_eq!(world.sessions().len(), 3);
    assert_eq!(
        world.pix(&["stop", "second", "api", "web", "api"]).ok(),
        "Closed general-second.\nStopped api.\nStopped web."
    );
    assert_eq!(world.json(&["stop", "first", "--close"])["state"], json!("closed"));
    assert_eq!(world.pix(&["sessions", "--count"]).ok(), "");
    world.pix(&["sessions", "--count", "--all"]).fails(2, "takes no --all");
}
