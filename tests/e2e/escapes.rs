//! A model's escape sequences reach a pipe, and never a terminal.

use crate::world::*;

#[test]
fn an_answer_cannot_retitle_the_terminal_and_a_pipe_gets_it_whole() {
    let world = World::new();
    let _pi = world.rpc("api", &[]);
    let words = "before\x1b]2;retitled\x07after";
    assert_has(&world.pix(&["send", "api", words, "--wait", "--id", "first"]).ok(), words);
    assert_has(&world.pix(&["last", "api"]).ok(), words);
    let commands: [&[&str]; 7] = [
        &["last", "api"],
        &["mail", "wait", "first"],
        &["send", "api", words, "--wait"],
        &["run", "send_to_session.lua", "api", words, "--wait"],
        &["btw", "api", words],
        &["prompt", "api", words],
        &["delegate", "general", words, "--wait"],
    ];
    for command in commands {
        // tmux scrolls a dead pane's first line away.
        let pane = world.pane(&[&["sh", "-c", r#"echo; exec pix "$@""#, "sh"], command].concat());
        pane.wait_for("before]2;retitledafter");
        let title = world.tmux(&["display-message", "-p", "-t", &pane.id, "#{pane_title}"]).ok();
        assert_ne!(title, "retitled", "{command:?}");
    }
}
