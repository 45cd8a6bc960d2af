//! Naming sessions whose names or folders are awkward.

use serde_json::json;

use crate::world::*;

fn ask(world: &World, bridge: &ScriptedBridge, target: &str) -> String {
    let asking = world.start(&["send", target, "hi", "--wait"]);
    bridge.echo();
    asking.finish().ok()
}

#[test]
fn namesakes_are_told_apart_and_the_alias_passes_on() {
    let world = World::new();
    let (first, second) = (world.scripted("twin"), world.scripted("twin"));
    let refusal = world.pix(&["send", "twin", "hi"]);
    for bridge in [&first, &second] {
        refusal.fails(3, &text(&bridge.session["short_id"]));
        assert_eq!(world.session(&text(&bridge.session["short_id"]))["id"], bridge.session["id"]);
    }
    first.quit();
    assert_eq!(ask(&world, &second, "TWIN"), "echo: hi");
    assert_eq!(
        world.connect("twin").request(json!({ "type": "hello" }))["data"]["sessionId"],
        second.session["id"]
    );
}

#[test]
fn a_home_too_long_for_a_socket_address_works() {
    let world = World::with_home(&"a very long home ".repeat(9));
    let bridge = world.scripted("worker");
    assert_eq!(ask(&world, &bridge, "worker"), "echo: hi");
    assert_eq!(world.traces().len(), 4);
    bridge.quit();
    assert_eq!(world.traces(), [""; 0]);
}
