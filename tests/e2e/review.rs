//! Reviewing a delegate's work: the diff on the board, and the debrief.

use std::fs;

use serde_json::json;

use crate::world::*;

fn narrow_board(world: &World) -> Pane<'_> {
    let board = world.pane(&["pix", "board"]);
    world.tmux(&["resize-window", "-t", &board.id, "-x", "60", "-y", "24"]).ok();
    board.wait_for("d diff");
    board
}

/// A terminal may show the top of a frame before its bottom.
fn wait_for_both(board: &Pane, one: &str, other: &str) {
    until(&format!("{one} with {other}"), || {
        let screen = board.screen();
        screen.contains(one) && screen.contains(other)
    });
}

fn press_all(board: &Pane, keys: &str) {
    keys.split(' ').for_each(|key| board.press(key));
}

#[test]
fn comments_outlast_the_board_and_reach_the_delegate_as_one_message() {
    let world = World::with_repository();
    world.script_replies(json!({ "I have reviewed": [shell("echo later > c"), "@say Mended."] }));
    let task = shell(r"printf 'one\n\ttwo\nthree\n' > a; printf 'caf\351 \033[8mhidden\n' > b");
    world.pix(&["delegate", &task, "--worktree", "--label", "x", "--check", "true", "--wait"]).ok();
    world.pix(&["diff", "x", "--since-review"]).fails(1, "has had no review");
    let board = narrow_board(&world);
    board.wait_for("check passed");
    board.press("d");
    wait_for_both(&board, "Changes of", "^[[8mhidden");
    press_all(&board, "n j v j c");
    board.wait_for("Comment on lines 1-2");
    board.enter("Why both?");
    board.wait_for("│ Why both?");
    press_all(&board, "] c");
    board.wait_for("Comment on the file");
    board.enter("Drop it");
    board.wait_for("S send 2 comments");
    signal(board.pid, rustix::process::Signal::KILL);

    let board = narrow_board(&world);
    board.wait_for("check passed · 2 to");
    board.press("d");
    board.wait_for("a, lines 1-2: Why both?");
    board.press("S");
    wait_for_both(&board, "Sent 2 comments", "? help");
    let after = eventually("a second round", || {
        Some(world.json(&["delegations", "x"])).filter(|one| one["rounds"][1]["check"]["passed"] == true)
    });
    let said = prompts(&after);
    assert_eq!(said.len(), 2);
    assert_has(&said[1], "1. a, lines 1-2\n> +one\n> +\ttwo\nWhy both?\n\n2. b\nDrop it");

    // What it takes in from its target is no news.
    world.commit(&world.home.join("project"), "users", "moved on\n");
    world.git(&["-C", &text(&after["worktree"]), "merge", "main"]);
    assert_has(&world.pix(&["diff", "x", "--since-review", "--stat"]).ok(), "c | 1 +\n 1 file changed");
    board.press("d");
    board.wait_for("Changes of");
    board.press("s");
    board.wait_for("1 file changed since your review");
    fs::write(format!("{}/unseen", text(&after["worktree"])), "").unwrap();
    press_all(&board, "M y");
    board.wait_for("Its work has changed since you opened");
    press_all(&board, "M y");
    board.wait_for("No session is running");
    assert!(world.home.join("project/unseen").exists());
    assert_eq!(world.git(&["for-each-ref", "refs/pix/reviewed"]), "");
}

#[test]
fn a_failed_check_is_one_key_away_and_a_conflict_is_resolved_from_the_diff() {
    let world = World::with_repository();
    world.config("[plugins.delegate]\ncheck = \"cat ~/verdict\"\n");
    let resolving = shell("git commit -am own; git merge -X ours --no-edit main");
    world.script_replies(
        json!({ "Your work conflicts": [resolving], "Edit": [shell("echo its > sub/file")] }),
    );
    let board = world.pane(&["pix", "board"]);
    board.wait_for("D delegate");
    board.press("D");
    board.wait_for("--harness pi|claude|codex");
    board.enter("--label mine --agent general --harness=pi Edit it");
    board.wait_for("general-mine is working");
    world.wait_for_phase("mine", "failed");
    board.wait_for("e output");
    board.press("d");
    board.wait_for("+its");
    board.press("e");
    board.wait_for("verdict: No such file");
    board.press("Escape");
    board.wait_for("+its");

    world.write("verdict", "");
    world.commit(&world.home.join("project"), "sub/file", "the user's\n");
    press_all(&board, "M y");
    wait_for_both(&board, "In the diff, R does that", "conflicts with main");
    board.press("Escape");
    board.wait_for("+its");
    press_all(&board, "R y");
    board.wait_for("No session is running");
    assert_eq!(world.git(&["show", "main:sub/file"]), "its");
}

#[test]
fn a_debrief_is_one_call_on_the_cache_and_goes_into_the_commit_the_report_and_the_cost() {
    let world = World::with_repository();
    world.model().count_cache();
    world.script_replies(json!({
        "Your work now goes": ["@say **Subject:** Add a\\n**Not tested:** anything"],
        "Write": [shell("echo $PIX_DELEGATE > $PIX_DELEGATE && git add . && git commit -m wip")],
    }));
    let run = |label: &str| {
        world.write("TODO.md", &format!("- Write {label}\n  label: {label}\n"));
        let before = world.model().requests().len();
        world.pix(&["backlog", "../TODO.md", "--merge", "--check", "true", "--wait"]).ok();
        (world.model().requests().split_off(before), world.json(&["delegations", label]))
    };
    let (requests, delegation) = run("a");
    let [.., own, debrief] = &requests[..] else { panic!("too few requests") };
    let [own, debrief] = [own, debrief].map(|request| request["body"]["messages"].as_array().unwrap());
    assert_eq!((requests.len(), &debrief[..own.len()]), (3, &own[..]));
    assert!(delegation["cost"].as_f64() > delegation["rounds"][0]["cost"].as_f64());
    assert_eq!(
        world.json(&["workflows"])[0]["cost"].as_f64().map(|cost| (cost * 1e6).round()),
        delegation["cost"].as_f64().map(|cost| (cost * 1e6).round())
    );
    let message = "Merge \"Add a\" into main\n\nDebrief, in the model's own words:\nNot tested: anything";
    assert_eq!(world.git(&["log", "-1", "--format=%B"]).trim(), message);
    assert_has(&world.pix(&["report"]).ok(), "in the model's own words:\n  Add a\n  Not tested: anything");

    world.config("[plugins.delegate]\ndebrief = false\n");
    let (requests, delegation) = run("b");
    assert!(requests.len() == 2 && delegation["debrief"].is_null());
}

#[test]
fn a_model_without_a_price_is_never_shown_as_free() {
    let world = World::with_repository();
    world.edit_pi_file("models.json", |models| {
        for provider in models["providers"].as_object_mut().unwrap().values_mut() {
            provider["models"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|model| drop(model.as_object_mut().unwrap().remove("cost")));
        }
    });
    world.pix(&["delegate", &shell("echo a > a"), "--worktree", "--wait"]).ok();
    until("its exit", || world.sessions().is_empty());
    let _running = world.rpc("running", &[]);
    let board = world.pane(&["pix", "board"]);
    board.wait_for("running");
    for shown in
        [board.wait_for("these rows cost ?"), world.pix(&["report"]).ok(), world.pix(&["delegations"]).ok()]
    {
        assert!(!shown.contains("$0.00"), "{shown}");
    }
}
