//! A command that is held up says what it waits for, and keeps to its timeout.

use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use crate::world::*;

#[test]
fn a_held_index_is_named_and_ends_at_the_timeout() {
    let world = World::new();
    world.session_file("old-session", "project").add(user("hello"));
    world.ids(&[]);
    let lock = File::open(world.home.join(".cache/pix/index.lock")).unwrap();
    lock.lock().unwrap();
    let patient = world.start(&["sessions", "--json"]);
    let hurried = [
        &["send", "old-session", "hi", "--queue", "--wait", "--timeout", "1"][..],
        &["wait", "old-session", "--timeout=1"],
        &["btw", "old-session", "why", "--timeout", "1"],
        &["eval", "pix.send('old-session', 'hi', { wait = true, timeout = 1 })"],
    ];
    for command in hurried.map(|args| world.start(args)) {
        command
            .finish()
            .fails(124, "timed out after 1s waiting for another pix to finish with the session index");
    }
    // A second wait would mean that it had guessed the name to be one here, and gone on.
    let maybe_elsewhere = world.pix(&["wait", "box:api", "--timeout", "0"]);
    assert!(maybe_elsewhere.waits.matches("another pix").count() < 2, "{maybe_elsewhere:?}");
    maybe_elsewhere.fails(124, "the session index");
    world.pix(&["eval", "pix.timeout(0.1, pix.sessions.list)"]).fails(124, "timed out");
    patient.stderr.wait_for("Waiting for another pix to finish with the session index");
    drop(lock);
    assert_eq!(patient.finish().json()[0]["id"], "old-session");
}

#[test]
fn a_locked_state_db_is_named_and_ends_at_the_timeout() {
    let world = World::new();
    world.session_file("old-session", "project").add(user("hello"));
    world.pix(&["mail"]).ok();
    let lock = world.lock_state_db();
    let in_a_callback = "table.sort({ 2, 1 }, function(a, b) pix.store.set('k', 1) return a < b end)";
    let patient =
        [world.start(&["send", "old-session", "hi", "--queue"]), world.start(&["eval", in_a_callback])];
    world
        .pix(&["send", "old-session", "late", "--queue", "--wait", "--timeout", "1"])
        .fails(124, "timed out");
    patient
        .iter()
        .for_each(|command| command.stderr.wait_for("Waiting for another program to unlock state.db"));
    drop(lock);
    patient.into_iter().for_each(|command| drop(command.finish().ok()));
    assert_eq!(world.states(), ["queued"]);
}

#[test]
fn a_plugin_that_blocks_while_loading_is_named_and_ends_at_the_timeout() {
    let world = World::new();
    world.plugin("slow", "io.popen('sleep 600 & echo $! > child; wait'):read('a')");
    let outcome = world.pix(&["send", "nobody", "hi", "--wait", "--timeout", "1"]);
    outcome.fails(124, "timed out after 1s waiting for the plugin slow to load");
    until("its program to end", || !is_alive(world.pid_in("child")));
}

#[test]
fn a_wait_that_was_asked_for_shows_on_a_terminal_and_leaves_no_trace() {
    let world = World::new();
    let bridge = world.scripted("api");
    let piped = world.start(&["send", "api", "first", "--wait"]);
    let first = bridge.take();
    let pane = world.pane(&["pix", "send", "api", "second", "--wait"]);
    pane.wait_for("Waiting for an answer from api");
    bridge.settle(&first, "answered", "one");
    bridge.echo();
    assert!(!pane.wait_for("echo: second").contains("Waiting for an answer"));
    assert!(!piped.finish().waits.contains("an answer"));
}

#[test]
fn a_tmux_server_that_is_ending_is_asked_again() {
    let world = World::new();
    let pane = world.pane(&["sleep", "600"]);
    let server = world.tmux(&["display", "-p", "#{pid} #{socket_path}"]).ok();
    let (pid, socket) = server.split_once(' ').unwrap();
    let pid: u32 = pid.parse().unwrap();
    // The client connects to the stopped server, which then ends without answering it.
    signal(pid, Signal::STOP);
    let terminal = json!({ "tmux_socket": socket, "tmux_pane": pane.id }).to_string();
    let asking = world.start(&["eval", &format!("pix.tmux.state(pix.json.decode([[{terminal}]]))")]);
    asking.stderr.wait_for("Waiting for tmux");
    signal(pid, Signal::KILL);
    assert_eq!(asking.finish().ok(), "gone");
}
