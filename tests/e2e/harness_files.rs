//! Claude Code's and Codex's files, written by hand: other versions' rows, prices, and turning a harness on and off.

use std::fs;

use serde_json::{Value, json};

use crate::world::claude_files::{TIME, lines, prompt, response};
use crate::world::*;

/// As versions wrote it that had no `token_usage_record`, and told of each response's usage more than once.
fn older_rollout(id: &str) -> String {
    let row = |kind: &str, payload: Value| json!({ "timestamp": TIME, "type": kind, "payload": payload });
    let said = |role: &str, text: &str| {
        row(
            "response_item",
            json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] }),
        )
    };
    let used = |responses: u64| {
        let usage = |n: u64| json!({ "input_tokens": 100 * n, "cached_input_tokens": 60 * n, "output_tokens": 7 * n, "total_tokens": 107 * n });
        let info = json!({ "total_token_usage": usage(responses), "last_token_usage": usage(1) });
        let mut event = row("event_msg", json!({ "type": "token_count", "info": info }));
        event["timestamp"] = format!("2026-03-01T12:0{responses}:00.000Z").into();
        event
    };
    lines(&[
        row("session_meta", json!({ "id": id, "cwd": "/somewhere", "model_provider": "openai" })),
        said("user", "<environment_context>\nreminder\n</environment_context>"),
        said("user", "<user_action>reminder</user_action>"),
        said("user", "the real prompt"),
        row("turn_context", json!({ "model": "gpt-5" })),
        row("from_the_future", json!([1, { "role": "user" }])),
        used(1),
        used(1),
        said("assistant", "the answer"),
        used(2),
        row("event_msg", json!({ "type": "task_complete", "error": { "message": "out of quota" } })),
    ])
}

