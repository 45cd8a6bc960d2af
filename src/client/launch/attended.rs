//! Starts a harness that has no bridge, with an attendant beside it.

use std::process::Command;

use serde_json::json;
use tokio::task::LocalSet;

use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{binary, log, signals};
use crate::client::attendant;
use crate::client::budget::TERMS_VARIABLE;
use crate::harness::live::{AttendedSession, Program};
use crate::window::environment::{CARRIED_VARIABLE, PARENT_VARIABLE, WINDOW_VARIABLE};

/// `argv` as the window is to run it.
pub fn wrapped(paths: &Paths, attended: &AttendedSession, argv: Vec<String>) -> Vec<String> {
    let pix = binary::own(paths).to_string_lossy().into_owned();
    [pix, "host".into(), "--attended".into(), json!(attended).to_string()].into_iter().chain(argv).collect()
}

/// Starts the attendant, and runs the program. Returns only with an error.
pub fn run(
    paths: &Paths,
    attended: AttendedSession,
    program: &dyn Program,
    (name, args): (&str, &[String]),
    variables: Vec<(String, String)>,
) -> Result<()> {
    let attended = AttendedSession {
        launched: Some(Process::own()?),
        args: args.to_vec(),
        is_opening: true,
        ..attended
    };
    attendant::ensure_with_standby(paths, &attended)?;
    let mut command = Command::new(name);
    command.args(args).envs(variables);
    // Only the attendant needs these.
    for variable in [PARENT_VARIABLE, TERMS_VARIABLE, WINDOW_VARIABLE, CARRIED_VARIABLE] {
        command.env_remove(variable);
    }
    let found = |other| attendant::start_if_missing(paths, &other).unwrap_or_else(log::failure);
    let running = program.run_in_window(paths, &attended, command, &found);
    signals::exit_with(signals::run_briefly(LocalSet::new().run_until(running))??)
}
