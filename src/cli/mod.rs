//! The command line: the few commands that Rust keeps, and the way to the plugins' commands.

mod doctor;
mod setup;

use std::env;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::command::RESERVED;
use crate::command::parser::{self, json_flag};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::lua::shell::Shell;
use crate::paths::Paths;
use crate::sessions::{Caller, Directory};
use crate::{host, plugin, ui};

pub fn main() -> ExitCode {
    let words: Result<Vec<_>, _> = env::args_os().skip(1).map(|word| word.into_string()).collect();
    let options = words.iter().flatten().take_while(|word| *word != "--");
    let wants_json = options.into_iter().any(|word| word == "--json");
    let words = words.map_err(|word| Error::usage(format!("the argument {word:?} is not UTF-8 text")));
    let Err(error) = words.and_then(|words| dispatch(&words, wants_json)) else { return ExitCode::SUCCESS };
    if let Some(data) = error.data.as_ref().filter(|_| wants_json) {
        ui::print_json(data);
    }
    ui::report(&error);
    ExitCode::from(error.exit_code())
}

fn dispatch(words: &[String], wants_json: bool) -> Result<()> {
    let directory = Directory { paths: Paths::from_env()?, caller: Caller::from_env() };
    let paths = &directory.paths;
    let shell = || Shell::new(directory.clone(), wants_json);
    let words = &words[words.iter().take_while(|word| *word == "--json").count()..];
    match words {
        [help, name] if help == "help" => return dispatch(&[name.clone(), "--help".into()], wants_json),
        [name, rest @ ..] if !name.starts_with('-') && !RESERVED.contains(&name.as_str()) => {
            return shell()?.run_command(name, rest);
        }
        _ => {}
    }
    let mut core = core_commands();
    if words.first().is_none_or(|first| matches!(first.as_str(), "help" | "--help" | "-h")) {
        let listed = shell()?
            .specs()
            .into_iter()
            .map(|spec| Command::new(spec.name.clone()).about(spec.summary().to_owned()));
        ui::print_help(&core.subcommands(listed.map(|command| command.display_order(0))).render_help());
        return Ok(());
    }
    let matches = match core.try_get_matches_from_mut(words) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => return Err(parser::usage_error(&error)),
        Err(help) => {
            ui::print_help(&help.render());
            return Ok(());
        }
    };
    match matches.subcommand() {
        Some(("install", _)) => setup::install(paths, wants_json),
        Some(("uninstall", _)) => setup::uninstall(paths, wants_json),
        Some(("doctor", _)) => doctor::run(&directory, wants_json),
        Some(("run", args)) => {
            let words = texts(args, "script");
            shell()?.run_script(plugin::find_script(paths, &words[0])?, &words[1..])
        }
        Some(("eval", args)) => shell()?.eval(&texts(args, "code")[0]),
        Some(("host", args)) if args.get_flag("flags-setting") => {
            ui::print(if Config::load(paths)?.session_control.flags { "on" } else { "off" });
            Ok(())
        }
        Some(("host", _)) => host::run(paths.clone()),
        _ => Err(Error::usage("a command is required").hint("`pix --help` lists them.")),
    }
}

fn texts(args: &ArgMatches, name: &str) -> Vec<String> {
    args.get_many(name).into_iter().flatten().cloned().collect()
}

fn core_commands() -> Command {
    let script = Arg::new("script")
        .value_names(["SCRIPT", "ARGS"])
        .help("A path, else a script in the config folder, else a built-in one; then its arguments")
        .required(true)
        .num_args(1..)
        .trailing_var_arg(true);
    let code = Arg::new("code").value_name("CODE").help("An expression or statements").required(true);
    let flags_setting = Arg::new("flags-setting").long("flags-setting").action(ArgAction::SetTrue);
    Command::new("pix")
        .bin_name("pix")
        .version(crate::VERSION)
        .about("Find, message and control sessions of the Pi coding agent, and extend them in Lua.")
        .after_help(
            "A TARGET is a session's name, its id or four or more characters from either end of it, or `.`.",
        )
        .no_binary_name(true)
        .disable_help_subcommand(true)
        .arg(json_flag().global(true))
        .subcommands(
            [
                Command::new("install").about("Add pix's bridge to Pi"),
                Command::new("uninstall").about("Remove the bridge from Pi, and keep all data"),
                Command::new("doctor").about("Check the set-up, and say how to mend it"),
                Command::new("run").about("Run a Lua script").arg(script),
                Command::new("eval").about("Run Lua code and print its value").arg(code),
                Command::new("host").hide(true).arg(flags_setting),
            ]
            .map(|command| command.display_order(1)),
        )
}
