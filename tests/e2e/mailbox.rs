//! Mail for closed sessions, retries, expiry, broadcasts and the guards against endless talk.

use rustix::process::Signal;
use serde_json::json;

use crate::world::*;

#[test]
fn a_session_that_is_being_stopped_is_woken_once_it_has_closed() {
    let world = World::new();
    let _pi = world.tui("api", &["-e", &extension("slow")]);
    world.ask("api", "first");
    let hold = world.hold("session_shutdown");
    assert_eq!(world.request("api", "stop")["outcome"], "stopping");
    hold.wait_until_held();
    let receipt = world.connect("api").request(json!({ "type": "send", "message": "meanwhile" }));
    assert_eq!(receipt["data"]["stopping"], true);
    let (sending, prompting) = (
        world.start(&["send", "api", "second", "--wake"]),
        world.start(&["prompt", "api", "third", "--wake"]),
    );
    sending.stderr.wait_for("Waiting for api to end");
    prompting.stderr.wait_for("Waiting for api to end");
    drop(hold);
    sending.finish().ok();
    assert_eq!(prompting.finish().ok(), "echo: third");
    world.wait_for_states(&["answered"; 3]);
}

#[test]
fn a_wait_wakes_a_session_that_was_on_its_way_out_and_not_one_that_was_ended_at_work() {
    let world = World::new();
    let leaving = world.rpc("api", &[]);
    world.ask("api", "first");
    world.wait_for_status("api", "idle");
    leaving.process.signal(Signal::STOP);
    let asking = world.start(&["send", "api", "second", "--wake", "--wait"]);
    world.wait_for_states(&["answered", "accepted"]);
    leaving.process.signal(Signal::KILL);
    assert_eq!(asking.finish().ok(), "echo: second");

    world.occupy("api", "busy");
    let asking = world.start(&["send", "api", "third", "--mode", "follow_up", "--wake", "--wait"]);
    world.wait_for_states(&["answered", "answered", "delivered", "queued"]);
    signal(pid_of(&world.session("api")), Signal::KILL);
    asking.finish().fails(1, "closed before it took message");
}

#[test]
fn queued_mail_waits_for_its_session_and_not_for_a_namesake() {
    let world = World::new();
    let first = world.closed_session("api");
    world.pix(&["send", "api", "hello"]).fails(3, "--queue");
    let queue = |args: &[&str]| world.json(&[&["send", "api", "--queue"], args].concat());
    assert_eq!(queue(&["kept", "--id", "key"])["state"], "queued");
    assert_eq!(queue(&["kept", "--id", "key"])["id"], "key");
    world.pix(&["send", "api", "other", "--queue", "--id", "key"]).fails(1, "used for another text");
    let stale = text(&queue(&["stale", "--expires", "0.05"])["id"]);
    let withdrawn = text(&queue(&["withdrawn"])["id"]);
    world.pix(&["mail", "cancel", &withdrawn]).ok();
    world.pix(&["mail", "wait", &stale]).fails(1, "it expired");
    world.pix(&["mail", "wait", "key", "--timeout", "0.05"]).fails(124, "is queued");
    let listed = world.json(&["mail", "api"]);
    let states: Vec<_> = listed.as_array().unwrap().iter().map(|message| text(&message["state"])).collect();
    assert_eq!(states, ["answered", "queued", "cancelled", "cancelled"]);
    assert_has(&world.pix(&["mail"]).ok(), "kept");

    let namesake = world.rpc("api", &[]);
    world.ask("api", "second");
    assert_eq!(prompts(&namesake.session), ["second"]);
    let collecting = world.start(&["mail", "wait", "key"]);
    collecting.stderr.wait_for("waits for its next start");
    let resumed = world.resume(&first);
    assert_eq!(collecting.finish().ok(), "echo: kept");
    resumed.quit();
    assert_eq!(world.pix(&["send", &text(&first["id"]), "kept", "--id", "key", "--wait"]).ok(), "echo: kept");
    assert_eq!(prompts(&first), ["first", "kept"]);

    world.occupy("api", "busy");
    world.pix(&["send", "api", "late", "--wait", "--expires", "0.1"]).fails(1, "it expired");
}

