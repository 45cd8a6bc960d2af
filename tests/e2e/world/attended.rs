//! Claude Code and Codex in tmux, with pix installed in them.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Pane, World, eventually, signal, until};

impl World {
    /// From here on, every program of this world can start Claude Code and Codex on the scripted model.
    pub fn with_others(harnesses: &[&str]) -> Self {
        let mut world = Self::new();
        let variables = world.with_codex("env");
        let own = |(name, value): (&std::ffi::OsStr, Option<&std::ffi::OsStr>)| {
            (name.into(), value.unwrap().into())
        };
        world.variables = variables.get_envs().map(own).collect();
        let trust =
            json!({ world.home.join("project").to_str().unwrap(): { "hasTrustDialogAccepted": true } });
        world
            .write(".claude.json", &json!({ "hasCompletedOnboarding": true, "projects": trust }).to_string());
        for harness in harnesses {
            world.pix(&["install", harness]).ok();
        }
        world
    }

    pub fn claude_settings(&self, settings: Value) {
        self.write(".claude/settings.json", &settings.to_string());
    }

    /// As a person starts it, once it is idle.
    pub fn other_tui(&self, argv: &[&str]) -> Pane<'_> {
        let before: Vec<_> = self.sessions().iter().map(|session| session["id"].clone()).collect();
        let mut pane = self.pane(argv);
        let is_it = |session: &Value| !before.contains(&session["id"]) && session["status"] == "idle";
        pane.session = eventually("the session to be listed", || self.sessions().into_iter().find(is_it));
        pane
    }

    pub fn attendant_of(&self, session: &Value) -> u32 {
        eventually("its attendant", || {
            let ps =
                self.command("ps").args(["-o", "ppid=", "-p", &self.host_of(session).to_string()]).output();
            String::from_utf8(ps.unwrap().stdout).unwrap().trim().parse().ok().filter(|parent| *parent > 1)
        })
    }

    #[track_caller]
    pub fn wait_for_dialog(&self, target: &str) -> Value {
        eventually("a dialog", || {
            Some(self.session(target)["dialog"].take()).filter(|dialog| dialog["kind"] == "confirm")
        })
    }

    /// The model may get a prompt before the transcript has it.
    #[track_caller]
    pub fn wait_until_delivered(&self, message: &str) {
        until("its delivery", || self.eval(&format!("pix.mail.get('{message}').state")) == "delivered");
    }

    /// It outlives its terminals, and keeps its sockets outside the home.
    pub fn end_codex_daemon(&self) {
        let folder = self.home.join(".codex/app-server-daemon");
        for name in ["daemon-updater.pid", "daemon.pid"] {
            let record = fs::read(folder.join(name))
                .ok()
                .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
            record.and_then(|record| record["pid"].as_u64()).inspect(|pid| signal(*pid as u32, Signal::KILL));
        }
        for link in ["daemon-updater.sock", "../app-server-control/app-server-control.sock"] {
            let _ = fs::read_link(folder.join(link)).and_then(fs::remove_file);
        }
    }
}
