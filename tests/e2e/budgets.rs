//! Budgets and deadlines. The scripted model charges $3 for a million input tokens.

use serde_json::json;

use crate::world::*;

/// A run of that many tool calls and a reply, at about 30 cents for each call to the model.
pub fn costly(tool_calls: usize) -> String {
    format!(
        "{}@tokens 100000\n@say finished",
        "@tokens 100000\n@tool bash {\"command\":\"true\"}\n".repeat(tool_calls)
    )
}

fn spent(world: &World, target: &str) -> f64 {
    (world.json(&["budget", target])["spent"].as_f64().unwrap() * 10.0).round() / 10.0
}

#[test]
fn a_budget_cuts_a_run_off_and_holds_mail_until_it_is_raised() {
    let world = World::new();
    let pane = world.tui("api", &[]);
    world.pix(&["budget", "api", "$0.50"]).ok();
    world.pix(&["send", "api", &costly(9), "--wait"]).fails(1, "out of budget");
    assert_eq!((world.model().requests().len(), spent(&world, "api")), (2, 0.6));
    let session = world.session("api");
    assert!(
        session["status"] == "needs_you" && text(&session["detail"]).contains("$0.60 of $0.50"),
        "{session}"
    );
    world.pix(&["wait", "api"]).fails(1, "out of budget");
    world.pix(&["btw", "api", "why?"]).fails(1, "out of budget");
    world.pix(&["send", "api", "held", "--wait"]).fails(1, "is queued");
    world.pix(&["prompt", "api", "a job"]).fails(1, "out of budget");
    world.pix(&["budget", "day", "5"]).fails(3, "[budget]");

    pane.enter("typed by a person");
    pane.wait_for("echo: typed by a person");
    world.wait_for_status("api", "needs_you");
    assert_eq!(world.states(), ["failed", "queued"]);

    for sum in ["5", "none"] {
        world.pix_inside(&pane.session, &["budget", ".", sum]).fails(1, "only a person");
    }
    world.pix_inside(&pane.session, &["budget", ".", "0.4"]).ok();
    world.pix(&["budget", "api", "lots"]).fails(2, "no budget");
    world.pix(&["budget", "api", "5"]).ok();
    world.wait_for_states(&["failed", "answered"]);
    world.wait_for_status("api", "idle");
}

#[test]
fn a_budget_includes_delegates_and_side_calls_and_survives_a_wake() {
    let world = World::new();
    world.model();
    let parent = world.json(&["spawn", "--name", "api", "--budget", "1"]);
    world.ask("api", &costly(0));
    world.model().next("@tokens 100000");
    world.pix(&["btw", "api", "why?"]).ok();
    world.pix_inside(&parent, &["delegate", &costly(9), "--wait"]).fails(1, "out of budget");
    assert_eq!((world.model().requests().len(), spent(&world, "api")), (4, 1.2));
    world.pix(&["stop", "api"]).ok();
    world.pix(&["send", "api", "later", "--wake", "--wait"]).fails(1, "out of budget");
    assert_eq!((world.model().requests().len(), spent(&world, "api")), (4, 1.2));

    world.pix(&["delegate", &costly(9), "--budget", "0.1", "--wait"]).fails(1, "$0.30 of $0.10");
    assert_has(&world.pix(&["budget"]).ok(), "api");
}

#[test]
fn the_days_budget_covers_all_that_no_person_typed() {
    let world = World::new();
    world.config("[budget]\nday = 0.5");
    let (api, _web) = (world.rpc("api", &[]), world.rpc("web", &[]));
    assert_eq!(api.prompt(&costly(2)), "finished");
    assert_eq!(world.ask("api", &costly(1)), "finished");
    world.pix(&["send", "web", "held", "--wait"]).fails(1, "$0.60 of $0.50 for today");
    world.pix(&["send", "web", "held too"]).fails(0, "web is out of budget");
    world.pix(&["spawn", "--name", "late"]).fails(0, "late is out of budget");
    world.write("project/night.lua", "");
    world.pix(&["run", "--detach", "night.lua"]).fails(0, "the workflow night is out of budget");
    world.pix(&["workflows", "log", "night", "--follow"]).ok();
    world.start_pi(&["-p", "from cron"]).finish().fails(1, "out of budget");
    assert_eq!(api.prompt("still mine"), "echo: still mine");
    world.config("[budget]\nday = 5");
    world.wait_for_states(&["answered"; 3]);
    world.config("[budget]\nday = '5 dollars'");
    assert_has(&world.pix(&["budget"]).stderr, "a budget is a number");
}

