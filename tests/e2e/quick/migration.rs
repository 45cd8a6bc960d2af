//! What earlier releases stored of delegations, budgets and workflows opens whole.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::world::*;

fn opened(sample: &str, changes: &str) -> World {
    let world = World::new();
    world.load_sample(sample, changes);
    world
}

/// One line for each item of a list, with the values at these JSON pointers.
fn lines(list: &Value, pointers: &[&str]) -> String {
    let line = |item: &Value| {
        let values =
            pointers.iter().map(|pointer| item.pointer(pointer).map_or("-".into(), Value::to_string));
        values.collect::<Vec<_>>().join(" ") + "\n"
    };
    list.as_array().unwrap().iter().map(line).collect()
}

fn delegations(world: &World) -> String {
    let fields = [
        "/name",
        "/phase",
        "/state",
        "/task",
        "/result/text",
        "/check/passed",
        "/merged/into",
        "/rounds/1/cause",
    ];
    lines(&world.json(&["eval", "pix.delegations.catch_up() return (pix.delegations.list())"]), &fields)
}

#[test]
fn the_first_releases_delegations_open() {
    assert_snapshot!(delegations(&opened("v2_first", "")), @r#"
    "general-waiting" "ready" "done" "@tool bash {\"command\":\"touch waiting\"}" "result: (no output)" - - -
    "general-busy" "failed" "gone" "@stall task\n@say the delegate finished" - - - -
    "#);
}

#[test]
fn format_2_opens_and_leaves_only_plugins_data_in_the_plugin_store() {
    let world = opened("v2_work", "");
    assert_snapshot!(delegations(&world), @r#"
    "general-waiting" "ready" "done" "@tool bash {\"command\":\"touch waiting\"}" "result: (no output)" - - -
    "general-merged" "landed" "closed" "@tool bash {\"command\":\"touch merged\"}" "result: (no output)" true "main" -
    "general-busy" "failed" "gone" "@stall task\n@say the delegate finished" - false - -
    "#);
    assert_snapshot!(lines(&world.json(&["workflows"]), &["/name", "/state", "/step", "/budget", "/cost"]), @r#""night" "failed" "ask" 3.0 0.007179"#);
    let column = |sql: &str| world.state_db().query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(column("SELECT group_concat(DISTINCT plugin) FROM plugin_store"), "watch");
    assert_eq!(column("SELECT results FROM workflow_steps"), r#"["echo: from the workflow"]"#);
    assert_eq!(
        column("SELECT group_concat(budget) FROM (SELECT budget FROM accounts ORDER BY 1)"),
        "3.0,5.0"
    );
    assert_eq!(column("SELECT format('%d', count(*)) FROM session_starts"), "3");

    // The delegate that was running has died with its machine, and its parent is told so once.
    let parent = text(&world.json(&["delegations", "busy"])["parent"]);
    let news = format!("pix.mail.list({{ id = '{parent}' }})");
    until("the news", || world.json(&["eval", &news]) != json!([]));
    assert_has(&lines(&world.json(&["eval", &news]), &["/title"]), "is gone");
}

#[test]
fn a_record_of_format_2_that_is_damaged_is_set_aside_and_the_others_open() {
    let damage = "INSERT INTO plugin_store VALUES ('delegate', 'delegation/bad', '{\"name\"'), ('pix/budget', 'session/bad', '7')";
    let world = opened("v2_work", damage);
    assert_eq!(delegations(&world).lines().count(), 3);
    let set_aside =
        "SELECT group_concat(value, ' ') FROM (SELECT value FROM unreadable_records ORDER BY owner)";
    assert_eq!(
        world.state_db().query_row(set_aside, [], |row| row.get::<_, String>(0)).unwrap(),
        "{\"name\" 7"
    );
}

#[test]
fn format_3_opens() {
    let world = opened("v3", "");
    assert_snapshot!(delegations(&world), @r#"
    "general-waiting" "landed" "closed" "@tool bash {\"command\":\"touch waiting\"}" "result: (no output)" - "main" -
    "general-merged" "landed" "closed" "@tool bash {\"command\":\"touch merged\"}" "result: (no output)" true "main" -
    "general-busy" "done" "done" "@stall task\n@say the delegate finished" "the delegate finished" true - -
    "general-third" "failed" "done" "@tool bash {\"command\":\"touch third\"}" "result: (no output)\n\necho: The check `test -e fixed` failed, so your task is not done. Fix the cause, and then give your result again.\n\n" false - "check"
    "general-open" "failed" "gone" "@stall last" - - - -
    "#);
    assert_snapshot!(lines(&world.json(&["workflows"]), &["/name", "/state", "/budget"]), @r#""night" "done" 3.0"#);
}

#[test]
fn a_removal_that_format_2_had_begun_is_finished() {
    let cut_off =
        "UPDATE plugin_store SET value = json_remove(value, '$.worktree.removed') WHERE json_valid(value);";
    let world = opened("v2_work", cut_off);
    let merged = world.json(&["delegations", "merged"]);
    assert!(
        merged["phase"] == "landed" && merged["worktree"].is_null() && merged["kept"].is_string(),
        "{merged}"
    );
}
