//! The board and `focus`, in real tmux.

use rustix::process::Signal;
use serde_json::json;

use crate::world::*;

fn row(board: &Pane, name: &str) -> Option<(usize, String)> {
    let screen = board.screen();
    let list = screen.lines().take_while(|line| !line.starts_with('─'));
    list.enumerate().find(|(_, line)| line.contains(&format!(" {name} "))).map(|(at, line)| (at, line.into()))
}

#[track_caller]
fn wait_for_row(board: &Pane, name: &str, part: &str) -> usize {
    eventually(part, || row(board, name).filter(|(_, line)| line.contains(part))).0
}

fn answer(board: &Pane, key: &str, text: &str) {
    board.press(key);
    board.enter(text);
}

#[test]
fn it_follows_changes_deaths_and_a_resize() {
    let world = World::new();
    let (_api, web) = (world.rpc("api", &[]), world.rpc("网页服务", &[]));
    let board = world.pane(&["pix", "board"]);
    wait_for_row(&board, "api", "idle");
    board.wait_for("~/project");

    world.send("api", &tool("bash", json!({ "command": "sleep 600" })), "steer");
    wait_for_row(&board, "api", "bash");
    world.pix(&["send", "网页服务", "@fail 400 9 no such model", "--wait"]).fails(1, "no such model");
    assert!(wait_for_row(&board, "网页服务", "needs_you") < wait_for_row(&board, "api", "working"));

    world.tmux(&["resize-window", "-t", &board.id, "-x", "80", "-y", "24"]).ok();
    let fits = |screen: String| screen.lines().count() == 24 && screen.ends_with("s search");
    until("the board to fit", || fits(world.tmux(&["capture-pane", "-p", "-t", &board.id]).ok()));
    let column = |name: &str| row(&board, name).unwrap().1.chars().position(|found| found == '$').unwrap();
    assert_eq!(column("api"), column("网页服务") + 4, "wide characters take two columns");

    world.kill_pi_and_host(&web.session);
    until("the dead one to go", || row(&board, "网页服务").is_none());
    board.press("g");
    board.press("x");
    wait_for_row(&board, "api", "idle");
    let _later = world.rpc("later", &[]);
    wait_for_row(&board, "later", "idle");
    world.tmux(&["send-keys", "-t", &board.id, "G", "m", "last words", "Enter", "q"]).ok();
    assert_eq!(board.exit_code(), 0);
    assert_eq!(world.json(&["mail", "later"])[0]["title"], "last words");
}

#[test]
fn its_keys_act_on_the_selected_session() {
    let world = World::new();
    world.closed_session("old");
    let (_api, web) = (world.rpc("api", &[]), world.rpc("web", &[]));
    let board = world.pane(&["pix", "board"]);
    wait_for_row(&board, "web", "idle");
    board.press("?");
    board.wait_for("Abort its run");
    board.press("Escape");
    wait_for_row(&board, "web", "idle");

    answer(&board, "/", "WEB");
    until("the filter", || row(&board, "api").is_none());
    answer(&board, "m", "hello there");
    board.wait_for("echo: hello there");
    assert_eq!(prompts(&web.session), ["hello there"]);
    world.model().next("@say on the side");
    answer(&board, "b", "and now?");
    board.wait_for("on the side");
    board.press("Space");
    board.press("1");
    wait_for_row(&board, "web", "P1");
    board.press("Escape");
    assert!(wait_for_row(&board, "api", "idle") > wait_for_row(&board, "web", "P1"));

    answer(&board, "s", "first");
    board.wait_for("enter resume");
    board.press("Enter");
    wait_for_row(&board, "old", "idle");
    assert!(world.windows().contains(&"old".into()));
}

#[test]
fn it_jumps_to_the_pane_and_an_unseen_run_is_then_seen() {
    let world = World::new();
    let (api, web) = (world.tui("api", &[]), world.tui("web", &[]));
    let board = world.pane(&["pix", "board"]);
    world.pix(&["focus", "api"]).fails(1, "no terminal is attached");
    let _client = world.pane(&["-u", "TMUX", "tmux", "attach-session", "-t", &board.id]);
    let shown = || world.tmux(&["list-clients", "-F", "#{pane_id}"]).ok();
    until("the client", || shown() == board.id);

    world.ask("web", "work");
    assert!(wait_for_row(&board, "web", "unseen") < wait_for_row(&board, "api", "idle"));
    board.press("g");
    board.press("Enter");
    until("the jump", || shown() == web.id);
    wait_for_row(&board, "web", "idle");

    world.pix(&["focus", "api"]).ok();
    assert_eq!(shown(), api.id);
    world.ask("api", "while someone looks");
    until("it to count as seen", || world.session("api")["unseen"] == false);
}

#[test]
fn the_terminal_is_restored_however_it_ends() {
    let world = World::new();
    world.pix(&["board"]).fails(2, "needs a terminal");
    let script =
        "stty -g >before; sh -c 'echo $$ >pid; exec pix board'; stty -g | cmp before && echo restored";
    for end in [Some(Signal::TERM), Some(Signal::INT), None] {
        let board = world.pane(&["sh", "-c", script]);
        board.wait_for("No session is running");
        match end {
            Some(which) => signal(world.pid_in("pid"), which),
            None => board.press("C-c"),
        }
        assert!(!board.wait_for("restored").contains("No session is running"));
    }
}
