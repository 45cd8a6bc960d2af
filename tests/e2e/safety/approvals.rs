//! Nobody approves what they have not seen.

use crate::world::*;

#[test]
fn an_answer_approves_only_what_was_on_the_screen() {
    let world = World::new();
    let pane = world.tui("api", &["-e", &extension("questions")]);
    pane.enter("/q tall");
    let board = world.pane(&["pix", "board"]);
    assert!(!board.wait_for("Push?").contains("THE-END"));
    board.press("y");
    board.wait_for("Its end is off the screen");
    assert!(!world.session("api")["dialog"].is_null());
    until("the end", || {
        board.press("PageDown");
        board.screen().contains("THE-END")
    });
    board.press("y");
    pane.wait_for("got [true]");

    pane.enter("/q endless hasty");
    assert_eq!(world.wait_for_dialog("api")["is_cut"], true);
    world.pix(&["answer", "api", "yes"]).fails(1, "cannot be approved from here");
    world.pix(&["answer", "api", "no"]).ok();
    pane.wait_for("Second?");
    pane.press("Escape");
    pane.wait_for("got [false,false]");
}
