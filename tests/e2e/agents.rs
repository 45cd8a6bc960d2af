//! Agents' files, and what a delegate is started with.

use serde_json::{Value, json};

use crate::world::*;

fn tool_names(body: &Value) -> Vec<String> {
    let tools = body["tools"].as_array().unwrap().iter();
    tools.map(|tool| text(tool.get("name").unwrap_or(&tool["function"]["name"]))).collect()
}

#[test]
fn mistakes_are_refused_before_anything_starts() {
    let world = World::new();
    world.model();
    for (args, code, said) in [
        (&["genral", "task"][..], 2, "Did you mean `general`?"),
        (&["general", " "], 2, "the task is empty"),
        (&["general", "task", "--label", "two words"], 2, "a label has"),
        (&["general", "task", "--thinking", "hihg"], 2, "Did you mean `high`"),
        (&["general", "task", "--model", "scripted/thinkr"], 2, "Did you mean `scripted/thinker`"),
        (&["general", "task", "--model", "anthropic/claude-haiku-4-5"], 1, "pi auth login anthropic"),
        (&["general", "task", "--worktree"], 1, "needs a git repository"),
    ] {
        world.pix(&[&["delegate"], args].concat()).fails(code, said);
    }
    assert!(world.tmux(&["list-windows"]).code != Some(0), "tmux was never started");
    world.plugin("bad", r#"pix.on("launch", function(launch) table.insert(launch.args, "--bogus") end)"#);
    world.pix(&["delegate", "general", "task"]).fails(1, "Unknown option: --bogus");
    assert_eq!((world.json(&["delegation_status"]), world.states()), (json!([]), vec!["cancelled".into()]));
    world.pix(&["delegation_close", "nothing"]).fails(3, "there is no delegation");
}

#[test]
fn a_delegate_gets_its_task_role_model_and_tools() {
    let world = World::new();
    let secret = format!("secret{}", std::process::id());
    let prompt = format!("Mind {secret} \"this\" #{{pid}} $(x); {}", "long ".repeat(20_000));
    world.agent(
        "scout.md",
        &format!("---\ndescription: Finds things\nexclude-tools: edit, write\n---\n{prompt}"),
    );
    world.write(".pi/agent/APPEND_SYSTEM.md", "The user's own words.");
    world.plugin(
        "extra",
        r#"pix.on("launch", function(launch) return { env = { AGENT_NAME = launch.agent } } end)"#,
    );
    let parent = world.rpc("parent", &["--model", "scripted/thinker", "--thinking", "high"]);
    world.ask("parent", "hello");
    assert_has(&world.model().last_body()["tools"].to_string(), "- scout: Finds things");

    let command =
        format!("echo $AGENT_NAME $(ps axww | grep -c '[s]{}'); pix delegate general again", &secret[1..]);
    let task = format!(
        "{}\n'{secret}' \"#{{pid}}\" $(x);\n{};",
        tool("bash", json!({ "command": command })),
        "é".repeat(50_000)
    );
    let arguments = json!({ "agent": "scout", "task": task, "label": "one", "wait": true });
    let answer =
        world.pix_with_input(&["send", "parent", "--wait"], tool("delegate", arguments).as_bytes()).ok();
    for part in ["Delegate scout-one", "Status: done", "result: scout 0\n", "a delegate cannot delegate"] {
        assert_has(&answer, part);
    }
    let delegation = world.json(&["delegation_status", "scout-one"]);
    assert_eq!((&delegation["model"], &delegation["thinking"]), (&json!("scripted/thinker"), &json!("high")));
    assert_eq!(prompts(&delegation), [task]);
    let requests = world.model().requests();
    let body = &requests
        .iter()
        .rfind(|request| request["body"]["system"].to_string().contains("Mind"))
        .unwrap()["body"];
    let system: String =
        body["system"].as_array().unwrap().iter().map(|block| text(&block["text"])).collect();
    for part in [prompt.trim(), "The user's own words.", &text(&parent.session["id"]), "self-contained"] {
        assert_has(&system, part);
    }
    assert_eq!(tool_names(body), ["read", "bash", "list_sessions", "search_sessions", "send_to_session"]);

    until("it to exit", || world.windows().is_empty());
    assert_eq!(world.session("scout-one")["parent"], parent.session["id"]);
    let rolled = world.json(&["stats", "--by", "session", "--roll-up"]);
    assert_eq!(
        (rolled["rows"].as_array().unwrap().len(), &rolled["rows"][0]["key"]),
        (1, &parent.session["id"])
    );
    assert_eq!(rolled["total"], world.json(&["stats"])["total"]);

    world.pix(&["send", "scout-one", "once more", "--wake", "--wait"]).ok();
    assert_eq!(tool_names(&world.model().last_body()), tool_names(body), "its limits hold when it is woken");
    assert_eq!(prompts(&parent.session).len(), 2, "a result that was waited for does not come again");
}

#[test]
fn the_slash_command_completes_and_the_footer_counts() {
    let world = World::new();
    world.agent("scout.md", "Look around.");
    let parent = world.tui("parent", &[]);
    for (typed, offered) in
        [("/delegate sc", "scout"), ("out --mo", "--model"), ("del scripted/th", "scripted/thinker")]
    {
        parent.type_text(typed);
        parent.wait_for(offered);
    }
    world.model().next("@stall slash\n@say found");
    parent.type_text("inker look  at \"this\" --now");
    parent.wait_for("--now");
    until("the menu to close", || parent.screen().matches("scripted/thinker").count() == 1);
    parent.press("Enter");
    parent.wait_for("1 delegate running");
    world.model().wait_for_stall("slash");
    assert_eq!(prompts(&world.json(&["delegation_status"])[0]), ["look  at \"this\" --now"]);
    world.model().release("slash");
    parent.wait_for("Status: done");
    until("the count to go", || !parent.screen().contains("delegate running"));
}

#[test]
fn a_projects_agents_apply_once_pi_trusts_it() {
    let world = World::new();
    world.model();
    world.write("project/.pi/agents/scout.md", "---\ndescription: Ours\n---\nMind the zebra.");
    world.write("project/.pi/agents/tester/AGENT.md", "Test it.");
    world.write("project/sub/file", "");
    let untrusted = world.pix(&["agents"]);
    assert_has(&untrusted.stderr, "run /trust");
    assert!(!untrusted.stdout.contains("Ours"));
    world.pix(&["delegate", "tester", "task"]).fails(2, "Pi does not trust");

    // Pi counts this project as trusted, as it has nothing that Pi itself would load.
    let (undecided, refusing) = (world.rpc("a", &[]), world.rpc("b", &["--no-approve"]));
    let is_used_by = |pi: &Rpc| world.pix_inside(&pi.session, &["agents"]).stdout.contains("Ours");
    assert!(!is_used_by(&undecided));
    world.write(
        ".pi/agent/trust.json",
        &json!({ world.home.join("project").to_str().unwrap(): true }).to_string(),
    );
    assert_eq!([&undecided, &refusing].map(is_used_by), [true, false]);
    assert_eq!(world.json(&["agents"])[3]["source"], "project");
    let from = |folder: &std::path::Path, args: &[&str]| {
        Running::start(world.command("pix").args(args).current_dir(folder), b"").finish()
    };
    from(&world.home, &["delegate", "tester", "--cwd", "project"]).fails(2, "is an agent there");
    world.repository();
    assert_has(&from(&world.finished_delegate("tree"), &["agents"]).ok(), "Ours");
    let answered = world.pix(&["delegate", "scout", "@say found", "--cwd", "sub", "--wait"]);
    assert_eq!(answered.stdout, "found\n");
    assert_has(&world.model().last_body().to_string(), "Mind the zebra.");
    assert!(
        world.pix(&["delegations", &world.column(&["delegations"], "id")[1]]).ok().starts_with("found\n\n")
    );
}
