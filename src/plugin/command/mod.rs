//! A command's declaration, and what follows from it: flags, help, validation and a tool's schema.

pub mod ask;
pub mod complete;
pub mod parser;
mod values;
pub mod words;

use heck::ToKebabCase;
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::values::validate;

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
    pub description: String,
    #[serde(default, deserialize_with = "crate::base::json::list")]
    pub params: Vec<Param>,
    #[serde(default)]
    pub tool: bool,
    #[serde(default)]
    pub slash: Slash,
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
    pub help: String,
    pub positional: bool,
    pub required: bool,
    pub many: bool,
    /// In a shell, `-` or nothing reads the value from standard input.
    pub stdin: bool,
    /// The picker and completion offer closed sessions too.
    pub closed: bool,
    /// A boolean parameter that takes this one's place.
    pub unless: Option<String>,
    pub default: Option<Value>,
    #[serde(deserialize_with = "crate::base::json::list")]
    pub choices: Vec<Value>,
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
}

fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character))
}

const NAME_RULE: &str = "must start with a letter and have up to 64 letters, digits, `_` and `-`";

impl Spec {
    /// Finds what would otherwise fail later, in the parser or at the model's provider.
    pub fn check(&self) -> Result<(), String> {
        if !is_name(&self.name) {
            return Err(format!("the name `{}` {NAME_RULE}", self.name));
        }
        if RESERVED.contains(&self.name.as_str()) {
            return Err(format!("the name `{}` belongs to pix itself", self.name));
        }
        check_params(&self.params)
    }

    /// The first sentence or line of the description.
    pub fn summary(&self) -> &str {
        let line = self.description.trim().lines().next().unwrap_or_default();
        line.split_once(". ").map_or(line, |(sentence, _)| sentence).trim_end_matches('.')
    }

    pub fn schema(&self) -> Value {
        let properties: Args = self.params.iter().map(|param| (param.name.clone(), param.schema())).collect();
        let mut schema = json!({ "type": "object", "properties": properties });
        let required: Vec<_> =
            self.params.iter().filter(|param| param.is_needed()).map(|param| &param.name).collect();
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        schema
    }
}

pub fn check_params(params: &[Param]) -> Result<(), String> {
    let mut flags = vec!["json".to_owned(), "help".to_owned()];
    let mut list_came = false;
    for param in params {
        let problem = |what: &str| Err(format!("the parameter `{}` {what}", param.name));
        if !is_name(&param.name) {
            return problem(NAME_RULE);
        }
        let negation = (param.kind == Type::Boolean).then(|| format!("no-{}", param.flag()));
        for flag in [Some(param.flag()), negation].into_iter().flatten() {
            if flags.contains(&flag) {
                return problem(&format!("needs --{flag}, which is taken"));
            }
            flags.push(flag);
        }
        if param.positional && std::mem::replace(&mut list_came, param.many) {
            return problem("comes after a positional one with `many`");
        }
        if param.kind == Type::Boolean && param.many {
            return problem("is a boolean, and cannot have `many`");
        }
        if let Some(Err(why)) = param.default.clone().map(|default| values::coerce(param, default)) {
            return problem(&format!("has a bad default: {why}"));
        }
    }
    Ok(())
}

impl Param {
    pub fn flag(&self) -> String {
        self.name.to_kebab_case()
    }

    pub fn is_waived(&self, args: &Args) -> bool {
        self.unless.as_ref().is_some_and(|other| args.get(other) == Some(&Value::Bool(true)))
    }

    pub fn is_needed(&self) -> bool {
        self.required && self.default.is_none()
    }

    pub fn choice_texts(&self) -> Vec<String> {
        self.choices.iter().map(plain).collect()
    }

    fn schema(&self) -> Value {
        let mut schema = json!({ "type": match self.kind {
            Type::String | Type::Time | Type::Session => "string",
            Type::Integer => "integer",
            Type::Number | Type::Duration => "number",
            Type::Boolean => "boolean",
        }});
        if !self.choices.is_empty() {
            schema["enum"] = json!(self.choices);
        }
        if self.many {
            schema = json!({ "type": "array", "items": schema });
        }
        let unit = match self.kind {
            Type::Duration => " (seconds)",
            Type::Time => " (such as 7d or 2026-01-31)",
            Type::Session => " (a session's name or id)",
            _ => "",
        };
        let description = format!("{}{unit}", self.help);
        if !description.is_empty() {
            schema["description"] = description.trim().into();
        }
        if let Some(Ok(default)) = self.default.clone().map(|default| values::coerce(self, default)) {
            schema["default"] = default;
        }
        schema
    }
}

/// A value as a user would type it.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
pub(super) fn spec(params: Value) -> Spec {
    serde_json::from_value(json!({ "name": "try", "params": params })).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn params_yield_a_schema() {
        let spec = spec(json!([
            { "name": "who", "type": "session", "required": true, "many": true, "help": "Whom" },
            { "name": "timeout", "type": "duration", "default": "1m" },
            { "name": "mode", "choices": ["a", "b"] },
        ]));
        let expected = json!({ "type": "object", "required": ["who"], "properties": {
            "who": { "type": "array", "items": { "type": "string" }, "description": "Whom (a session's name or id)" },
            "timeout": { "type": "number", "description": "(seconds)", "default": 60 },
            "mode": { "type": "string", "enum": ["a", "b"] },
        }});
        assert_eq!(spec.schema(), expected);
    }

    #[test]
    fn declarations_that_cannot_work_are_refused() {
        for (params, why) in [
            (json!([{ "name": "json" }]), "--json, which is taken"),
            (json!([{ "name": "a_b" }, { "name": "aB" }]), "--a-b, which is taken"),
            (json!([{ "name": "two words" }]), "must start with a letter"),
            (json!([{ "name": "n", "type": "integer", "default": "x" }]), "bad default"),
            (
                json!([{ "name": "a", "positional": true, "many": true }, { "name": "b", "positional": true }]),
                "comes after",
            ),
        ] {
            assert!(spec(params).check().unwrap_err().contains(why), "{why}");
        }
    }
}
