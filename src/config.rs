//! `config.toml`.

use std::collections::BTreeMap;
use std::{fs, io};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{Context, Error, Result};
use crate::paths::Paths;
use crate::util::text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub summary: Summary,
    pub session_control: SessionControl,
    pub plugins: BTreeMap<String, Map<String, Value>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Summary {
    /// `provider/id`, or `session` for the session's own.
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionControl {
    /// Whether the bridge may register the extension's command-line flags.
    pub flags: bool,
}

impl Default for SessionControl {
    fn default() -> Self {
        Self { flags: true }
    }
}

impl Config {
    pub fn load(paths: &Paths) -> Result<Self> {
        let file = paths.config_file();
        let name = paths.abbreviate(&file);
        let source = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            other => other.context(|| format!("cannot read {name}"))?,
        };
        let source = text::without_bom(&source);
        toml::from_str(source).map_err(|error| {
            let line = error.span().map_or(1, |span| source[..span.start].matches('\n').count() + 1);
            Error::failed(format!("{name}:{line}: {}", error.message()))
        })
    }
}
