//! `pix restore`

use serde_json::{Value, json};

use crate::world::*;

fn waiting(world: &World) -> Vec<String> {
    world.column(&["restore", "--dry-run"], "name")
}

fn wait_until_remembered(world: &World, session: &Value) {
    let database = rusqlite::Connection::open(world.home.join(".local/state/pix/state.db")).unwrap();
    let query = "SELECT 1 FROM plugin_store WHERE key = ? AND CAST(value AS TEXT) LIKE '%tmux_session%'";
    until("its entry", || database.query_row(query, [text(&session["id"])], |_| Ok(())).is_ok());
}

#[test]
fn what_was_open_comes_back_once_and_what_was_closed_on_purpose_does_not() {
    let world = World::new();
    let api =
        world.tui("api", &["--tools", "read", "--api-key", "sk-secret", "--model", "scripted/completions"]);
    let (empty, quit, stopped) = (world.tui("empty", &[]), world.tui("quit", &[]), world.tui("stopped", &[]));
    let (killed, _rpc) = (world.tui("killed", &[]), world.rpc("rpc", &[]));
    world
        .tmux(&["rename-window", "-t", &api.id, "my window", ";", "rename-session", "-t", &api.id, "work"])
        .ok();
    world.ask("api", "remember me");
    for pane in [&api, &empty, &quit, &stopped, &killed] {
        wait_until_remembered(&world, &pane.session);
    }
    quit.press("C-d");
    world.pix(&["stop", "stopped"]).ok();
    world.tmux(&["kill-pane", "-t", &killed.id]).ok();
    until("three to close", || world.host_pids().len() == 3);
    until("them to be forgotten", || waiting(&world).is_empty());

    world.tmux(&["kill-server"]).ok();
    until("the others to close", || world.host_pids().len() == 1);
    assert_eq!(waiting(&world), ["api", "empty"]);
    assert!(!world.json(&["restore", "--dry-run"]).to_string().contains("sk-secret"));
    let restores = [world.start(&["restore"]), world.start(&["restore"])];
    for restore in restores {
        restore.finish().ok();
    }
    assert_eq!(world.json(&["restore"]), json!([]));

    assert_eq!(world.windows().len(), 2);
    let back = world.session("api");
    assert_eq!((&back["id"], &back["cwd"]), (&api.session["id"], &api.session["cwd"]));
    let place =
        ["display", "-p", "-t", &text(&back["terminal"]["tmux_pane"]), "#{session_name} #{window_name}"];
    assert_eq!(world.tmux(&place).ok(), "work my window");
    world.ask("api", "again");
    assert_eq!(prompts(&back), ["remember me", "again"]);
    assert!(!world.model().last_body()["tools"].to_string().contains("\"bash\""));
    assert_eq!(world.session("empty")["id"], empty.session["id"]);
    // Their ids now belong to the new server's panes.
    std::mem::forget((api, empty, quit, stopped, killed));
}

#[test]
fn one_that_cannot_come_back_is_reported_and_can_be_forgotten() {
    let world = World::new();
    world.model();
    let folder = world.write("gone/file", "").with_file_name("");
    let lost = world.json(&["spawn", "--name", "lost", "--cwd", folder.to_str().unwrap()]);
    let fine = world.json(&["spawn", "--name", "fine"]);
    for session in [&lost, &fine] {
        wait_until_remembered(&world, session);
    }
    let _other = world.pane(&["sleep", "600"]);
    world.kill_pi_and_host(&lost);
    signal(pid_of(&fine), rustix::process::Signal::KILL);
    until("their hosts to end", || world.host_pids().is_empty());
    std::fs::remove_dir_all(folder).unwrap();
    world.pix(&["restore"]).fails(1, "1 of 2 came back");
    assert_eq!(world.session("fine")["live"], true);
    world.pix(&["restore", "nobody"]).fails(3, "not among");
    world.pix(&["restore", "--forget", "lost"]).ok();
    assert_eq!(waiting(&world), [""; 0]);
}
