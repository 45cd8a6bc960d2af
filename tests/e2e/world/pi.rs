//! Real Pi: in a tmux pane as people use it, or in RPC mode where the screen does not matter.

use std::cell::Cell;
use std::io::Write;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Outcome, Running, World, eventually, is_alive, signal, until};

impl World {
    /// A named session in RPC mode, once it is idle.
    pub fn rpc(&self, name: &str, args: &[&str]) -> Rpc {
        let mut pi = self.rpc_unlisted(&[&["--name", name], args].concat());
        pi.session = self.idle_session_of(pi.process.child.id());
        pi
    }

    /// Resumes a session in RPC mode, and waits until it has dealt with its mail.
    pub fn resume(&self, session: &Value) -> Rpc {
        let mut pi = self.rpc_unlisted(&["--session", session["file"].as_str().unwrap()]);
        pi.session = self.idle_session_of(pi.process.child.id());
        pi
    }

    /// Does not wait for pix.
    pub fn rpc_unlisted(&self, args: &[&str]) -> Rpc {
        self.model();
        let process = Running::open(self.command("pi").args(["--mode", "rpc"]).args(args));
        Rpc { process, session: Value::Null, last_id: Cell::new(0) }
    }

    /// `pix rpc`, once it is attached.
    pub fn client(&self, target: &str) -> Rpc {
        let process = Running::open(self.command("pix").args(["rpc", target]));
        let client = Rpc { process, session: Value::Null, last_id: Cell::new(0) };
        client.call(json!({ "type": "get_state" }));
        client
    }

    pub fn start_pi(&self, args: &[&str]) -> Running {
        self.model();
        Running::start(self.command("pi").args(args), b"")
    }

    /// A named session on a terminal, once it is idle.
    pub fn tui(&self, name: &str, args: &[&str]) -> Pane<'_> {
        self.model();
        let mut pane = self.pane(&[&["pi", "--name", name], args].concat());
        pane.session = self.idle_session_of(pane.pid);
        pane
    }

    /// Any program, in a pane of 100 by 40 that stays when it ends.
    pub fn pane(&self, argv: &[&str]) -> Pane<'_> {
        // Not in .tmux.conf, which a server that pix has started earlier would not read again.
        let keys = ["set", "-s", "extended-keys", "on", ";", "set", "-s", "escape-time", "0", ";"];
        let new =
            ["new-session", "-d", "-x", "100", "-y", "40", "-P", "-F", "#{pane_id} #{pane_pid}", "--", "env"];
        let stay = [";", "set", "-p", "remain-on-exit", "on"];
        let created = self.tmux(&[&keys[..], &new, argv, &stay].concat()).ok();
        let (id, pid) = created.split_once(' ').unwrap();
        Pane { world: self, id: id.into(), pid: pid.parse().unwrap(), session: Value::Null }
    }

    /// The pane that pix has opened for a session.
    pub fn pane_of(&self, session: &Value) -> Pane<'_> {
        let id = super::text(&session["terminal"]["tmux_pane"]);
        Pane { world: self, id, pid: super::pid_of(session), session: session.clone() }
    }

    /// A server that has lost its last pane drops clients until it has ended, without running their commands.
    pub fn tmux(&self, args: &[&str]) -> Outcome {
        let was_dropped = |outcome: &Outcome| {
            ["server exited", "lost server"].iter().any(|said| outcome.stderr.starts_with(said))
        };
        let ask = || Running::start(self.command("tmux").args(args), b"").finish();
        eventually("a tmux server to end", || Some(ask()).filter(|outcome| !was_dropped(outcome)))
    }

    #[track_caller]
    pub fn idle_session_of(&self, pid: u32) -> Value {
        let is_it = |session: &Value| session["pid"] == pid && session["status"] == "idle";
        // Asking pix all through Pi's start would cost half as much as that start.
        until("Pi's host to start", || self.records().iter().any(|record| record["session"]["pid"] == pid));
        eventually("Pi to be listed as idle", || self.sessions().into_iter().find(is_it))
    }
}

pub struct Rpc {
    pub process: Running,
    /// As it was listed at the start.
    pub session: Value,
    last_id: Cell<u32>,
}