#[test]
fn a_harness_is_offered_installed_and_uninstalled_wherever_its_files_are() {
    let world = World::with_home("home");
    world.session_file("of-pi", "project").add(user("walrus"));
    let reminded = "<system-reminder>\nreminder\n</system-reminder>\nwalrus please";
    let rows = [
        prompt("<command-name>/clear</command-name>"),
        prompt(reminded),
        ("novelty", json!(7)),
        response("r", "m", 1),
    ];
    world.claude_file("moved", "of-claude", &rows);
    world.write("codex/sessions/2026/03/01/rollout-of-codex.jsonl", &older_rollout("of-codex"));
    let pix = |args: &[&str]| {
        let mut command = world.command("pix");
        command
            .env("CLAUDE_CONFIG_DIR", world.home.join("moved"))
            .env("CODEX_HOME", world.home.join("codex"));
        Running::start(command.args(args), b"").finish()
    };
    let listed = |field: &str| {
        let sessions = pix(&["sessions", "--json"]).json();
        sessions
            .as_array()
            .unwrap()
            .iter()
            .map(|session| text(&session[field]))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let offers = pix(&["install"]);
    assert_has(&offers.stderr, "Claude Code has sessions in ~/moved/projects. `pix install claude`");
    assert_has(&offers.stderr, "`pix install codex`");
    assert_eq!(pix(&["search", "walrus", "--harness", "claude", "--json"]).json()[0]["session"], "of-claude");
    assert_eq!(listed("harness"), "pi");
    assert_eq!(pix(&["last", "of-claude"]).ok(), "r", "an id that was just listed works");
    pix(&["send", "of-claude", "hi", "--queue"]).fails(1, "pix install claude");

    for name in ["claude", "codex"] {
        assert_has(&pix(&["install", name]).ok(), "now in your history");
    }
    assert_eq!(listed("title"), "walrus please, the real prompt, walrus");
    assert_eq!(pix(&["sessions"]).stderr, "");
    pix(&["search", "reminder"]).fails(1, "nothing found");
    assert_eq!(pix(&["stats", "--by", "harness", "--json"]).json()["rows"].as_array().unwrap().len(), 2);
    assert_has(&pix(&["search_sessions", "walrus"]).ok(), "Claude Code");
    for command in [&["send", "of-claude", "hi"][..], &["attach", "of-codex"]] {
        pix(command).fails(3, "is closed");
    }
    pix(&["reload", "of-codex"]).fails(1, "only a Pi session can do that");
    pix(&["install", "gemini"]).fails(2, "codex");

    pix(&["uninstall", "claude"]).ok();
    assert_eq!(listed("harness"), "codex, pi");
    pix(&["last", "of-claude"]).fails(3, "no session matches");
    assert!(
        world.home.join(".pi/agent/extensions/pix").exists()
            && world.home.join("moved/projects/slug").exists()
    );
}

#[test]
fn a_response_counts_once_at_its_listed_or_configured_price_or_is_named_as_unpriced() {
    let world = World::with_home("home");
    let listed = "claude-sonnet-4-6-20260131";
    let first = [
        prompt("hi"),
        response("a", listed, 1),
        response("a", listed, 1_000_000),
        response("b", "home-made", 0),
    ];
    world.claude_file(".claude", "first", &first);
    world.claude_file(".claude", "second", &first[..3]);
    let total = || world.json(&["stats", "--harness", "claude"])["total"].take();
    world.write(".pi/agent/models.json", &json!({ "providers": { "anthropic": { "modelOverrides": { "claude-sonnet-4-6": { "cost": { "input": 7, "output": 11 } } } } } }).to_string());

    assert_eq!(total()["tokens"], world.ccusage("claude"));
    assert_eq!([&total()["cost"], &total()["unpriced"]], [&json!(18.0), &json!(["anthropic/home-made"])]);
    let table = world.pix(&["stats", "--harness", "claude"]).ok();
    assert_has(&table, "~$18.00+?");
    assert_has(&table, "No price is known for anthropic/home-made");
    world.config("[prices.home-made]\ninput = 2\noutput = 0.5\ncache_read = 0");
    assert_eq!([&total()["cost"], &total()["unpriced"]], [&json!(20.0), &Value::Null]);
    world.config("[prices.home-made]\ninput = 2\noutput = 1");
    assert_has(&world.pix(&["stats"]).stderr, "a price needs `cache_read`");
}

#[test]
fn codexs_older_archived_and_compressed_files_and_its_names_are_read() {
    let world = World::with_home("home");
    let plain = world
        .write(".codex/sessions/2026/03/01/rollout-2026-03-01T12-00-00-old.jsonl", &older_rollout("old"));
    let tokens = || world.json(&["stats", "--harness", "codex"])["total"]["tokens"].take();
    let expected = json!({ "input": 80, "output": 14, "cache_read": 120, "cache_write": 0 });
    assert_eq!([tokens(), world.ccusage("codex")], [expected.clone(), expected.clone()]);

    let packed = world.write(".codex/archived_sessions/rollout-old.jsonl.zst", "");
    fs::write(&packed, zstd::encode_all(older_rollout("old").as_bytes(), 0).unwrap()).unwrap();
    assert_eq!(tokens(), expected, "while both files exist");
    fs::remove_file(plain).unwrap();
    world.write(
        ".codex/session_index.jsonl",
        &lines(&["draft", "final"].map(|name| json!({ "id": "old", "thread_name": name }))),
    );
    assert_eq!(tokens(), expected);
    assert_eq!(world.column(&["show", "final"], "text"), ["the real prompt", "the answer", ""]);
    assert_has(&world.pix(&["show", "final"]).ok(), "Error: out of quota");
    assert_eq!(world.column(&["search", "answer", "--harness", "codex"], "snippet"), ["the answer"]);
    fs::write(packed, "damaged").unwrap();
    assert_has(&world.pix(&["sessions", "--harness", "codex"]).stderr, "cannot read");
}

#[test]
fn work_goes_on_from_a_removed_worktree_and_from_the_first_real_prompt() {
    let world = World::new();
    world.model();
    world.repository();
    let rows =
        [prompt("<command-name>/clear</command-name>"), prompt("/tmp/x is broken"), response("r", "m", 1)];
    world.claude_file(".claude", "cleared", &rows);
    let file = world.home.join(".claude/projects/slug/cleared.jsonl");
    fs::write(
        &file,
        fs::read_to_string(&file).unwrap().replace("/project", "/project/.claude/worktrees/gone"),
    )
    .unwrap();
    world.pix(&["install", "claude"]).ok();

    assert_eq!(world.json(&["resume", "cleared"])["cwd"], json!(world.home.join("project")));
    world.pix(&["delegate", "--from", "cleared", "go on", "--wait"]).ok();
    assert_has(&world.model().last_body().to_string(), r"## Its first prompt\n/tmp/x is broken");
}
