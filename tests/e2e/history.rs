//! `sessions`, `show`, `resume` and `stats` on past sessions.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

#[track_caller]
fn assert_close(left: &Value, right: f64) {
    assert!((left.as_f64().unwrap() - right).abs() < 1e-9, "{left} is not {right}");
}

#[test]
fn the_index_agrees_with_pis_listing_and_statistics_and_counts_forks_once() {
    let world = World::new();
    world.edit_pi_file("settings.json", |settings| settings["compaction"] = json!({ "keepRecentTokens": 1 }));
    let pi = world.rpc("first name", &["-e", &extension("oracle")]);
    pi.call(json!({ "type": "set_session_name", "name": "parent" }));
    for prompt in ["A title\nand more", "@tool paid"] {
        pi.prompt(prompt);
    }
    world.pix(&["summary", "parent"]).ok();
    pi.call(json!({ "type": "compact" }));
    pi.call(json!({ "type": "bash", "command": "true" }));
    world.wait_for_status("parent", "idle");
    world.pix(&["clear", "parent", "--summarize"]).ok();
    pi.prompt("after");
    let (live, parent) = (world.session("parent"), pi.call(json!({ "type": "get_session_stats" })));

    pi.call(json!({ "type": "clone" }));
    let inherited = pi.call(json!({ "type": "get_session_stats" }))["cost"].as_f64().unwrap();
    pi.prompt("only in the fork");
    let fork = pi.call(json!({ "type": "get_session_stats" }));
    world
        .session_file("by-hand", "project")
        .add(assistant("no prompt", 0.0))
        .add(json!({ "type": "session_info", "name": " " }));
    pi.call(json!({ "type": "prompt", "message": "/list-all" }));
    pi.quit();

    let listed: Vec<Value> =
        serde_json::from_slice(&fs::read(world.home.join("project/listed.json")).unwrap()).unwrap();
    assert_eq!(world.ids(&[]), listed.iter().map(|theirs| text(&theirs["id"])).collect::<Vec<_>>());
    for theirs in &listed {
        let ours = world.session(&text(&theirs["id"]));
        assert_eq!(
            [&ours["name"], &ours["messages"], &ours["file"]],
            [&theirs["name"], &theirs["messageCount"], &theirs["path"]]
        );
        assert_eq!(
            ours["title"].as_str().unwrap_or("(no messages)"),
            text(&theirs["firstMessage"]).lines().next().unwrap()
        );
    }
    let cost = |stats: &Value| stats["cost"].as_f64().unwrap();
    for theirs in [&parent, &fork] {
        let ours = world.session(&text(&theirs["sessionId"]));
        assert_close(&ours["cost"], cost(theirs));
        assert_eq!(
            [&ours["tokens"]["input"], &ours["tokens"]["cache_write"]],
            [&theirs["tokens"]["input"], &theirs["tokens"]["cacheWrite"]]
        );
    }
    let closed = world.session(&text(&parent["sessionId"]));
    for field in ["name", "title", "messages", "tokens", "model", "cwd", "short_id", "started_at"] {
        assert_eq!(closed[field], live[field], "{field}");
    }
    assert_eq!(world.session(&text(&fork["sessionId"]))["parent"], parent["sessionId"]);

    let total = || world.json(&["stats"])["total"]["cost"].take();
    assert!(inherited > 0.0);
    assert_close(&total(), cost(&parent) + cost(&fork) - inherited);
    assert_eq!(world.column(&["search", "echo after"], "session"), [text(&parent["sessionId"])]);
    // A second fork adds nothing, and the parent's money outlives its file.
    let sibling = world.rpc("sibling", &["--fork", &text(&fork["sessionFile"])]);
    fs::remove_file(text(&parent["sessionFile"])).unwrap();
    assert_close(&total(), cost(&parent) + cost(&fork) - inherited);
    assert_eq!(sibling.session["parent"], fork["sessionId"]);
}

#[test]
fn sessions_lists_the_live_ones_and_then_the_recent_ones_with_filters() {
    let world = World::new();
    for n in 10..35 {
        let project = if n < 13 { "work/api" } else { "web" };
        world
            .session_file(&format!("s{n}"), project)
            .at(&format!("2026-03-01T12:{n}:00Z"))
            .add(user(&"A long title. ".repeat(20)));
    }
    let pi = world.rpc("running", &[]);
    pi.prompt("hi");
    let ids = world.ids(&[]);
    assert_eq!((ids.len(), &ids[0], ids[1].as_str()), (21, &text(&pi.session["id"]), "s34"));
    assert_eq!(
        [&["--all"][..], &["--limit", "3"], &["--live"], &["--since", "1h"]]
            .map(|flags| world.ids(flags).len()),
        [26, 3, 1, 1]
    );
    assert_eq!(world.ids(&["--cwd", "../work"]), ["s12", "s11", "s10"]);
    assert_eq!(
        world.ids(&["--project", "API", "--since", "2026-03-01T12:11:00Z", "--before", "2026-03-02"]),
        ["s12", "s11"]
    );
    world.pix(&["sessions", "--since", "soon"]).fails(2, "such as 2h or 7d");
    let table = world.pane(&["pix", "sessions"]).wait_for("s15");
    assert!(
        table.contains("closed  A long title.") && table.lines().all(|line| line.chars().count() <= 100),
        "{table}"
    );
}

