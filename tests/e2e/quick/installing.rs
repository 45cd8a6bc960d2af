//! `pix plugin add`, `update`, `remove` and `sync`, with real git.

use std::fs;

use serde_json::Value;

use crate::world::*;

const LOCK: &str = ".config/pix/plugins.lock";
const INIT: &str = "pix.command({ name = 'greet', run = function() return require('word') end })
    pix.handle('greet', function() return require('word') end)";

fn git(world: &World, args: &[&str]) -> String {
    let own = [
        "-C",
        "../greeter",
        "-c",
        "user.name=T",
        "-c",
        "user.email=t@example.org",
        "-c",
        "core.hooksPath=/none",
    ];
    world.git(&[&own, args].concat())
}

fn commit(world: &World, file: &str, content: &str, subject: &str) -> String {
    world.write(&format!("greeter/{file}"), content);
    git(world, &["add", "--all"]);
    git(world, &["commit", "-m", subject]);
    git(world, &["rev-parse", "HEAD"])
}

fn with_repository() -> (World, String) {
    let world = World::new();
    world.write("greeter/init.lua", INIT);
    git(&world, &["init", "--initial-branch=main"]);
    let first = commit(&world, "word.lua", "return 'one'", "Say one");
    (world, first)
}

fn pins(world: &World) -> Value {
    serde_json::from_slice(&fs::read(world.home.join(LOCK)).unwrap()).unwrap()
}

#[test]
fn a_version_goes_live_in_running_sessions_only_if_it_loads() {
    let (world, first) = with_repository();
    let _session = world.scripted("api");
    assert_has(&world.pix(&["plugin", "add", "../greeter"]).ok(), "Added greeter");
    assert_eq!(pins(&world)["greeter"], serde_json::json!({ "source": "~/greeter", "commit": first }));
    world.wait_for_reply("api", "greet", "one");
    assert_has(&world.pix(&["plugin", "update"]).ok(), "up to date");

    commit(&world, "word.lua", "return 'two'", "Say two");
    assert_has(&world.pix(&["plugin", "update"]).ok(), "Say two");
    world.wait_for_reply("api", "greet", "two");

    let before = pins(&world);
    for (code, why) in [("oops(", "does not load: init.lua:1:"), ("pix.requires('99')", "needs pix >=99")] {
        commit(&world, "init.lua", code, "Break it");
        world.pix(&["plugin", "update", "greeter"]).fails(1, why);
        assert_eq!((pins(&world), world.pix(&["greet"]).ok()), (before.clone(), "two".into()));
    }
    world.pix(&["plugin", "remove", "greeter"]).ok();
    world.wait_for_reply("api", "greet", Value::Null);
    assert_eq!(world.names_in(".config/pix/plugins/.installed"), [".gitignore"]);
}

