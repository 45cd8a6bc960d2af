//! The command line's manners, and Lua from the shell. No Pi is needed.

use serde_json::json;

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
    let help = world.pix(&["--help"]).ok();
    assert!(
        ["install", "send_to_session", "sessions"].iter().all(|name| help.contains(name))
            && !help.contains("\n  host ")
    );
    assert_has(&world.pix(&["help", "send"]).ok(), "Usage: pix send [OPTIONS] <TARGET> <TEXT>");
    assert_has(&world.pix(&["run", "send_to_session.lua", "--help"]).ok(), "--timeout");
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
fn a_closed_pipe_ends_quietly() {
    let world = World::new();
    let script = "pix eval 'while true do print(1) end' | head -n 1";
    let outcome = Running::start(world.command("sh").args(["-c", script]), b"").finish();
    assert_eq!((outcome.ok().as_str(), outcome.stderr.as_str()), ("1", ""));
}
