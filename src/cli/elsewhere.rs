//! Finds out whether a command is meant for another machine, by a target such as `MACHINE:NAME`.

use crate::base::config::Config;
use crate::base::error::{Error, Kind, Result};
use crate::base::signals;
use crate::client::sessions::Directory;
use crate::client::sessions::catalog::Catalog;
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
    let config = Config::load(&directory.paths).unwrap_or_default();
    let catalog = Catalog::new(directory.clone(), &config, true);
    let is_name_here = |target| match signals::run_briefly(catalog.resolve(target)).flatten() {
        // The index was busy, so either guess could be wrong.
        Err(error) if error.kind == Kind::Timeout => Err(error),
        found => Ok(found.is_ok()),
    };
    let mut machines = Vec::new();
    for target in &targets {
        let named = target.split_once(':').filter(|(machine, rest)| {
            ssh::is_machine_name(machine) && rest.starts_with(|first: char| !first.is_whitespace())
        });
        machines.push(match named.map(|(machine, _)| machine.to_owned()) {
            Some(machine) if config.remote.hosts.contains(&machine) || !is_name_here(target)? => {
                Some(machine)
            }
            _ => None,
        });
    }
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
    Ok(Some((machine, words)))
}
