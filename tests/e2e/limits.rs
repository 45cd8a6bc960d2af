//! Each limit, just under and just over, with pix's memory capped.

use rustix::process::{Resource, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::world::*;

const MIB: usize = 1024 * 1024;

fn capped(megabytes: usize) -> World {
    let world = World::new();
    world.confine(&format!("ulimit -d {}", megabytes * 1024));
    world
}

fn greeted(world: &World) -> Running {
    let host = world.scripted_host(1);
    host.stdout.wait_for("short_id");
    host
}

/// The record as a line of exactly that many bytes.
fn padded(mut record: Value, bytes: usize) -> String {
    record["padding"] = "".into();
    let short = record.to_string();
    short.replace(r#""padding":"""#, &format!(r#""padding":"{}""#, "x".repeat(bytes - short.len())))
}

#[test]
fn messages_requests_and_nesting() {
    let world = capped(512);
    let _host = greeted(&world);
    let send = |bytes| world.pix_with_input(&["send", "scripted"], &vec![b'x'; bytes]);
    send(8 * MIB).ok();
    send(8 * MIB + 1).fails(1, "8 MiB");

    let mut socket = world.connect("scripted");
    let mut error_of = |line: String| {
        socket.write(line + "\n");
        socket.read()["error"].take()
    };
    assert_eq!(error_of(padded(json!({ "type": "hello" }), 64 * MIB)), Value::Null);
    assert_has(&text(&error_of(padded(json!({ "type": "hello" }), 64 * MIB + 1))), "64 MiB");
    let nested = |depth: usize| {
        format!(r#"{{"type":"hello","x":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1))
    };
    assert_eq!(error_of(nested(128)), Value::Null);
    assert_has(&text(&error_of(nested(129))), "128");
    assert_eq!(world.states(), ["queued"]);
}

#[test]
fn frames_and_lines_of_session_files() {
    let world = capped(1_280);
    let host = greeted(&world);
    host.feed(padded(state_frame("at the limit"), 256 * MIB));
    until("the frame", || world.session("scripted")["detail"] == "at the limit");
    host.feed(padded(state_frame("over it"), 256 * MIB + 1));
    host.feed(
        json!({ "id": 77, "method": "neighbours", "params": { "fields": {}, "requests": [] } }).to_string(),
    );
    host.stdout.wait_for(r#""id":77"#);
    assert_eq!(world.session("scripted")["detail"], "at the limit");

    let mut file = world.session_file("large", "project");
    for (word, bytes) in [("apple", 256 * MIB), ("banana", 256 * MIB + 1), ("cherry", 200)] {
        file.raw(padded(user(word), bytes) + "\n");
    }
    let index = world.json(&["index"]);
    assert_has(&index["problems"].to_string(), "256 MiB");
    let hits = |word| world.column(&["search", word], "session").len();
    assert_eq!([hits("apple"), hits("banana"), hits("cherry")], [1, 0, 1]);
}

#[test]
fn queued_messages_and_connections() {
    let world = capped(256);
    let _host = greeted(&world);
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.max(limit.maximum.min(Some(8_192)));
    setrlimit(Resource::Nofile, limit).unwrap();
    let hello = json!({ "type": "hello" });
    let mut sockets: Vec<_> = (0..1_024).map(|_| world.connect("scripted")).collect();
    assert_eq!(sockets[1_023].request(hello.clone())["success"], true);
    assert_has(&text(&world.connect("scripted").read()["error"]), "1024 connections");
    sockets.truncate(1);

    let send = json!({ "type": "send", "message": "one more", "mode": "follow_up" });
    assert_eq!(sockets[0].request(send.clone())["success"], true);
    let database = rusqlite::Connection::open(world.home.join(".local/state/pix/state.db")).unwrap();
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9998)
        INSERT INTO messages (id, session, mode, state, created_at, updated_at)
        SELECT i, 'scripted-id', 'follow_up', 'queued', 0, 0 FROM n";
    database.execute(fill, []).unwrap();
    sockets[0].request(json!({ "type": "check_mail" }));
    assert_eq!(sockets[0].request(send.clone())["success"], true);
    assert_has(&text(&sockets[0].request(send)["error"]), "10000 queued messages");
    assert_eq!(world.states().len(), 10_000);
}

#[test]
fn unread_output_and_the_memory_of_lua() {
    let world = capped(1_280);
    world.plugin(
        "big",
        "local megabyte = ('x'):rep(1024):rep(1024)
        pix.handle('text', function(request) return megabyte:rep(request.size) end)
        pix.handle('hold', function(request)
          local kept = {}
          for i = 1, request.size do kept[i] = megabyte .. i end
          return #kept
        end)",
    );
    let _host = greeted(&world);
    let mut socket = world.connect("scripted");
    assert_eq!(socket.request(json!({ "type": "hold", "size": 480 }))["data"], 480);
    assert_has(&text(&socket.request(json!({ "type": "hold", "size": 513 }))["error"]), "512 MiB");

    // The second is answered once the first has been written, and the client has read nothing by then.
    let answers_read_late = |megabytes: usize| {
        let mut late = world.connect("scripted");
        late.write(format!("{}\n", json!({ "type": "text", "size": 1 })).repeat(megabytes));
        world.connect("scripted").request(json!({ "type": "text", "size": 0 }));
        let mut lines =
            std::io::BufRead::split(std::io::BufReader::new(&late.stream), b'\n').map_while(Result::ok);
        lines.by_ref().take(megabytes).filter(|line| line.len() > MIB).count()
    };
    assert_eq!(answers_read_late(62), 62);
    assert!(answers_read_late(70) < 70);
}

#[test]
fn hops_and_the_time_that_lua_may_run() {
    let world = capped(256);
    world.plugin(
        "busy",
        "pix.handle('work', function(request)
          local start = os.time()
          repeat until os.time() - start >= request.seconds
          return 'done'
        end)",
    );
    let host = greeted(&world);
    let work = |seconds| world.connect("scripted").request(json!({ "type": "work", "seconds": seconds }));
    assert_eq!(work(4)["data"], "done");
    assert_has(&text(&work(7)["error"]), "5 s without yielding");

    let send_after = |hops: u32| {
        let mut frame = state_frame(&hops.to_string());
        frame["params"]["hops"] = hops.into();
        host.feed(frame.to_string());
        until("the count", || world.session("scripted")["detail"] == frame["params"]["dialog"]);
        world.pix_inside(&world.session("scripted"), &["--json", "send", ".", "once more"])
    };
    assert_eq!(send_after(7).json()["hops"], 8);
    send_after(8).fails(1, "limit of 8 hops");
}
