//! Lists of delegations and workflows: what they leave out, and damaged records.

use insta::assert_snapshot;
use serde_json::json;

use crate::world::*;

#[test]
fn the_list_says_what_it_leaves_out_and_takes_a_time_and_a_project() {
    let world = World::new();
    for day in 1..=23 {
        let folder =
            world.write(if day % 10 == 0 { "shop/file" } else { "blog/file" }, "").with_file_name("");
        let at = format!("2020-01-{day:02}T12:00:00.000Z");
        world.store_delegation(
            &format!("d{day}"),
            json!({ "assignment": { "agent": "general", "cwd": folder }, "started_at": at, "ended_at": at }),
        );
    }
    let labels = |flags: &[&str]| world.column(&[&["delegations"], flags].concat(), "id");
    assert_eq!((labels(&[]).len(), labels(&["--all"]).len()), (20, 23));
    assert_snapshot!(world.pix(&["delegations"]).stderr, @"This leaves out 3 older delegations. `pix delegations --all` lists them all.");
    assert_eq!(world.pix(&["delegations", "--all"]).stderr, "");
    assert_eq!(labels(&["--since", "2020-01-22"]), ["d22", "d23"]);
    assert_eq!(labels(&["--project", "shop"]), ["d10", "d20"]);
    world.pix(&["delegations", "--since", "lately"]).fails(2, "lately");
    world.pix(&["delegations", "d1", "--all"]).fails(2, "take no id");
}

#[test]
fn a_damaged_record_breaks_no_listing_and_no_gc() {
    let world = World::new();
    world.write("project/flow.lua", "return 1");
    for name in ["good", "bad"] {
        world.store_delegation(name, json!({}));
        world.pix(&["run", "--name", name, "flow.lua"]).ok();
    }
    let damage = "UPDATE delegations SET details = '{', is_active = 1 WHERE id = 'bad';
        UPDATE workflows SET args = '[' WHERE name = 'bad';
        INSERT INTO accounts VALUES ('bad', '', 1, 0, '[', '{', NULL, 0);
        INSERT INTO session_starts VALUES ('bad', '[', NULL);
        INSERT INTO plugin_store VALUES ('watch', 'bad', '{')";
    world.state_db().execute_batch(damage).unwrap();
    for (command, key) in [("delegations", "id"), ("workflows", "name")] {
        assert_eq!(world.column(&[command], key), ["good"]);
        assert_has(&world.pix(&[command]).stderr, "bad");
    }
    for command in [&["budget"][..], &["watch", "list"], &["restore"], &["sessions"]] {
        world.pix(command).ok();
    }
    assert_eq!(world.json(&["gc"])["delegations"], 1);
    let refused = world.pix(&["delegations", "bad"]);
    world.eval(refused.fails(1, "damaged").stderr.split('\'').nth(1).unwrap());
    world.pix(&["workflows", "forget", "bad"]).ok();
    assert_eq!([world.pix(&["delegations"]).stderr, world.pix(&["workflows"]).stderr], ["", ""]);
}

#[test]
fn a_result_that_is_nested_deeply_is_stored_and_comes_back() {
    let world = World::new();
    let script =
        "return pix.step('deep', function() local t = { 1 } for _ = 1, 126 do t = { t } end return t end)";
    world.write("project/deep.lua", script);
    let first = world.pix(&["--json", "run", "--name", "deep", "deep.lua"]).ok();
    assert_eq!(world.pix(&["--json", "workflows", "resume", "deep"]).ok(), first);
    assert_eq!([world.pix(&["workflows"]).stderr, world.pix(&["gc"]).stderr], ["", ""]);
}

#[test]
fn an_effect_that_its_delegation_does_not_have_is_dropped() {
    let world = World::new();
    world.store_delegation("old", json!({}));
    let stale = r#"UPDATE delegations SET is_active = 1; INSERT INTO effects VALUES ('old', '{"type":"check","round":1}')"#;
    world.state_db().execute_batch(stale).unwrap();
    assert_eq!(world.column(&["delegations"], "phase"), ["done"]);
    assert!(!world.state_db().prepare("SELECT 1 FROM effects").unwrap().exists([]).unwrap());
}

#[test]
fn records_of_a_harness_that_this_pix_does_not_know_are_listed() {
    let world = World::new();
    world.store_delegation(
        "old",
        serde_json::json!({ "assignment": { "agent": "general", "harness": "later" } }),
    );
    assert_eq!(world.column(&["delegations"], "harness"), ["later"]);
    assert_has(&world.pix(&["delegations", "old"]).ok(), "general-old");

    let host = world.host_of_harness("later");
    host.stdout.wait_for("short_id");
    assert_has(&world.pix(&["sessions"]).ok(), "later");
    let id = text(&world.sessions()[0]["id"]);
    world.pix(&["clear", &id]).fails(1, "does not know the harness `later`");
    host.feed(r#"{"method":"shutdown","params":{}}"#);
    host.finish().ok();
}