#[test]
fn racing_senders_wake_a_session_once_even_if_the_first_is_killed() {
    let world = World::new();
    let session = world.closed_session("api");
    let first = world.start(&["send", "api", "message 0", "--wake"]);
    let is_closed = "SELECT state = 'closed' FROM session_states";
    until("its start to be stored", || {
        !world.state_db().query_row(is_closed, [], |row| row.get::<_, bool>(0)).unwrap()
    });
    first.signal(Signal::KILL);
    let texts: Vec<_> = (1..6).map(|number| format!("message {number}")).collect();
    let senders: Vec<_> =
        texts.iter().map(|text| world.start(&["send", "api", text, "--wake", "--wait"])).collect();
    for (sender, text) in senders.into_iter().zip(&texts) {
        assert_eq!(sender.finish().ok(), format!("echo: {text}"));
    }
    assert_eq!((world.windows(), world.sessions().len()), (vec!["api".into()], 1));
    assert_eq!(prompts(&session).len(), 7);
}

#[test]
fn a_session_that_cannot_be_woken_says_why_and_keeps_its_mail() {
    let world = World::new();
    world.closed_session("api");
    let wake = |said: &str| {
        let mut command = world.command("pix");
        command.current_dir(&world.home).args(["send", "api", "hello", "--wake", "--id", "key"]);
        Running::start(&mut command, b"").finish().fails(1, said).fails(1, "stays queued");
    };
    world.write("project/.pi/settings.json", "{}");
    wake("whether to trust");
    world.edit_pi_file("models.json", |models| {
        models["providers"]["scripted"]["models"][0]["id"] = "newer".into()
    });
    wake("no model `scripted/completions`");
    std::fs::rename(world.home.join("project"), world.home.join("moved")).unwrap();
    wake("its folder is gone");
    std::fs::create_dir(world.home.join("project")).unwrap();
    assert_eq!((world.states(), world.windows()), (vec!["answered".into(), "queued".into()], vec![]));
}

#[test]
fn acknowledged_mail_arrives_once_whoever_is_killed_at_whichever_step() {
    let world = World::new();
    let closed = world.closed_session("api");
    let mut sent = Vec::new();
    for (round, victim) in ["sender", "host", "pi", "both"].into_iter().enumerate() {
        let key = format!("stall{round}");
        let mut send = |message: String, mode: &str| {
            world.pix(&["send", "api", &message, "--mode", mode, "--wake"]).ok();
            sent.push(message);
        };
        world.pix(&["send", "api", &format!("round {round}"), "--wake", "--wait"]).ok();
        send(format!("@stall {key}"), "follow_up");
        world.model().wait_for_stall(&key);
        send(format!("accepted {round}"), "steer");
        send(format!("queued {round}"), "follow_up");
        let racing = format!("racing {round}");
        let sender = world.start(&["send", "api", &racing, "--id", &racing, "--queue"]);
        let session = world.session("api");
        match victim {
            "sender" => sender.signal(Signal::KILL),
            "host" => signal(world.host_of(&session), Signal::KILL),
            "pi" => {
                let host = world.host_of(&session);
                signal(pid_of(&session), Signal::KILL);
                until("its host to end", || !is_alive(host));
            }
            _ => world.kill_pi_and_host(&session),
        }
        sender.finish();
        world.model().release(&key);
        world.pix(&["send", "api", &racing, "--id", &racing, "--wake"]).ok();
        sent.push(racing);
    }
    world.pix(&["send", "api", "last", "--wake", "--wait"]).ok();
    let arrived = prompts(&closed);
    for message in &sent {
        assert_eq!(arrived.iter().filter(|prompt| *prompt == message).count(), 1, "{message} in {arrived:?}");
    }
    assert_eq!(world.sessions().len(), 1);
}

#[test]
fn a_broadcast_reports_on_each_session() {
    let world = World::new();
    world.pix(&["broadcast", "anyone?"]).fails(3, "no other session");
    let (a, _b) = (world.rpc("a", &[]), world.rpc("b", &[]));
    let outcomes = world.pix_inside(&a.session, &["--json", "broadcast", "@say here", "--wait"]).json();
    assert_eq!((outcomes.as_array().unwrap().len(), &outcomes[0]["message"]["answer"]), (1, &json!("here")));
    world.pix(&["broadcast", "hello", "--cwd", "/nowhere"]).fails(3, "in that folder");
    world.model().next("@fail 400 1 refused");
    let outcome = world.pix(&["broadcast", "hello", "--wait"]);
    outcome.fails(1, "failed for 1 of 2");
    assert_has(&outcome.stdout, "refused");
    assert_has(&outcome.stdout, "echo: hello");
}

