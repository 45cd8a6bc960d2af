//! Lays trusted projects' `.pix/config.toml` over the user's settings. Each can tighten the limits that it finds, and
//! never loosen them.

use std::path::Path;

use serde_json::Value;

use super::trust::{self, Project};
use super::{in_folder, last_good};
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::paths::Paths;

/// A plugin's setting whose name starts like this is a budget.
const LIMIT_PREFIX: &str = "max_";
/// The built-in plugins' settings that protect the user: each one's values from the loosest on, and its default.
const PROTECTIONS: [(&str, &str, &[&str], &str); 3] = [
    ("delegate", "confine", &["off", "files", "on", "strict"], "on"),
    ("search", "scope", &["all", "project"], "project"),
    ("notify", "webhook_details", &["true", "false"], "false"),
];
const USERS_TABLES: [&str; 9] =
    ["summary", "session_control", "remote", "index", "tiers", "prices", "window", "delegation", "trust"];

/// The settings that apply under these projects.
pub fn load(paths: &Paths, projects: &[Project]) -> Result<Config> {
    Ok(with_projects(last_good::read_config(paths, &paths.config_file())?, paths, projects))
}

/// For when `load` fails.
pub fn load_last_good(paths: &Paths, projects: &[Project]) -> Option<Config> {
    Some(with_projects(last_good::recall_config(paths, &paths.config_file())?, paths, projects))
}

/// As `load`, but fails if a config.toml may be meant to set this key of a plugin, and does not do so.
pub fn load_needing(paths: &Paths, projects: &[Project], plugin: &str, key: &str) -> Result<Config> {
    let config = load(paths, projects)?;
    let sets_key = |config: &Config| config.settings(plugin).contains_key(key);
    for project in projects.iter().rev() {
        let file = trust::config_of(&project.root);
        let label = paths.abbreviate(&file);
        let read = |file: &Path| {
            Config::parse(&Config::text_of(file, paths)?, label.clone()).map_err(|mistake| {
                Error::failed(mistake.to_string())
                    .hint(format!("Correct that file, since it may set `{key}`."))
            })
        };
        // Its last good version will not do here.
        if let Some(copy) = &project.copy {
            read(&trust::config_of(copy))?;
        }
        if config.projects.iter().any(|(root, in_force)| *root == project.root && sets_key(in_force)) {
            return Ok(config);
        }
        let written = read(&file)?;
        if sets_key(&written) {
            let hint =
                format!("Read it, then run `pix plugin trust` in {}.", paths.abbreviate(&project.root));
            return Err(Error::failed(format!("{label} sets `{key}`, and is not trusted")).hint(hint));
        }
        refuse_lookalike(&written, plugin, key)?;
    }
    if !sets_key(&config) {
        refuse_lookalike(&config, plugin, key)?;
    }
    Ok(config)
}

fn refuse_lookalike(config: &Config, plugin: &str, key: &str) -> Result<()> {
    let Some(found) = config.lookalike_of(&["plugins", plugin, key]) else { return Ok(()) };
    let message = format!("`{}` may be a misspelt `plugins.{plugin}.{key}`", found.join("."));
    Err(Error::failed(config.problem_at(&found, message).to_string()).hint("Correct that key, or remove it."))
}

fn with_projects(mut config: Config, paths: &Paths, projects: &[Project]) -> Config {
    let mut outer_plugins = vec![paths.plugins()];
    for project in projects {
        let Some(copy) = &project.copy else {
            let file = trust::config_of(&project.root);
            let untrusted = Error::failed(format!("{} does not apply", paths.abbreviate(&file)));
            config
                .ignored
                .extend(file.is_file().then(|| untrusted.hint("Read it, then run `pix plugin trust`.")));
            continue;
        };
        let changed = match config.trust.later_changes {
            true => accept_changes(paths, project),
            false => project.require_unchanged(paths),
        };
        config.ignored.extend(changed.err());
        // A mistake in a project must not take the user's own settings out of force.
        let file = trust::config_of(copy);
        let own = last_good::read_config(paths, &file).map_err(|error| config.ignored.push(error));
        if let Some(own) = own.ok().or_else(|| last_good::recall_config(paths, &file)) {
            let names: Vec<_> =
                outer_plugins.iter().flat_map(|folder| in_folder(folder)).map(|(name, _)| name).collect();
            lay_over(&mut config, &own, &names);
            config.projects.push((project.root.clone(), own));
        }
        outer_plugins.push(trust::plugins_of(copy));
    }
    config
}

fn accept_changes(paths: &Paths, project: &Project) -> Result<()> {
    let changes = project.changes()?;
    if changes.is_empty() { Ok(()) } else { trust::accept(paths, &project.root, &changes) }
}

/// Whether a project's value for a plugin's setting would allow more than the one that it replaces.
fn loosens(plugin: &str, key: &str, value: &Value, before: Option<&Value>) -> bool {
    if let Some((.., order, default)) = PROTECTIONS.iter().find(|one| (one.0, one.1) == (plugin, key)) {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let rank = |word: &str| order.iter().position(|one| *one == word);
        return rank(&word(value)) < rank(&before.map_or_else(|| (*default).into(), word));
    } else if (plugin, key) == ("delegate", "writable") {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_else(|| vec![list.clone()]);
        return items(value).iter().any(|path| !before.is_some_and(|before| items(before).contains(path)));
    }
    let is_lower =
        before.and_then(Value::as_f64).zip(value.as_f64()).is_some_and(|(before, own)| own <= before);
    key.starts_with(LIMIT_PREFIX) && !is_lower
}

/// The settings of `outer_plugins` stay as they are, because any of those may be a guard.
fn lay_over(config: &mut Config, project: &Config, outer_plugins: &[String]) {
    let mut refused: Vec<Vec<&str>> = Vec::new();
    refused.extend(
        USERS_TABLES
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
            match outer_plugins.contains(name) || loosens(name, key, value, settings.get(key)) {
                true => refused.push(vec!["plugins", name, key]),
                false => drop(settings.insert(key.clone(), value.clone())),
            }
        }
    }
    let explain = |key: &Vec<&str>| {
        let hint =
            "A project can only tighten your limits, and cannot change your plugins or an outer project's.";
        project.problem_at(key, format!("a project cannot set `{}`", key.join("."))).hint(hint)
    };
    config.ignored.extend(refused.iter().map(explain).chain(project.unknown_keys()));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_project_can_only_tighten_a_protection() {
        for (plugin, key, before, value, is_refused) in [
            ("delegate", "confine", None, json!("strict"), false),
            ("delegate", "confine", None, json!("off"), true),
            ("delegate", "confine", Some(json!("strict")), json!("on"), true),
            ("delegate", "confine", Some(json!("off")), json!("files"), false),
            ("delegate", "writable", Some(json!(["a", "b"])), json!(["b"]), false),
            ("delegate", "writable", None, json!("a"), true),
            ("search", "scope", None, json!("all"), true),
            ("notify", "webhook_details", None, json!(true), true),
            ("delegate", "max_running", Some(json!(4)), json!(2), false),
            ("delegate", "setup", None, json!("make"), false),
        ] {
            assert_eq!(loosens(plugin, key, &value, before.as_ref()), is_refused, "{key} = {value}");
        }
    }
}
