//! `pix --confined [SHELL] LINE`: becomes a shell that can write only where its session may.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use crate::base::confinement::{self, Confinement};
use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::harness;

/// Returns only with an error.
pub fn run(words: &[OsString]) -> Result<()> {
    let programs = || harness::ids().filter_map(harness::program_of);
    let (shell, line, is_exempt) = match words {
        [shell, line] => (shell.to_string_lossy().into_owned(), line, false),
        // A harness that takes only a prefix for its commands puts that before its hooks and servers too.
        [line] => (usual_shell(), line, programs().any(|program| program.is_running_own_helper())),
        _ => return Err(Error::usage(format!("{} takes a shell line", confinement::FLAG))),
    };
    let mut command = match Confinement::from_env()?.filter(|_| !is_exempt) {
        None if is_exempt => std::process::Command::new(&shell),
        None => return Err(Error::failed(format!("{} is not set", confinement::VARIABLE))),
        Some(confinement) => {
            let variables = variables_for(&confinement)?;
            let mut command = confinement::confine(&confinement, &shell)?;
            command.envs(variables);
            command
        }
    };
    Err(command.arg("-c").arg(line).exec()).context(|| format!("cannot run {shell}"))
}

fn usual_shell() -> String {
    env::var("SHELL")
        .ok()
        .filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"))
        .unwrap_or("bash".into())
}

fn variables_for(confinement: &Confinement) -> Result<Vec<(String, String)>> {
    let mut variables = confinement.variables.clone();
    let earlier: usize = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    for (number, (key, value)) in (earlier..).zip(confinement.git_settings.iter().cloned()) {
        variables.extend([
            (format!("GIT_CONFIG_KEY_{number}"), key),
            (format!("GIT_CONFIG_VALUE_{number}"), value),
        ]);
    }
    variables.push(("GIT_CONFIG_COUNT".into(), (earlier + confinement.git_settings.len()).to_string()));
    variables.push((confinement::INSIDE_VARIABLE.into(), "1".into()));
    // Nothing new can be made directly in a folder that has something protected below it.
    if !confinement.allows_all_of(&env::temp_dir()) {
        let own = env::temp_dir().join(format!("pix-{}", files::uid()));
        files::private_folder(&own).and_then(|()| files::make_folder(&own.join("confined")))?;
        variables.push(("TMPDIR".into(), own.join("confined").to_string_lossy().into_owned()));
    }
    Ok(variables)
}
