//! Claude Code and Codex in tmux, with pix installed in them.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Pane, World, eventually, signal, tool, until};

/// A script's line that has Codex run a command.
pub fn codex_command(arguments: Value) -> String {
    tool("exec", format!("text((await tools.exec_command({arguments})).output)").into())
}

impl Pane<'_> {
    /// Enters a slash command, and again if the program has refused it during a run.
    pub fn command(&self, line: &str, has_worked: impl Fn() -> bool) {
        let refusals = || self.screen().matches("while a task is in progress").count();
        loop {
            let before = refusals();
            self.enter(line);
            until(line, || has_worked() || refusals() > before);
            if has_worked() {
                return;
            }
        }
    }

    /// Presses `key` until the dialog with these words has gone, because a dialog ignores keys at first.
    pub fn choose(&self, key: &str, words: &str) {
        self.wait_for(words);
        until("the dialog to take the key", || {
            let is_asking = self.screen().contains(words);
            is_asking.then(|| self.press(key));
            !is_asking
        });
    }

    pub fn rewind_claude(&self) {
        self.enter("/rewind");
        self.wait_for("(current)");
        self.press("Up");
        until("the last prompt to be chosen", || !self.screen().contains("❯ (current)"));
        self.press("Enter");
        self.choose("1", "Restore conversation");
        self.press("C-u");
    }

    /// Takes the last prompt back, as a person does in an idle Codex.
    pub fn rewind_codex(&self) {
        let rewinds = || self.screen().matches("reverted").count();
        let before = rewinds();
        self.press("Escape");
        self.wait_for("again to edit");
        self.press("Escape");
        self.wait_for("rewind");
        self.press("Enter");
        until("the rewind", || rewinds() > before);
        self.press("C-c");
    }
}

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
        world.write(
            ".claude.json",
            &json!({ "hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true, "projects": trust })
                .to_string(),
        );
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

    /// Has pix start it, and returns its pane.
    pub fn spawned(&self, harness: &str, name: &str, flags: &[&str]) -> Pane<'_> {
        self.pane_of(&self.json(&[&["spawn", "--harness", harness, "--name", name, "--"], flags].concat()))
    }

    pub fn add_to_codex_config(&self, lines: &str) {
        let config = self.home.join(".codex/config.toml");
        fs::write(&config, format!("{}\n{lines}\n", fs::read_to_string(&config).unwrap())).unwrap();
    }

    /// The session that a person has gone on to from this one.
    pub fn successor_of(&self, earlier: &Value) -> Value {
        let is_new = |sessions: &Vec<Value>| matches!(&sessions[..], [only] if only["id"] != earlier["id"]);
        eventually("the new session to replace the old", || Some(self.sessions()).filter(is_new)).remove(0)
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
