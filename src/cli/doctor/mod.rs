//! `pix doctor`: checks each part of the set-up, with advice for what is wrong.

mod confinement;
mod folders;
mod harnesses;
mod pi;
mod running;
mod window;

use std::env;
use std::path::Path;

use tokio::task::LocalSet;

use super::context::Cli;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::signals;
use crate::harness::installed;
use crate::harness::pi::bridge::install::{self, Manifest};
use crate::ui;
use crate::ui::check::Check;

pub fn run(cli: &Cli) -> Result<()> {
    let (paths, shell) = (cli.paths(), cli.shell()?.afresh());
    let layers = shell.plugins().layers();
    let (pi, sessions, windows) =
        signals::run_until_signal(LocalSet::new().run_until(async {
            tokio::join!(pi::check(paths), running::check(paths), window::check(&layers))
        }))?;
    let mut checks = vec![pi.version, bridge(paths, pi.loads_bridge)];
    checks.extend(harnesses::check(paths));
    checks.extend(confinement::check(paths, &shell));
    checks.extend(windows);
    checks.push(folders::check(paths));
    checks.extend(sessions);
    checks.extend(config(paths, shell.config_problems()));
    checks.extend(shell.checks()?);
    ui::check::conclude(&checks, cli.wants_json)
}

fn bridge(paths: &Paths, is_loaded: bool) -> Check {
    let (folder, advice) = (paths.bridge(), "Run `pix install`, then /reload in open sessions.");
    let place = paths.abbreviate(&folder);
    let real = |path: &Path| path.canonicalize().ok();
    match Manifest::read(&folder) {
        None => Check::error("bridge", format!("not installed in {place}"), advice),
        Some(Manifest { binary, .. }) if !binary.exists() => {
            Check::error("bridge", format!("it starts {}, which is gone", binary.display()), advice)
        }
        Some(Manifest { binary, .. })
            if real(&binary) != env::current_exe().ok().and_then(|own| real(&own)) =>
        {
            Check::warning("bridge", format!("it starts another pix, {}", binary.display()), advice)
        }
        Some(_) if !install::is_current(&folder) => {
            Check::error("bridge", format!("{place} is outdated or edited"), advice)
        }
        Some(_) if !is_loaded => Check::error(
            "bridge",
            format!("Pi's settings switch {place} off"),
            "Switch it on with `pi config`.",
        ),
        Some(_) if installed::is_disabled() => {
            Check::warning("bridge", "turned off by PIX_DISABLE=1", "Unset it before starting Pi.")
        }
        Some(_) => Check::ok("bridge", place),
    }
}

fn config(paths: &Paths, problems: Vec<Error>) -> Vec<Check> {
    let place = paths.abbreviate(&paths.config_file());
    match problems.is_empty() {
        true if paths.config_file().exists() => vec![Check::ok("config", place)],
        true => vec![Check::ok("config", format!("defaults; there is no {place}"))],
        false => problems.into_iter().map(|problem| Check::from_error("config", problem)).collect(),
    }
}
