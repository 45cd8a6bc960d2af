//! Living with the session-control extension, and standing in for it.

use std::fs;

use serde_json::json;

use crate::world::*;

#[test]
fn pix_lists_and_drives_a_session_that_only_has_the_extension() {
    let world = World::new();
    let args = ["--name", "old", "--no-extensions", "-e", &extension("control"), "--session-control"];
    let pi = world.rpc_unlisted(&args);
    let session =
        eventually("the session", || world.sessions().into_iter().find(|session| session["name"] == "old"));
    assert_eq!((&session["status"], &session["live"]), (&json!("unknown"), &json!(true)));
    let asked = world.pix(&["send", "old", "hello", "--wait"]);
    assert_eq!(asked.ok(), "echo: hello");
    assert_has(&asked.stderr, "may not be its last");
    assert_eq!(world.pix(&["last", "old"]).ok(), "echo: hello");
    world.pix(&["wait", "old"]).fails(1, "does not tell");
    drop(pi);
    assert_eq!(world.sessions().len(), 0, "a dead socket is no session");
}

#[test]
fn pi_starts_with_both_wherever_the_extension_is_loaded_from() {
    let world = World::new();
    let source = fs::read_to_string(extension("control")).unwrap();
    let check_both = |args: &[&str]| {
        let pi = world.rpc("both", &[args, &["--session-control"]].concat());
        assert_eq!(world.sessions().len(), 1);
        assert_eq!(world.ask("both", "@tool list_sessions"), "result: from the extension");
        assert_eq!(
            world.connect("both").request(json!({ "type": "hello" }))["error"],
            "Unsupported command: hello"
        );
        assert_eq!(pi.notices().len(), 1);
        assert_has(&pi.notices()[0], "list_sessions, send_to_session, /control-sessions");
        pi.quit();
        assert_eq!(world.traces(), [""; 0]);
    };
    check_both(&["-e", &extension("control")]);

    let in_folder = world.write(".pi/agent/extensions/z-control.ts", &source);
    check_both(&[]);
    fs::remove_file(in_folder).unwrap();

    world.write("package/package.json", r#"{"name":"kit","pi":{"extensions":["index.ts"]}}"#);
    world.write("package/index.ts", r#"export { default } from "./lib/control.js";"#);
    world.write("package/lib/control.ts", &source);
    world
        .edit_pi_file("settings.json", |settings| settings["packages"] = json!([world.home.join("package")]));
    check_both(&[]);
}

#[test]
fn the_flags_work_with_pix_alone() {
    let world = World::new();
    // A client of the protocol mentions the name without registering the flag.
    world.write(".pi/agent/extensions/client.ts", r#"export default () => "session-control";"#);
    let pi = world.rpc("worker", &["--session-control"]);
    let send = |extra: &[&str]| {
        let flags = ["-p", "--session-control", "--control-session", "worker", "--send-session-message"];
        world.start_pi(&[&flags, extra].concat()).finish()
    };
    assert_eq!(send(&["plain", "--send-session-wait", "turn_end"]).ok(), "echo: plain");
    send(&[
        "signed",
        "--name",
        "boss",
        "--send-session-mode",
        "follow_up",
        "--send-session-include-sender-info",
    ])
    .ok();
    world.pix(&["wait", "worker"]).ok();
    assert_has(&prompts(&pi.session)[1], "signed\n\n<sender_info>{\"sessionId\":\"");
    assert_has(&prompts(&pi.session)[1], "\",\"sessionName\":\"boss\"}</sender_info>");
    send(&["x", "--send-session-mode", "soon"]).fails(1, "expected one of steer, follow_up");

    world.config("[session_control]\nflags = false");
    send(&["x"]).fails(1, "Unknown option");
}
