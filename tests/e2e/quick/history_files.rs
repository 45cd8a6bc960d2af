//! The index against odd files, changing files, other commands and its own damage. pix is not installed here.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};

use serde_json::json;

use crate::world::*;

const INDEX: &str = ".cache/pix/index.db";

#[test]
fn all_formats_and_spellings_are_read() {
    let world = World::with_home("home");
    let v1 = [
        r#"{"type":"session","id":"v1","timestamp":"2025-01-01T00:00:00Z","cwd":"/a","provider":"p","modelId":"old"}"#,
        r#"{"type":"message","message":{"role":"user","content":[{"type":"text","text":"half \ud83d one"}],"timestamp":5},"new":{"x":[1]}}"#,
        "",
        r#"{"type":"from_the_future","message":7,"usage":{"cost":{"total":9}}}"#,
        r#"{"type":"message","message":{"role":"assistant","content":[{"type":"text","text":"two\u2028three"}],"usage":{"input":2.0,"cost":null}}}"#,
    ];
    world.write(
        ".pi/agent/sessions/a/v1.jsonl",
        &format!("\u{feff}{}", v1.join("\r\n").replace("\\u2028", "\u{2028}")),
    );
    let v2 = r#"{"type":"session","version":2,"id":"v2","timestamp":"2025-02-01T00:00:00Z","cwd":"/a"}
{"type":"message","id":"1","parentId":null,"message":{"role":"hookMessage","content":"hooked"}}
"#;
    world.write(".pi/agent/sessions/a/v2.jsonl", v2);
    let image = json!({ "role": "user", "content": [{ "type": "image", "data": "A".repeat(50 << 20) }, { "type": "text", "text": "a picture" }] });
    world
        .session_file("v3", "project")
        .add(json!({ "type": "message", "message": image }))
        .add(assistant("nice", 1.0));

    assert_eq!(world.pix(&["sessions"]).stderr, "");
    let old = world.session("v1");
    assert_eq!(
        [&old["title"], &old["messages"], &old["cost"], &old["model"]],
        [&json!("half \u{fffd} one"), &json!(2), &json!(0.0), &json!("p/old")]
    );
    assert_eq!(world.column(&["show", "v1"], "text"), ["half \u{fffd} one", "two\u{2028}three"]);
    assert_eq!(world.column(&["search", "hooked"], "role"), ["custom"]);
    assert_eq!(world.column(&["search", "picture"], "session"), ["v3"]);
    assert_eq!(world.column(&["search", "nice"], "session"), ["v3"]);
    world.write(".pi/agent/sessions/a/cr.jsonl", &v2.replace('\n', "\r"));
    assert_has(&world.pix(&["sessions"]).stderr, "cr.jsonl ends its lines with CR alone");
    world.pix(&["last", "not enough memory"]).fails(3, "no session matches");
}

#[test]
fn a_bad_line_or_file_costs_one_warning_and_a_half_written_line_none() {
    let world = World::with_home("home");
    let mut file = world.session_file("torn", "project");
    file.add(user("before")).raw("{\"type\":\"mess\n").add(user("after"));
    let last = format!("{}\n", user("unfinished"));
    file.raw(&last[..30]);
    world.write(".pi/agent/sessions/a/headless.jsonl", &last);
    world.write(".pi/agent/sessions/a/empty.jsonl", "");
    let locked = world.session_file("locked", "project").path;
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o000)).unwrap();

    // Root reads any file, unless it is without the capability to.
    let mut command = world.command("env");
    if rustix::process::geteuid().is_root() {
        command.args(["setpriv", "--bounding-set=-dac_override,-dac_read_search"]);
    }
    let first = Running::start(command.args(["pix", "sessions", "--json"]), b"").finish();
    assert_eq!((first.json().as_array().unwrap().len(), &first.json()[0]["messages"]), (1, &json!(2)));
    assert_eq!(first.stderr.lines().count(), 3, "{}", first.stderr);
    for warning in [
        "2026_torn.jsonl:3: it is not an entry",
        "headless.jsonl has no session header",
        "2026_locked.jsonl: Permission denied",
    ] {
        assert_has(&first.stderr, warning);
    }

    fs::set_permissions(&locked, fs::Permissions::from_mode(0o600)).unwrap();
    file.raw(&last[30..]);
    assert_eq!(world.column(&["show", "torn"], "text"), ["before", "after", "unfinished"]);
    assert_eq!(world.column(&["search", "unfinished"], "session"), ["torn"]);
    assert_eq!((world.ids(&[]).len(), world.pix(&["sessions"]).stderr.as_str()), (2, ""));
    assert_eq!(world.json(&["index"])["problems"].as_array().unwrap().len(), 2);

    let rebuilt = Running::start(world.command("pix").args(["index", "--rebuild"]), b"").finish();
    assert_eq!(rebuilt.stderr, "", "the report lists the problems, so no warning repeats them");
    assert_eq!(rebuilt.ok().lines().count(), 4);
}

