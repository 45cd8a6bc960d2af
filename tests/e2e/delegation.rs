//! Results always come back, and only once.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

/// What the parent has been told about its delegates, once it has been told `count` things and has settled.
#[track_caller]
fn news(world: &World, parent: &Value, count: usize) -> Vec<String> {
    let told = || {
        prompts(parent).into_iter().filter(|prompt| prompt.contains("Delegate general-")).collect::<Vec<_>>()
    };
    until("the parent to be told", || told().len() >= count);
    world.pix(&["wait", &text(&parent["id"])]).ok();
    assert_eq!(told().len(), count, "{:#?}", told());
    told()
}

#[test]
fn a_result_reaches_a_parent_that_reloaded_or_was_closed() {
    let world = World::new();
    let parent = world.tui("parent", &[]);
    world.ask("parent", "hello");
    let one = world.stalled_delegate(&parent.session, "one", &[]);
    let two = world.stalled_delegate(&parent.session, "two", &[]);
    parent.enter("/reload");
    parent.wait_for("Reloaded");
    parent.wait_for("2 delegates running");
    signal(world.host_of(&one), Signal::KILL);
    world.model().release("one");
    let first = news(&world, &parent.session, 1).remove(0);
    for part in ["general-one", "Status: done", "Cost: $0.0", &text(&one["file"]), "done one\n\n---"] {
        assert_has(&first, part);
    }
    world.pix(&["stop", "parent"]).ok();
    world.model().release("two");
    until("both to exit", || !is_alive(pid_of(&one)) && !is_alive(pid_of(&two)));
    let _resumed = world.resume(&parent.session);
    assert_has(&news(&world, &parent.session, 2)[1], "done two");
    let mail = world.pix(&["mail", "parent"]).ok();
    assert_has(mail.lines().find(|line| line.contains("done two")).unwrap(), "general-two");
}

#[test]
fn a_death_is_reported_once_and_a_late_reply_makes_it_done() {
    let world = World::new();
    world.write(".tmux.conf", "set -g remain-on-exit on\n");
    let parent = world.rpc("parent", &[]);
    for (count, way) in (1..).zip(["window", "pi", "both"]) {
        let delegate = world.stalled_delegate(&parent.session, way, &[]);
        match way {
            "window" => {
                drop(world.tmux(&["kill-window", "-t", &text(&delegate["terminal"]["tmux_window"])]).ok())
            }
            "pi" => signal(pid_of(&delegate), Signal::KILL),
            _ => world.kill_pi_and_host(&delegate),
        }
        assert_has(
            &news(&world, &parent.session, count)[count - 1],
            &format!("general-{way} ({}) is gone", text(&delegate["id"])),
        );
        world.wait_for_delegation(&text(&delegate["id"]), "gone");
    }
    world.pix(&["send", "general-both", "@say late", "--wake"]).ok();
    assert_has(&news(&world, &parent.session, 4)[3], "late\n\n---");
    assert_eq!(world.wait_for_delegation("general-both", "done")["result"]["text"], "late");

    // Its reply is only in its transcript.
    let delegate = world.stalled_delegate(&parent.session, "quiet", &[]);
    signal(world.host_of(&delegate), Signal::STOP);
    world.model().release("quiet");
    until("its reply", || {
        json_lines(text(&delegate["file"]).as_ref()).pop().unwrap()["message"]["role"] == "assistant"
    });
    world.kill_pi_and_host(&delegate);
    assert_has(&news(&world, &parent.session, 5)[4], "done quiet\n\n---");
}