#[test]
fn a_circle_of_waits_fails_at_once_and_ping_pong_ends() {
    let world = World::new();
    let (a, b, _c) = (world.rpc("a", &[]), world.rpc("b", &[]), world.rpc("c", &[]));
    let ask = |name: &str, message: String| {
        tool(
            "send_to_session",
            json!({ "sessionName": name, "message": message, "wait_until": "turn_end", "mode": "follow_up" }),
        )
    };
    let back_to_a = tool("bash", json!({ "command": "pix send a hello --wait" }));
    assert_has(
        &world.ask("a", &ask("b", ask("c", back_to_a))),
        "deadlock: a waits for b, which waits for this session",
    );
    assert_has(&world.ask("a", &ask("a", "hello".into())), "cannot wait for itself");
    assert_eq!((prompts(&a.session).len(), world.names_in(".local/state/pix/waits").len()), (2, 0));

    world.config("[messages]\nmax_hops = 3");
    world.plugin(
        "pong",
        r#"pix.handle("ready", function() return true end)
        pix.on("agent_settled", function(_, ctx) pix.send(ctx.session.name == "a" and "b" or "a", "ball") end)"#,
    );
    ["a", "b"].iter().for_each(|name| world.wait_for_reply(name, "ready", true));
    let balls = || {
        world.json(&["mail"]).as_array().unwrap().iter().filter(|message| message["title"] == "ball").count()
    };
    a.prompt("serve");
    b.wait_for_notice("limit of 3 hops");
    assert_eq!(balls(), 3);
    b.prompt("a person's input starts the count anew");
    a.wait_for_notice("limit of 3 hops");
    assert_eq!(balls(), 6);
}

#[test]
fn a_timeout_also_ends_the_wait_for_a_waking_session() {
    let world = World::new();
    world.closed_session("api");
    world.plugin("stuck", "pix.on('launch', function() pix.sleep(600) end, { timeout = 600 })");
    world.pix(&["prompt", "api", "hi", "--wake", "--timeout", "0.5"]).fails(124, "api to start");
    world.pix(&["send", "api", "hi", "--wake", "--wait", "--timeout", "0.5"]).fails(124, "pix mail wait");
    assert_eq!(world.states(), ["answered", "queued"]);
}

#[test]
fn a_sender_hears_of_a_closed_session_and_of_input_that_is_left_unread() {
    let world = World::new();
    world.closed_session("api");
    let line =
        "{ echo diff; touch written; } | { until [ -e written ]; do :; done; pix send api review --queue; }";
    let sent = Running::start(world.command("sh").args(["-c", line]), b"").finish();
    assert_has(
        &sent.stderr,
        "standard input is not read, because TEXT is given. For both: COMMAND | pix send … TEXT -",
    );
    assert_has(&sent.stderr, "waits for its next start");
}

#[test]
fn a_broadcast_skips_print_runs_and_subagents_and_lists_show_those_under_their_parent() {
    let world = World::new();
    let outer = world.rpc("outer", &["-e", &extension("nested")]);
    outer.call(json!({ "type": "prompt", "message": "/nest" }));
    let child =
        json!({ "command": "while kill -0 $PIX_PI_PID; do sleep 0.1; done | pi --mode rpc --name child" });
    world.send("outer", &tool("bash", child), "steer");
    let _print = world.start_pi(&["--name", "print", "-p", " @stall print"]);
    let _other = world.rpc("other", &[]);
    until("all five", || world.sessions().len() == 5);

    let mut reached = world.column(&["broadcast", "hello"], "name");
    reached.sort();
    assert_eq!(reached, ["other", "outer"]);
    for name in ["inner", "child"] {
        let session = world.session(name);
        assert_eq!((&session["subagent"], &session["parent"]), (&json!(true), &outer.session["id"]));
    }
    let listing = world.pix(&["sessions", "--live"]).ok();
    let below = listing.lines().skip_while(|line| !line.contains("outer")).skip(1).take(2);
    assert_eq!(below.filter(|line| line.contains("└ ")).count(), 2, "{listing}");
    world.pix(&["stop", "outer"]).ok();
}
