//! The window layer `kitty`, in the real terminal. On Linux it draws on a virtual display.

use rustix::process::Signal;
use serde_json::Value;

use crate::world::*;

struct Kitty<'a> {
    world: &'a World,
    socket: String,
    process: Running,
    display: Option<Running>,
}

impl<'a> Kitty<'a> {
    /// With a Pi called `parent` in its first window, and no tmux on its PATH.
    fn start(world: &'a World) -> Self {
        world.model();
        let mut kitty = world.command(world.find_program("kitty").to_str().unwrap());
        let display = cfg!(target_os = "linux").then(|| {
            let display = Running::open(world.command("Xvfb").args(["-displayfd", "1", "-nolisten", "tcp"]));
            display.stdout.wait_for("\n");
            kitty
                .env("DISPLAY", format!(":{}", display.stdout.text().trim()))
                .env("LIBGL_ALWAYS_SOFTWARE", "1");
            display
        });
        let socket = format!("unix:{}", world.binary().with_file_name("kitty.sock").display());
        let settings = "allow_remote_control socket-only\nenabled_layouts splits,stack\nupdate_check_interval 0\n\
            cursor_blink_interval 0\nrepaint_delay 200\n";
        world.write(".config/kitty/kitty.conf", settings);
        kitty.env("PATH", world.path_without_tmux(&["kitty"]));
        let process = Running::open(kitty.args(["--listen-on", &socket, "pi", "--name", "parent"]));
        Self { world, socket, process, display }
    }

    fn tabs(&self) -> Vec<Value> {
        let listing =
            Running::start(self.world.command("kitty").args(["@", "--to", &self.socket, "ls"]), b"");
        listing.finish().json()[0]["tabs"].as_array().unwrap().clone()
    }

    /// Each tab's title and number of windows, with `*` on the active one.
    fn overview(&self) -> Vec<String> {
        let line = |tab: &Value| {
            let is_active = ["is_active", "is_active_tab", "is_focused"].iter().any(|key| tab[key] == true);
            let count = tab["windows"].as_array().unwrap().len();
            format!("{}{} {count}", if is_active { "*" } else { "" }, text(&tab["title"]))
        };
        self.tabs().iter().map(line).collect()
    }
}

impl Drop for Kitty<'_> {
    /// On SIGTERM both remove their sockets and locks.
    fn drop(&mut self) {
        for program in [&mut self.process].into_iter().chain(&mut self.display) {
            program.signal(Signal::TERM);
            let _ = program.child.wait();
        }
    }
}

#[test]
fn sessions_open_in_tabs_and_splits_of_kitty() {
    let world = World::new();
    let kitty = Kitty::start(&world);
    until("its layer", || {
        world.sessions().first().is_some_and(|parent| parent["terminal"]["layer"] == "kitty")
    });
    let inside = |code: &str| world.pix(&["eval", "--in", "parent", code]);
    inside("pix.call('spawn', { name = '-a $(b)' })").ok();
    inside("pix.call('delegate', { task = '@stall beside', label = 'beside', split = 'right' })").ok();
    world.model().wait_for_stall("beside");
    assert_eq!(kitty.overview(), ["*π - parent - project 2", "π - -a $(b) - project 1"]);
    inside("pix.call('spawn', { pi_args = { '--no-such-flag' } })")
        .fails(1, "Unknown option: --no-such-flag");

    let child = world.session("-a $(b)");
    world.pix(&["delegation_close", "beside"]).ok();
    world.pix(&["focus", &text(&child["id"])]).ok();
    world.config("[plugins.title]\nenabled = true\n");
    until("the titles", || kitty.overview() == ["○ parent 1", "*○ -a $(b) 1"]);
    world.config("\n");
    until("Pi's own titles", || kitty.overview()[0] == "π - parent - project 1");

    // A tab that is closed by hand stays closed, and one that goes with kitty comes back.
    world.wait_until_restorable(&child, "kitty");
    let close = ["@", "--to", &kitty.socket, "close-tab", "--match", "index:1"];
    Running::start(world.command("kitty").args(close), b"").finish().ok();
    until("it to close", || world.host_pids().len() == 1);
    until("it to be forgotten", || world.column(&["restore", "--dry-run"], "name").is_empty());
    kitty.process.signal(Signal::KILL);
    assert_eq!(world.lost_sessions(), ["parent"]);
}

#[test]
fn without_remote_control_pix_says_what_kitty_needs_and_does_without_it() {
    let world = World::new();
    world.model();
    let in_kitty = |args: &[&str]| {
        let mut command = world.without_tmux("pix");
        Running::start(command.envs([("KITTY_WINDOW_ID", "1"), ("TERM", "xterm-kitty")]).args(args), b"")
            .finish()
    };
    assert_has(&in_kitty(&["doctor"]).stdout, "kitty needs remote control");
    let started = in_kitty(&["spawn"]);
    assert_has(&started.ok(), "without a terminal");
    assert_has(&started.stderr, "allow_remote_control");
}
