//! `pix shell-init`: at a new shell's first prompt, resumes the session that a restart cut off in that terminal.

use super::context::Cli;
use crate::base::binary;
use crate::base::config::Config;
use crate::base::error::{Kind, Result};
use crate::state::live::record;
use crate::ui;
use crate::window::resume_claim::TerminalId;

pub const SHELLS: [&str; 3] = ["bash", "zsh", "fish"];

/// The script starts pix again only if a session has claimed the terminal's id.
pub fn print(cli: &Cli, shell: &str) -> Result<()> {
    let script = match shell {
        "bash" => include_str!("shell_init/pix.bash"),
        "zsh" => include_str!("shell_init/pix.zsh"),
        _ => include_str!("shell_init/pix.fish"),
    };
    // A mistake in config.toml must not break each new shell. Every other command reports it.
    let variables = Config::load(cli.paths()).unwrap_or_default().window.resume_by;
    let quoted = |path: std::path::PathBuf| match shell {
        "fish" => format!("'{}'", path.to_string_lossy().replace('\\', r"\\").replace('\'', r"\'")),
        _ => format!("'{}'", path.to_string_lossy().replace('\'', r"'\''")),
    };
    let filled = |line: &str| match line.trim_start().split([' ', '=']).find(|word| word.starts_with('@')) {
        Some(blank @ "@VARIABLES@") => line.replace(blank, &variables.join(" ")),
        Some(blank @ "@CLAIMS@") => line.replace(blank, &quoted(cli.paths().terminals())),
        Some(blank @ "@PIX@") => line.replace(blank, &quoted(binary::own(cli.paths()))),
        _ => line.to_owned(),
    };
    let code = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    ui::print(&code.map(filled).collect::<Vec<_>>().join("\n"));
    Ok(())
}

/// What the script runs.
pub fn resume(cli: &Cli) -> Result<()> {
    let (paths, shell) = (cli.paths(), std::os::unix::process::parent_id());
    let terminals = TerminalId::all(paths, &Config::load(paths).unwrap_or_default());
    let session = terminals.iter().find_map(|terminal| terminal.take(shell));
    let Some(session) = session.filter(|session| record::of_session(&paths.live(), session).is_empty())
    else {
        return Ok(());
    };
    match cli.shell()?.run_command("restore", &["--here".into(), "--".into(), session.0]) {
        // It has been given up with `pix restore --forget`, or quit somewhere else.
        Err(error) if error.kind == Kind::Target => Ok(()),
        outcome => outcome,
    }
}