#[test]
fn the_lock_file_reproduces_a_set_up() {
    let (world, first) = with_repository();
    git(&world, &["tag", "v1"]);
    commit(&world, "word.lua", "return 'two'", "Say two");
    let url = format!("file://{}/greeter", world.home.display());
    world.pix(&["plugin", "add", &format!("{url}@v1"), "--as", "hello"]).ok();
    assert_eq!(
        (&pins(&world)["hello"]["commit"], &pins(&world)["hello"]["ref"]),
        (&first.into(), &"v1".into())
    );
    assert_has(&world.pix(&["plugin", "update"]).ok(), "up to date");

    let other = World::new();
    let locked = fs::read_to_string(world.home.join(LOCK)).unwrap();
    let dotfile = other.write("dotfiles/plugins.lock", &format!("\u{feff}{}", locked.replace('\n', "\r\n")));
    fs::create_dir_all(other.home.join(".config/pix")).unwrap();
    std::os::unix::fs::symlink(&dotfile, other.home.join(LOCK)).unwrap();
    other.pix(&["plugin", "sync"]).ok();
    assert_eq!(other.pix(&["greet"]).ok(), "one");
    other.pix(&["plugin", "update", "hello@main"]).ok();
    assert_eq!(other.pix(&["greet"]).ok(), "two");
    assert_has(&fs::read_to_string(&dotfile).unwrap(), "\"main\"");

    git(&world, &["branch", &text(&pins(&world)["hello"]["commit"]), "main"]);
    fs::write(&dotfile, &locked).unwrap();
    other.pix(&["plugin", "sync"]).ok();
    assert_eq!(other.pix(&["greet"]).ok(), "one");
    for (content, why) in
        [("<<<<<<< HEAD\n", "merge conflict"), (r#"{"../x":{"source":"a","commit":"b"}}"#, "name")]
    {
        fs::write(&dotfile, content).unwrap();
        other.pix(&["plugin", "sync"]).fails(1, why);
    }
    fs::write(&dotfile, "{}").unwrap();
    assert_has(&other.pix(&["plugin", "sync"]).ok(), "Removed hello");
}

#[test]
fn a_short_hash_means_its_commit_even_beside_a_branch_or_tag_of_that_name() {
    let (world, first) = with_repository();
    commit(&world, "word.lua", "return 'two'", "Say two");
    git(&world, &["branch", &first[..7]]);
    git(&world, &["tag", &first[..8]]);
    git(&world, &["tag", "20260101"]);
    world.pix(&["plugin", "add", "~/greeter"]).ok();
    for (reference, word) in [(&first[..7], "one"), ("20260101", "two"), (&first[..8], "one")] {
        world.pix(&["plugin", "update", &format!("greeter@{reference}")]).ok();
        assert_eq!(world.pix(&["greet"]).ok(), word, "{reference}");
    }
}

#[test]
fn local_edits_and_the_users_own_plugins_are_never_overwritten() {
    let (world, _) = with_repository();
    let own = world.plugin("greeter", "-- mine");
    world.pix(&["plugin", "add", "~/greeter"]).fails(1, "is in the way");
    world.pix(&["plugin", "remove", "greeter"]).fails(2, "has installed no plugin");
    fs::remove_file(own).unwrap();

    world.pix(&["plugin", "add", "~/greeter"]).ok();
    let edited = world.plugin("greeter/word", "return 'edited'").canonicalize().unwrap();
    commit(&world, "word.lua", "return 'two'", "Say two");
    world.pix(&["plugin", "update"]).fails(1, "local edits");
    assert_eq!(world.pix(&["greet"]).ok(), "edited");
    assert_has(&world.pix(&["plugin", "remove", "greeter"]).ok(), "Your edits stay in");
    world.pix(&["plugin", "add", "~/greeter"]).ok();
    assert_eq!(
        (world.pix(&["greet"]).ok(), fs::read_to_string(edited).unwrap()),
        ("two".into(), "return 'edited'".into())
    );
}

#[test]
fn a_short_address_and_a_single_file_work_with_the_users_git_settings() {
    let (world, _) = with_repository();
    git(&world, &["rm", "init.lua", "word.lua"]);
    commit(
        &world,
        "only.lua",
        "pix.command({ name = 'greet', run = function() return 'alone' end })",
        "One file",
    );
    let hook = world.write("hooks/post-checkout", "");
    world.write_executable(&hook, "#!/bin/sh\nexit 1\n");
    let settings = "[core]\nhooksPath = HOME/hooks\nautocrlf = true\n[clone]\ndefaultRemoteName = up\n\
        [url \"HOME/\"]\ninsteadOf = https://github.com/owner/\n";
    world.write(".gitconfig", &settings.replace("HOME", world.home.to_str().unwrap()));
    world.pix(&["plugin", "add", "owner/greeter@none"]).fails(1, "no branch, tag or commit `none`");
    world.pix(&["plugin", "add", "owner/missing"]).fails(1, "cannot add missing");
    world.pix(&["plugin", "add", "owner/greeter"]).ok();
    assert_eq!(world.pix(&["greet"]).ok(), "alone");

    world.write("greeter/init.lua", INIT);
    commit(&world, "word.lua", "return 'folder'", "Grow");
    world.pix(&["plugin", "update"]).ok();
    assert_eq!(world.pix(&["greet"]).ok(), "folder");
    assert_eq!(world.names_in(".config/pix/plugins"), [".installed", "greeter"]);
}

#[test]
fn the_try_after_a_killed_one_works_while_its_git_goes_on() {
    let (world, _) = with_repository();
    // The first clone outlives its pix. It fails once the next has begun, and deletes its folder as git does.
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *' clone '*) ;; *) exec {0} \"$@\";; esac\nfor folder; do :; done\n\
         if mkdir ~/first 2>/dev/null; then\n  echo $$ > clone; read line < ~/go; rm -rf \"$folder\"; echo > ~/gone\n\
         else\n  {0} \"$@\"; echo > ~/go; read line < ~/gone\nfi\n",
        world.find_program("git").display()
    );
    world.write_executable(&world.binary().with_file_name("git"), &script);
    Running::start(world.command("mkfifo").args(["../go", "../gone"]), b"").finish().ok();
    let killed = world.start(&["plugin", "add", "../greeter"]);
    world.pid_in("clone");
    drop(killed);
    world.pix(&["plugin", "add", "../greeter"]).ok();
    assert_eq!(world.pix(&["greet"]).ok(), "one");
    assert!(world.names_in(".config/pix/plugins/.installed").iter().all(|name| !name.starts_with("draft")));
}
