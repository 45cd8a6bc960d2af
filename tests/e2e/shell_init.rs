//! `pix shell-init`, in the real shells. Each pane stands for a terminal whose id the test sets.

use rustix::process::Signal;
use serde_json::Value;

use crate::world::*;

fn world_with_start_files() -> World {
    let world = World::with_home("it's home");
    world.pix(&["install"]).ok();
    world.model();
    world.write(".bashrc", "PS1='ready> '\neval \"$(pix shell-init bash)\"\nPROMPT_COMMAND+='; echo hooked'");
    world.write(".zshenv", "unsetopt global_rcs\n");
    world.write(".zshrc", "PS1='ready> '\neval \"$(pix shell-init zsh)\"\n");
    let prompt = "function fish_prompt; echo -n 'ready> '; end\n";
    world.write(".config/fish/config.fish", &format!("{prompt}eval \"$(pix shell-init fish)\"\n"));
    // Or fish would build its completions in the background.
    world.write(".local/share/fish/generated_completions/none", "");
    world.write(".cache/fish/generated_completions/none", "");
    world
}

fn start_pi<'a>(world: &'a World, variable: &str, name: &str) -> (Pane<'a>, Value) {
    let pane = world.pane(&[variable, "pi", "--name", name, "--tools", "read"]);
    let session = world.idle_session_of(pane.pid);
    world.wait_until_restorable(&session, "pid");
    (pane, session)
}

fn cut_off(world: &World, session: &Value) {
    until("its claim", || !world.names_in(".local/state/pix/terminals").is_empty());
    world.kill_pi_and_host(session);
}

/// A prompt comes only after the hook has run.
#[track_caller]
fn assert_resumes_nothing(world: &World, argv: &[&str]) {
    let running = world.sessions().len();
    world.pane(argv).wait_for("ready>");
    assert_eq!(world.sessions().len(), running);
}

#[test]
fn each_shell_resumes_the_session_of_its_own_terminal_once() {
    let world = world_with_start_files();
    let (_first, mut session) = start_pi(&world, "REX_BLOCK=a/1 $x", "api");
    world.ask("api", "@say from before");
    let mut panes = Vec::new();
    for shell in ["bash", "zsh", "fish"] {
        cut_off(&world, &session);
        // As if the crash had come just after the answer, before restore had noted the end of the run.
        let unnoted = "UPDATE plugin_store SET value = json_set(CAST(value AS TEXT), '$.cut_off', json('true')) \
            WHERE key = ?";
        assert_eq!(world.state_db().execute(unnoted, [text(&session["id"])]).unwrap(), 1);
        assert_resumes_nothing(&world, &["REX_BLOCK=another", shell]);
        assert_resumes_nothing(&world, &["REX_BLOCK=a/1 $x", "sh", "-c", "$0; exit", shell]);
        let pane = world.pane(&["REX_BLOCK=a/1 $x", shell]);
        pane.wait_for("from before");
        session = world.idle_session("api");
        pane.enter(&format!("typed in {shell}"));
        pane.wait_for(&format!("echo: typed in {shell}"));
        assert!(!world.model().last_body()["tools"].to_string().contains("\"bash\""));
        panes.push(pane);
    }
    panes[2].press("C-d");
    until("restore to forget it", || world.lost_sessions().is_empty());
    assert_resumes_nothing(&world, &["REX_BLOCK=a/1 $x", "bash"]);
}

#[test]
fn bashs_other_prompt_hooks_go_on_working() {
    let world = world_with_start_files();
    let pane = world.pane(&["bash"]);
    pane.wait_for("ready>");
    pane.enter("true");
    until("a second prompt", || pane.screen().matches("ready>").count() == 2);
    assert_eq!(pane.screen().matches("hooked").count(), 2, "{}", pane.screen());
}

#[test]
fn an_id_that_other_terminals_have_too_resumes_nothing() {
    let world = world_with_start_files();
    world.config("[window]\nresume_by = ['TMUX_PANE']\n");
    world.pix(&["doctor"]).stdout.contains("TMUX_PANE is reused").then_some(()).unwrap();
    world.config("[window]\nresume_by = ['MY_TAB', 'REX_BLOCK']\n");

    // This tmux was started in a block, and hands that block's id to all of its panes.
    let mut server = world.command("tmux");
    Running::start(server.env("REX_BLOCK", "outer").args(["new-session", "-d", "sleep", "600"]), b"")
        .finish()
        .ok();
    let sessions = ["one", "two"].map(|name| start_pi(&world, "MY_TAB=same", name));
    let claim = world.home.join(".local/state/pix/terminals/MY_TAB=same");
    until("the second claim", || json_lines(&claim).first().is_some_and(|claim| claim["is_shared"] == true));
    assert_eq!(world.names_in(".local/state/pix/terminals"), ["MY_TAB=same"]);
    sessions.iter().for_each(|(pane, _)| signal(pane.pid, Signal::KILL));
    assert_eq!(world.lost_sessions(), ["one", "two"]);
    assert_resumes_nothing(&world, &["MY_TAB=same", "bash"]);

    let (_pane, own) = start_pi(&world, "MY_TAB=own", "own");
    until("its claim", || claim.with_file_name("MY_TAB=own").exists());
    world.kill_pi_and_host(&own);
    let _shell = world.pane(&["MY_TAB=own", "bash"]);
    assert_eq!(world.idle_session("own")["id"], own["id"]);
}
