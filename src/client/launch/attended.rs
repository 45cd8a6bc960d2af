//! Starts a harness other than Pi, with an attendant beside it.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::client::attendant;
use crate::client::budget::TERMS_VARIABLE;
use crate::harness;
use crate::harness::live::AttendedSession;
use crate::harness::pi::bridge::install;
use crate::window::environment::{PARENT_VARIABLE, WINDOW_VARIABLE};

/// `argv` as the window is to run it.
pub fn wrapped(paths: &Paths, attended: &AttendedSession, argv: Vec<String>) -> Vec<String> {
    let pix = install::own_binary(paths).to_string_lossy().into_owned();
    [pix, "host".into(), "--attended".into(), json!(attended).to_string()].into_iter().chain(argv).collect()
}

/// `pix host --attended SESSION PROGRAM...`, which becomes the program.
pub fn run(paths: &Paths, attended: &str, program: &str, args: &[String]) -> Result<()> {
    let attended: AttendedSession =
        serde_json::from_str(attended).context(|| "cannot read which session to start".into())?;
    let attended = AttendedSession { launched: Some(Process::own()?), args: args.to_vec(), ..attended };
    attendant::ensure(paths, &attended)?;
    let mut command = Command::new(program);
    // Only the attendant needs these.
    for variable in [PARENT_VARIABLE, TERMS_VARIABLE, WINDOW_VARIABLE] {
        command.env_remove(variable);
    }
    // A daemon that it starts would pass the project on to every later session.
    if harness::program_of(attended.harness).is_some_and(|program| program.traits().shares_process) {
        command.env_remove("PIX_PROJECT");
    }
    let error = command.args(args).exec();
    Err(Error::failed(format!("cannot run {program}: {error}")))
}
