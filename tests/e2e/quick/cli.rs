//! The command line's manners, and Lua from the shell. No Pi is needed.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;

use serde_json::{Value, json};

use crate::world::*;

#[test]
fn mistakes_have_their_exit_codes_and_advice() {
    let world = World::new();
    world.pix(&["sesions"]).fails(2, "Did you mean `sessions`");
    world.pix(&["send"]).fails(2, "TARGET is required");
    world.pix(&["send", "a", "b", "--wiat"]).fails(2, "--wait");
    world
        .pix(&["send", "a", "b", "--mode", "soon"])
        .fails(2, "--mode: expected one of steer, follow_up, now");
    world.pix(&["send", "a", "b", "--wait", "--timeout", "soon"]).fails(2, "--timeout: expected a duration");
    world.pix(&["send", "nobody", "hi"]).fails(3, "no session matches `nobody`");
    world.agent("wrong.md", "---\nthinking: deeply\n---\n");
    world.pix(&["agents"]).fails(0, "wrong.md is skipped");
    world.pix(&["delegate", "wrong", "task"]).fails(2, "`thinking` must be");
    world.pix(&["last", "."]).fails(3, "calling session");
    world.pix(&["mail", "wait", "m0"]).fails(3, "no message `m0`");
    world.pix(&["run", "send_to_sesion.lua"]).fails(2, "Did you mean `send_to_session.lua`");
    world.pix(&["run", "send_to_session.lua"]).fails(2, "TARGET is required");
    assert_eq!(world.json(&["sessions"]), json!([]));
    assert_eq!(world.pix(&["sessions"]).ok(), "");
}

#[test]
fn help_covers_core_commands_plugins_and_scripts() {
    let world = World::new();
    let help = world.pix(&["help", "--all"]).ok();
    assert!(
        ["install", "send_to_session", "sessions"].iter().all(|name| help.contains(name))
            && !help.contains("\n  host ")
    );
    assert_has(&world.pix(&["help", "send"]).ok(), "Usage: pix send [OPTIONS] <TARGET> <TEXT>");
    assert_has(&world.pix(&["run", "send_to_session.lua", "--help"]).ok(), "--timeout");
}

#[test]
fn help_shows_a_working_days_commands_and_speaks_to_a_person() {
    let world = World::new();
    let rows = || world.pix(&["--help"]).ok().split("\n\n").nth(3).unwrap().lines().count();
    assert_eq!(rows(), 22);
    for twins in [
        &["last", "recap", "summary", "btw"][..],
        &["attach", "focus", "resume", "restore"],
        &["stop", "discard", "delegation_close"],
    ] {
        for name in twins {
            let help = world.pix(&[name, "--help"]).ok();
            let line = help.lines().nth(1).unwrap();
            assert!(twins.iter().any(|other| other != name && line.contains(&format!("`{other}"))), "{help}");
        }
    }
    assert!(!world.pix(&["delegate", "--help"]).ok().contains("poll"));

    world.plugin(
        "mine",
        "pix.command({ name = 'mine', description = 'For models.', help = 'For people.', run = print })",
    );
    assert_has(&world.pix(&["--help"]).ok(), "\nPlugins   mine         For people\n");
    assert_has(&world.pix(&["help", "--all"]).ok(), "mine               For people\n");
    world.plugin(
        "more",
        "for i = 1, 9 do pix.command({ name = 'more' .. i, group = 'Mine', run = print }) end",
    );
    assert_eq!(rows(), 23);
}

#[test]
fn guesses_lead_somewhere_and_a_dropped_value_gets_a_warning() {
    let world = World::new();
    for (guess, meant) in
        [("ls", "sessions"), ("new", "spawn"), ("start", "spawn"), ("kill", "stop"), ("cost", "stats")]
    {
        world.pix(&[guess]).fails(2, &format!("Did you mean `{meant}`"));
    }
    world.pix(&["sessions", "--since", "1w", "--since", "2w"]).fails(0, "--since takes one value");
}

