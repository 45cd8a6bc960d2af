//! Finds out whether a command is meant for another machine, by a target such as `MACHINE:NAME`.

use crate::base::config::Config;
use crate::base::error::{Error, Kind, Result};
use crate::base::signals;
use crate::client::sessions::catalog::Catalog;
use crate::client::sessions::{Directory, is_unknown};
use crate::client::ssh;
use crate::plugin::command::parser::{self, Parsed, Syntax};
use crate::plugin::command::{Spec, Type};

/// The machine, and the words without its prefix.
pub fn route(directory: &Directory, spec: &Spec, words: &[String]) -> Result<Option<(String, Vec<String>)>> {
    let Ok(Parsed::Args(args, _)) = parser::parse(spec, "", words, Syntax::Shell) else { return Ok(None) };
    let given = spec
        .params
        .iter()
        .filter(|param| param.kind == Type::Session)
        .filter_map(|param| args.get(&param.name));
    let targets: Vec<_> = given
        .flat_map(|value| value.as_array().map_or(vec![value], |all| all.iter().collect()))
        .filter_map(|value| value.as_str())
        .collect();
    let machines = targets.iter().map(|target| machine_of(directory, target)).collect::<Result<Vec<_>>>()?;
    if machines.iter().any(|machine| *machine != machines[0]) {
        return Err(
            Error::usage("the targets are on different machines").hint("Run the command once for each.")
        );
    }
    let Some(machine) = machines.into_iter().next().flatten() else { return Ok(None) };
    let (mut words, prefix) = (words.to_vec(), format!("{machine}:"));
    for target in targets {
        let is_it = |word: &&mut String| {
            *word == target || (word.starts_with("--") && word.ends_with(&format!("={target}")))
        };
        if let Some(word) = words.iter_mut().find(is_it) {
            *word = word.replacen(&prefix, "", 1);
        }
    }
    Ok(Some((machine.to_owned(), words)))
}

/// None for a session here. If the lookup fails, so does this: a guess could send text to the wrong machine.
fn machine_of<'a>(directory: &Directory, target: &'a str) -> Result<Option<&'a str>> {
    let Some((machine, _)) = target.split_once(':').filter(|(machine, rest)| {
        ssh::is_machine_name(machine) && rest.starts_with(|first: char| !first.is_whitespace())
    }) else {
        return Ok(None);
    };
    let config = Config::load(&directory.paths).unwrap_or_default();
    if config.remote.hosts.iter().any(|listed| listed == machine) {
        return Ok(Some(machine));
    }
    match signals::run_briefly(Catalog::new(directory.clone(), &config, true).resolve(target))? {
        Ok(_) => Ok(None),
        Err(error) if is_unknown(&error) => Ok(Some(machine)),
        // Several here have the name. The command picks one, or lists them.
        Err(error) if error.kind == Kind::Target => Ok(None),
        Err(error) => Err(error),
    }
}
