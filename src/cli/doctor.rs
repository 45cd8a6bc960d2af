//! `pix doctor`: checks each part of the set-up, with advice for what is wrong.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use super::context::Cli;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::pi::bridge::install::{self, Manifest};
use crate::state::db;
use crate::state::live::record;
use crate::ui;
use crate::ui::check::Check;

const TESTED_PI: [u32; 2] = [1, 10];

pub fn run(cli: &Cli) -> Result<()> {
    let (paths, shell) = (cli.paths(), cli.shell()?.afresh());
    let mut checks = vec![pi(), bridge(paths), tmux(), folders(paths), sessions(paths)];
    checks.extend(config(paths, shell.config_problems()));
    checks.extend(shell.checks()?);
    ui::check::conclude(&checks, cli.wants_json)
}

fn version_of(program: &str, flag: &str) -> io::Result<String> {
    let output = Command::new(program).arg(flag).stdin(Stdio::null()).output()?;
    let said = if output.stdout.is_empty() { &output.stderr } else { &output.stdout };
    let said = String::from_utf8_lossy(said).trim().lines().last().unwrap_or_default().to_owned();
    if output.status.success() { Ok(said) } else { Err(io::Error::other(said)) }
}

fn pi() -> Check {
    let advice = "With Node 22.19 or newer, run: npm install -g @earendil-works/pi-coding-agent";
    match version_of("pi", "--version") {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Check::error("pi", "not found on PATH", advice)
        }
        Err(error) => Check::error("pi", format!("does not run: {error}"), advice),
        Ok(version) if version.split('.').map_while(|part| part.parse::<u32>().ok()).lt(TESTED_PI) => {
            Check::warning(
                "pi",
                format!("{version} is older than 1.10, which some commands need"),
                "Run `pi update`.",
            )
        }
        Ok(version) => Check::ok("pi", version),
    }
}

fn bridge(paths: &Paths) -> Check {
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
        Some(_) if env::var_os("PIX_DISABLE").is_some_and(|value| value == "1") => {
            Check::warning("bridge", "turned off by PIX_DISABLE=1", "Unset it before starting Pi.")
        }
        Some(_) => Check::ok("bridge", place),
    }
}

fn tmux() -> Check {
    match version_of("tmux", "-V") {
        Ok(version) => Check::ok("tmux", version.trim_start_matches("tmux ")),
        Err(_) => Check::warning(
            "tmux",
            "not found, or does not run",
            "Install tmux for sessions in the background.",
        ),
    }
}

fn folders(paths: &Paths) -> Check {
    match files::check_private(&paths.live()).and_then(|()| db::open(paths)) {
        Ok(_) => Check::ok("folders", format!("state in {}", paths.abbreviate(&paths.state))),
        Err(error) => Check::from_error("folders", error),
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

fn sessions(paths: &Paths) -> Check {
    let records = record::read_all(&paths.live());
    let outdated =
        records.iter().map(|(_, record)| record).filter(|record| record.version != crate::base::VERSION);
    match outdated.map(|record| record.session.label()).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => Check::ok("sessions", format!("{} running", records.len())),
        names => {
            Check::warning("sessions", format!("another version of pix serves {names}"), "Run /reload there.")
        }
    }
}
