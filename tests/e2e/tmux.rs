//! tmux as people have it: old and new, with their options, and in splits.

use serde_json::{Value, json};

use crate::world::*;

/// Options and hooks that are common in published dotfiles, and a line that is wrong.
const DOTFILE: &str = r##"
set -g prefix C-a
set -g base-index 1
setw -g pane-base-index 1
set -g renumber-windows on
set -g mouse on
set -g default-terminal screen-256color
set -g default-command "sleep 600"
set -g allow-rename on
set -g set-titles on
set -g focus-events on
set -g detach-on-destroy off
set -g destroy-unattached on
set -g remain-on-exit on
set -g aggressive-resize on
set -g pane-border-status top
set -g automatic-rename-format "#{b:pane_current_path}"
set-hook -g after-new-window "display-message -p hello"
set -g no-such-option on
"##;

fn pane_of(session: &Value) -> String {
    text(&session["terminal"]["tmux_pane"])
}

fn show(world: &World, session: &Value, format: &str) -> String {
    world.tmux(&["display", "-p", "-t", &pane_of(session), format]).ok()
}

/// As if it were typed in that session's pane.
fn pix_in(world: &World, session: &Value, args: &[&str]) -> Outcome {
    let mut command = world.command("pix");
    let (socket, server) = (text(&session["terminal"]["tmux_socket"]), &session["terminal"]["tmux_server"]);
    command.env("TMUX", format!("{socket},{server},0")).env("TMUX_PANE", pane_of(session));
    Running::start(command.args(args), b"").finish()
}

fn everything_works_with(version: &str) {
    let (world, outside) = (World::new(), World::new());
    world.use_tmux(version);
    world.write(".tmux.conf", DOTFILE);
    world.config("[plugins.notify]\nvia = ['tmux', 'terminal']\n[plugins.title]\nenabled = true\n");
    world.model();
    world.pix(&["spawn", "--name", "first"]).ok();
    world.pix(&["spawn", "--", "--no-such-flag"]).fails(1, "(exit status 1)").fails(1, "Unknown option");
    let (first, api) = (world.session("first"), world.json(&["spawn", "--name", "api"]));
    assert_eq!(api["terminal"]["layer"], "tmux");
    let delegate =
        pix_in(&world, &first, &["delegate", "@say beside", "--split", "below", "--wait", "--no-auto-exit"]);
    assert_eq!(delegate.ok(), "beside");
    assert_eq!(show(&world, &first, "#{window_panes} #{pane_active}"), "2 1");
    world.pix(&["delegation_close", "--all"]).ok();
    assert_eq!(show(&world, &first, "#{window_panes}"), "1");

    // A person looks at `first` through a terminal whose output is recorded.
    let tmux = world.binary().with_file_name("tmux");
    let attach = [tmux.to_str().unwrap(), "-u", "-S", &text(&api["terminal"]["tmux_socket"]), "attach"];
    let (_terminal, output) = outside.recorded_terminal("client", &attach);
    until("the client", || !world.tmux(&["list-clients"]).ok().is_empty());
    world.pix(&["priority", "api", "1"]).ok();
    world.ask("api", "hello");
    outside.wait_for_output(&output, "Pi api: finished");
    outside.wait_for_output(&output, "\x1b]777;notify;Pi api;finished\x07");
    until("its title", || show(&world, &api, "#{window_name}") == "P1 ✓ api");
    world.pix(&["focus", "api"]).ok();
    assert_eq!(show(&world, &api, "#{window_active}"), "1");
    until("it to be seen", || show(&world, &api, "#{window_name}") == "P1 ○ api");

    world.config("\n");
    until("its own name", || show(&world, &api, "#{window_name} #{pane_title}") == "api π - api - project");
    world.tmux(&["kill-server"]).ok();
    assert_eq!(world.lost_sessions(), ["first", "api"]);
    world.pix(&["restore"]).ok();
    assert_eq!(world.windows(), ["first", "api"]);
}

#[test]
fn the_oldest_tmux_that_is_promised_works_with_a_persons_options() {
    everything_works_with("tmux-oldest");
}

#[test]
fn the_newest_tmux_works_with_a_persons_options() {
    everything_works_with("tmux-newest");
}

#[test]
fn restore_rebuilds_splits_and_shares_out_the_room_of_other_programs() {
    let world = World::new();
    world.model();
    let left = world.json(&["spawn", "--name", "left"]);
    world.tmux(&["resize-window", "-t", &pane_of(&left), "-x", "150", "-y", "50"]).ok();
    let upper = pix_in(&world, &left, &["--json", "spawn", "--name", "upper", "--split", "right"]).json();
    let lower = pix_in(&world, &upper, &["--json", "spawn", "--name", "lower", "--split", "below"]).json();
    world.wait_until_restorable(&lower, "window_key");
    world.tmux(&["split-window", "-t", &pane_of(&left), "-v", "sleep", "600"]).ok();
    world.tmux(&["swap-pane", "-s", &pane_of(&left), "-t", &pane_of(&lower)]).ok();
    world.tmux(&["resize-pane", "-t", &pane_of(&lower), "-x", "100"]).ok();
    world.ask("upper", "note the layout");
    world.wait_until_restorable(&upper, &show(&world, &upper, "#{window_layout}"));
    world.wait_until_restorable(&left, "window_key");
    world.tmux(&["kill-server"]).ok();
    assert_eq!(world.lost_sessions(), ["left", "upper", "lower"]);

    world.write(".tmux.conf", "set -g default-size 150x50\n");
    world.pix(&["restore", "upper"]).ok();
    world.pix(&["restore"]).ok();
    let place =
        |name| show(&world, &world.session(name), "#{pane_left},#{pane_top} #{pane_width}x#{pane_height}");
    assert_eq!(["lower", "upper", "left"].map(place), ["0,0 100x50", "101,0 49x25", "101,26 49x24"]);
    assert_eq!(world.windows(), ["left"]);
}

#[test]
fn five_lines_open_a_program_beside_pi() {
    let world = World::new();
    world.plugin(
        "beside",
        r#"pix.keymap("alt+g", function()
          local argv = { "sh", "-c", 'echo "$0" "$PWD"; sleep 600', "a; $(b) #{pid}" }
          pix.store.set("opened", pix.window.open({ argv = argv, split = "right", focus = true }))
        end)
        pix.handle("opened", function() return pix.store.get("opened") end)"#,
    );
    let pi = world.tui("api", &[]);
    pi.press("M-g");
    let opened = eventually("the window", || Some(world.request("api", "opened")).filter(Value::is_object));
    let call = |function: &str| {
        world.pix(&["eval", &format!("pix.window.{function}(pix.json.decode([[{opened}]]))")])
    };
    until("its output", || {
        call("capture").ok().contains(&format!("a; $(b) #{{pid}} {}", world.home.display()))
    });
    assert_eq!(
        show(&world, &json!({ "terminal": opened }), "#{window_panes} #{pane_active} #{pane_top}"),
        "2 1 0"
    );
    assert_eq!([call("state").ok(), call("close").ok(), call("state").ok()], ["open", "true", "gone"]);
    call("focus").fails(1, "is gone");
    world.pix(&["eval", "pix.window.close(pix.sessions.get('api').terminal)"]).fails(1, "that it opened");
    world.pix(&["eval", "pix.window.open({ argv = { 'lazy-gut' } })"]).fails(1, "lazy-gut is not installed");
}
