//! Lays a trusted project's `.pix/config.toml` over the user's settings. It can tighten their limits, and never loosen them.

use std::path::Path;

use serde_json::Value;

use super::{in_folder, last_good, trust};
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::paths::Paths;

/// A plugin's setting whose name starts like this is a budget.
const LIMIT_PREFIX: &str = "max_";

/// The settings that apply in a folder.
pub fn load(paths: &Paths, folder: &Path) -> Result<Config> {
    Ok(with_project(last_good::read_config(paths, &paths.config_file())?, paths, folder))
}

/// For when `load` fails.
pub fn load_last_good(paths: &Paths, folder: &Path) -> Option<Config> {
    Some(with_project(last_good::recall_config(paths, &paths.config_file())?, paths, folder))
}

/// As `load`, but fails if a config.toml may be meant to set this key of a plugin, and does not do so.
pub fn load_needing(paths: &Paths, folder: &Path, plugin: &str, key: &str) -> Result<Config> {
    if let Some(project) = project_with_config(folder) {
        let file = trust::config_of(project);
        let label = paths.abbreviate(&file);
        let written = Config::parse(&Config::text_of(&file, paths)?, label.clone()).map_err(|mistake| {
            Error::failed(mistake.to_string()).hint(format!("Correct that file, since it may set `{key}`."))
        })?;
        if !written.settings(plugin).contains_key(key) {
            refuse_lookalike(&written, plugin, key)?;
        } else if !trust::projects(paths)?.contains(project) {
            let hint = format!("Read it, then run `pix plugin trust` in {}.", paths.abbreviate(project));
            return Err(Error::failed(format!("{label} sets `{key}`, and is not trusted")).hint(hint));
        }
    }
    let config = load(paths, folder)?;
    if !config.settings(plugin).contains_key(key) {
        refuse_lookalike(&config, plugin, key)?;
    }
    Ok(config)
}

fn refuse_lookalike(config: &Config, plugin: &str, key: &str) -> Result<()> {
    let Some(found) = config.lookalike_of(&["plugins", plugin, key]) else { return Ok(()) };
    let message = format!("`{}` may be a misspelt `plugins.{plugin}.{key}`", found.join("."));
    Err(Error::failed(config.problem_at(&found, message).to_string()).hint("Correct that key, or remove it."))
}

fn project_with_config(folder: &Path) -> Option<&Path> {
    trust::project_of(folder).filter(|project| trust::config_of(project).is_file())
}

fn with_project(mut config: Config, paths: &Paths, folder: &Path) -> Config {
    let Some(project) = project_with_config(folder) else {
        return config;
    };
    let file = trust::config_of(project);
    if !trust::projects(paths).is_ok_and(|trusted| trusted.contains(project)) {
        let untrusted = Error::failed(format!("{} does not apply", paths.abbreviate(&file)));
        config.ignored.push(untrusted.hint("Read it, then run `pix plugin trust`."));
        return config;
    }
    // A mistake in a project must not take the user's own settings out of force.
    let project = last_good::read_config(paths, &file).map_err(|error| config.ignored.push(error));
    if let Some(project) = project.ok().or_else(|| last_good::recall_config(paths, &file)) {
        let users_plugins: Vec<_> = in_folder(&paths.plugins()).map(|(name, _)| name).collect();
        lay_over(&mut config, &project, &users_plugins);
        config.project = Some(Box::new(project));
    }
    config
}

/// The settings of `users_plugins` stay as they are, because any of those may be a guard.
fn lay_over(config: &mut Config, project: &Config, users_plugins: &[String]) {
    let mut refused: Vec<Vec<&str>> = Vec::new();
    refused.extend(
        ["summary", "session_control", "remote", "index", "tiers", "prices", "window", "delegation"]
            .into_iter()
            .filter(|table| project.keys_in(&[]).any(|key| key == *table))
            .map(|table| vec![table]),
    );
    config.tools.disabled.extend(project.tools.disabled.iter().cloned());
    match project.messages.max_hops {
        Some(hops) if hops > config.messages.max_hops.unwrap_or(limits::HOPS) => {
            refused.push(vec!["messages", "max_hops"])
        }
        hops => config.messages.max_hops = hops.or(config.messages.max_hops),
    }
    match (project.budget.day, config.budget.day) {
        (Some(own), Some(users)) if own > users => refused.push(vec!["budget", "day"]),
        (own, users) => config.budget.day = own.or(users),
    }
    for (name, plugin) in &project.plugins {
        refused.extend(plugin.enabled.map(|_| vec!["plugins", name, "enabled"]));
        let settings = &mut config.plugins.entry(name.clone()).or_default().settings;
        for (key, value) in &plugin.settings {
            let is_lower = || {
                settings
                    .get(key)
                    .and_then(Value::as_f64)
                    .zip(value.as_f64())
                    .is_some_and(|(users, own)| own <= users)
            };
            match users_plugins.contains(name) || (key.starts_with(LIMIT_PREFIX) && !is_lower()) {
                true => refused.push(vec!["plugins", name, key]),
                false => drop(settings.insert(key.clone(), value.clone())),
            }
        }
    }
    let explain = |key: &Vec<&str>| {
        let hint =
            "A project can lower a limit that your own config.toml sets, and cannot change your plugins.";
        project.problem_at(key, format!("a project cannot set `{}`", key.join("."))).hint(hint)
    };
    config.ignored.extend(refused.iter().map(explain).chain(project.unknown_keys()));
}
