//! Work that goes on while nobody looks: the queue, backlogs, providers' limits, and the report.

mod backlog;
mod faults;
mod providers;
mod queue;
mod resources;

use serde_json::Value;

use crate::world::*;

impl World {
    #[track_caller]
    fn wait_for_phase(&self, label: &str, phase: &str) -> Value {
        let what = format!("{label} to be {phase}");
        eventually(&what, || Some(self.json(&["delegations", label])).filter(|one| one["phase"] == phase))
    }

    /// Each as `label phase`, in the order in which they were asked for.
    fn phases(&self) -> String {
        let line = |one: &Value| format!("{} {}", text(&one["label"]), text(&one["phase"]));
        self.json(&["delegations", "--all"])
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn files_on_main(&self) -> String {
        self.git(&["ls-tree", "--name-only", "main"]).replace('\n', " ")
    }

    /// Scripts for the prompts that begin with these words.
    fn script_replies(&self, replies: Value) {
        self.write(".pi/agent/replies.json", &replies.to_string());
    }

    /// As at a reboot. They are stopped first, so that none can react to another's death.
    fn kill_everything(&self) {
        let agents = self.sessions().iter().map(pid_of).collect::<Vec<_>>();
        let pids: Vec<_> = own_processes(&self.home).into_iter().map(|(pid, _)| pid).chain(agents).collect();
        for which in [rustix::process::Signal::STOP, rustix::process::Signal::KILL] {
            pids.iter().for_each(|pid| signal(*pid, which));
        }
        until("their end", || !pids.iter().any(|pid| is_alive(*pid)));
    }
}

/// A list item whose task is that script.
fn item(label: &str, keys: &str, script: &str) -> String {
    let lines = script.lines().chain(keys.split_terminator(';')).collect::<Vec<_>>();
    format!("- [ ] {}\n  label: {label}\n", lines.join("\n  "))
}
