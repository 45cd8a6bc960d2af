//! The scripts in `scripts/`.

use serde_json::json;

use crate::world::*;

#[test]
fn ask_all_asks_in_parallel_and_reports_each_session() {
    let world = World::new();
    let _pis = [
        world.rpc("one", &[]),
        world.rpc("two", &[]),
        world.rpc("keyless", &["--model", "anthropic/claude-haiku-4-5"]),
    ];
    let asking = world.start(&["run", "ask_all.lua", "@stall all\n@say fine"]);
    until("both to be asked before either answers", || world.model().requests().len() == 2);
    world.model().release("all");
    let report = asking.finish().ok();
    for section in ["## one\n\nfine", "## two\n\nfine", "## keyless\n\nNo answer: "] {
        assert_has(&report, section);
    }
    let replies = world.json(&["run", "ask_all.lua", "hi", "two"]);
    assert_eq!((replies.as_array().unwrap().len(), &replies[0]["answer"]), (1, &json!("echo: hi")));
    world.pix(&["run", "ask_all.lua", "hi", "keyless"]).fails(1, "nobody answered");
}

#[test]
fn review_loop_goes_on_until_the_reviewer_approves() {
    let world = World::new();
    let (writer, reviewer) = (world.rpc("writer", &[]), world.rpc("reviewer", &[]));
    for reply in ["draft", r"Add tests.\nNOT APPROVED", "draft with tests", r"Good.\n**APPROVED**"] {
        world.model().next(&format!("@say {reply}"));
    }
    let result = world.json(&["run", "review_loop.lua", "writer", "reviewer", "Write 100% of it"]);
    assert_eq!(
        [&result["approved"], &result["rounds"], &result["work"]],
        [&json!(true), &json!(2), &json!("draft with tests")]
    );
    assert_has(&prompts(&writer.session)[1], "Add tests.");
    assert_has(&prompts(&reviewer.session)[1], "Write 100% of it\n\nIts report:\ndraft with tests");
    world
        .pix(&["run", "review_loop.lua", "writer", "reviewer", "again", "--rounds", "1"])
        .fails(1, "not approved");
}

#[test]
fn on_failure_hands_over_the_output_and_can_wait_for_the_fix() {
    let world = World::new();
    let pi = world.rpc("fixer", &[]);
    let run = |flags: &[&str]| {
        world.pix(&[&["run", "on_failure.lua", "fixer"], flags, &["--", "cat", "-u", "needed"]].concat())
    };
    run(&[]).fails(1, "fixer has been told");
    world.pix(&["wait", "fixer"]).ok();
    assert_has(&prompts(&pi.session)[0], "<stderr>\ncat: needed: No such file");
    world.model().next(r#"@tool bash {"command":"echo mended > needed"}"#);
    assert_eq!(run(&["--fix", "2"]).ok(), "mended");
    assert_eq!(run(&[]).ok(), "mended");
    assert_eq!(prompts(&pi.session).len(), 2);
}
