//! Dollars and titles on the shapes that real transcripts take, beside ccusage.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::world::claude_files::{lines, prompt, response, using};
use crate::world::*;

type Row = (&'static str, Value);

/// All its rows have the time of its day in March. `name` ends the file's name.
fn rollout(world: &World, day: u8, name: &str, mut header: Value, rows: &[Row]) -> PathBuf {
    let time = format!("2026-03-0{day}T12:00:00.000Z");
    (header["id"], header["timestamp"]) = (name.split('_').next().into(), time.as_str().into());
    let start = [("session_meta", header), ("turn_context", json!({ "model": "gpt-5.5" }))];
    let row = |(kind, payload): &Row| json!({ "timestamp": time, "type": kind, "payload": payload });
    let rows: Vec<_> = start.iter().chain(rows).map(row).collect();
    world.write(&format!(".codex/sessions/2026/03/0{day}/rollout-{name}.jsonl"), &lines(&rows))
}

fn said(text: &str) -> Row {
    (
        "response_item",
        json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] }),
    )
}

fn used(total: u64, last: u64) -> Row {
    let usage = |n: u64| json!({ "input_tokens": n, "cached_input_tokens": n / 2, "output_tokens": n / 100, "total_tokens": n + n / 100 });
    let info = json!({ "total_token_usage": usage(total), "last_token_usage": usage(last) });
    ("event_msg", json!({ "type": "token_count", "info": info }))
}

fn tier(name: &str) -> Row {
    (
        "event_msg",
        json!({ "type": "thread_settings_applied", "thread_settings": { "model": "gpt-5.5", "service_tier": name } }),
    )
}

fn total(world: &World, harness: &str) -> Value {
    world.json(&["stats", "--harness", harness])["total"].take()
}

#[track_caller]
fn assert_dollars(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-6, "{found} is not {expected}");
}

#[test]
fn claude_codes_dollars_equal_ccusages_but_for_the_differences_that_the_manual_names() {
    let world = World::with_home("home");
    let usage = |mut more: Value| {
        let usual = json!({ "input_tokens": 10_000, "output_tokens": 1_000, "cache_read_input_tokens": 50_000, "cache_creation_input_tokens": 4_000 });
        usual.as_object().unwrap().iter().for_each(|(key, count)| more[key] = count.clone());
        more
    };
    let models = "claude-opus-4-8 global.anthropic.claude-opus-4-6-v1 us.anthropic.claude-sonnet-4-6 claude-haiku-4-5@20251001 \
        anthropic/claude-sonnet-5 claude-sonnet-4-5-20250929 claude-opus-4-1-20250805 claude-3-5-haiku-20241022 claude-sonnet-4-20250514";
    let mut rows: Vec<_> = models.split(' ').map(|model| using(model, model, usage(json!({})))).collect();
    let call = |kind: &str, model: Option<&str>, output: u64| json!({ "type": kind, "model": model, "input_tokens": 100_000, "output_tokens": output });
    for (id, more) in [
        ("fast", json!({ "speed": "fast" })),
        (
            "cached",
            json!({ "cache_creation": { "ephemeral_1h_input_tokens": 3_000, "ephemeral_5m_input_tokens": 1_000 } }),
        ),
        (
            "advised",
            json!({ "iterations": [call("message", None, 1), call("advisor_message", Some("claude-opus-4-7"), 500)] }),
        ),
    ] {
        rows.extend([0, 1].map(|_| using(id, "claude-opus-4-8", usage(more.clone()))));
    }
    world.claude_file(".claude", "alike", &rows);
    let alike = total(&world, "claude");
    assert_eq!((&alike["tokens"], &alike["unpriced"]), (&world.ccusage("claude"), &Value::Null));
    assert_dollars(&alike["cost"], world.ccusage_dollars("claude"));

    let declined = |output| json!({ "iterations": [call("message", Some("claude-opus-4-1"), output), call("fallback_message", Some("claude-opus-4-8"), 9)] });
    let mut before = 0.0;
    for (id, model, usage, more_than_ccusage) in [
        (
            "searched",
            "claude-opus-4-8",
            usage(json!({ "server_tool_use": { "web_search_requests": 3 } })),
            0.03,
        ),
        ("regional", "claude-opus-4-8", usage(json!({ "inference_geo": "us" })), 0.0125),
        ("compacted", "claude-opus-4-8", usage(json!({ "iterations": [call("compaction", None, 0)] })), 0.5),
        ("declined", "claude-opus-4-8", usage(declined(1_000)), 1.575),
        ("declined at once", "claude-opus-4-8", usage(declined(0)), 0.0),
        ("long", "claude-sonnet-4-5", json!({ "input_tokens": 300_000, "output_tokens": 0 }), 0.6),
        (
            "long on Bedrock",
            "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
            json!({ "input_tokens": 300_000, "output_tokens": 0 }),
            0.6,
        ),
    ] {
        world.claude_file(".claude", id, &[using(id, model, usage)]);
        before += more_than_ccusage;
        assert_dollars(&total(&world, "claude")["cost"], world.ccusage_dollars("claude") + before);
    }
    world.claude_file(
        ".claude",
        "unknown",
        &[using("unknown", "claude-haiku-4-5", usage(json!({ "speed": "fast" })))],
    );
    assert_eq!(total(&world, "claude")["unpriced"], json!(["anthropic/claude-haiku-4-5:fast"]));
}

