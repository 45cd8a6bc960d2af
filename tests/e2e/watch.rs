//! `pix watch`

use serde_json::{Value, json};

use crate::world::*;

fn reports(session: &Value, count: usize) -> Vec<String> {
    let is_written = || std::path::Path::new(&text(&session["file"])).exists();
    eventually("a report", || is_written().then(|| prompts(session)).filter(|all| all.len() >= count))
}

fn wait_for_runs(world: &World, more: u64) {
    let runs = || world.json(&["watch", "list"])[0]["runs"].as_u64().unwrap();
    let before = runs();
    until("more runs", || runs() >= before + more);
}

#[test]
fn a_single_run_reports_the_end_of_its_output_once_even_across_a_reload() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    let line =
        r"echo $$ >>pid; until [ -e go ]; do sleep 0.05; done; seq 100000; printf 'bad \377\n' >&2; exit 3";
    world.pix(&["watch", "add", "api", "--", line]).ok();
    world.pid_in("pid");
    assert_eq!(world.session("api")["work"][0]["kind"], "watch");
    world.pix(&["reload", "api"]).ok();
    world.write("project/go", "");

    let report = reports(&pi.session, 1).remove(0);
    assert!(report.len() < 17_000 && report.ends_with("100000\nbad \u{fffd}"), "{report}");
    assert_has(&report, "exit code 3");
    assert_has(&report, "Earlier output is left out");
    until("the watch to end", || world.session("api")["work"] == json!([]));
    assert_eq!(world.json(&["watch", "list"]), json!([]));
    assert_eq!(std::fs::read_to_string(world.home.join("project/pid")).unwrap().lines().count(), 1);
}

#[test]
fn a_repeated_one_reports_changes_and_comes_back_with_its_session() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    world.write("project/the state", "one");
    let watch = world.json(&["watch", "add", "api", "--every", "1s", "--", "cat", "the state"]);
    wait_for_runs(&world, 2);
    assert_eq!(world.states(), [""; 0]);
    world.write("project/the state", "two");
    assert_has(&reports(&pi.session, 1)[0], "\n\ntwo\n");

    world.wait_for_states(&["answered"]);
    let session = pi.session.clone();
    pi.quit();
    world.write("project/the state", "three");
    let _pi = world.resume(&session);
    assert_has(&reports(&session, 2)[1], "\n\nthree\n");
    world.pix(&["watch", "cancel", &text(&watch["id"])]).ok();
    until("no work", || world.session("api")["work"] == json!([]));

    world.pix(&["watch", "add", "api", "--cron", "* * * * * *", "--", "no-such-program"]).ok();
    assert_has(&reports(&session, 3)[2], "exit code 127");
    world.pix(&["watch", "add", "api", "--every", "1s", "--", "echo broken; exit 1"]).ok();
    assert_has(&reports(&session, 4)[3], "(exit code 1)");
}

#[test]
fn its_command_ends_when_it_is_cancelled_or_the_session_closes_and_is_not_run_again() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    let start = |name: &str| {
        let watch = world.json(&["watch", "add", "api", "--", &format!("echo $$ >{name}; exec sleep 600")]);
        (text(&watch["id"]), world.pid_in(name))
    };
    let ((id, first), (_, second)) = (start("first"), start("second"));
    world.pix(&["watch", "cancel", &id]).ok();
    until("the first to end", || !is_alive(first));
    world.pix(&["watch", "cancel", &id]).fails(3, "no watch");
    world.pix(&["watch", "add", "api"]).fails(2, "a command");
    world.pix(&["watch", "add", "api", "--cron", "often", "--", "true"]).fails(2, "bad cron");
    world.pix(&["watch", "add", "api", "--every", "0s", "--", "true"]).fails(2, "at least");
    assert!(is_alive(second));
    let session = pi.session.clone();
    pi.quit();
    until("the second to end", || !is_alive(second));
    assert_eq!(world.states(), [""; 0]);

    let _pi = world.rpc("api", &["--session-id", &text(&session["id"])]);
    assert_has(&reports(&world.session("api"), 1)[0], "was cut off");
    until("the watch to end", || world.json(&["watch", "list"]) == json!([]));
    assert_eq!(world.pid_in("second"), second);
}

#[test]
fn its_command_ends_with_a_host_that_is_killed() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    world.pix(&["watch", "add", "api", "--", "echo $$ >command; exec sleep 600"]).ok();
    let command = world.pid_in("command");
    signal(world.host_of(&pi.session), rustix::process::Signal::KILL);
    until("the command to end", || !is_alive(command));
}

#[test]
fn a_sessions_own_watch_stops_at_the_hop_limit_and_a_persons_goes_on() {
    let world = World::new();
    world.config("[messages]\nmax_hops = 2");
    world.plugin(
        "nudge",
        "pix.handle('nudge', function() return select(2, pcall(pix.send, '.', 'hi')).hint end)",
    );
    let pi = world.rpc("api", &[]);
    let reports_of =
        |word: &str| reports(&pi.session, 1).iter().filter(|report| report.contains(word)).count();
    for number in 1..=3 {
        world.pix_inside(&pi.session, &["watch", "add", ".", "--", "echo own; echo >>runs"]).ok();
        until("its report", || reports_of("own") == number.min(2));
        world.pix(&["wait", "api"]).ok();
    }
    pi.wait_for_notice("holds its report");
    assert_has(&text(&world.request("api", "nudge")), "is_hop = false");

    let persons = world.json(&["watch", "add", "api", "--every", "1s", "--", "echo persons $$; false"]);
    until("more reports than hops", || reports_of("persons") > 2);
    world.pix(&["watch", "cancel", &text(&persons["id"])]).ok();
    until("the held report", || reports_of("own") == 3);
    assert_eq!(std::fs::read_to_string(world.home.join("project/runs")).unwrap(), "\n\n\n");
}
