//! The command line: the few commands that Rust keeps, and the way to the plugins' commands.

mod completions;
mod context;
mod core;
mod doctor;
mod elsewhere;
mod help;
mod man;
mod plugin;
mod plugin_dev;
mod rpc;
mod setup;

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use self::context::{Cli, is_set, text};
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::waiting::Deadline;
use crate::base::{children, duration, log, signals};
use crate::client::launch;
use crate::client::sessions::catalog::Catalog;
use crate::client::sessions::{Caller, Directory};
use crate::client::ssh::{self, Machine};
use crate::plugin::command::{Args, Headline, RESERVED, Spec, ask, parser};
use crate::ui::table::Canvas;
use crate::{host, ui};

pub fn main() -> ExitCode {
    let words: Result<Vec<_>, _> = env::args_os().skip(1).map(|word| word.into_string()).collect();
    let words = words.map_err(|word| Error::usage(format!("the argument {word:?} is not UTF-8 text")));
    let (words, is_for_another_machine) = match words.as_deref() {
        Ok([host, hidden, given]) if host == "host" && hidden == "--remote" => {
            (ssh::serve::words(given), true)
        }
        _ => (words, false),
    };
    let wants_json = words.iter().flatten().take_while(|word| *word != "--").any(|word| word == "--json");
    let result = words.and_then(|words| {
        // A host has its own log, and nobody reads its stderr.
        if words != ["host"] {
            log::to_stderr().unwrap_or_else(|error| ui::warn(&error.message));
            ui::voice_waits();
        }
        let _span = tracing::debug_span!("pix").entered();
        let directory = Directory { paths: Paths::from_env()?, caller: Caller::from_env() };
        Cli { directory, wants_json, is_for_another_machine }.dispatch(&words)
    });
    children::end_all();
    let Err(error) = result else { return ExitCode::SUCCESS };
    if let Some(data) = error.data.as_ref().filter(|_| wants_json) {
        ui::print_json(data);
    }
    log::causes(&error);
    ui::report(&error);
    ExitCode::from(error.exit_code())
}

impl Cli {
    fn dispatch(&self, words: &[String]) -> Result<()> {
        let Some((name, rest)) = words.split_first() else { return self.overview(&[]) };
        let args = |words: &[String]| ask::parse(&core::spec(name), &format!("pix {name}"), words);
        match (name.as_str(), rest) {
            ("--json", _) => self.dispatch(rest),
            ("--host", [machine, rest @ ..]) => self.forward(machine, rest),
            ("--host", []) => Err(Error::usage("--host needs a machine's name")),
            (flag, _) if flag.starts_with("--host=") => self.forward(&flag["--host=".len()..], rest),
            ("help", [flag]) if flag == "--all" => {
                self.headlines().map(|all| ui::print(&help::every_command(all, Canvas::stdout())))
            }
            ("help", [name]) => self.dispatch(&[name.clone(), "--help".into()]),
            ("help", _) => self.overview(&[]),
            (flag, _) if flag.starts_with('-') => self.overview(words),
            ("install", _) => args(rest).and_then(|_| setup::install(self.paths(), self.wants_json)),
            ("uninstall", _) => args(rest).and_then(|_| setup::uninstall(self.paths(), self.wants_json)),
            ("doctor", _) => args(rest).and_then(|_| doctor::run(self)),
            ("plugin", _) => plugin::run(self, &args(rest)?),
            ("rpc", _) => self.here_or_there(&core::spec(name), rest, || self.rpc(rest)),
            ("eval", _) => self.shell()?.eval(text(&args(rest)?, "code")),
            ("run", _) => {
                // What follows the script is the script's.
                let own = rest
                    .iter()
                    .position(|word| !word.starts_with('-'))
                    .map_or(rest.len(), |script| script + 1);
                self.run(&args(&rest[..own])?, &rest[own..])
            }
            ("completions", [hidden, words @ ..]) if hidden == "--complete" => {
                completions::complete(self, words)
            }
            ("completions", _) => completions::print_script(text(&args(rest)?, "shell")),
            ("man", _) => {
                let specs = [self.shell()?.specs(), core::specs()].concat();
                man::write(
                    help::with_commands(&specs),
                    &specs,
                    text(&args(rest)?, "folder").as_ref(),
                    self.wants_json,
                )
            }
            ("host", []) => host::lifecycle::run(self.paths().clone()),
            ("host", [hidden, file]) if hidden == "--launch" => launch::file::become_pi(file.as_ref()),
            ("host", [hidden]) if hidden == "--flags-setting" => {
                ui::print(if Config::load(self.paths())?.session_control.flags == Some(false) {
                    "off"
                } else {
                    "on"
                });
                Ok(())
            }
            (reserved, _) if RESERVED.contains(&reserved) => {
                Err(Error::usage(format!("there is no command `{reserved}`"))
                    .hint("`pix --help` lists the commands."))
            }
            _ => {
                Deadline::set_for_command(timeout_in(rest));
                let shell = self.shell()?;
                self.here_or_there(&shell.spec(name)?, rest, || shell.run_command(name, rest))
            }
        }
    }