#[test]
fn only_what_was_appended_is_read_and_rewrites_leave_nothing_stale() {
    let world = World::with_home("home");
    let mut file = world.session_file("big", "project");
    file.add(user("apple")).add(json!({ "type": "custom", "data": "x".repeat(20 << 20) }));
    let found = |word: &str| world.column(&["search", word], "snippet");
    assert_eq!(found("apple"), ["apple"]);
    let size =
        || fs::metadata(world.home.join(".pi/agent/sessions/--project--/2026_big.jsonl")).unwrap().len();
    let before = size();
    file.add(user("pear"));
    assert_eq!(world.json(&["index"])["bytes_read"], size() - before);

    let handle = fs::File::options().write(true).open(&file.path).unwrap();
    let at = fs::read_to_string(&file.path).unwrap().find("apple").unwrap() as u64;
    let modified = handle.metadata().unwrap().modified().unwrap();
    handle.write_all_at(b"lemon", at).unwrap();
    handle.set_modified(modified).unwrap();
    assert_eq!((found("apple").len(), found("lemon").len()), (0, 1));
    handle.write_all_at(b"mango", at).unwrap();
    file.add(user("plum"));
    assert_eq!(world.session("big")["title"], "mango");
    handle.set_len(before).unwrap();
    assert_eq!(world.session("big")["messages"], 1);

    let moved = file.path.with_file_name("moved.jsonl");
    fs::rename(&file.path, &moved).unwrap();
    assert_eq!(world.session("big")["file"], json!(moved));
    fs::remove_file(moved).unwrap();
    assert_eq!((world.ids(&[]).len(), found("mango").len()), (0, 0));
}

#[test]
fn a_file_of_any_size_is_read_on_from_where_it_was() {
    let world = World::with_home("home");
    let mut files = [0, 31, 32, 100, 1_023, 1_024, 1_500].map(|kilobytes| {
        let mut file = world.session_file(&format!("s{kilobytes}"), "project");
        file.add(json!({ "type": "custom", "data": "x".repeat(kilobytes * 1024) }));
        file
    });
    world.json(&["index"]);
    for _ in 0..2 {
        files.iter_mut().for_each(|file| _ = file.raw("{}\n"));
        assert_eq!(world.json(&["index"])["bytes_read"], 3 * files.len());
    }
}

#[test]
fn nested_overridden_linked_and_extra_folders_count_once() {
    let world = World::with_home("home");
    for (folder, id) in [
        (".pi/agent/sessions/a/b/c", "nested"),
        ("set", "setting"),
        ("env", "variable"),
        ("more", "extra"),
        ("far", "linked"),
    ] {
        world.session_file_in(folder, id, "project");
    }
    symlink(world.home.join("far"), world.home.join(".pi/agent/sessions/link")).unwrap();
    symlink("..", world.home.join(".pi/agent/sessions/a/loop")).unwrap();
    world.write(".pi/agent/settings.json", r#"{"sessionDir":"~/set"}"#);
    world.config("[index]\nfolders = ['~/more', '~/.pi', '~/nowhere']");
    let mut command = world.command("pix");
    let index =
        Running::start(command.args(["index", "--json"]).env("PI_CODING_AGENT_SESSION_DIR", "../env"), b"")
            .finish()
            .json();
    assert_eq!((&index["sessions"], &index["files_read"]), (&json!(5), &json!(5)));
    world.config("\n");
    let mut ids = world.ids(&[]);
    ids.sort();
    assert_eq!(ids, ["linked", "nested", "setting"]);
}

#[test]
fn twenty_commands_at_once_share_one_rebuild_of_a_missing_corrupt_or_newer_index() {
    let world = World::with_home("home");
    world.fill_history(60, 20);
    let index = world.home.join(INDEX);
    let damages: [&dyn Fn(); 4] = [
        &|| {},
        &|| fs::write(&index, "not a database".repeat(999)).unwrap(),
        &|| rusqlite::Connection::open(&index).unwrap().pragma_update(None, "user_version", 999).unwrap(),
        &|| {
            fs::File::options()
                .write(true)
                .open(&index)
                .unwrap()
                .write_all_at(&[0xAB; 40_000], 4_096)
                .unwrap()
        },
    ];
    for damage in damages {
        damage();
        let code = "local index = pix.sessions.index() return index.rebuilt, index.sessions, #pix.sessions.search('word7')";
        let commands: Vec<_> = (0..20).map(|_| world.start(&["eval", code])).collect();
        let mut answers: Vec<_> = commands.into_iter().map(|command| command.finish().ok()).collect();
        answers.sort();
        assert_eq!(answers, [vec!["false\t60\t1"; 19], vec!["true\t60\t1"]].concat());
    }
}

#[test]
fn a_projects_own_folder_is_remembered_and_copies_are_named() {
    let world = World::with_home("home");
    world.write("project/.pi/settings.json", r#"{"sessionDir":".pi/here"}"#);
    let original = world.session_file_in("project/.pi/here", "local", "project").path;
    assert_eq!(world.ids(&[]), ["local"]);
    fs::copy(&original, original.with_file_name("0.jsonl")).unwrap();
    let elsewhere = Running::start(world.command("pix").arg("index").current_dir("/"), b"").finish().ok();
    assert_has(&elsewhere, "1 sessions");
    assert_has(&elsewhere, "0.jsonl is left out, because");
}