#[test]
fn pix_log_shows_timed_spans_and_the_causes_of_an_error() {
    let world = World::new();
    let with = |name: &str, value: &str, args: &[&str]| {
        Running::start(world.command("pix").args(args).env(name, value), b"").finish()
    };
    let _bridge = world.scripted("api");
    let sent = with("PIX_LOG", "debug", &["send", "api", "private words"]);
    sent.fails(0, r#"call{function=pix.send}:request{type="send" to="api"}: close time.busy="#);
    assert!(sent.stdout.starts_with("Sent message") && !sent.stderr.contains("private"));
    with("PIX_LOG", "debug", &["eval", "pix.fs.read('none')"]).fails(1, "caused by: No such file");
    with("PIX_LOG", "loud", &["sessions"]).fails(0, "PIX_LOG is off, error");
    assert_eq!(with("PIX_DEBUG", "1", &["eval", "pix.log.debug('detail')"]).stderr, "detail\n");
    assert_eq!(world.pix(&["eval", "pix.log.debug('detail')"]).stderr, "");
}

#[test]
fn eval_prints_expressions_and_what_statements_return() {
    let world = World::new();
    assert_eq!(world.eval("1 + 1"), "2");
    assert_eq!(world.eval("local a = 'x' print(a, 1) io.write('w\\n') return a, true"), "x\t1\nw\nx\ttrue");
    assert_eq!(
        world.pix(&["eval", "{ b = { 1, 2.5 }, a = pix.null }", "--json"]).ok(),
        r#"{"a":null,"b":[1,2.5]}"#
    );
    world.pix(&["eval", "error('boom')"]).fails(1, "eval:1: boom");
    world
        .pix(&["eval", "pix.error({ kind = 'target', message = 'gone', hint = 'Try again.' })"])
        .fails(3, "error: gone\nTry again.");
    let caught = "local _, e = pcall(pix.send, 'x', 'y') return e.kind, 'it said: ' .. e";
    assert_eq!(world.eval(caught), "target\tit said: eval:1: no session matches `x`");
}

#[test]
fn a_script_is_a_path_then_the_users_then_built_in() {
    let world = World::new();
    world.write(".config/pix/scripts/send_to_session.lua", "return 'mine ' .. table.concat({ ... }, ' ')");
    assert_eq!(world.pix(&["run", "send_to_session.lua", "a", "--", "--b"]).ok(), "mine a -- --b");
    world.write("project/send_to_session.lua", "#!/usr/bin/env -S pix run\nreturn pix.send(7)");
    world.pix(&["run", "send_to_session.lua"]).fails(1, "send_to_session.lua:2: pix.send: bad argument");
}

#[test]
fn a_users_command_replaces_a_built_in_one() {
    let world = World::new();
    let source = "pix.command({ name = 'last', params = { { name = 'n', type = 'integer', default = 2 } },
        run = function(args, ctx) return { n = args.n, via = ctx.via } end,
        render = function(value) return 'n is ' .. value.n end })";
    world.plugin("mine", source);
    assert_eq!(world.pix(&["last"]).ok(), "n is 2");
    assert_eq!(world.json(&["last", "--n", "-3"]), json!({ "n": -3, "via": "cli" }));
    assert_eq!(world.eval("pix.call('last').via"), "call");
}

#[test]
fn the_doctor_points_out_a_command_that_two_of_the_users_plugins_have() {
    let world = World::new();
    let command = |name| format!("pix.command({{ name = '{name}', run = function() end }}) ");
    world.plugin("early", &(command("deploy") + &command("last")));
    world.plugin("late", &command("deploy"));
    let checks: Vec<Value> = serde_json::from_str(&world.pix(&["doctor", "--json"]).stdout).unwrap();
    let warnings = checks.iter().filter(|check| check["name"] == "plugins" && check["status"] == "warning");
    assert_eq!(
        warnings.map(|check| text(&check["message"])).collect::<Vec<_>>(),
        ["early and late both have the command `deploy`, and only late's runs"]
    );
}

#[test]
fn a_warning_is_written_whole_so_that_parallel_commands_do_not_mix_their_lines() {
    let world = World::new();
    // Unlike a pipe, this socket keeps each write apart.
    let (reader, stderr) = UnixDatagram::pair().unwrap();
    let mut command = world.command("pix");
    command.args(["eval", "pix.log.warn('careful')"]).stderr(OwnedFd::from(stderr));
    assert!(command.output().unwrap().status.success());
    reader.set_nonblocking(true).unwrap();
    let mut first = [0; 100];
    let length = reader.recv(&mut first).unwrap();
    assert_eq!(String::from_utf8_lossy(&first[..length]), "warning: careful\n");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let world = World::new();
    let script = "pix eval 'while true do print(1) end' | head -n 1";
    let outcome = Running::start(world.command("sh").args(["-c", script]), b"").finish();
    assert_eq!((outcome.ok().as_str(), outcome.stderr.as_str()), ("1", ""));
}
