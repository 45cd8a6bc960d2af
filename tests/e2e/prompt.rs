//! `pix prompt`, against `pi -p` and beside other users of the session.

use rustix::process::Signal;
use serde_json::Value;

use crate::world::*;

const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

#[test]
fn output_exit_codes_and_requests_match_pis_own_modes() {
    let world = World::new();
    world.write("project/notes.txt", "\u{feff}some notes");
    world.write("project/empty", "");
    let png = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, PNG).unwrap();
    std::fs::write(world.home.join("project/dot"), png).unwrap();
    let _terminal = world.tui("api", &[]);
    let cases: [(&[&str], &str); 5] = [
        (&["@notes.txt", "@empty", "look", "@dot", " @tool bash {\"command\":\"true\"}"], " piped\n"),
        (&[" @fail 400 9 refused"], ""),
        (&[" @cut\n@say half"], ""),
        (&["@missing", "hello"], ""),
        (&[], "only piped"),
    ];
    let said = || {
        let messages = world.model().last_body()["messages"].take();
        messages
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == "user")
            .cloned()
            .collect::<Vec<_>>()
    };
    for (args, input) in cases {
        let expected = Running::start(world.command("pi").arg("-p").args(args), input.as_bytes()).finish();
        let asked = said();
        let actual = world.pix_with_input(&[&["prompt", "api"], args].concat(), input.as_bytes());
        assert_eq!((actual.code, &actual.stdout), (expected.code, &expected.stdout), "{args:?}");
        assert_has(&actual.stderr, expected.stderr.trim_start_matches("Error: "));
        assert_eq!(said(), asked);
        world.pix(&["clear", "api"]).ok();
    }

    let records = |outcome: Outcome| -> Vec<Value> {
        let all = outcome
            .ok()
            .lines()
            .map(|line| normalised(&serde_json::from_str(line).unwrap()))
            .collect::<Vec<_>>();
        // The shared session has had its system message already.
        all.into_iter()
            .filter(|record| record["message"]["role"] != "system" && record["type"] != "agent_end")
            .collect()
    };
    let prompts = ["first", " @fail 400 9 refused"];
    let expected = records(world.start_pi(&[&["--mode", "json"], &prompts[..]].concat()).finish());
    assert_eq!(records(world.pix(&[&["prompt", "api", "--json"], &prompts[..]].concat())), expected);
    assert_eq!(expected[0]["type"], "session");
    world.pix(&["prompt", "api"]).fails(2, "there is no prompt");
}

/// Once the host has it.
fn submit(world: &World, prompts: &[&str]) -> Running {
    let jobs = || world.request("api", "status")["jobs"].as_u64().unwrap();
    let before = jobs();
    let job = world.start(&[&["prompt", "api"], prompts].concat());
    until("the job to be queued", || jobs() > before);
    job
}

#[test]
fn jobs_and_follow_ups_take_turns_in_order_of_arrival() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    world.occupy("api", "busy");
    world.send("api", "early mail", "follow_up");
    let first = submit(&world, &[" @stall inside", "one b"]);
    world.send("api", "late mail", "follow_up");
    let (withdrawn, vanished) = (submit(&world, &["withdrawn"]), submit(&world, &["vanished"]));
    let second = submit(&world, &["two a", "two b"]);
    withdrawn.signal(Signal::TERM);
    vanished.signal(Signal::KILL);
    assert_eq!(withdrawn.finish().code, Some(143));
    vanished.finish();
    world.model().release("busy");
    world.model().release("inside");
    assert_eq!((first.finish().ok(), second.finish().ok()), ("echo: one b".into(), "echo: two b".into()));
    assert_eq!(
        prompts(&pi.session)[1..],
        ["early mail", " @stall inside", "one b", "late mail", "two a", "two b"]
    );

    let killed = submit(&world, &[" @stall kept\n@say went on", "never"]);
    world.model().wait_for_stall("kept");
    killed.signal(Signal::KILL);
    killed.finish();
    // This goes through the host, which by then has told Pi that the job's client is gone.
    world.client("api").quit();
    world.model().release("kept");
    world.pix(&["wait", "api"]).ok();
    assert_eq!(world.pix(&["last", "api"]).ok(), "went on");

    let cut_off = submit(&world, &[" @stall forever"]);
    world.model().wait_for_stall("forever");
    pi.process.signal(Signal::KILL);
    cut_off.finish().fails(1, "before the job had ended");
    until("its record to go", || world.sessions().is_empty());
    world.pix(&["prompt", "api", "hello"]).fails(3, "is closed");
    assert_eq!(world.pix(&["prompt", "api", "awake", "--wake"]).ok(), "echo: awake");
}

#[test]
fn a_signal_stops_the_run_and_nothing_that_a_person_typed_is_lost() {
    let world = World::new();
    let terminal = world.tui("api", &["-e", &extension("slow")]);
    let job = submit(&world, &[" @stall forever", "never"]);
    world.model().wait_for_stall("forever");
    terminal.enter("slow");
    terminal.wait_for("Steering: slow");
    job.signal(Signal::INT);
    assert_eq!(job.finish().code, Some(130));
    world.pix(&["wait", "api"]).ok();
    assert_eq!(prompts(&terminal.session), [" @stall forever"]);

    // The steer is back in the editor. A job's run starts while Pi is still preparing it as a prompt.
    let hold = world.hold("input");
    terminal.press("Enter");
    hold.wait_until_held();
    let job = submit(&world, &[" @stall racing"]);
    world.model().wait_for_stall("racing");
    drop(hold);
    terminal.wait_for("Follow-up: slow");
    world.model().release("racing");
    job.finish().ok();
    assert_eq!(prompts(&terminal.session)[1..], [" @stall racing", "slow"]);
}

#[test]
fn a_job_prints_only_its_own_answer() {
    let world = World::new();
    let terminal = world.tui("api", &["-e", &extension("shower")]);
    let job = world.start(&["prompt", "api", " @stall job\n@say the job's"]);
    world.model().wait_for_stall("job");
    terminal.type_text("a person's");
    terminal.wait_for("a person's");
    terminal.press("M-Enter");
    terminal.wait_for("Follow-up: a person's");
    world.model().release("job");
    assert_eq!(job.finish().ok(), "the job's");
    terminal.wait_for("echo: a person's");

    let command = world.pix(&["prompt", "api", "/break"]);
    assert_eq!(command.ok(), "");
    assert_has(&command.stderr, "Extension error (command:break): it broke");
}

#[test]
fn a_job_waits_for_the_run_that_its_command_starts_however_late() {
    let world = World::new();
    let _pi = world.rpc("api", &["-e", &extension("shower"), "-e", &extension("slow")]);
    let hold = world.hold("input");
    let job = world.start(&["prompt", "api", "/relay slow"]);
    hold.wait_until_held();
    assert_eq!(world.session("api")["status"], "working");
    drop(hold);
    assert_eq!(job.finish().ok(), "echo: slow");
}