#[test]
fn a_delegate_stays_if_a_person_typed_there_or_stopped_it() {
    let world = World::new();
    let parent = world.rpc("parent", &[]);
    let press = |delegate: &Value, keys: &[&str]| {
        world.tmux(&[&["send-keys", "-t", &text(&delegate["terminal"]["tmux_pane"])], keys].concat()).ok()
    };
    let typed = world.stalled_delegate(&parent.session, "typed", &[]);
    press(&typed, &["half a thought"]);
    let screen = ["capture-pane", "-p", "-t", &text(&typed["terminal"]["tmux_pane"])];
    until("the typing to show", || world.tmux(&screen).ok().contains("half a thought"));
    world.model().release("typed");
    assert_has(&news(&world, &parent.session, 1)[0], "Status: done");

    press(&world.stalled_delegate(&parent.session, "escaped", &[]), &["Escape"]);
    assert_has(&news(&world, &parent.session, 2)[1], "Status: stopped");
    let failing = ["delegate", "general", "@fail 400 9 no luck", "--label", "failed", "--wait"];
    world.pix_inside(&parent.session, &failing).fails(1, "Status: failed").fails(1, "no luck");
    let kept = ["delegate", "general", "a task", "--label", "kept", "--no-auto-exit", "--wait"];
    world.pix_inside(&parent.session, &kept).ok();

    for label in ["typed", "escaped", "failed", "kept"] {
        assert_eq!(world.ask(&format!("general-{label}"), "@say still here"), "still here");
        assert_eq!(world.json(&["delegation_close", &format!("general-{label}")])["state"], "closed");
    }
    assert_eq!(world.windows(), [""; 0]);
    news(&world, &parent.session, 2);
}

#[test]
fn a_wait_that_ends_early_leaves_the_result_to_the_parent() {
    let world = World::new();
    let parent = world.rpc("parent", &[]);
    let waiter =
        world.start_inside(&parent.session, &["delegate", "general", "@stall a\n@say first", "--wait"]);
    world.model().wait_for_stall("a");
    waiter.signal(Signal::KILL);
    world.model().release("a");
    assert_has(&news(&world, &parent.session, 1)[0], "first\n\n---");

    let question =
        json!({ "sessionName": "parent", "message": "@say use port 80", "wait_until": "turn_end" });
    let arguments = json!({ "agent": "general", "task": tool("send_to_session", question), "wait": true });
    world.ask("parent", &tool("delegate", arguments));
    assert_has(&news(&world, &parent.session, 2)[1], "result: use port 80\n\n---");
}

#[test]
fn trouble_with_tmux_declares_nothing_gone_and_kills_no_other_program() {
    let world = World::new();
    let parent = world.rpc("parent", &[]);
    let delegate = world.stalled_delegate(&parent.session, "old", &[]);
    let broken = world.binary().with_file_name("tmux");
    world.write_executable(&broken, "#!/bin/sh\necho 'protocol mismatch' >&2; exit 1\n");
    assert_eq!(world.json(&["delegation_status", "general-old"])["state"], "running");
    world.pix(&["delegation_close", "general-old"]).fails(1, "protocol mismatch");
    std::fs::remove_file(broken).unwrap();
    world.wait_for_delegation("general-old", "running");

    world.tmux(&["kill-server"]).ok();
    assert_has(&news(&world, &parent.session, 1)[0], "is gone");
    let other = world.pane(&["sleep", "600"]);
    assert_eq!(other.id, delegate["terminal"]["tmux_pane"]);
    assert_eq!(world.json(&["delegation_close", "general-old"])["state"], "closed");
    assert!(is_alive(other.pid));
}

#[test]
fn a_worktree_goes_only_when_it_holds_no_work() {
    let world = World::new();
    world.model();
    world.write("project/.pi/settings.json", "{}");
    world.repository();
    let delegate = |label: &str, command: &str| {
        let task = tool("bash", json!({ "command": command }));
        world.pix(&["--json", "delegate", "general", &task, "--label", label, "--worktree", "--wait"])
    };
    let worktrees = || world.names_in(".local/state/pix/worktrees").len();
    delegate("untrusted", "true").fails(1, "whether to trust");
    assert_eq!(worktrees(), 0);
    world.trust("project");
    assert_eq!(delegate("idle", "true").json()["result"]["changes"], "no changes");
    // Its branch goes last.
    until("the untouched worktree to go", || world.git(&["branch"]) == "* main");
    assert!(worktrees() == 0 && world.json(&["delegation_status", "general-idle"])["branch"].is_null());

    let done = delegate("work", "echo two >> sub/file; git commit -qam second; touch notes").json();
    let (branch, folder) = (text(&done["branch"]), text(&done["worktree"]));
    let shown = world.pix(&["delegation_status", "general-work"]).ok();
    for part in [&branch, "1 commit, and uncommitted changes", "sub/file | 1 +", "notes    | 0"] {
        assert_has(&shown, part);
    }
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert!(folder.ends_with("/project"), "{folder}");
    let close = || world.pix(&["delegation_close", "general-work"]).ok();
    assert_has(&close(), "it has uncommitted changes");
    std::fs::remove_file(format!("{folder}/notes")).unwrap();
    assert_has(&close(), "not merged");
    world.git(&["merge", &branch]);
    assert_eq!(
        (close(), worktrees(), world.git(&["branch"])),
        ("Closed general-work.".into(), 0, "* main".into())
    );
}

