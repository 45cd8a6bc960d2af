//! Starts a harness other than Pi, with an attendant beside it.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::base::binary;
use crate::base::confinement;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::client::attendant;
use crate::client::budget::TERMS_VARIABLE;
use crate::harness;
use crate::harness::live::AttendedSession;
use crate::window::environment::{
    CARRIED_VARIABLE, OUTER_PROJECTS_VARIABLE, PARENT_VARIABLE, PROJECT_VARIABLE, WINDOW_VARIABLE,
};

/// `argv` as the window is to run it.
pub fn wrapped(paths: &Paths, attended: &AttendedSession, argv: Vec<String>) -> Vec<String> {
    let pix = binary::own(paths).to_string_lossy().into_owned();
    [pix, "host".into(), "--attended".into(), json!(attended).to_string()].into_iter().chain(argv).collect()
}

/// Starts the attendant, and becomes the program.
pub fn run(
    paths: &Paths,
    attended: AttendedSession,
    program: &str,
    args: &[String],
    variables: Vec<(String, String)>,
) -> Result<()> {
    let attended = AttendedSession { launched: Some(Process::own()?), args: args.to_vec(), ..attended };
    attendant::ensure(paths, &attended)?;
    let mut command = Command::new(program);
    // Only the attendant needs these.
    for variable in [PARENT_VARIABLE, TERMS_VARIABLE, WINDOW_VARIABLE, CARRIED_VARIABLE] {
        command.env_remove(variable);
    }
    // A daemon that it starts would pass these on to every later session.
    if harness::traits(attended.harness).shares_process {
        [PROJECT_VARIABLE, OUTER_PROJECTS_VARIABLE, confinement::VARIABLE]
            .iter()
            .for_each(|name| _ = command.env_remove(name));
    }
    let error = command.args(args).envs(variables).exec();
    Err(Error::failed(format!("cannot run {program}: {error}")))
}
