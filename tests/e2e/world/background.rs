//! Sessions that pix starts in tmux.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Outcome, Running, World, eventually, is_alive, json_lines, own_processes, signal, text, until};

pub fn pid_of(session: &Value) -> u32 {
    session["pid"].as_u64().unwrap() as u32
}

/// The script line that makes the model call a tool.
pub fn tool(name: &str, arguments: Value) -> String {
    format!("@tool {name} {arguments}")
}

pub fn shell(command: &str) -> String {
    tool("bash", json!({ "command": command }))
}

impl World {
    /// With the scripted model too.
    pub fn with_repository() -> Self {
        let world = Self::new();
        world.model();
        world.repository();
        world
    }

    /// Stores a delegation that finished long ago, with `fields` in place of the usual ones. Its label is its id.
    pub fn store_delegation(&self, label: &str, mut fields: Value) {
        let (name, at) = (format!("general-{label}"), "2020-01-01T00:00:00.000Z");
        let mut details = json!({ "id": label, "session": label, "name": name, "assignment": { "agent": "general" },
            "started_at": at, "ended_at": at, "is_started": true, "result": { "status": "done" } });
        details.as_object_mut().unwrap().append(fields.as_object_mut().unwrap());
        if !self.home.join(".local/state/pix/state.db").exists() {
            self.pix(&["delegations"]).ok();
        }
        let sql = "INSERT INTO delegations VALUES (?1, ?1, NULL, ?2, ?1, 'general', NULL, ?3 ->> 'started_at', 'done',
            0, 0, 0, 0, ?3 -> 'worktree' IS NOT NULL, ?3)";
        self.state_db().execute(sql, [label, &name, &details.to_string()]).unwrap();
    }

    /// Has a commit with `NAME-committed`, and the new file `NAME-new`. Returns its worktree.
    pub fn finished_delegate(&self, label: &str) -> PathBuf {
        let path = self.home.join(format!(".local/state/pix/worktrees/{label}/project"));
        let (folder, branch) = (path.to_str().unwrap(), format!("pix/{label}"));
        self.git(&["worktree", "add", "-b", &branch, folder]);
        let tree = json!({ "path": path, "branch": branch, "base": self.git(&["rev-parse", "HEAD"]), "target": "main",
            "repository": self.home.join("project") });
        self.store_delegation(label, json!({ "worktree": tree }));
        self.commit(&path, &format!("{label}-committed"), "committed\n");
        fs::write(path.join(format!("{label}-new")), "new\n").unwrap();
        path
    }

    pub fn commit(&self, checkout: &Path, file: &str, content: &str) {
        fs::write(checkout.join(file), content).unwrap();
        for args in [&["add", file][..], &["commit", "-m", file]] {
            self.git(&[&["-C", checkout.to_str().unwrap()], args].concat());
        }
    }

    /// As Pi's bash tool would run it in that session.
    pub fn start_inside(&self, session: &Value, args: &[&str]) -> Running {
        let mut command = self.command("pix");
        command.env("PI_SESSION_ID", text(&session["id"])).current_dir(text(&session["cwd"]));
        Running::start(command.args(args), b"")
    }

    pub fn pix_inside(&self, session: &Value, args: &[&str]) -> Outcome {
        self.start_inside(session, args).finish()
    }

    pub fn agent(&self, file: &str, content: &str) {
        self.write(&format!(".pi/agent/agents/{file}"), content);
    }

    /// A delegate of `parent` that is in its run until the model releases `key`, which is its label too.
    pub fn stalled_delegate(&self, parent: &Value, key: &str, flags: &[&str]) -> Value {
        let task = format!("@stall {key}\n@say done {key}");
        let args = [&["--json", "delegate", "general", &task, "--label", key], flags].concat();
        let delegation = self.pix_inside(parent, &args).json();
        self.model().wait_for_stall(key);
        self.session(&text(&delegation["id"]))
    }

    #[track_caller]
    pub fn wait_for_delegation(&self, id: &str, state: &str) -> Value {
        eventually(state, || {
            Some(self.json(&["delegation_status", id])).filter(|found| found["state"] == state)
        })
    }

    /// The names of the windows whose program runs.
    pub fn windows(&self) -> Vec<String> {
        let listed = self.tmux(&["list-windows", "-a", "-F", "#{?pane_dead,,#{window_name}}"]).stdout;
        listed.lines().filter(|name| !name.is_empty()).map(Into::into).collect()
    }

    pub fn host_of(&self, session: &Value) -> u32 {
        let is_it = |pid: &u32| {
            let record = json_lines(&self.home.join(format!(".local/state/pix/live/{pid}.json")));
            record.first().is_some_and(|record| record["session"]["id"] == session["id"])
        };
        eventually("its host", || self.host_pids().into_iter().find(is_it))
    }

    /// So that neither can report on the other.
    pub fn kill_pi_and_host(&self, session: &Value) {
        let pids = [self.host_of(session), pid_of(session)];
        pids.iter().for_each(|pid| signal(*pid, Signal::STOP));
        pids.iter().for_each(|pid| signal(*pid, Signal::KILL));
        until("both to end", || !pids.iter().any(|pid| is_alive(*pid)));
    }

    /// A session with one exchange, whose Pi has quit.
    pub fn closed_session(&self, name: &str) -> Value {
        let pi = self.rpc(name, &[]);
        self.ask(&text(&pi.session["id"]), "first");
        let session = pi.session.clone();
        pi.quit();
        session
    }

    #[track_caller]
    pub fn wait_for_phase(&self, label: &str, phase: &str) -> Value {
        let what = format!("{label} to be {phase}");
        eventually(&what, || Some(self.json(&["delegations", label])).filter(|one| one["phase"] == phase))
    }

    /// Scripts for the prompts that begin with these words.
    pub fn script_replies(&self, replies: Value) {
        self.write(".pi/agent/replies.json", &replies.to_string());
    }

    /// As at a reboot. They are stopped first, so that none can react to another's death.
    pub fn kill_everything(&self) {
        let agents = self.sessions().iter().map(pid_of).collect::<Vec<_>>();
        let pids: Vec<_> = own_processes(&self.home).into_iter().map(|(pid, _)| pid).chain(agents).collect();
        for which in [Signal::STOP, Signal::KILL] {
            pids.iter().for_each(|pid| signal(*pid, which));
        }
        until("their end", || !pids.iter().any(|pid| is_alive(*pid)));
    }

    /// Makes the project a repository with one commit.
    pub fn repository(&self) {
        self.write(
            ".gitconfig",
            "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        self.write("project/sub/file", "one\n");
        self.write("project/.gitignore", "ignored\n");
        for args in [&["init"][..], &["add", "."], &["commit", "-m", "first"]] {
            self.git(args);
        }
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Running::start(self.command("git").args(args), b"").finish().ok()
    }

    pub fn trust(&self, folder: &str) {
        let path = self.home.join(folder).to_string_lossy().into_owned();
        fs::write(self.home.join(".pi/agent/trust.json"), json!({ path: true }).to_string()).unwrap();
    }
}
