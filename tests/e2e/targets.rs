//! Naming sessions, also when names and ids are awkward or shared.

use serde_json::json;

use crate::world::*;

#[test]
fn a_session_open_twice_is_two_targets_with_their_own_mail() {
    let world = World::new();
    let first = world.rpc("worker", &[]);
    world.occupy("worker", "run");
    world.send("worker", "for the first", "follow_up");
    let second = world.resume(&first.session);
    assert_eq!(world.states(), ["delivered", "queued"]);

    let handle = |pi: &Rpc| format!("{}@{}", text(&first.session["short_id"]), pi.session["pid"]);
    let refusal = world.pix(&["last", &text(&first.session["id"])]);
    refusal.fails(3, &handle(&first)).fails(3, &handle(&second));
    assert_eq!(world.ask(&handle(&second), "for the second"), "echo: for the second");

    drop(first);
    world.wait_for_states(&["failed", "answered", "answered"]);
    assert_eq!(world.ask("worker", "hi"), "echo: hi");
    assert_eq!(
        world.connect("worker").request(json!({ "type": "status" }))["data"]["session"]["pid"],
        second.session["pid"]
    );
}

#[test]
fn any_name_works_and_tables_show_no_control_codes() {
    let world = World::new();
    let pi = world.rpc("plain", &[]);
    for name in
        ["two words", "../a/b", "🚀 ship it", "\u{1b}[31mred\u{7}", "-dash", "long ".repeat(80).trim()]
    {
        pi.call(json!({ "type": "set_session_name", "name": name }));
        until("the new name", || world.sessions()[0]["name"] == name);
        assert_eq!(world.pix(&["send", "--wait", "--", name, "hi"]).ok(), "echo: hi");
        assert!(!world.pix(&["sessions"]).ok().contains(['\u{1b}', '\u{7}']));
        assert!(world.names_in(".pi/session-control").len() <= 2);
    }
    assert_eq!(world.names_in(".pi"), ["agent", "session-control"]);
    let table = world.pane(&["pix", "sessions"]).wait_for("completions");
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
}
