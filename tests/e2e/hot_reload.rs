//! Saving a file changes every running session.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::*;

fn answering(kind: &str, value: &str) -> String {
    format!("pix.handle('{kind}', function() return {value} end)")
}

fn command(name: &str, description: &str, body: &str) -> String {
    format!("pix.command({{ name = '{name}', description = '{description}', tool = true, slash = true,
        params = {{ {{ name = 'who', type = 'session', positional = true }}, {{ name = 'loud', type = 'boolean' }} }},
        run = function(args, ctx) {body} end }})\n")
}

fn tool_names(body: &Value) -> Vec<String> {
    body["tools"].as_array().unwrap().iter().map(|tool| text(&tool["function"]["name"])).collect()
}

#[test]
fn one_saved_file_is_a_command_a_slash_command_and_a_tool_in_every_session() {
    let world = World::new();
    let (pi, _other) = (world.tui("one", &[]), world.rpc("two", &[]));
    let source = command("greet", "Say hello", "return 'hello by ' .. ctx.via .. ' ' .. (args.who or '')");
    let file = world.plugin("greet", &(source + &answering("ready", "true")));
    assert_eq!(world.pix(&["greet", "x"]).ok(), "hello by cli x");
    for name in ["one", "two"] {
        world.wait_for_reply(name, "ready", true);
        assert_eq!(world.ask(name, r#"@tool greet {"who":"y"}"#), "result: hello by tool y");
    }
    pi.type_text("/gre");
    pi.wait_for("Say hello");
    pi.press("Tab");
    pi.type_text("--l");
    pi.wait_for("--loud");
    pi.press("Tab");
    pi.type_text(" tw");
    pi.wait_for("two");
    pi.press("Tab");
    pi.wait_for("/greet --loud two");
    pi.press("Enter");
    pi.wait_for("hello by slash two");

    fs::remove_file(file).unwrap();
    world.wait_for_reply("one", "ready", Value::Null);
    world.ask("one", "hi");
    assert!(!tool_names(&world.model().last_body()).contains(&"greet".into()));
    pi.type_text("/e");
    assert!(!pi.wait_for("export").contains("Say hello"));

    world.plugin("greet", &(command("greet", "Say hello", "return 'back'") + &answering("ready", "true")));
    world.wait_for_reply("one", "ready", true);
    assert_eq!(world.ask("one", "@tool greet"), "result: back");
}

#[test]
fn a_slow_completion_shows_when_it_is_ready_and_gives_way_to_the_next_key() {
    let world = World::new();
    world.plugin(
        "pick",
        "local function birds()
          pix.fs.write('~/asked', '')
          pix.sleep(pix.fs.exists('~/go') and 0.6 or 600)
          return { 'pelican' }
        end
        pix.command({ name = 'pick', description = 'Pick a bird', slash = true, run = function() end,
          params = { { name = 'bird', positional = true, complete = birds } } })",
    );
    let pi = world.tui("one", &[]);
    world.ask("one", "hi");
    pi.type_text("/pick p");
    until("the plugin to be asked", || world.home.join("asked").exists());
    pi.press("C-u");
    pi.type_text("/expo");
    pi.wait_for("export");
    pi.press("C-u");
    world.write("go", "");
    pi.type_text("/pick p");
    pi.wait_for("pelican");
}

#[test]
fn every_way_of_saving_is_noticed() {
    let world = World::new();
    let _pi = world.rpc("worker", &[]);
    let expect = |value: Value| world.wait_for_reply("worker", "v", value);
    let plugins = world.home.join(".config/pix/plugins");
    let file = world.plugin("a", &answering("v", "1"));
    expect(json!(1));
    for value in [2, 3] {
        fs::rename(world.write(".config/pix/plugins/.a.lua.swp", &answering("v", &value.to_string())), &file)
            .unwrap();
        expect(json!(value));
    }
    fs::rename(&file, plugins.join("a.lua.off")).unwrap();
    expect(Value::Null);

    fs::create_dir(plugins.join("b")).unwrap();
    world.write(
        ".config/pix/plugins/b/init.lua",
        &format!("local part = require('part')\n{}", answering("v", "part")),
    );
    world.write(".config/pix/plugins/b/part.lua", "return 4");
    expect(json!(4));
    world.write(".config/pix/plugins/b/part.lua", "return require('lib.shared')");
    world.write(".config/pix/lib/shared.lua", "return pix.config.value or 5");
    expect(json!(5));
    world.config("[plugins.b]\nvalue = 6");
    expect(json!(6));

    // The whole folder is replaced by a link into dotfiles, where a plugin is a link again.
    fs::remove_dir_all(world.home.join(".config/pix")).unwrap();
    expect(Value::Null);
    let real = world.write("elsewhere/c.lua", &answering("v", "require('late')"));
    world.write("dotfiles/pix/plugins/late.lua", "return 7");
    symlink(&real, world.home.join("dotfiles/pix/plugins/c.lua")).unwrap();
    symlink("../dotfiles/pix", world.home.join(".config/pix")).unwrap();
    expect(json!(7));
    world.write("dotfiles/pix/plugins/late.lua", "return 8");
    expect(json!(8));
    fs::rename(world.write("elsewhere/new", &answering("v", "9")), &real).unwrap();
    expect(json!(9));
}

#[test]
fn a_broken_plugin_keeps_its_last_good_version_and_costs_one_notice() {
    let world = World::new();
    world.plugin("a", &answering("a", "1"));
    let pi = world.rpc("worker", &[]);
    world.write(".config/pix/plugins/a.lua", &(answering("a", "2") + "\n\nlocal x = nil + 1"));
    assert_has(&pi.wait_for_notice("keeps its last good version"), "~/.config/pix/plugins/a.lua:3:");
    for value in [1, 2] {
        world.plugin("b", &answering("b", &value.to_string()));
        world.wait_for_reply("worker", "b", value);
    }
    assert_eq!((world.request("worker", "a"), pi.notices().len()), (json!(1), 1));

    world.config("[plugins.b]\nenabled = false");
    world.wait_for_reply("worker", "b", Value::Null);
    world.write(".config/pix/config.toml", "[plugins.b]\nenabled = ");
    pi.wait_for_notice("config.toml:2:");
    world.plugin("a", &answering("a", "3"));
    world.wait_for_reply("worker", "a", 3);
    assert_eq!((world.request("worker", "b"), pi.notices().len()), (Value::Null, 2));
}

#[test]
fn calls_finish_on_the_old_code_and_nothing_is_doubled() {
    let world = World::new();
    let version = |n: u32| {
        format!(
            "local function note(what) pix.fs.append('notes', what .. {n} .. ' ') end
            pix.every(0.01, function() note('timer') end)
            pix.on('session_start', function() pix.task(function() while true do note('task') pix.sleep(0.01) end end) end)
            pix.on('session_start', function() while true do note('loop') pix.sleep(0.01) end end)
            pix.on('agent_start', function() pix.fs.append('runs', '{n}') end)
            pix.handle('v', function() return {n} end)
            pix.handle('slow', function()
              pix.fs.write('started', '')
              return pix.task(function() repeat pix.sleep(0.01) until pix.fs.exists('go') return {n} end):wait()
            end)"
        )
    };
    world.plugin("a", &version(1));
    let pi = world.rpc("worker", &["-e", &extension("meddler")]);
    let slow = world.start(&["request", "worker", r#"{"type":"slow"}"#]);
    until("the call", || world.home.join("project/started").exists());
    world.plugin("a", &version(2));
    world.wait_for_reply("worker", "v", 2);
    world.write("project/go", "");
    assert_eq!(slow.finish().ok(), "1");

    pi.call(json!({ "type": "prompt", "message": "/refresh" }));
    world.plugin("a", &version(3));
    world.wait_for_reply("worker", "v", 3);
    let read = |name: &str| fs::read_to_string(world.home.join("project").join(name)).unwrap_or_default();
    until("some ticks", || {
        read("notes").matches("timer3").count() > 5 && read("notes").matches("task3").count() > 5
    });
    assert!(!read("notes").split_once("timer3").unwrap().1.contains(['1', '2']));
    world.ask("worker", "hi");
    until("the handler", || !read("runs").is_empty());
    assert_eq!(read("runs"), "3");
}

#[test]
fn tools_change_only_between_runs_and_only_when_they_differ() {
    let world = World::new();
    let save = |n: u32, description: &str| {
        world.plugin(
            "a",
            &(command("probe", description, &format!("return 'v{n}'")) + &answering("v", &n.to_string())),
        );
        world.wait_for_reply("worker", "v", n);
    };
    let pi = world.rpc("worker", &[]);
    save(1, "First");
    world.ask("worker", "hi");
    let before = world.model().last_body();
    save(2, "First");
    let run = world.start(&["send", "worker", "@stall run\n@tool probe", "--wait"]);
    world.model().wait_for_stall("run");
    save(3, "Second");
    world.model().release("run");
    assert_eq!(run.finish().ok(), "result: v3");
    let during = world.model().last_body();
    assert_eq!((&during["tools"], &during["messages"][0]), (&before["tools"], &before["messages"][0]));
    let entries = json_lines(text(&pi.session["file"]).as_ref());
    assert_eq!(entries.iter().filter(|entry| entry["message"]["role"] == "system").count(), 1);
    world.ask("worker", "hi");
    assert_has(&world.model().last_body().to_string(), "Second");
}

#[test]
fn config_turns_off_plugins_tools_and_actions() {
    let world = World::new();
    let pi = world.rpc("worker", &[]);
    world.config(
        "[tools]\ndisabled = ['list_sessions']\n[plugins.control]\nenabled = false\n\
         [plugins.send_to_session]\nactions = ['send', 'get_message']\nacton = 1",
    );
    assert_has(
        &pi.wait_for_notice("config.toml:7: unknown key `plugins.send_to_session.acton`"),
        "`actions`",
    );
    world.pix(&["last", "worker"]).fails(2, "no command `last`");
    world.pix(&["list_sessions"]).ok();
    let refused = world.ask("worker", r#"@tool send_to_session {"sessionName":"worker","action":"clear"}"#);
    assert_has(&refused, "action");
    let body = world.model().last_body();
    assert_eq!(tool_names(&body).last().unwrap(), "send_to_session");
    assert!(
        !tool_names(&body).contains(&"list_sessions".into()) && !body["tools"].to_string().contains("clear")
    );
}

#[test]
fn a_projects_plugins_run_only_while_it_is_trusted() {
    let world = World::new();
    world.write(
        "project/.pix/plugins/local.lua",
        &format!("pix.fs.write('~/ran', '')\n{}", answering("v", "1")),
    );
    let pi = world.rpc("worker", &[]);
    pi.wait_for_notice("pix plugin trust");
    for args in [
        &["--help"][..],
        &["doctor"],
        &["plugin", "check"],
        &["plugin", "check", "local"],
        &["completions", "--complete", ""],
    ] {
        world.pix(args).ok();
    }
    assert_has(&world.pix(&["plugin", "list"]).ok(), "untrusted");
    world.write("project/optional.lua", "pix.fs.write('~/ran', '')");
    assert_eq!(world.eval("(pcall(require, 'optional'))"), "false");
    assert!(!world.home.join("ran").exists());
    world.pix(&["plugin", "trust"]).ok();
    world.wait_for_reply("worker", "v", 1);
    world.write("project/.pix/plugins/local.lua", &answering("v", "2"));
    world.pix(&["plugin", "trust"]).ok();
    world.wait_for_reply("worker", "v", 2);
    world.pix(&["plugin", "trust", "--revoke"]).ok();
    world.wait_for_reply("worker", "v", Value::Null);
}

#[test]
fn run_watch_follows_the_script_its_modules_plugins_and_config() {
    let world = World::new();
    world.plugin("a", &command("word", "", "return 'p1'"));
    world.write("project/part.lua", "return 'm1'");
    let script = |tag: &str| format!("print('{tag}', require('part'), pix.call('word'), pix.config.c)");
    world.write("project/job.lua", &script("s1"));
    let watching = world.start(&["run", "--watch", "job.lua"]);
    watching.stdout.wait_for("s1\tm1\tp1\tnil");
    world.write("project/part.lua", "return 'm2'");
    watching.stdout.wait_for("s1\tm2\tp1\tnil");
    world.plugin("a", &command("word", "", "return 'p2'"));
    watching.stdout.wait_for("s1\tm2\tp2\tnil");
    world.config("[plugins.job]\nc = 'c1'");
    watching.stdout.wait_for("s1\tm2\tp2\tc1");

    world.write("project/job.lua", "pix.every(0.01, function() print('old') end) pix.sleep(600)");
    watching.stdout.wait_for("old");
    world.write("project/job.lua", "not lua");
    watching.stderr.wait_for("job.lua:1:");
    let ticks = watching.stdout.text().len();
    until("the last good version to go on", || watching.stdout.text().len() > ticks);
    world.write("project/job.lua", "for i = 1, 9 do print('new' .. i) pix.sleep(0.01) end");
    watching.stdout.wait_for("new9");
    assert!(!watching.stdout.text().split_once("new1").unwrap().1.contains("old"));
    watching.signal(Signal::INT);
    assert_eq!(watching.finish().code, Some(130));
}
