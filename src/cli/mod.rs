//! The command line: the few commands that Rust keeps, and the way to the plugins' commands.

mod attended;
mod completions;
mod confined;
mod context;
mod core;
mod doctor;
mod editor;
mod elsewhere;
mod help;
mod hidden;
mod hook;
mod man;
mod mcp;
mod plugin;
mod plugin_dev;
mod plugin_saves;
mod plugin_sharing;
mod plugin_test;
mod plugin_trust;
mod rpc;
mod run;
mod search_path;
mod setup;
mod shell_init;

use std::env;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use self::context::{Cli, text};
use self::editor::RpcLine;
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::waiting::Deadline;
use crate::base::{children, confinement, duration, log, signals, streams};
use crate::client::sessions::{self, Caller, Directory};
use crate::client::ssh::{self, Machine};
use crate::plugin::command::{Args, Headline, RESERVED, Spec, ask, parser};
use crate::state::session::Harness;
use crate::ui;
use crate::ui::table::Canvas;
use crate::work::reach;

pub fn main() -> ExitCode {
    // First, since every shell command of a confined session comes this way.
    if env::args_os().nth(1).is_some_and(|word| word == confinement::FLAG) {
        confined::run(&env::args_os().skip(2).collect::<Vec<_>>()).unwrap_or_else(|error| ui::report(&error));
        return ExitCode::FAILURE;
    }
    let words: Result<Vec<_>, _> = env::args_os().skip(1).map(|word| word.into_string()).collect();
    let words = words.map_err(|word| Error::usage(format!("the argument {word:?} is not UTF-8 text")));
    let paths = Paths::from_env();
    if let (Ok(paths), Ok(words)) = (&paths, &words) {
        // SAFETY: no other thread has started yet.
        search_path::widened(paths, words).inspect(|path| unsafe { env::set_var("PATH", path) });
    }
    let (words, time_to_connect) = match words.as_deref() {
        Ok([host, flag, given]) if host == "host" && flag == "--remote" => match ssh::serve::request(given) {
            Ok(request) => (Ok(request.words), Some(request.spent)),
            Err(error) => (Err(error), None),
        },
        _ => (words, None),
    };
    let wants_json = words.iter().flatten().take_while(|word| *word != "--").any(|word| word == "--json");
    let result = words.and_then(|words| {
        // These write to the hosts' log, as nobody reads their stderr.
        let is_in_background = |role: Option<&String>| {
            role.is_none_or(|role| matches!(role.as_str(), "--attend" | "--runner" | "--worker"))
        };
        if words.first().is_none_or(|first| first != "host") || !is_in_background(words.get(1)) {
            log::to_stderr().unwrap_or_else(|error| ui::warn(&error.message));
            ui::voice_waits();
        }
        let _span = tracing::debug_span!("pix").entered();
        let paths = paths?;
        let directory = Directory { caller: Caller::from_env(&paths), paths };
        Cli { directory, wants_json, time_to_connect }.dispatch(&words)
    });
    children::end_all();
    ui::pager::finish();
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
            ("help", [name, ..]) if !name.starts_with('-') && name != "help" => self.explain(name),
            ("help", _) => self.overview(&[]),
            (flag, _) if flag.starts_with('-') => match RpcLine::read(words) {
                Some(line) => {
                    streams::want_input();
                    editor::run(self, &line, words)
                }
                None if flag == "--mode" => Err(Error::usage("pix stands in for Pi only with `--mode rpc`")
                    .hint("`pix prompt` does what Pi's print and JSON modes do.")),
                None => self.overview(words),
            },
            ("install", _) => setup::install(self, Harness::named(text(&args(rest)?, "harness"))),
            ("uninstall", _) => setup::uninstall(self, Harness::named(text(&args(rest)?, "harness"))),
            ("doctor", _) => args(rest).and_then(|_| doctor::run(self)),
            // A plugin from before this command may have its name.
            ("mcp", _)
                if rest.first().is_some_and(|flag| flag == "--harness")
                    || self.shell()?.quietly().spec(name).is_err() =>
            {
                mcp::run(
                    &self.directory,
                    args(rest)?.get("harness").and_then(|id| id.as_str()).map(Harness::named),
                )
            }
            ("plugin", _) => plugin::run(self, &args(rest)?),
            ("rpc", _) => self.here_or_there(&core::spec(name), rest, || self.rpc(rest)),
            ("eval", _) => self.here_or_there(&core::spec(name), rest, || self.eval(&args(rest)?)),
            ("run", _) => run::run(self, rest),
            ("completions", [flag, words @ ..]) if flag == "--complete" => completions::complete(self, words),
            ("completions", _) => completions::print_script(text(&args(rest)?, "shell")),
            ("shell-init", [flag]) if flag == "--resume" => shell_init::resume(self),
            // Every new shell waits for this, so the usual words skip the parser.
            ("shell-init", [shell]) if shell_init::SHELLS.contains(&shell.as_str()) => {
                shell_init::print(self, shell)
            }
            ("shell-init", _) => shell_init::print(self, text(&args(rest)?, "shell")),
            ("man", _) => {
                let specs = [self.shell()?.specs(), core::specs()].concat();
                man::write(
                    help::with_commands(&specs),
                    &specs,
                    text(&args(rest)?, "folder").as_ref(),
                    self.wants_json,
                )
            }
            ("host", _) => hidden::run(self, rest),
            (reserved, _) if RESERVED.contains(&reserved) => Err(hidden::no_command(reserved)),
            _ => {
                Deadline::set_for_command(self.deadline_in(rest));
                let shell = self.shell()?;
                self.here_or_there(&shell.spec(name)?, rest, || shell.run_command(name, rest))
            }
        }
    }

    fn here_or_there(&self, spec: &Spec, words: &[String], here: impl FnOnce() -> Result<()>) -> Result<()> {
        let may_be_there = self.time_to_connect.is_none() && words.iter().any(|word| word.contains(':'));
        match may_be_there.then(|| elsewhere::route(&self.directory, spec, words)).transpose()?.flatten() {
            Some((machine, words)) => self.forward(&machine, &[vec![spec.name.clone()], words].concat()),
            None => here(),
        }
    }

    fn forward(&self, name: &str, words: &[String]) -> Result<()> {
        // The other machine cannot tell that a session asks.
        let operands = words.iter().filter(|word| !word.starts_with("--")).map(String::as_str);
        match operands.collect::<Vec<_>>()[..] {
            _ if self.directory.caller.is_none() => {}
            ["answer", ..] => return Err(sessions::only_a_person("answer a dialog")),
            ["plugin", "trust" | "dev", ..] => return Err(sessions::only_a_person("trust a project")),
            ["budget", _, _, ..] => {
                return Err(sessions::only_a_person("change a budget on another machine"));
            }
            _ => {}
        }
        let deadline = Deadline::of_command().or_else(|| self.deadline_in(words));
        let flags = self.wants_json.then(|| "--json".to_owned());
        let config = Config::load(self.paths())?;
        reach::check(&self.directory, &config, None, words.first().map_or("", String::as_str))?;
        let machine = Machine::new(name, &config.remote)?;
        let forwarding = machine.forward(flags.into_iter().chain(words.iter().cloned()).collect(), deadline);
        std::process::exit(signals::run_until_signal(forwarding)??)
    }

    fn deadline_in(&self, words: &[String]) -> Option<Deadline> {
        let since = Instant::now().checked_sub(self.time_to_connect.unwrap_or_default())?;
        Some(Deadline { since, timeout: timeout_in(words)? })
    }

    fn rpc(&self, words: &[String]) -> Result<()> {
        let catalog = self.catalog();
        reach::check(&self.directory, &Config::load(self.paths()).unwrap_or_default(), None, "rpc")?;
        signals::run_until_signal(async {
            let args = ask::read_args(&core::spec("rpc"), "pix rpc", words, &catalog).await?;
            rpc::run(
                &self.directory,
                catalog.resolve_live(text(&args, "target")).await?,
                rpc::Prompts::AsInPi,
            )
            .await
        })?
    }

    fn eval(&self, args: &Args) -> Result<()> {
        let Some(target) = args.get("in").and_then(|target| target.as_str()) else {
            return self.shell()?.eval(text(args, "code"));
        };
        let timeout = Duration::from_secs_f64(args["timeout"].as_f64().unwrap_or_default());
        self.shell()?.eval_in(target, text(args, "code"), timeout)
    }

    fn explain(&self, name: &str) -> Result<()> {
        let own = core::specs().into_iter().find(|spec| spec.name == name);
        let spec = own.map_or_else(|| self.shell()?.spec(name), Ok)?;
        ui::print_help(&help::whole(&spec).render_help());
        Ok(())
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
fn timeout_in(words: &[String]) -> Option<Duration> {
    let flags = words.split(|word| word == "--").next()?;
    let value = (0..flags.len()).rev().find_map(|at| match flags[at].strip_prefix("--timeout")? {
        "" => flags.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    });
    Some(Duration::from_secs_f64(duration::seconds(&value?.into()).ok()?))
}
