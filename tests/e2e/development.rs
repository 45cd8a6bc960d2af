//! The development loop: `pix plugin`, checks and completion.

use std::fs;

use serde_json::json;

use crate::world::*;

#[test]
fn a_new_plugin_works_and_an_editor_knows_the_api() {
    let world = World::new();
    assert_eq!(world.pix(&["plugin", "new", "hello"]).ok(), "~/.config/pix/plugins/hello.lua");
    assert_eq!(world.pix(&["hello", "you"]).ok(), "Hello, you!");
    assert_has(&world.pix(&["--help"]).ok(), "Greet someone");
    assert_eq!(
        world.json(&["plugin", "list"]).as_array().unwrap().last().unwrap()["commands"],
        json!(["hello"])
    );
    world.pix(&["plugin", "new", "hello"]).fails(1, "already exists");
    world.pix(&["plugin", "new", "../x"]).fails(2, "must start with a letter");
    world.pix(&["plugin", "new", "run"]).fails(2, "belongs to pix");

    world.plugin("typo", "pix.sessions.get()");
    let scratch = world.home.join("luals").display().to_string();
    let mut server = world.command("lua-language-server");
    server.arg("--check").arg(world.home.join(".config/pix")).args([
        "--logpath",
        &scratch,
        "--metapath",
        &scratch,
    ]);
    let report = Running::start(&mut server, b"").finish().stdout;
    assert!(report.contains("missing-parameter") && !report.contains("hello.lua"), "{report}");
}

#[test]
fn doctor_runs_the_plugins_checks() {
    let world = World::new();
    world.plugin(
        "a",
        "pix.check('fine', function() return 'all good' end)
        pix.check('meh', function() return { status = 'warning', message = 'old', hint = 'Update it.' } end)
        pix.check('bad', function() return false, 'missing' end)
        pix.check('broken', function() error('boom') end)",
    );
    let report = world
        .pix(&["doctor"])
        .fails(1, "2 checks failed")
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for line in ["✓ fine all good", "! meh old Update it.", "✗ bad missing", "a.lua:4: boom"] {
        assert_has(&report, line);
    }
}

#[test]
fn dev_follows_all_hosts_later_ones_too() {
    let world = World::new();
    let _one = world.rpc("one", &[]);
    let dev = world.start(&["plugin", "dev"]);
    dev.stderr.wait_for("Following");
    let _two = world.rpc("two", &[]);
    world.plugin(
        "a",
        "pix.handle('go', function() print('printed') pix.log.warn({ n = 1 }) error('boom') end)",
    );
    dev.stdout.wait_for("one a: loaded");
    dev.stdout.wait_for("two a: loaded");
    world.request("two", "go");
    for line in ["two a: printed", r#"two a: warning: {"n":1}"#, "a.lua:1: boom"] {
        dev.stdout.wait_for(line);
    }
    world.plugin("a", "(");
    dev.stdout.wait_for("one pix: error: the plugin a did not load");
    world.plugin("a", "-- mended");
    dev.stdout.wait_for("one a: reloaded");
}

#[test]
fn shells_complete_commands_flags_and_session_names() {
    let world = World::new();
    let _pi = world.rpc("my worker", &[]);
    world.plugin(
        "a",
        "pix.command({ name = 'zap', run = function(args) return 'got:' .. args.who .. ':' .. args.zap_level end,
          params = { { name = 'who', type = 'session', positional = true }, { name = 'zap_level', choices = { 'high', 'low' } } } })",
    );
    world.write(".bashrc", "source <(pix completions bash); PS1='ready> '");
    world.write(".zshrc", "autoload -U compinit; compinit -u; source <(pix completions zsh); PS1='ready> '");
    world.write(
        ".config/fish/config.fish",
        "pix completions fish | source; function fish_prompt; echo 'ready> '; end",
    );
    // Or fish reads every manual page first.
    for cache in [".cache/fish/generated_completions", ".local/share/fish/generated_completions"] {
        fs::create_dir_all(world.home.join(cache)).unwrap();
    }
    for shell in ["bash", "zsh", "fish"] {
        let pane = world.pane(&[shell]);
        pane.wait_for("ready>");
        for (typed, completed) in [("pix za", "zap"), ("my", "worker"), ("--z", "--zap-level"), ("h", "high")]
        {
            pane.type_text(typed);
            pane.press("Tab");
            pane.wait_for(completed);
        }
        pane.press("Enter");
        pane.wait_for("got:my worker:high");
    }
}