#[test]
fn targets_resolve_to_closed_sessions_after_live_ones() {
    let world = World::new();
    let named = |id: &str, name: &str| {
        world
            .session_file(id, "project")
            .add(json!({ "type": "session_info", "name": name }))
            .add(assistant(&format!("from {id}"), 0.0));
    };
    let ids = ["01900000-0000-7000-8000-000011111111", "01900000-0000-7000-8000-999911111111", "old-worker"];
    ids.iter().zip(["twin", "twin", "worker"]).for_each(|(id, name)| named(id, name));
    assert_eq!(world.pix(&["last", "Worker"]).ok(), "from old-worker");
    world.pix(&["last", "twin"]).fails(3, ids[0]).fails(3, ids[1]);
    world.pix(&["last", "wroker"]).fails(3, "Did you mean `worker`?");
    world.pix(&["send", "worker", "hi"]).fails(3, "worker is closed").fails(3, "pix resume old-worker");
    for session in world.json(&["sessions"]).as_array().unwrap() {
        assert_eq!(world.session(&text(&session["short_id"]))["id"], session["id"]);
    }
    assert_has(&world.pix(&["completions", "--complete", "show", "wo"]).ok(), "worker");
    let _pi = world.rpc("worker", &[]);
    assert_eq!(world.ask("worker", "hi"), "echo: hi");
}

#[test]
fn show_prints_the_active_branch() {
    let world = World::new();
    let mut file = world.session_file("story", "project");
    file.add(user("another root")).leaf = Value::Null;
    let fork = file.add(user("question")).leaf.clone();
    file.add(assistant("abandoned", 0.0)).leaf = fork;
    let mut calling = assistant("Let me look.", 0.0);
    calling["message"]["content"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "type": "toolCall", "name": "bash", "arguments": { "command": "ls" } }));
    let output = json!({ "role": "toolResult", "toolName": "bash", "content": [{ "type": "text", "text": "a ``` b" }] });
    file.add(calling)
        .add(json!({ "type": "message", "message": output }))
        .add(assistant("The \u{1b}[2Janswer.", 0.0));

    let show = |flags: &[&str]| {
        Running::start(world.command("pix").args(["show", "story"]).args(flags).env("TZ", "JST-9"), b"")
            .finish()
            .ok()
    };
    let expected = "## User · 2026-03-01 21:00\n\nquestion\n\n## Assistant · 2026-03-01 21:00 · p/m\n\nLet me look.\n\n- **bash** `ls`\n\nThe answer.";
    assert_eq!(show(&[]), expected);
    assert_has(&show(&["--tools"]), "`ls`\n\n````\na ``` b\n````\n\nThe");
    assert_eq!(
        world.column(&["show", "story", "--last", "2", "--tools"], "role"),
        ["assistant", "tool_output", "assistant"]
    );
    let screen = world.pane(&["pix", "show", "story"]).wait_for("The answer.");
    assert!(
        screen.contains("question") && screen.contains("→ bash ls") && !screen.contains("##"),
        "{screen}"
    );
}

#[test]
fn show_follows_a_session_from_before_its_first_message() {
    let world = World::new();
    let _pi = world.rpc("worker", &[]);
    let (plain, json) = (
        world.start(&["show", "worker", "--follow"]),
        world.start(&["show", "worker", "--follow", "--json"]),
    );
    for word in ["one", "two"] {
        world.ask("worker", word);
        plain.stdout.wait_for(&format!("echo: {word}"));
        json.stdout.wait_for(&format!("echo: {word}"));
    }
    let texts: Vec<_> = json
        .stdout
        .text()
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["text"].take())
        .collect();
    assert_eq!(texts, ["one", "echo: one", "two", "echo: two"]);
}

#[test]
fn following_survives_a_rewrite_and_markdown_an_unclosed_fence() {
    let world = World::new();
    world.session_file("a", "project").add(user("one")).add(assistant("```rust\ncut off", 0.0));
    let following = world.start(&["show", "a", "--follow"]);
    following.stdout.wait_for("cut off\n```\n");
    world.session_file("a", "project").raw("\n\n").add(user("one")).add(user("two"));
    following.stdout.wait_for("two");
    assert_eq!(following.stdout.text().matches("one").count(), 1);
}