#[test]
fn a_scripts_budget_covers_its_messages_and_leaves_the_session_free() {
    let world = World::new();
    let _pi = world.rpc("api", &[]);
    world.write("project/loop.lua", "while true do pix.send('api', arg[1], { wait = true }) end");
    world
        .pix(&["run", "--budget", "1", "loop.lua", &costly(2)])
        .fails(1, "the script has spent $1.20 of $1.00");
    assert_eq!(world.model().requests().len(), 4);
    assert_eq!(world.ask("api", "someone else"), "echo: someone else");
    world.pix(&["run", "ask_all.lua", "why?", "--budget", "1"]).fails(2, "goes before the script's name");
}

#[test]
fn a_capped_session_does_not_spend_while_its_host_is_down() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    world.pix(&["budget", "api", "9"]).ok();
    world.send("api", "@stall run\n@tool bash {\"command\":\"true\"}\n@say too far", "steer");
    world.model().wait_for_stall("run");
    world.confine("exit 1");
    signal(world.host_of(&pi.session), rustix::process::Signal::KILL);
    pi.wait_for_notice("its host stopped");
    world.model().release("run");
    until("the run's end", || pi.output().iter().any(|event| event["type"] == "agent_settled"));
    assert_eq!(world.model().requests().len(), 1);
}

#[test]
fn a_budget_holds_from_the_start_even_if_no_host_ever_runs() {
    let world = World::new();
    world.model();
    world.confine(r#"[ "$*" != host ] || exit 1"#);
    world.write("project/start.lua", "pix.sessions.spawn({ args = { 'a prompt' } })");
    let _waiting_for_its_host = world.start(&["run", "--budget", "5", "start.lua"]);
    until("the refusal", || {
        world
            .command("tmux")
            .args(["capture-pane", "-p"])
            .output()
            .is_ok_and(|shown| String::from_utf8_lossy(&shown.stdout).contains("out of budget"))
    });
    assert_eq!(world.model().requests().len(), 0);
}

#[test]
fn a_spent_budget_holds_while_the_plugins_load() {
    let world = World::new();
    world.model();
    world.plugin(
        "slow",
        "if pix.sessions.current() or os.getenv('PI_SESSION_ID') then os.execute('sleep 3') end",
    );
    world.pix(&["spawn", "--name", "api", "--budget", "0", "--", "a prompt"]).ok();
    world.wait_for_status("api", "needs_you");
    assert_eq!(world.model().requests().len(), 0);
}

#[test]
fn a_typed_prompt_that_a_hook_swallows_lets_no_later_job_past_the_budget() {
    let world = World::new();
    world.plugin(
        "mute",
        "pix.on('input', function(input) return input.text == 'hush' and { action = 'handled' } or nil end)",
    );
    let pi = world.rpc("api", &[]);
    world.pix(&["budget", "api", "0"]).ok();
    pi.call(json!({ "type": "prompt", "message": "hush" }));
    world.pix(&["prompt", "api", "a job"]).fails(1, "out of budget");
    assert_eq!(world.model().requests().len(), 0);
}

#[test]
fn a_deadline_ends_a_delegate() {
    let world = World::new();
    world.model();
    world
        .pix(&["delegate", "@stall never", "--label", "slow", "--deadline", "3s", "--wait"])
        .fails(1, "reached its deadline");
    assert_eq!(world.json(&["delegations", "slow"])["result"]["status"], "stopped");
    // This one passes while Pi starts.
    world.pix(&["delegate", "@stall never", "--deadline", "0.3s", "--wait"]).fails(1, "reached its deadline");
    until("both to end", || world.sessions().is_empty());
}

#[test]
fn a_budget_refuses_a_model_without_a_price_and_takes_a_price_of_zero() {
    let world = World::new();
    world.edit_pi_file("models.json", |file| {
        let models = &mut file["providers"]["scripted"]["models"];
        models[0].as_object_mut().unwrap().remove("cost");
        models[1]["cost"] = json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0 });
    });
    let refusal = "no price for scripted/completions";
    world.pix(&["delegate", "work", "--budget", "1", "--wait"]).fails(1, refusal).fails(1, "models.json");
    world.pix(&["spawn", "--budget", "1"]).fails(1, refusal);
    assert_eq!(world.sessions().len(), 0);
    let _pi = world.rpc("api", &[]);
    world.pix(&["budget", "api", "1"]).fails(1, refusal);
    world.config("[budget]\nday = 1");
    until("the saved budget to apply", || !world.session("api")["budget"].is_null());
    world.pix(&["send", "api", "work", "--wait"]).fails(1, refusal);
    assert_eq!(world.model().requests().len(), 0);
    let free = ["delegate", "work", "--budget", "1", "--wait", "--model", "scripted/responses"];
    assert_eq!(world.pix(&free).ok(), "echo: work");
}
