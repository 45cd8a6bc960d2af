//! History that outlasts Claude Code's clean-up, and deleting that still means deleting.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::world::claude_files::{prompt, response};
use crate::world::*;

fn days_ago(days: u64) -> SystemTime {
    SystemTime::now() - Duration::from_hours(24 * days)
}

fn set_age(path: &Path, days: u64) {
    fs::File::open(path).unwrap().set_modified(days_ago(days)).unwrap();
}

/// A session of $3 whose id is also its only prompt, after `secret`.
fn session(world: &World, id: &str, days_old: u64) -> PathBuf {
    let rows = [prompt(&format!("secret{id}")), response(&format!("of-{id}"), "claude-sonnet-4-6", 0)];
    let file = world.claude_file(".claude", id, &rows);
    set_age(&file, days_old);
    file
}

fn cost(world: &World) -> Value {
    world.json(&["stats"])["total"]["cost"].take()
}

fn copies(world: &World) -> Value {
    world.json(&["index"])["kept"]["transcripts"].take()
}

/// pix's files that have the word, compressed or not.
fn files_with(world: &World, word: &str) -> Vec<PathBuf> {
    let mut left = vec![world.home.join(".cache/pix"), world.home.join(".local/state/pix")];
    let mut found = Vec::new();
    while let Some(path) = left.pop() {
        left.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        let bytes = fs::read(&path).unwrap_or_default();
        let bytes = zstd::decode_all(&bytes[..]).unwrap_or(bytes);
        found.extend(memchr::memmem::find(&bytes, word.as_bytes()).map(|_| path));
    }
    found
}

#[test]
fn a_transcript_that_is_cleaned_up_is_still_summed_found_and_shown_until_it_is_forgotten() {
    let world = World::with_home("home");
    let (old, _young) = (session(&world, "walrus", 31), session(&world, "young", 22));
    let journal = world.write(
        ".claude/projects/slug/walrus/subagents/workflows/w/journal.jsonl",
        "{\"of\":\"secretwalrus\"}\n",
    );
    set_age(&journal, 31);
    assert_has(&world.pix(&["install", "claude"]).ok(), "keeps a compressed copy");
    until("a copy, made with no further command", || {
        files_with(&world, "secretwalrus").iter().any(|file| file.extension().is_some_and(|end| end == "zst"))
    });
    assert_has(&world.pix(&["index"]).ok(), "Kept: 2 transcripts, 0.0 MB");
    fs::remove_file(old).and_then(|()| fs::remove_file(journal)).unwrap();
    assert_eq!(world.column(&["search", "secretwalrus"], "session"), ["walrus"]);
    assert_eq!(world.column(&["show", "walrus"], "text"), ["secretwalrus", "of-walrus"]);
    assert_eq!(cost(&world), 6.0);

    assert_has(&world.pix(&["gc", "--forget", "walrus", "--dry-run"]).ok(), "Would remove 2 kept files");
    assert_has(&world.pix(&["gc", "--forget", "walrus"]).ok(), "Removed 2 kept files");
    assert_eq!(files_with(&world, "secretwalrus"), [""; 0].map(PathBuf::from));
    assert_eq!((world.ids(&[]), cost(&world)), (vec!["young".to_owned()], json!(6.0)));
}

#[test]
fn a_transcript_that_a_person_deletes_early_leaves_only_its_cost() {
    let world = World::with_home("home");
    let (early, unseen, forgotten) =
        (session(&world, "early", 28), session(&world, "unseen", 31), session(&world, "unwanted", 31));
    let of_pi =
        world.session_file("of-pi", "project").add(user("secretofpi")).add(assistant("", 1.0)).path.clone();
    // A subagent goes with its session, however old it is itself.
    let row = json!({ "type": "user", "uuid": "s", "sessionId": "early", "agentId": "a", "isSidechain": true, "message": { "content": "secrethelper" } });
    let subagent = world.write(".claude/projects/slug/early/subagents/agent-a.jsonl", &format!("{row}\n"));
    set_age(&subagent, 40);
    world.pix(&["install", "claude"]).ok();
    assert_eq!((copies(&world), cost(&world)), (json!(4), json!(10.0)));
    assert_has(&world.pix(&["gc", "--forget", "unwanted"]).ok(), "pix will not keep that");
    world.pix(&["gc", "--forget", "of-pi"]).fails(1, "2026_of-pi.jsonl");
    set_age(&forgotten, 32);
    assert_eq!(copies(&world), 3);

    for file in [&early, &unseen, &forgotten, &of_pi] {
        fs::remove_file(file).unwrap();
    }
    // They went two days ago, and no pix has run since.
    set_age(early.parent().unwrap(), 2);
    world.pix(&["sessions"]).ok();
    fs::remove_file(subagent).unwrap();
    world.pix(&["gc"]).ok();
    assert_eq!(files_with(&world, "secret"), [""; 0].map(PathBuf::from));
    world.pix(&["index", "--rebuild"]).ok();
    assert_eq!((world.ids(&[]).len(), cost(&world)), (0, json!(10.0)));
}

