//! Confinement on macOS, through `sandbox-exec`. In its profile, the last rule that matches decides.

use super::rules::Confinement;

#[cfg(not(target_os = "linux"))]
pub const MECHANISM: &str = "sandbox-exec";
#[cfg(not(target_os = "linux"))]
const PROGRAM: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub fn check_support() -> crate::base::error::Result<()> {
    match std::path::Path::new(PROGRAM).exists() {
        true => Ok(()),
        false => Err(crate::base::error::Error::failed(format!("this system lacks {PROGRAM}"))),
    }
}

/// Returns the command that runs the program confined.
#[cfg(not(target_os = "linux"))]
pub fn confine(
    confinement: &Confinement,
    program: &str,
) -> crate::base::error::Result<std::process::Command> {
    // A sandbox cannot be started inside another. Claude Code's sets this variable, and confines the shell already.
    if std::env::var_os("SANDBOX_RUNTIME").is_some() {
        return Ok(std::process::Command::new(program));
    }
    let mut command = std::process::Command::new(PROGRAM);
    command.args(arguments(confinement)).arg(program);
    Ok(command)
}

/// Paths go in as parameters, so that none is ever read as part of the profile.
fn arguments(confinement: &Confinement) -> Vec<String> {
    let allowed = confinement.writable.iter().map(|path| (path, "allow"));
    let mut rules: Vec<_> = allowed.chain(confinement.protected.iter().map(|path| (path, "deny"))).collect();
    rules.sort_by_key(|(path, _)| path.components().count());
    let (mut profile, mut words) = ("(version 1)(allow default)(deny file-write*)".to_owned(), Vec::new());
    for (number, (path, verdict)) in rules.iter().enumerate() {
        profile += &format!(r#"({verdict} file-write* (subpath (param "P{number}")))"#);
        words.extend(["-D".into(), format!("P{number}={}", path.display())]);
    }
    [words, vec!["-p".into(), profile]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_path_comes_last_and_stays_out_of_the_profile() {
        let writable = vec!["/a/\"b\"/.git".into(), "/".into()];
        let words = arguments(&Confinement {
            writable,
            protected: vec!["/a/\"b\"".into()],
            ..Confinement::default()
        });
        assert_eq!(words[..7], ["-D", "P0=/", "-D", "P1=/a/\"b\"", "-D", "P2=/a/\"b\"/.git", "-p"]);
        assert!(words[7].ends_with(
            r#"(deny file-write* (subpath (param "P1")))(allow file-write* (subpath (param "P2")))"#
        ));
    }
}
