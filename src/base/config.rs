//! `config.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use toml::de::DeTable;

use super::error::{Context, Error, Result};
use super::paths::Paths;
use super::text;
use super::tier::Tier;

/// Each table with its keys. Plugins declare their own.
const KEYS: &[(&str, &[&str])] = &[
    ("summary", &["model"]),
    ("session_control", &["flags"]),
    ("messages", &["max_hops"]),
    ("remote", &["hosts", "programs", "timeout"]),
    ("tools", &["disabled"]),
    ("index", &["folders", "keep_transcripts"]),
    ("budget", &["day"]),
    ("delegation", &["allow_unguarded", "allow_any_session"]),
    ("trust", &["later_changes"]),
    ("window", &["layer", "resume_by"]),
    ("tiers", &[]),
    ("prices", &[]),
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
    pub budget: Budget,
    pub delegation: Delegation,
    pub trust: Trust,
    pub window: Window,
    /// By patterns for `provider/id`.
    pub tiers: BTreeMap<String, Tier>,
    /// By `provider/id`, or by a model's id alone.
    pub prices: BTreeMap<String, Price>,
    pub plugins: BTreeMap<String, PluginConfig>,
    /// What a project's config.toml says in vain.
    #[serde(skip)]
    pub ignored: Vec<Error>,
    /// The projects whose config.toml has been laid over this one, the outermost first.
    #[serde(skip)]
    pub projects: Vec<(std::path::PathBuf, Config)>,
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
    /// Whether to keep copies of the transcripts that their harness is about to delete. On unless it is false.
    pub keep_transcripts: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Budget {
    /// In dollars, for all work that no person typed.
    #[serde(deserialize_with = "dollars")]
    pub day: Option<f64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Delegation {
    /// A session may be started without guards or limits that cannot be carried over to it.
    pub allow_unguarded: bool,
    /// A delegate may reach and clear sessions as any other session may.
    pub allow_any_session: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Trust {
    /// A trusted project's changes apply without being trusted again.
    pub later_changes: bool,
}

/// Dollars for a million tokens.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl TryFrom<Map<String, Value>> for Price {
    type Error = String;

    fn try_from(table: Map<String, Value>) -> Result<Self, String> {
        const PARTS: [&str; 4] = ["input", "output", "cache_read", "cache_write"];
        if table.values().any(Value::is_object) {
            return Err(r#"a model's name with a dot needs quotes, as in [prices."gpt-5.2"]"#.into());
        } else if let Some(key) = table.keys().find(|key| !PARTS.contains(&key.as_str())) {
            return Err(format!("a price has no `{key}`, only {}", PARTS.join(", ")));
        }
        let dollars = |key: &str, unless_given: &str| {
            let value =
                table.get(key).or(table.get(unless_given)).and_then(Value::as_f64).filter(|sum| *sum >= 0.0);
            value.ok_or_else(|| {
                format!("a price needs `{key}` as a number of dollars for a million tokens, such as 2.5")
            })
        };
        Ok(Self {
            input: dollars("input", "")?,
            output: dollars("output", "")?,
            // Most of an agent's input is read from the cache, so any guess here would be far off.
            cache_read: dollars("cache_read", "")?,
            cache_write: dollars("cache_write", "input")?,
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct Window {
    /// Where new sessions open.
    pub layer: Option<String>,
    /// The variables that hold an id of the terminal that survives a restart.
    #[serde(deserialize_with = "lasting_variables")]
    pub resume_by: Vec<String>,
}

impl Default for Window {
    fn default() -> Self {
        Self { layer: None, resume_by: vec!["REX_BLOCK".into()] }
    }
}

/// After a restart these count from the start again, or they are the same in many terminals.
const REUSED_IDS: &str = "TMUX TMUX_PANE KITTY_WINDOW_ID KITTY_PID WEZTERM_PANE ZELLIJ_PANE_ID ZELLIJ_SESSION_NAME \
    ALACRITTY_WINDOW_ID WINDOWID WINDOW STY SSH_TTY GPG_TTY TTY TERM TERM_PROGRAM REX_SESSION REX_SERVER";

fn lasting_variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    let problem = |name: &String| {
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        match REUSED_IDS.split(' ').any(|reused| reused == name) {
            true => Some(format!(
                "{name} is reused for other terminals, so it could resume a session in the wrong one"
            )),
            false => (!is_name).then(|| format!("{name:?} is not the name of a variable, such as REX_BLOCK")),
        }
    };
    names.iter().find_map(problem).map_or(Ok(names), |problem| Err(de::Error::custom(problem)))
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let sum = f64::deserialize(deserializer).ok().filter(|sum| sum.is_finite() && *sum >= 0.0);
    sum.map(Some).ok_or_else(|| de::Error::custom("a budget is a number of dollars, such as 5 or 0.5"))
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
        Self::parse(&Self::text_of(&file, paths)?, paths.abbreviate(&file))
    }

    /// A file that is missing is empty.
    pub fn text_of(file: &Path, paths: &Paths) -> Result<String> {
        match fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            read => Ok(text::decode(&read.context(|| format!("cannot read {}", paths.abbreviate(file)))?)),
        }
    }

    pub fn parse(source: &str, label: String) -> Result<Self> {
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

    /// None if the file does not say.
    pub fn is_enabled(&self, plugin: &str) -> Option<bool> {
        self.plugins.get(plugin)?.enabled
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
        problems.extend(self.ignored.iter().cloned());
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

    /// A key of the file that is two letters or fewer away from this one.
    pub fn lookalike_of(&self, wanted: &[&str]) -> Option<Vec<&str>> {
        let mut paths = self.keys.iter().map(|(path, _)| path.iter().map(String::as_str).collect::<Vec<_>>());
        paths.find(|path| strsim::damerau_levenshtein(&path.join("."), &wanted.join(".")) <= 2)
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
        assert_eq!((config.is_enabled("x"), config.is_enabled("y")), (Some(false), None));
        assert_eq!(config.settings("x")["any"], 1);
    }

    #[test]
    fn a_wrong_type_names_its_line() {
        let error = parse("\n[tools]\ndisabled = 'send'").unwrap_err();
        assert!(error.to_string().starts_with("config.toml:3: invalid type"), "{error}");
    }
}