#[test]
fn nothing_is_kept_against_a_setting_of_pix_or_of_claude_code() {
    let world = World::with_home("home");
    let swept = session(&world, "swept", 40);
    world.config("[index]\nkeep_transcripts = false");
    assert_has(&world.pix(&["install", "claude"]).ok(), "keeps only its cost");
    assert_eq!(copies(&world), 0);
    world.config("\n");
    assert_eq!(copies(&world), 1);
    fs::remove_file(swept).unwrap();
    assert_eq!(world.ids(&[]), ["swept"]);

    session(&world, "of-project", 31);
    assert_eq!(copies(&world), 2);
    world.write("project/.claude/settings.local.json", r#"{"cleanupPeriodDays":30}"#);
    assert_eq!(copies(&world), 1);
    fs::remove_dir_all(world.home.join("project/.claude")).unwrap();
    session(&world, "later", 31);
    world.write(".claude/settings.json", "\u{feff}{\"cleanupPeriodDays\": 90}");
    assert_eq!(copies(&world), 1, "the earlier copy is within the user's period");
    world.write(".claude/settings.json", r#"{"cleanupPeriodDays":7,}"#);
    assert_eq!(copies(&world), 1, "a period that cannot be read neither makes copies nor deletes them");
    world.write(".claude/settings.json", r#"{"cleanupPeriodDays":35}"#);
    assert_eq!(copies(&world), 0);
    assert_eq!((files_with(&world, "secretswept").len(), cost(&world)), (0, json!(9.0)));
}

#[test]
fn claude_codes_own_start_saves_a_transcript_and_it_resumes_from_the_copy() {
    let world = World::new();
    world.pix(&["install", "claude"]).ok();
    let id = text(&world.claude(&[], "the walrus is fed")["session_id"]);
    let file = PathBuf::from(text(&world.session(&id)["file"]));
    let content = fs::read(&file).unwrap();
    set_age(&file, 31);
    world.claude(&[], "something else");
    until("a copy", || {
        files_with(&world, "the walrus is fed").iter().any(|file| file.to_string_lossy().contains("waiting"))
    });
    fs::remove_file(&file).unwrap();

    assert_eq!(world.json(&["resume", &id])["argv"], json!(["claude", "--resume", id]));
    assert_eq!((fs::read(&file).unwrap() == content, copies(&world)), (true, json!(0)));
    assert!(file.metadata().unwrap().modified().unwrap() > days_ago(1));
    world.claude(&["--resume", &id], "and now?");
    assert_has(&world.model().last_body().to_string(), "the walrus is fed");
}

#[test]
fn gc_takes_deleted_text_out_of_the_index_of_a_harness_that_is_not_installed() {
    let world = World::with_home("home");
    let titled = world
        .write(".claude/projects/slug/titled.jsonl", "{\"type\":\"ai-title\",\"aiTitle\":\"secrettitle\"}\n");
    for (file, word) in [(titled, "secrettitle"), (session(&world, "plain", 0), "secretplain")] {
        world.ids(&["--harness", "claude"]);
        assert_eq!(files_with(&world, word).len(), 1);
        fs::remove_file(file).unwrap();
        world.pix(&["gc"]).ok();
        assert_eq!(files_with(&world, word).len(), 0);
    }
}

#[test]
fn a_damaged_or_newer_store_of_costs_is_named_and_never_overwritten() {
    let world = World::with_home("home");
    let first = world.session_file("first", "project").add(assistant("", 1.0)).path.clone();
    assert_eq!(cost(&world), 1.0);
    fs::remove_file(first).unwrap();
    let store = world.home.join(".local/state/pix/costs.db");
    rusqlite::Connection::open(&store).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let newer = fs::read(&store).unwrap();
    assert_has(&world.pix(&["stats"]).stderr, "a newer pix wrote it");
    assert_eq!(fs::read(&store).unwrap(), newer);

    fs::write(&store, "not a database".repeat(99)).unwrap();
    assert_has(&world.pix(&["stats"]).stderr, "was moved to");
    assert_eq!((world.pix(&["stats"]).stderr.as_str(), cost(&world)), ("", json!(1.0)));
    fs::remove_dir_all(world.home.join(".cache/pix")).unwrap();
    assert_eq!(cost(&world), 1.0, "the index has filled the new store");
}

#[test]
fn the_first_version_of_the_store_of_costs_opens() {
    let world = World::with_home("home");
    let store = world.write(".local/state/pix/costs.db", "");
    rusqlite::Connection::open(store)
        .unwrap()
        .execute_batch(include_str!("../samples/costs_v1.sql"))
        .unwrap();
    let total = |harness| world.json(&["stats", "--harness", harness])["total"].take();
    assert_eq!(total("pi")["cost"], 1.5);
    assert_eq!(
        total("codex")["tokens"],
        json!({ "input": 40, "output": 7, "cache_read": 60, "cache_write": 0 })
    );
    // Fast, in the US only, with a write to the long cache and two searches.
    assert_eq!(format!("{:.2}", total("claude")["cost"].as_f64().unwrap()), "33.02");
}
