//! `pix doctor`: checks each part of the set-up, with advice for what is wrong.

mod confinement;
mod folders;
mod harnesses;
mod running;
mod window;

use tokio::task::LocalSet;

use super::context::Cli;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::signals;
use crate::ui;
use crate::ui::check::Check;

pub fn run(cli: &Cli) -> Result<()> {
    let (paths, shell) = (cli.paths(), cli.shell()?.afresh());
    let layers = shell.plugins().layers();
    let (mut checks, sessions, windows) = signals::run_until_signal(LocalSet::new().run_until(async {
        tokio::join!(harnesses::check(paths), running::check(paths), window::check(&layers))
    }))?;
    checks.extend(confinement::check(paths, &shell));
    checks.extend(windows);
    checks.push(folders::check(paths));
    checks.extend(sessions);
    checks.extend(config(paths, shell.config_problems()));
    checks.extend(shell.checks()?);
    ui::check::conclude(&checks, cli.wants_json)
}

fn config(paths: &Paths, problems: Vec<Error>) -> Vec<Check> {
    let place = paths.abbreviate(&paths.config_file());
    match problems.is_empty() {
        true if paths.config_file().exists() => vec![Check::ok("config", place)],
        true => vec![Check::ok("config", format!("defaults; there is no {place}"))],
        false => problems.into_iter().map(|problem| Check::from_error("config", problem)).collect(),
    }
}
