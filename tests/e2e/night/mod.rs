//! Work that goes on while nobody looks: the queue, backlogs, providers' limits, and the report.

mod backlog;
mod faults;
mod providers;
mod queue;
mod resources;

use serde_json::Value;

use crate::world::*;

impl World {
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
}

/// A list item whose task is that script.
fn item(label: &str, keys: &str, script: &str) -> String {
    let lines = script.lines().chain(keys.split_terminator(';')).collect::<Vec<_>>();
    format!("- [ ] {}\n  label: {label}\n", lines.join("\n  "))
}
