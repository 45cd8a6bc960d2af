//! The board and `focus`, in real tmux.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

fn row(board: &Pane, name: &str) -> Option<(usize, String)> {
    let screen = board.screen();
    let list = screen.lines().take_while(|line| !line.starts_with('─'));
    let is_its_row = |line: &str| line.contains(&format!(" {name} ")) && !line.starts_with("R restores");
    list.enumerate().find(|(_, line)| is_its_row(line)).map(|(at, line)| (at, line.into()))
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
    let fits =
        |screen: String| screen.lines().count() == 24 && screen.lines().last().unwrap().starts_with("? help");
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
    let (api, web) = (world.rpc("api", &[]), world.rpc("web", &[]));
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
    world.pix_inside(&api.session, &["send", "web", "signed", "--wait"]).ok();
    board.wait_for("> api: signed");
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

/// The board ignores a key that comes within a moment of a dialog's change, so this presses until it counts.
fn answer_dialog(world: &World, board: &Pane, shown: &str, key: &str) {
    board.wait_for(shown);
    let open = world.session("api")["dialog"].take();
    loop {
        board.press(key);
        let is_over = || world.session("api")["dialog"] != open;
        until("the key's effect", || is_over() || board.screen().contains("has just changed"));
        if is_over() {
            return;
        }
        board.press("Escape");
        until("the notice to go", || !board.screen().contains("has just changed"));
    }
}

#[test]
fn it_shows_whole_dialogs_and_answers_them() {
    let world = World::new();
    let (_first, api) = (world.rpc("aaa", &[]), world.tui("api", &["-e", &extension("questions")]));
    world.ask("aaa", "@say the last answer");
    let board = world.pane(&["pix", "board"]);
    wait_for_row(&board, "aaa", "the last answer");
    api.enter("/q confirm select input");
    wait_for_row(&board, "api", "Push?");
    board.press("Tab");
    answer_dialog(&world, &board, "THE-END", "y");
    answer_dialog(&world, &board, "3  Right", "3");
    board.wait_for("a hint");
    until("the line for the answer", || {
        board.press("C-u");
        board.press("a");
        board.screen().contains("Answer: ")
    });
    world
        .tmux(&[
            "send-keys",
            "-t",
            &board.id,
            "C-u",
            "one thre",
            "Left",
            "Left",
            "DC",
            "C-e",
            "M-b",
            "two ",
            "Enter",
        ])
        .ok();
    api.wait_for(r#"got [true,"Right","one two the"]"#);
    board.wait_for(r#"Answered "Name?""#);
    api.enter("/q custom");
    wait_for_row(&board, "api", "custom");
    board.press("Tab");
    board.wait_for("enter go there to answer");
    assert_eq!(world.session("api")["priority"], Value::Null);
}

#[test]
fn finished_delegates_stay_under_their_workflow_until_merged_or_discarded() {
    let world = World::new();
    world.repository();
    world.model();
    let write = |name: &str| tool("write", json!({ "path": name, "content": "NEW-LINE\n" }));
    let script = "pix.call('delegate', { task = arg[1], label = 'good', worktree = true, wait = true, check = 'true' })";
    world.write("flow.lua", script);
    world.pix(&["run", "--name", "night", "../flow.lua", &write("kept")]).ok();
    until("the delegate to exit", || world.sessions().is_empty());
    let board = world.pane(&["pix", "board"]);
    assert!(
        wait_for_row(&board, "night", "workflow")
            < wait_for_row(&board, "general-good", "check passed · 1 file")
    );
    board.press("G");
    board.press("d");
    board.wait_for("+NEW-LINE");
    board.press("Escape");
    board.wait_for("M merge");
    board.press("t");
    board.wait_for("→ write kept");
    board.press("Escape");
    board.wait_for("M merge");
    world.tmux(&["send-keys", "-t", &board.id, "M", "y"]).ok();
    board.wait_for("No session is running");
    assert!(world.home.join("project/kept").exists());

    answer(&board, "D", &write("dropped"));
    board.wait_for("1 file");
    board.press("K");
    board.wait_for("Discard general-");
    board.press("y");
    board.wait_for("No session is running");
    assert!(!world.home.join("project/dropped").exists());

    answer(&board, "D", "@say only an answer");
    board.wait_for("is working");
    board.press("Escape");
    until("its worktree to go", || {
        let all = world.json(&["delegations"]);
        all[2]["state"] == "done" && all[2]["worktree"].is_null()
    });
    board.wait_for("K close");
    board.wait_for("only an answer");
    world.tmux(&["send-keys", "-t", &board.id, "K", "y"]).ok();
    board.wait_for("No session is running");

    answer(&board, "o", "fresh");
    wait_for_row(&board, "fresh", "idle");
    world.tmux(&["send-keys", "-t", &board.id, "X", "y"]).ok();
    until("it to end", || world.sessions().is_empty());
}

#[test]
fn a_delegate_is_read_while_it_runs_and_messaged_after_it_has_exited() {
    let world = World::new();
    world.model().next("@stall task\n@say found");
    world.pix(&["delegate", "look for walruses", "--label", "one"]).ok();
    world.model().wait_for_stall("task");
    let board = world.pane(&["pix", "board"]);
    board.wait_for("> look for walruses");
    board.press("t");
    board.wait_for("User ");
    board.press("Escape");
    world.model().release("task");
    until("the delegate to exit", || world.sessions().is_empty());
    board.wait_for("0 sessions");
    wait_for_row(&board, "general-one", "done");
    answer(&board, "m", "and seals?");
    board.wait_for("Sent to general-one");
    world.wait_for_states(&["answered", "answered"]);
}

#[test]
fn a_delegate_that_died_unnoticed_shows_as_failed_with_its_age() {
    let world = World::new();
    world.model().next("@stall task");
    world.pix(&["delegate", "look for walruses", "--label", "one"]).ok();
    world.model().wait_for_stall("task");
    world.kill_pi_and_host(&world.session("general-one"));
    let board = world.pane(&["pix", "board"]);
    wait_for_row(&board, "general-one", "its Pi ended without a reply");
    let line = eventually("its row", || row(&board, "general-one")).1;
    let age = line.split_whitespace().skip_while(|word| *word != "failed").nth(1).unwrap();
    assert!(age.strip_suffix(['s', 'm']).is_some_and(|number| number.parse::<u8>().is_ok()), "{line}");
}

#[test]
fn after_a_reboot_it_offers_to_restore_and_sessions_come_back_as_they_were() {
    let world = World::new();
    world.model();
    let sessions = ["busy", "finished"].map(|name| world.json(&["spawn", "--name", name]));
    world.ask("finished", "work");
    world.occupy("busy", "run");
    let stored = || {
        world
            .state_db()
            .query_row("SELECT group_concat(value) FROM plugin_store WHERE plugin = 'restore'", [], |row| {
                row.get::<_, String>(0)
            })
            .unwrap()
    };
    until("the notes", || stored().contains("unseen") && stored().contains("cut_off"));
    world.tmux(&["kill-server"]).ok();
    until("both to end", || {
        sessions.iter().all(|session| !is_alive(pid_of(session))) && world.host_pids().is_empty()
    });
    let board = world.pane(&["pix", "board"]);
    board.wait_for("R restores 2 sessions: busy, finished");
    board.press("R");
    wait_for_row(&board, "busy", "its last run was cut off");
    wait_for_row(&board, "finished", "unseen");
    assert!(!board.wait_for("Restored 2 sessions").contains(['░', '█']));
}

#[test]
fn outside_tmux_enter_attaches_the_boards_terminal() {
    let world = World::new();
    world.model();
    world.pix(&["spawn", "--name", "api"]).ok();
    let board = world.pane(&["-u", "TMUX", "pix", "board"]);
    board.wait_for("api");
    board.press("Enter");
    board.wait_for("• api");
}