impl Rpc {
    /// Every line on Pi's stdout must be JSON.
    pub fn output(&self) -> Vec<Value> {
        let text = self.process.stdout.text();
        let whole_lines = &text[..text.rfind('\n').unwrap_or(0)];
        whole_lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn write(&self, record: &Value) {
        writeln!(self.process.child.stdin.as_ref().unwrap(), "{record}").unwrap();
    }

    #[track_caller]
    pub fn call(&self, mut command: Value) -> Value {
        self.last_id.update(|id| id + 1);
        command["id"] = self.last_id.get().to_string().into();
        self.write(&command);
        let is_it = |record: &Value| record["type"] == "response" && record["id"] == command["id"];
        let mut response = eventually("Pi's response", || self.output().into_iter().find(is_it));
        assert_eq!(response["success"], true, "{response}");
        response["data"].take()
    }

    /// Runs a prompt without pix, and returns the answer.
    pub fn prompt(&self, message: &str) -> Value {
        let settled = || self.output().iter().filter(|event| event["type"] == "agent_settled").count();
        let before = settled();
        self.call(json!({ "type": "prompt", "message": message }));
        until("the run to settle", || settled() > before);
        self.call(json!({ "type": "get_last_assistant_text" }))["text"].take()
    }

    pub fn notices(&self) -> Vec<String> {
        let notices = self.output().into_iter().filter(|record| record["method"] == "notify");
        notices.map(|notice| super::text(&notice["message"])).collect()
    }

    #[track_caller]
    pub fn wait_for_notice(&self, part: &str) -> String {
        eventually(part, || self.notices().into_iter().find(|notice| notice.contains(part)))
    }

    pub fn quit(self) {
        self.process.finish().ok();
    }
}

pub struct Pane<'a> {
    world: &'a World,
    pub id: String,
    pub pid: u32,
    /// As it was listed at the start.
    pub session: Value,
}

impl Pane<'_> {
    pub fn screen(&self) -> String {
        self.world.tmux(&["capture-pane", "-p", "-J", "-S", "-50", "-t", &self.id]).ok()
    }

    pub fn with_colours(&self) -> String {
        self.world.tmux(&["capture-pane", "-p", "-e", "-S", "-50", "-t", &self.id]).ok()
    }

    pub fn press(&self, key: &str) {
        self.world.tmux(&["send-keys", "-t", &self.id, key]).ok();
    }

    pub fn type_text(&self, text: &str) {
        self.world.tmux(&["send-keys", "-t", &self.id, "-l", "--", text]).ok();
    }

    /// Types a line, and Enter once it shows.
    pub fn enter(&self, line: &str) {
        let before = self.screen();
        self.type_text(line);
        until("the typed line", || self.screen() != before && self.screen().contains(line));
        self.press("Enter");
    }

    #[track_caller]
    pub fn wait_for(&self, part: &str) -> String {
        eventually(part, || Some(self.screen()).filter(|screen| screen.contains(part)))
    }

    pub fn exit_code(&self) -> i32 {
        // tmux 3.3 can miss a pane's exit until another child of its own ends. It can miss that child's too, so nothing waits for it.
        let ask = ["run-shell", "-b", "true", ";", "display", "-p", "-t", &self.id, "#{pane_dead_status}"];
        let status = || self.world.tmux(&ask).ok();
        eventually("the pane's program to end", || status().parse().ok())
    }
}

impl Drop for Pane<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.world.tmux(&["capture-pane", "-p", "-t", &self.id]).stdout);
        }
        if self.world.tmux(&["display", "-p", "-t", &self.id, "#{pane_dead}"]).stdout.trim() == "0" {
            signal(self.pid, Signal::KILL);
            until("the pane's program to end", || !is_alive(self.pid));
        }
    }
}

/// Without what differs from one session to the next: ids, paths, times, and counts that follow from those.
pub fn normalised(value: &Value) -> Value {
    const VARYING: &str = "timestamp parentId leafId entryId sessionId sessionFile responseId toolCallId durationMs usage \
        cost tokens contextUsage tokensBefore estimatedTokensAfter firstKeptEntryId parentSession path targetId \
        wall_time_seconds";
    match value {
        Value::Array(items) => items.iter().map(normalised).collect(),
        Value::Object(fields) => {
            let is_command = value["type"] == "response" || value["type"] == "bash_execution_update";
            let varies =
                |key: &str| VARYING.split(' ').any(|name| name == key) || (key == "id" && !is_command);
            let field = |(key, value): (&String, &Value)| match varies(key) && !value.is_null() {
                true => (key.clone(), "…".into()),
                false => (key.clone(), normalised(value)),
            };
            Value::Object(fields.iter().map(field).collect())
        }
        other => other.clone(),
    }
}