#[test]
fn codexs_dollars_equal_ccusages_at_each_tier_and_size() {
    let world = World::with_home("home");
    let rows = [
        used(10_000, 10_000),
        used(310_000, 300_000),
        tier("priority"),
        used(330_000, 20_000),
        tier("default"),
        used(370_000, 40_000),
    ];
    rollout(&world, 1, "tiers", json!({}), &rows);
    let sum = total(&world, "codex");
    assert_eq!(sum["tokens"], world.ccusage("codex"));
    assert_dollars(&sum["cost"], world.ccusage_dollars("codex"));
    assert_dollars(&sum["cost"], 0.0305 + 1.785 + 2.5 * 0.061 + 0.122);
}

#[test]
fn what_a_codex_fork_or_subagent_replays_counts_once_in_any_order_of_arrival() {
    let world = World::with_home("home");
    let by_session = || {
        let stats = world.json(&["stats", "--harness", "codex", "--by", "session"]);
        let rows = stats["rows"].as_array().unwrap().iter();
        rows.map(|row| format!("{} {}", text(&row["key"]), row["tokens"]["output"]))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let history = [used(40_000, 40_000), used(100_000, 60_000)];
    let and = |own: Row| [&history[..], &[own]].concat();
    rollout(&world, 1, "stranger", json!({}), &history[..1]);
    rollout(&world, 2, "fork", json!({ "forked_from_id": "parent" }), &and(used(101_000, 1_000)));
    assert_eq!(by_session(), "fork 1010, stranger 400");
    let parent = rollout(&world, 1, "parent", json!({}), &history);
    let spawned = json!({ "source": { "subagent": { "thread_spawn": { "parent_thread_id": "parent" } } } });
    rollout(&world, 3, "subagent", spawned, &and(used(102_000, 2_000)));
    let with_header =
        [&[("session_meta", json!({ "id": "parent" }))], &and(used(103_000, 3_000))[..]].concat();
    rollout(&world, 4, "older-fork", json!({}), &with_header);
    let expected = "parent 1020, stranger 400, older-fork 30, fork 10";
    assert_eq!(by_session(), expected);
    assert_eq!(world.session("parent")["tokens"]["output"], 1020);
    fs::remove_file(parent).unwrap();
    assert_eq!(by_session(), expected);
}

#[test]
fn codexs_events_count_with_half_their_fields_and_without_the_file_between_two_forks() {
    let world = World::with_home("home");
    let without = |field: &str, mut row: Row| {
        row.1["info"][field].take();
        row
    };
    let events = [used(40_000, 40_000), used(80_000, 40_000)];
    rollout(&world, 1, "totals", json!({}), &events.clone().map(|row| without("last_token_usage", row)));
    rollout(&world, 1, "lasts", json!({}), &events.clone().map(|row| without("total_token_usage", row)));
    let headers = ["missing", "totals"].map(|id| ("session_meta", json!({ "id": id })));
    rollout(&world, 2, "fork", json!({ "forked_from_id": "missing" }), &[headers, events].concat());
    assert_eq!(total(&world, "codex")["tokens"]["output"], 1_600);
}

#[test]
fn money_stays_when_a_file_is_moved_replaced_or_deleted_out_of_sight() {
    let world = World::with_home("home");
    let projects = || {
        let rows = world.json(&["stats", "--by", "project"])["rows"].take();
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {}", text(&row["label"]), row["cost"]))
            .collect::<Vec<_>>()
    };
    let before = world.session_file("moved", "old").add(assistant("", 3.0)).path.clone();
    assert_eq!(projects(), ["~/old 3.0"]);
    fs::remove_file(before).unwrap();
    world.session_file("moved", "new").add(assistant("", 3.0));
    assert_eq!(projects(), ["~/new 3.0"]);

    world.pix(&["install", "claude"]).ok();
    world.claude_file(".claude", "open", &[prompt("first"), response("a", "claude-sonnet-4-6", 0)]);
    assert_eq!(total(&world, "claude")["cost"], 3.0);
    let file =
        world.claude_file(".claude", "open", &[prompt("second"), response("b", "claude-sonnet-4-6", 0)]);
    assert_eq!(total(&world, "claude")["cost"], 6.0);
    world.pix(&["uninstall", "claude"]).ok();
    fs::remove_file(file).unwrap();
    world.claude_file(".claude", "next", &[prompt("third")]);
    assert_eq!(total(&world, "claude")["cost"], 6.0);
}

#[test]
fn all_files_of_a_rewound_codex_session_count_show_and_are_found() {
    let world = World::with_home("home");
    let turn = |text: &str| {
        [said(text), ("token_usage_record", json!({ "response_id": text, "usage": { "input_tokens": 100 } }))]
    };
    let first = rollout(&world, 1, "rewound", json!({}), &[turn("aardvark"), turn("abandoned")].concat());
    let kept: usize = fs::read_to_string(first).unwrap().split_inclusive('\n').take(4).map(str::len).sum();
    let base = json!({ "history_base": { "thread_id": "rewound", "end_byte_offset": kept } });
    rollout(&world, 2, "rewound_second", base, &turn("zebra"));
    world.pix(&["install", "codex"]).ok();

    let session = world.session("rewound");
    assert_eq!([&session["title"], &session["tokens"]["input"]], [&json!("aardvark"), &json!(300)]);
    assert_eq!((world.ids(&[]).len(), total(&world, "codex")["tokens"]["input"].take()), (1, json!(300)));
    assert_eq!(world.column(&["show", "rewound"], "text"), ["aardvark", "zebra"]);
    let entry = &world.column(&["search", "abandoned"], "entry")[0];
    assert_eq!(world.column(&["show", "rewound", "--at", entry], "text"), ["abandoned"]);
    assert_eq!(world.json(&["index"])["problems"], json!([]));
}

#[test]
fn a_title_is_the_programs_or_else_the_persons_request() {
    let world = World::with_home("home");
    let titled = world.claude_file(".claude", "titled", &[prompt("have a look")]);
    let titles =
        ["Draft", "Repair the walrus importer"].map(|title| json!({ "type": "ai-title", "aiTitle": title }));
    fs::File::options().append(true).open(titled).unwrap().write_all(lines(&titles).as_bytes()).unwrap();
    let in_editor =
        "# Context from my IDE setup:\n\n## Active file: a.rs\n\n## My request for Codex:\nrename it\n";
    rollout(&world, 1, "in-editor", json!({}), &[said("<new_context>\nx\n</new_context>"), said(in_editor)]);
    world
        .session_file("skilled", "project")
        .add(user("<skill name=\"a\" location=\"b\">\nsteps\n</skill>\n\nship it"));
    for (harness, title) in
        [("claude", "Repair the walrus importer"), ("codex", "rename it"), ("pi", "ship it")]
    {
        assert_eq!(world.column(&["sessions", "--harness", harness], "title"), [title]);
    }
    assert_eq!(world.column(&["search", "walrus", "--harness", "claude"], "role"), ["name"]);
}

#[test]
fn a_closed_pi_session_is_marked_if_its_model_was_given_no_price() {
    let world = World::with_home("home");
    world.session_file("local", "project").add(assistant("", 0.0));
    let models = |entry: &str| {
        world.write(
            ".pi/agent/models.json",
            &format!("// mine\n{{\"providers\":{{\"p\":{{\"models\":[{entry},]}}}}}}"),
        )
    };
    models(r#"{"id":"m","cost":{"input":0}}"#);
    assert_eq!(world.session("local")["unpriced"], Value::Null);
    models(r#"{"id":"m"}"#);
    assert_eq!([&world.session("local")["unpriced"], &total(&world, "pi")["unpriced"]], [&json!(["p/m"]); 2]);
    world.config("[prices.m]\ninput = 100000\noutput = 0\ncache_read = 0");
    assert_has(&world.pix(&["sessions"]).ok(), "~$1.00");
}

#[test]
fn a_delegate_rolls_up_into_its_parents_harness() {
    let world = World::with_home("home");
    world.claude_file(".claude", "parent", &[prompt("delegate it")]);
    let note = json!({ "type": "custom", "customType": "pix.delegate", "data": { "session": "child", "parent": "parent" } });
    world.session_file("child", "project").add(note).add(assistant("", 1.0));
    world.pix(&["install", "claude"]).ok();
    let rows = world.json(&["stats", "--by", "harness", "--roll-up"])["rows"].take();
    assert_eq!([&rows[0]["key"], &rows[0]["cost"], &rows[1]], [&json!("claude"), &json!(1.0), &Value::Null]);
}

#[test]
fn a_terminal_gets_bars_that_are_split_by_model() {
    let world = World::new();
    let other =
        json!({ "type": "usage", "provider": "q", "model": "n", "usage": { "cost": { "total": 12.0 } } });
    world
        .session_file("a", "api")
        .add(assistant("", 4.0))
        .add(other)
        .at("2026-03-05T12:00:00Z")
        .add(assistant("", 2.5));
    let args = ["pix", "stats", "--by", "day", "--by", "model"];
    let pane = world.pane(&args);
    let screen = pane.wait_for("total");
    for row in ["$16.00  ████████████ ", "$12.00  █████████ ", "$4.00  ███ ", "$2.50  █▉ "]
    {
        assert_has(&screen, row);
    }
    assert_has(&pane.with_colours(), "\x1b[36m█████████\x1b[35m███");
    assert_eq!(world.pix(&args[1..]).ok().lines().count(), 5, "a pipe gets no row for the day");
}
