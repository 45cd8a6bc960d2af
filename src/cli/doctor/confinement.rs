//! Says what keeps a delegate in its worktree on this machine.

use serde_json::Value;

use crate::base::confinement::{self, MECHANISM};
use crate::base::paths::Paths;
use crate::harness::{self, installed};
use crate::lua::shell::Shell;
use crate::ui::check::{Check, Health};

const NAME: &str = "confine";

pub fn check(paths: &Paths, shell: &Shell) -> Vec<Check> {
    let level = shell.setting("delegate", "confine");
    let held = match level.as_ref().and_then(Value::as_str).unwrap_or("on") {
        "off" => return vec![Check::ok(NAME, "off: a delegate can write to your checkout")],
        "files" => "Pi: only a delegate's file tools stay in its worktree, and not its shell".to_owned(),
        level => match confinement::check_support().map_err(confinement::without_shell) {
            Err(error) => return vec![Check { status: Health::Warning, ..Check::from_error(NAME, error) }],
            Ok(()) if level == "strict" => {
                format!("Pi: a delegate's file tools and shell write only in its worktree, by {MECHANISM}")
            }
            Ok(()) => {
                format!("Pi: a delegate's file tools and shell cannot change your checkout, by {MECHANISM}")
            }
        },
    };
    let others = installed::all(paths).into_iter().filter_map(|harness| {
        Some(format!("{}: {}", harness::title(harness), harness::program_of(harness)?.about_confinement()))
    });
    [held].into_iter().chain(others).map(|line| Check::ok(NAME, line)).collect()
}
