//! Shell completion. The shell's script asks pix each time, so it need not change with plugins and sessions.

use super::context::Cli;
use super::core;
use crate::base::error::Result;
use crate::plugin::command::complete::Candidate;
use crate::{plugin, ui};

pub fn print_script(shell: &str) -> Result<()> {
    ui::print(match shell {
        "bash" => include_str!("completions/pix.bash"),
        "zsh" => include_str!("completions/pix.zsh"),
        _ => include_str!("completions/pix.fish"),
    });
    Ok(())
}

/// Prints a line for each candidate: its value, a tab and its description.
pub fn complete(cli: &Cli, words: &[String]) -> Result<()> {
    match words {
        [flag, rest @ ..] if flag == "--json" && !rest.is_empty() => return complete(cli, rest),
        [flag, _, rest @ ..] if flag == "--host" && !rest.is_empty() => return complete(cli, rest),
        _ => {}
    }
    let shell = cli.shell()?.quietly();
    let mut candidates = shell.complete(&core::specs(), words)?;
    let plain: Vec<_> = words.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    let names = match plain[..] {
        ["run", _] => plugin::script_names(cli.paths()),
        ["plugin", "check" | "dev", _] => shell.listings().into_iter().map(|listing| listing.name).collect(),
        _ => Vec::new(),
    };
    let fitting = names.into_iter().filter(|name| words.last().is_some_and(|typed| name.starts_with(typed)));
    candidates.extend(fitting.map(|name| Candidate::new(name, "")));
    ui::print(
        &candidates.iter().map(|one| format!("{}\t{}\n", one.value, one.description)).collect::<String>(),
    );
    Ok(())
}
