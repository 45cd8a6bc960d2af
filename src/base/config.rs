//! `config.toml`.

use std::collections::BTreeMap;
use std::{fs, io};

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::de::DeTable;

use super::error::{Context, Error, Result};
use super::paths::Paths;
use super::text;

/// Each table with its keys. Plugins declare their own.
const KEYS: &[(&str, &[&str])] = &[
    ("summary", &["model"]),
    ("session_control", &["flags"]),
    ("messages", &["max_hops"]),
    ("remote", &["hosts", "programs", "timeout"]),
    ("tools", &["disabled"]),
    ("index", &["folders"]),
    ("plugins", &[]),
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub summary: Summary,
    pub session_control: SessionControl,
    pub messages: Messages,
    pub remote: Remote,
    pub tools: Tools,
    pub index: Index,
    pub plugins: BTreeMap<String, PluginConfig>,
    #[serde(skip)]
    label: String,
    /// Every key that the file has, as a path, with its line.
    #[serde(skip)]
    keys: Vec<(Vec<String>, usize)>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Summary {
    /// `provider/id`, or `session` for the session's own.
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct SessionControl {
    /// Whether the bridge may register the extension's command-line flags.
    pub flags: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Messages {
    pub max_hops: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Remote {
    pub hosts: Vec<String>,
    /// How to run pix on each machine.
    pub programs: BTreeMap<String, String>,
    pub timeout: Option<crate::base::duration::Span>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Tools {
    pub disabled: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Index {
    /// More places with session files.
    pub folders: Vec<std::path::PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table such as [plugins.NAME]")]
pub struct PluginConfig {
    pub enabled: Option<bool>,
    #[serde(flatten)]
    pub settings: Map<String, Value>,
}

impl Config {
    pub fn load(paths: &Paths) -> Result<Self> {
        let file = paths.config_file();
        let label = paths.abbreviate(&file);
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            read => Self::parse(&text::decode(&read.context(|| format!("cannot read {label}"))?), label),
        }
    }

    fn parse(source: &str, label: String) -> Result<Self> {
        let line_at = |offset: usize| source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        let located = |error: toml::de::Error| Error {
            location: Some(format!("{label}:{}", error.span().map_or(1, |span| line_at(span.start)))),
            ..Error::failed(error.message())
        };
        let table = DeTable::parse(source).map_err(located)?;
        let mut keys = Vec::new();
        collect_keys(table.get_ref(), &[], &mut |path, offset| keys.push((path, line_at(offset))));
        let config = Self::deserialize(toml::Deserializer::from(table)).map_err(located)?;
        Ok(Self { label, keys, ..config })
    }

    pub fn is_enabled(&self, plugin: &str) -> bool {
        self.plugins.get(plugin).and_then(|plugin| plugin.enabled).unwrap_or(true)
    }

    pub fn settings(&self, plugin: &str) -> Map<String, Value> {
        self.plugins.get(plugin).map(|plugin| plugin.settings.clone()).unwrap_or_default()
    }

    /// The keys that mean nothing to pix, outside the plugins' tables. They are otherwise ignored.
    pub fn unknown_keys(&self) -> Vec<Error> {
        let mut problems = self.unknown_in(&[], &KEYS.iter().map(|(table, _)| *table).collect::<Vec<_>>());
        for (table, keys) in KEYS.iter().filter(|(_, keys)| !keys.is_empty()) {
            problems.extend(self.unknown_in(&[table], keys));
        }
        problems
    }

    pub fn unknown_in(&self, table: &[&str], known: &[&str]) -> Vec<Error> {
        let unknown = self.keys_in(table).filter(|key| !known.contains(key));
        let describe = |key: &str| {
            let path = [table, &[key]].concat();
            let hint = text::did_you_mean(key, known.iter().copied())
                .unwrap_or_else(|| format!("The keys here are: {}.", known.join(", ")));
            self.problem_at(&path, format!("unknown key `{}`", path.join("."))).hint(hint)
        };
        unknown.map(describe).collect()
    }

    pub fn keys_in<'a>(&'a self, table: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let inside = self.keys.iter().filter_map(|(path, _)| path.split_last());
        inside.filter(move |(_, parent)| *parent == table).map(|(key, _)| key.as_str())
    }

    pub fn problem_at(&self, key: &[&str], message: String) -> Error {
        let line = self.keys.iter().find(|(path, _)| path == key).map_or(1, |(_, line)| *line);
        Error { location: Some(format!("{}:{line}", self.label)), ..Error::failed(message) }
    }
}

fn collect_keys(table: &DeTable, parent: &[String], found: &mut impl FnMut(Vec<String>, usize)) {
    for (key, value) in table {
        let path = [parent, &[key.get_ref().to_string()]].concat();
        if let Some(inner) = value.get_ref().as_table() {
            collect_keys(inner, &path, found);
        }
        found(path, key.span().start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> Result<Config> {
        Config::parse(source, "config.toml".into())
    }

    #[test]
    fn an_unknown_key_is_named_and_the_rest_applies() {
        let config =
            parse("[summary]\nmodle = 'a/b'\n[tool]\n[plugins.x]\nenabled = false\nany = 1").unwrap();
        let problems: Vec<_> = config.unknown_keys().iter().map(Error::explain).collect();
        let expected = [
            "config.toml:3: unknown key `tool`\nDid you mean `tools`?",
            "config.toml:2: unknown key `summary.modle`\nDid you mean `model`?",
        ];
        assert_eq!(problems, expected);
        assert!(!config.is_enabled("x") && config.is_enabled("y"));
        assert_eq!(config.settings("x")["any"], 1);
    }

    #[test]
    fn a_wrong_type_names_its_line() {
        let error = parse("\n[tools]\ndisabled = 'send'").unwrap_err();
        assert!(error.to_string().starts_with("config.toml:3: invalid type"), "{error}");
    }
}