#[test]
fn a_correction_does_not_cost_the_real_answer() {
    let world = World::new();
    let parent = world.rpc("parent", &[]);
    let steered = world.stalled_delegate(&parent.session, "steered", &[]);
    world.send("general-steered", "@say noted", "steer");
    let screen = ["capture-pane", "-p", "-t", &text(&steered["terminal"]["tmux_pane"])];
    until("the steer to be in Pi", || world.tmux(&screen).ok().contains("Steering: @say noted"));
    world.model().release("steered");
    assert!(news(&world, &parent.session, 1)[0].starts_with("done steered\n\nnoted\n\n---"));

    let turned = world.stalled_delegate(&parent.session, "turned", &["--no-auto-exit"]);
    world.send("general-turned", "@say the other way", "now");
    assert!(news(&world, &parent.session, 2)[1].starts_with("the other way\n\n---"));
    world.tmux(&["send-keys", "-t", &text(&turned["terminal"]["tmux_pane"]), "/new", "Enter"]).ok();
    until("another session there", || {
        world.sessions().iter().any(|one| one["pid"] == turned["pid"] && one["id"] != turned["id"])
    });
    world.pix(&["delegation_close", "general-turned"]).ok();
    assert!(is_alive(pid_of(&turned)));
}

#[test]
fn a_result_that_a_tool_returned_counts_only_once_it_is_in_the_transcript() {
    let world = World::new();
    let parent = world.rpc("parent", &["-e", &extension("slow")]);
    let delegating = |label: &str| {
        tool(
            "delegate",
            json!({ "agent": "general", "task": label, "label": label, "wait": true, "auto_exit": true }),
        )
    };
    assert_has(&world.ask("parent", &delegating("kept")), "echo: kept");
    until("the delegate to exit", || world.host_pids().len() == 1);
    assert_eq!(world.json(&["wait", "general-kept"])[0]["status"], "closed");

    let hold = world.hold("tool_result");
    world.send("parent", &delegating("lost"), "steer");
    hold.wait_until_held();
    world.kill_pi_and_host(&parent.session);
    drop(hold);
    world.pix(&["wait", "parent"]).fails(3, "closed");
    let _resumed = world.resume(&parent.session);
    assert_has(&news(&world, &parent.session, 1)[0], "echo: lost");
}

#[test]
fn a_chain_of_delegations_ends_at_the_hop_limit() {
    let world = World::new();
    world.config("[messages]\nmax_hops = 1");
    let parent = world.rpc("parent", &[]);
    let delegating = ["delegate", "general", "job"];
    world.pix_inside(&parent.session, &delegating).ok();
    until("the result", || world.states() == ["answered", "answered"]);
    world.pix_inside(&parent.session, &delegating).fails(1, "limit of 1 hops");
    assert_eq!(world.json(&["delegation_status"]).as_array().unwrap().len(), 1);
    parent.prompt("go on");
    world.pix_inside(&parent.session, &delegating).ok();
}

#[test]
fn a_delegate_that_is_closed_while_it_starts_does_not_run_on() {
    let world = World::new();
    world.model();
    world.plugin(
        "closer",
        "pix.on('launch', function() pix.exec({ 'pix', 'delegation_close', 'early' }) end)",
    );
    world.pix(&["delegate", "@stall early", "--label", "early"]).ok();
    assert_eq!(world.json(&["delegations", "early"])["state"], "closed");
    until("it to exit", || world.sessions().is_empty() && world.windows().is_empty());
}
