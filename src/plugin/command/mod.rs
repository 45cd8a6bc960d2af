//! A command's declaration, and what follows from it: flags, help, validation and a tool's schema.

pub mod ask;
pub mod check;
pub mod complete;
pub mod details;
pub mod parser;
pub mod schema;
pub mod unknown;
pub mod values;
pub mod words;

use heck::ToKebabCase;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::tier::Tiered;

pub type Args = Map<String, Value>;

/// The commands that Rust implements. No plugin can take their names.
pub const RESERVED: &[&str] = &[
    "install",
    "uninstall",
    "doctor",
    "run",
    "eval",
    "plugin",
    "completions",
    "shell-init",
    "man",
    "rpc",
    "host",
    "help",
    "pix",
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    pub name: String,
    #[serde(default)]
    pub description: Tiered,
    /// For people, where `description` is written for a model.
    pub help: Option<String>,
    /// It is pix's own, so `help/` may have more to say about it.
    #[serde(skip)]
    pub is_builtin: bool,
    /// Its heading in `pix help --all`.
    pub group: Option<String>,
    #[serde(default, deserialize_with = "crate::base::json::list")]
    pub params: Vec<Param>,
    #[serde(default)]
    pub tool: bool,
    /// It changes files, so only a model that has `edit` or `write` gets it.
    #[serde(default)]
    pub writes: bool,
    /// It changes nothing, so an agent need not ask before it calls it.
    #[serde(default)]
    pub read_only: bool,
    /// As a tool, it takes the place of Pi's built-in one of the same name.
    #[serde(default)]
    pub replaces: bool,
    #[serde(default)]
    pub slash: Slash,
}

/// The group of the commands that exist for models and for session-control. People are not steered to them.
pub const TOOLS_GROUP: &str = "Tools";
/// The group of the commands by which built-in plugins call each other. No list of commands has them.
pub const INTERNAL_GROUP: &str = "pix internals";

/// As much of a command as a list of commands needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    pub name: String,
    pub summary: String,
    pub group: Option<String>,
    pub is_tool: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected true, false, or the first arguments as text")]
pub enum Slash {
    Offered(bool),
    After(String),
}

impl Default for Slash {
    fn default() -> Self {
        Self::Offered(false)
    }
}

impl Slash {
    /// What goes before the words that a person types. None if it is no slash command.
    pub fn first_args(&self) -> Option<&str> {
        match self {
            Self::Offered(is_offered) => is_offered.then_some(""),
            Self::After(args) => Some(args),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Param {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Type,
    pub help: Tiered,
    pub positional: bool,
    pub required: bool,
    pub many: bool,
    /// In a shell, `-` or nothing reads the value from standard input.
    pub stdin: bool,
    /// In a shell it takes the words after a `--` that follows the last positional. It has no flag.
    pub passed_on: bool,
    /// The picker and completion offer closed sessions too.
    pub closed: bool,
    /// A boolean parameter that takes this one's place.
    pub unless: Option<String>,
    /// A parameter with which this one may be left out.
    pub optional_with: Option<String>,
    /// False keeps it from models.
    pub tool: Option<bool>,
    /// For a positional before the last one: a lone word that is none of these belongs to the last.
    #[serde(deserialize_with = "crate::base::json::list")]
    pub known: Vec<String>,
    pub default: Option<Value>,
    #[serde(deserialize_with = "crate::base::json::list")]
    pub choices: Vec<Value>,
    /// Of an object. Without any, it may hold anything.
    #[serde(deserialize_with = "crate::base::json::list")]
    pub fields: Vec<Param>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
    Duration,
    Time,
    Session,
    Object,
}

impl Spec {
    /// What a person reads about it.
    pub fn about(&self) -> &str {
        self.help.as_deref().unwrap_or(&self.description)
    }

    pub fn headline(&self) -> Headline {
        Headline {
            name: self.name.clone(),
            summary: self.summary().into(),
            group: self.group.clone(),
            is_tool: self.tool,
        }
    }

    /// The first sentence or line of `about`.
    pub fn summary(&self) -> &str {
        let line = self.about().trim().lines().next().unwrap_or_default();
        line.split_once(". ").map_or(line, |(sentence, _)| sentence).trim_end_matches('.')
    }
}

impl Param {
    pub fn is_waived_by(&self, words: &[String]) -> bool {
        let Some(flag) = self.unless.as_ref().map(|name| format!("--{}", name.to_kebab_case())) else {
            return false;
        };
        words.iter().take_while(|word| *word != "--").any(|word| *word == flag)
    }

    pub fn flag(&self) -> String {
        self.name.to_kebab_case()
    }

    pub fn is_waived(&self, args: &Args) -> bool {
        let has = |name: &String| args.get(name).is_some_and(|value| !value.is_null());
        self.unless.as_ref().is_some_and(|other| args.get(other) == Some(&Value::Bool(true)))
            || (self.optional_with.as_ref().is_some_and(has) && !args.contains_key(&self.name))
    }

    pub fn is_for_models(&self) -> bool {
        self.tool != Some(false)
    }

    pub fn is_needed(&self) -> bool {
        self.required && self.default.is_none()
    }

    pub fn choice_texts(&self) -> Vec<String> {
        self.choices.iter().map(plain).collect()
    }
}

/// A value as a user would type it.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
pub(super) fn spec(params: Value) -> Spec {
    serde_json::from_value(serde_json::json!({ "name": "try", "params": params })).unwrap()
}
