//! `pix host …`: the processes that pix starts for itself. No person types these, and the help does not show them.

use super::context::Cli;
use super::{attended, hook, mcp, run};
use crate::base::config::Config;
use crate::base::error::{Context, Error, Result};
use crate::base::{log, signals};
use crate::client::sessions::catalog::Catalog;
use crate::client::{launch, ssh};
use crate::lua::testing;
use crate::work::backlog;
use crate::work::runner::{self, worker};
use crate::{host, ui};

pub fn run(cli: &Cli, words: &[String]) -> Result<()> {
    let paths = cli.paths();
    let Some((role, rest)) = words.split_first() else { return host::lifecycle::run(paths.clone()) };
    match (role.as_str(), rest) {
        ("--attend", [session]) => host::attendant::lifecycle::run(paths.clone(), session),
        ("--attended", [session, program, args @ ..]) => attended::start(cli, session, program, args),
        ("--hook", [name]) => hook::run(cli, name),
        ("--tool", []) => mcp::worker::serve(&cli.directory),
        ("--launch", [file]) => launch::file::run(paths, file.as_ref()),
        ("--relay", more) => ssh::serve::relay(paths, more == ["--pulse"]),
        ("--keep", []) => keep(cli),
        ("--runner", []) => runner::run(paths.clone()),
        ("--worker", [task]) => work(cli, task),
        ("--workflow", [name, more @ ..]) => run::resume(cli, name, more == ["--detached"]),
        ("--backlog", [id]) => signals::run_briefly(backlog::keep(paths, id))?,
        ("--test", [order]) => testing::run(cli.directory.clone(), order.as_ref()),
        ("--flags-setting", []) => {
            let is_off = Config::load(paths)?.session_control.flags == Some(false);
            ui::print(if is_off { "off" } else { "on" });
            Ok(())
        }
        _ => Err(no_command("host")),
    }
}

/// For a name that pix keeps from plugins, and has no command for.
pub fn no_command(name: &str) -> Error {
    Error::usage(format!("there is no command `{name}`")).hint("`pix help --all` lists the commands.")
}

fn keep(cli: &Cli) -> Result<()> {
    log::to_file(cli.paths().log(), "keeper");
    // With a config that cannot be read, the default would overrule a user who has turned the copies off.
    let keeping = Config::load(cli.paths())
        .and_then(|config| signals::run_briefly(Catalog::new(cli.directory.clone(), &config, false).keep())?);
    keeping
        .unwrap_or_else(|failure| vec![failure.message])
        .iter()
        .for_each(|problem| tracing::warn!("{problem}"));
    Ok(())
}

fn work(cli: &Cli, task: &str) -> Result<()> {
    log::to_file(cli.paths().log(), "runner");
    let task = serde_json::from_str(task).context(|| "cannot read the task".into())?;
    let outcome = cli.shell().and_then(|shell| shell.work_on(&task));
    outcome.inspect_err(|error| ui::write(format!("{}{}", worker::FAILURE_MARK, error.explain()).as_bytes()))
}