    fn here_or_there(&self, spec: &Spec, words: &[String], here: impl FnOnce() -> Result<()>) -> Result<()> {
        let may_be_there = !self.is_for_another_machine && words.iter().any(|word| word.contains(':'));
        match may_be_there.then(|| elsewhere::route(&self.directory, spec, words)).transpose()?.flatten() {
            Some((machine, words)) => self.forward(&machine, &[vec![spec.name.clone()], words].concat()),
            None => here(),
        }
    }

    fn forward(&self, name: &str, words: &[String]) -> Result<()> {
        let flags = self.wants_json.then(|| "--json".to_owned());
        let machine = Machine::new(name, &Config::load(self.paths())?.remote)?;
        std::process::exit(
            machine.forward(&flags.into_iter().chain(words.iter().cloned()).collect::<Vec<_>>())?.into(),
        )
    }

    fn rpc(&self, words: &[String]) -> Result<()> {
        let catalog =
            Catalog::new(self.directory.clone(), &Config::load(self.paths()).unwrap_or_default(), true);
        signals::run_until_signal(async {
            let args = ask::read_args(&core::spec("rpc"), "pix rpc", words, &catalog).await?;
            rpc::run(&self.directory, catalog.resolve_live(text(&args, "target")).await?).await
        })?
    }

    fn run(&self, args: &Args, words: &[String]) -> Result<()> {
        let source = crate::plugin::find_script(self.paths(), text(args, "script"))?;
        match is_set(args, "watch") {
            true => self.shell()?.watch_script(&source, words),
            false => self.shell()?.run_script(source, words),
        }
    }

    fn headlines(&self) -> Result<Vec<Headline>> {
        Ok(self.shell()?.headlines().into_iter().chain(core::specs().iter().map(Spec::headline)).collect())
    }

    /// `--help`, `--version`, and the error for any other flag before a command.
    fn overview(&self, words: &[String]) -> Result<()> {
        match help::top_level().try_get_matches_from(words) {
            Err(error) if error.use_stderr() => return Err(parser::usage_error(&error)),
            Err(version) if version.kind() == clap::error::ErrorKind::DisplayVersion => {
                ui::print(&version.to_string())
            }
            _ => ui::print(&help::overview(self.headlines()?, Canvas::stdout())),
        }
        Ok(())
    }
}

/// `--timeout` also covers loading the plugins, and only they know how to parse the command's words. So this
/// is a first look.
fn timeout_in(words: &[String]) -> Option<Deadline> {
    let flags = words.split(|word| word == "--").next()?;
    let value = (0..flags.len()).rev().find_map(|at| match flags[at].strip_prefix("--timeout")? {
        "" => flags.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    });
    Some(Deadline::after(Duration::from_secs_f64(duration::seconds(&value?.into()).ok()?)))
}
