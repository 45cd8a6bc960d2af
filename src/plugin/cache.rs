//! `plugins.json`: what each plugin declared when it last loaded, so that a shell command loads only those it needs.
//!
//! An entry holds while the plugin's files, its settings and the environment variables that it read stay the same.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::command::Headline;
use super::inputs::Inputs;
use super::{File, Source};
use crate::base::paths::Paths;
use crate::base::{files, json, log, stamp};

const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("PIX_PLUGINS_DIGEST"));
/// How long a stuck plugin is left out. Whatever it blocked on may work again by then.
const STUCK_SECONDS: i64 = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub commands: Vec<Headline>,
    /// Those that it has a handler for.
    pub events: BTreeSet<String>,
    pub has_window_layers: bool,
    pub has_forges: bool,
    /// The keys of its table in config.toml, if it named them.
    pub settings: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    Declares(Declared),
    /// Each command has to load it: it failed, or used something that pix cannot track.
    MustLoad,
    /// Each command has to load it, and the plugins after it too, since what they do may depend on the change.
    ChangesSharedTables,
    /// Loading it would hold up each command for seconds.
    Stuck {
        reason: String,
        at: i64,
    },
}

impl Finding {
    pub fn stuck(reason: String) -> Self {
        Self::Stuck { reason, at: Timestamp::now().as_second() }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Cached {
    /// None for a file that was missing.
    stamps: Vec<(PathBuf, Option<i64>)>,
    variables: Vec<String>,
    /// Of the settings and those variables' values, which may be keys and so are not stored.
    digest: u64,
    finding: Finding,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    build: String,
    plugins: BTreeMap<String, Cached>,
    #[serde(skip)]
    is_changed: bool,
}

impl Cache {
    /// One that is missing, damaged or from another build of pix is empty.
    pub fn read(paths: &Paths) -> Self {
        let stored =
            fs::read_to_string(file(paths)).ok().and_then(|text| serde_json::from_str::<Self>(&text).ok());
        stored
            .filter(|stored| stored.build == BUILD)
            .unwrap_or_else(|| Self { build: BUILD.into(), ..Self::default() })
    }

    pub fn get(&self, source: &Source, settings: &Map<String, Value>) -> Option<&Finding> {
        let cached = self.plugins.get(&*key(source))?;
        let is_unchanged =
            |(path, known): &(PathBuf, _)| path.metadata().ok().as_ref().map(stamp::of) == *known;
        let has_expired = matches!(cached.finding, Finding::Stuck { at, .. } if (Timestamp::now().as_second() - at).abs() > STUCK_SECONDS);
        (!has_expired
            && cached.digest == digest(settings, &cached.variables)
            && cached.stamps.iter().all(is_unchanged))
        .then_some(&cached.finding)
    }

    /// Keeps nothing about a plugin whose files are being edited just now.
    pub fn put(&mut self, source: &Source, settings: &Map<String, Value>, inputs: &Inputs, finding: Finding) {
        let stamp = |path: PathBuf| match path.metadata() {
            Ok(file) if stamp::is_too_fresh(&file) => None,
            file => Some((path, file.ok().as_ref().map(stamp::of))),
        };
        let stamps: Option<Vec<_>> = inputs.paths().into_iter().map(stamp).collect();
        // After the stamps are taken, so that they are those of the content that was loaded.
        let Some(stamps) = stamps.filter(|_| !inputs.have_changed()) else { return };
        let variables: Vec<_> = inputs.variables.iter().cloned().collect();
        let cached = Cached { stamps, digest: digest(settings, &variables), variables, finding };
        if self.plugins.get(&*key(source)) != Some(&cached) {
            self.plugins.insert(key(source).into_owned(), cached);
            self.is_changed = true;
        }
    }

    pub fn forget(&mut self, source: &Source) {
        self.is_changed |= self.plugins.remove(&*key(source)).is_some();
    }

    pub fn change(paths: &Paths, edit: impl FnOnce(&mut Self)) {
        let mut cache = Self::read(paths);
        edit(&mut cache);
        cache.save(paths);
    }

    /// A cache that cannot be written only costs time.
    pub fn save(mut self, paths: &Paths) {
        if self.is_changed {
            self.plugins.retain(|key, _| !key.starts_with('/') || Path::new(key).exists());
            let written = files::make_folder(&paths.cache)
                .and_then(|()| files::replace(&file(paths), &json::line(&self)));
            written.unwrap_or_else(log::failure);
        }
    }
}

fn file(paths: &Paths) -> PathBuf {
    paths.cache.join("plugins.json")
}

fn key(source: &Source) -> Cow<'_, str> {
    match &source.file {
        File::Embedded(_) => source.name.as_str().into(),
        File::Disk(path) => path.to_string_lossy(),
    }
}

fn digest(settings: &Map<String, Value>, variables: &[String]) -> u64 {
    let mut hasher = DefaultHasher::new();
    settings.hash(&mut hasher);
    variables.iter().for_each(|name| env::var_os(name).hash(&mut hasher));
    hasher.finish()
}
