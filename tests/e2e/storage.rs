//! state.db when it is old, newer, corrupt, read-only or out of room, and differing versions.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::world::*;

fn state_db(world: &World) -> PathBuf {
    world.home.join(".local/state/pix/state.db")
}

#[test]
fn the_mail_and_watches_of_earlier_formats_open_whole() {
    for sample in ["v1", "v2"] {
        let world = World::new();
        world.load_sample(sample, "");
        let mail = world.json(&["mail", "--all"]);
        assert_eq!((&mail[0]["answer"], &mail[1]["state"]), (&json!("Port 8080."), &json!("queued")));
        let id = text(&mail[1]["session"]);
        assert_eq!(world.json(&["watch", "list"])[0]["command"], json!(["date", "+%Y"]));
        let _pi = world.rpc("api", &["--session-id", &id]);
        assert_eq!(world.pix(&["mail", "wait", "waiting"]).ok(), "echo: Grüße, still there?");
    }
}

#[test]
fn a_newer_or_corrupt_file_is_refused_and_left_as_it_is() {
    for is_newer in [true, false] {
        let world = World::new();
        let why = if is_newer { "written by a newer pix" } else { "not a database" };
        match is_newer {
            true => world.load_sample("v2", "PRAGMA user_version = 99;"),
            false => fs::write(state_db(&world), "something else entirely ".repeat(500)).unwrap(),
        }
        let before = fs::read(state_db(&world)).unwrap();
        let pi = world.rpc("api", &[]);
        pi.wait_for_notice(why);
        assert_eq!(pi.prompt("hi"), "echo: hi");
        for args in [&["send", "api", "hello"][..], &["mail"], &["gc"], &["restore"]] {
            world.pix(args).fails(1, why);
        }
        assert_has(&world.pix(&["doctor"]).stdout, why);
        pi.quit();
        assert!(fs::read(state_db(&world)).unwrap() == before);
    }
}

#[test]
fn a_full_disk_refuses_a_message_and_loses_none() {
    let world = World::new();
    // Past this size, a write fails as it does on a full disk.
    world.confine("trap '' XFSZ; ulimit -f 2048");
    let _pi = world.rpc("api", &[]);
    world.occupy("api", "busy");
    world.send("api", "before", "follow_up");
    world.pix_with_input(&["send", "api"], &vec![b'x'; 4 << 20]).fails(1, "Check the disk");
    world.model().release("busy");
    assert_eq!(world.ask("api", "after"), "echo: after");
    assert_eq!(world.states(), ["answered"; 3]);
}

#[test]
fn a_read_only_state_folder_is_a_clear_refusal() {
    let world = World::new();
    world.closed_session("api");
    // A host that is still closing the database removes its side files one by one.
    eventually("the host's exit", || world.host_pids().is_empty().then_some(()));
    let folder = state_db(&world).with_file_name("");
    let set_modes = |file, folders| {
        for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).chain([folder.clone()])
        {
            fs::set_permissions(
                &path,
                fs::Permissions::from_mode(if path.is_dir() { folders } else { file }),
            )
            .unwrap();
        }
    };
    set_modes(0o400, 0o500);
    // Root would write there all the same.
    let pix = env!("CARGO_BIN_EXE_pix");
    world.confine(&format!("[ $(id -u) != 0 ] || exec setpriv --bounding-set=-dac_override {pix} \"$@\""));
    world.pix(&["send", "api", "hello", "--queue"]).fails(1, "readonly");
    let pi = world.rpc_unlisted(&[]);
    pi.wait_for_notice("Permission denied");
    assert_eq!(pi.prompt("hi"), "echo: hi");
    set_modes(0o600, 0o700);
    assert_eq!(world.states(), ["answered"]);
}

#[test]
fn a_bridge_of_another_protocol_is_told_what_to_do() {
    World::new().scripted_host(99).finish().fails(1, "pix install");
}

#[test]
fn an_answer_that_could_not_be_stored_is_stored_later_even_by_another_host() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    let waiter = world.start(&["send", "api", "@stall late\n@say kept", "--wait", "--id", "late"]);
    world.model().wait_for_stall("late");
    let queued = ["second", "third"].map(|text| world.send("api", text, "follow_up"));
    let db = rusqlite::Connection::open(state_db(&world)).unwrap();
    let refusal = "CREATE TRIGGER refuse BEFORE UPDATE ON messages WHEN NEW.state = 'answered'
        BEGIN SELECT RAISE(FAIL, 'no room'); END";
    db.execute_batch(refusal).unwrap();
    world.model().release("late");
    assert_eq!(waiter.finish().ok(), "kept");
    assert_eq!([&world.states()[0], &world.states()[2]], ["delivered", "queued"]);
    signal(world.host_of(&pi.session), rustix::process::Signal::KILL);
    pi.wait_for_notice("cannot take messages");
    db.execute_batch("DROP TRIGGER refuse").unwrap();
    assert_eq!(queued.map(|id| world.pix(&["mail", "wait", &id]).ok()), ["echo: second", "echo: third"]);
    assert_eq!(world.pix(&["mail", "wait", "late"]).ok(), "kept");
}