#[test]
fn resume_opens_pi_in_the_sessions_folder_wherever_its_file_is() {
    let world = World::new();
    let pi = world.rpc("worker", &["--session-dir", &world.home.join("elsewhere").display().to_string()]);
    world.ask("worker", "remember me");
    assert_eq!(world.column(&["search", "remember", "--role", "user"], "name"), ["worker"]);
    pi.quit();

    let pane = world.pane(&["sh", "-c", "cd / && exec pix resume worker"]);
    pane.wait_for("echo: remember me");
    assert_eq!(world.idle_session_of(pane.pid)["cwd"], json!(world.home.join("project")));
    world
        .pix(&["resume", "worker"])
        .fails(1, &format!("already running as pid {}, in tmux pane {}", pane.pid, pane.id));
    world.session_file("homeless", "gone").add(user("hi"));
    world.pix(&["resume", "homeless"]).fails(1, "the folder of homeless is gone");
}

#[test]
fn stats_groups_by_local_day_model_project_and_session() {
    let world = World::new();
    world
        .session_file("a", "api")
        .at("2026-03-01T14:00:00Z")
        .add(assistant("", 1.0))
        .at("2026-03-01T16:00:00Z")
        .add(assistant("", 2.0));
    let extra =
        json!({ "type": "usage", "provider": "q", "model": "n", "usage": { "cost": { "total": 8.0 } } });
    // The same time and cost as in the other session, and no copy of it.
    world.session_file("b", "web").at("2026-03-01T14:00:00Z").add(assistant("", 1.0)).add(extra);
    let rows = |flags: &[&str]| {
        let stats = Running::start(
            world.command("pix").args(["stats", "--json"]).args(flags).env("TZ", "JST-9"),
            b"",
        )
        .finish()
        .json();
        let name = |row: &Value| text(&row["key"]).replace(&world.home.display().to_string(), "~");
        stats["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {}", name(row), row["cost"]))
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(rows(&[]), "2026-03-01 10.0, 2026-03-02 2.0");
    assert_eq!(rows(&["--by", "model"]), "q/n 8.0, p/m 4.0");
    assert_eq!(rows(&["--by", "project"]), "~/web 9.0, ~/api 3.0");
    assert_eq!(rows(&["--by", "session", "--since", "2026-03-02"]), "a 2.0");
    assert_eq!(rows(&["--limit", "1"]), "2026-03-02 2.0");
    let tokens = json!({ "input": 30, "output": 15, "cache_read": 90, "cache_write": 0 });
    assert_eq!(
        world.json(&["stats"])["total"],
        json!({ "cost": 12.0, "tokens": tokens, "cache_hit_rate": 0.75 })
    );
    assert!(!world.pix(&["stats"]).ok().contains('█'));
    assert_has(&world.pane(&["pix", "stats", "--by", "model"]).wait_for("total"), "$4.00  █████ ");
}

/// A stopped process would outlive its pane if the test failed.
struct KilledOnDrop(u32);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        signal(self.0, Signal::KILL);
    }
}

#[test]
fn a_build_shows_progress_never_holds_up_mail_and_goes_on_after_a_kill() {
    let world = World::new();
    world.fill_history(300, 1_024);
    let _pi = world.rpc("worker", &[]);
    // A listing builds `index.db`. Otherwise both databases would be built at once, each at its own pace, and the
    // next run would report the one that got less far.
    world.json(&["sessions"]);
    let build = "until [ -e go ]; do sleep 0.05; done; exec pix index > /dev/null";
    let builder = world.pane(&["sh", "-c", &format!("({build}) & echo $! > builder.pid; wait")]);
    let pid = world.pid_in("builder.pid");
    let killed_on_drop = KilledOnDrop(pid);
    world.write("project/go", "");
    // Stopped between looks, so that it cannot finish unseen.
    let committed = || {
        let db = rusqlite::Connection::open_with_flags(
            world.home.join(".cache/pix/words.db"),
            rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY,
        )
        .ok()?;
        db.busy_timeout(std::time::Duration::ZERO).ok()?;
        db.query_row("SELECT count(*) FROM files", [], |row| row.get::<_, i64>(0)).ok()
    };
    until("a first part to be stored", || {
        signal(pid, Signal::STOP);
        committed() > Some(0) || {
            signal(pid, Signal::CONT);
            false
        }
    });
    builder.wait_for("% Indexing sessions");
    assert_eq!(world.ask("worker", "hi"), "echo: hi");
    drop(killed_on_drop);

    let index = world.json(&["index"]);
    assert_eq!((&index["rebuilt"], &index["sessions"]), (&json!(false), &json!(301)));
    assert!((2..300).contains(&index["files_read"].as_u64().unwrap()), "{index}");
    assert_eq!(world.column(&["search", "word*", "--limit", "999"], "session").len(), 300);
}
