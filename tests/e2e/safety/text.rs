//! Text goes only where it has already gone.

use serde_json::json;

use crate::world::*;

const HIDE: &str = "pix.on('context', function(event)
    local text = pix.json.encode(event.messages)
    assert(not pix.fs.exists('~/slip'), 'a slip')
    return { messages = pix.json.decode((text:gsub('hunter2', 'hidden'))) }
  end)";

#[test]
fn every_model_call_passes_the_handlers_that_hide_text_and_stops_when_one_fails() {
    let world = World::new();
    world.plugin("hide", HIDE);
    world.edit_pi_file("settings.json", |all| all["compaction"] = json!({ "keepRecentTokens": 1 }));
    let pi = world.rpc("api", &[]);
    world.ask("api", "the password is hunter2");
    world.ask("api", "I said hunter2");
    let ask = ["eval", "pix.replay.ask('api', 'is it hunter2?').text"];
    world.pix(&ask).ok();
    world.config("[summary]\nmodel = 'scripted/responses'");
    world.pix(&["summary", "api"]).ok();
    assert_has(&world.model().last_body().to_string(), "I said hidden");

    let (slip, sent) = (world.write("slip", ""), world.model().requests().len());
    for args in [&ask[..], &["summary", "api"], &["send", "api", "go on", "--wait"]] {
        world.pix(args).fails(1, "hide");
    }
    world.pix(&["compact", "api"]).fails(1, "cancelled");
    assert_eq!(world.model().requests().len(), sent);

    std::fs::remove_file(slip).unwrap();
    pi.call(json!({ "type": "compact" }));
    let all = json!(world.model().requests()).to_string();
    assert!(all.contains("password is hidden") && !all.contains("hunter2"));
}

#[test]
fn a_model_searches_its_own_project_and_a_person_searches_all() {
    let world = World::with_repository();
    world.write("client/file", "");
    for (id, folder) in [("own", "project"), ("below", "project/sub"), ("other", "client")] {
        world.session_file(id, folder).add(user(&format!("walrus of {id}")));
    }
    let search = |more: &[&str]| world.pix(&[&["search_sessions", "walrus"], more].concat());
    let found = search(&[]).ok();
    assert!(found.contains("of own") && found.contains("of below") && !found.contains("of other"), "{found}");
    for narrowed in [["--project", "client"], ["--session", "other"]] {
        assert!(!search(&narrowed).stdout.contains("of other"));
    }
    assert_has(&world.pix(&["search", "walrus"]).ok(), "of other");
    let _pi = world.rpc("api", &[]);
    let in_shell = world.ask("api", &shell("pix search walrus"));
    assert!(in_shell.contains("of own") && !in_shell.contains("of other"), "{in_shell}");
    world.config("[plugins.search]\nscope = 'all'");
    assert_has(&search(&[]).ok(), "of other");
}
