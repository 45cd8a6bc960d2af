//! Copies of the last guard plugins and config files that loaded. A typo must not leave a new session unguarded.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{File, Origin, Source};
use crate::base::config::Config;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::{files, json, log};

const SAVE_LOOK: Duration = Duration::from_millis(10);
/// How long the copy of a config file that has become empty is kept.
const SLOWEST_SAVE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub struct GoodPlugin {
    pub main: PathBuf,
    /// The content of `main` and of its modules in base64, since a file need not be UTF-8.
    files: BTreeMap<PathBuf, String>,
    pub settings: Map<String, Value>,
    /// The events that fail closed if even this version does not load.
    pub guarded: Vec<String>,
}

impl GoodPlugin {
    pub fn new(
        main: PathBuf,
        contents: Vec<(PathBuf, Vec<u8>)>,
        settings: Map<String, Value>,
        guarded: Vec<String>,
    ) -> Self {
        let files =
            contents.into_iter().map(|(path, content)| (path, BASE64_STANDARD.encode(content))).collect();
        Self { main, files, settings, guarded }
    }

    pub fn content_of(&self, file: &Path) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.files.get(file)?).ok()
    }

    /// Whether the plugin's files and settings are still those of this copy.
    pub fn is_current(&self, source: &Source, settings: &Map<String, Value>) -> bool {
        matches!(&source.file, File::Disk(main) if *main == self.main)
            && self.settings == *settings
            && self.files.keys().all(|file| fs::read(file).ok() == self.content_of(file))
    }

    pub fn recall(paths: &Paths, source: &Source) -> Option<Self> {
        recall(paths, &place_of(paths, source)?)
    }

    /// None forgets the plugin.
    pub fn keep(paths: &Paths, source: &Source, version: Option<&Self>) {
        place_of(paths, source).inspect(|place| keep(paths, place, version));
    }
}

/// Reads a config file, and keeps a copy if it is well formed.
pub fn read_config(paths: &Paths, file: &Path) -> Result<Config> {
    let (started, mut text) = (Instant::now(), Config::text_of(file, paths)?);
    let may_be_saving = || files::is_being_saved(file) && started.elapsed() < files::SAVE_TIME;
    if text.is_empty() && copy_of(paths, file).exists() {
        while may_be_saving() {
            thread::sleep(SAVE_LOOK);
        }
        text = Config::text_of(file, paths)?;
    }
    let config = Config::parse(&text, paths.abbreviate(file))?;
    if !text.is_empty() || files::age(file).is_none_or(|age| age > SLOWEST_SAVE) {
        keep(paths, file, Some(&text).filter(|text| !text.is_empty()));
    }
    Ok(config)
}

pub fn recall_config(paths: &Paths, file: &Path) -> Option<Config> {
    Config::parse(&recall::<String>(paths, file)?, paths.abbreviate(file)).ok()
}

/// A user's plugin is known by its name, because an installed one has another path in each version.
fn place_of(paths: &Paths, source: &Source) -> Option<PathBuf> {
    match &source.file {
        File::Disk(file) if source.origin == Origin::Project => Some(file.clone()),
        File::Disk(_) => Some(paths.plugins().join(&source.name)),
        File::Embedded(_) => None,
    }
}

fn copy_of(paths: &Paths, original: &Path) -> PathBuf {
    paths
        .last_good()
        .join(format!("{:016x}.json", xxh3_64(paths.original_of(original).as_os_str().as_bytes())))
}

fn recall<T: DeserializeOwned>(paths: &Paths, original: &Path) -> Option<T> {
    // What is recalled runs as code, so nobody else may have been able to write it.
    files::check_private(&paths.state).and(files::check_private(&paths.last_good())).ok()?;
    json::read_file(&copy_of(paths, original))
}

fn keep(paths: &Paths, original: &Path, value: Option<&impl Serialize>) {
    let copy = copy_of(paths, original);
    // JSON cannot hold a path that is not UTF-8.
    let Some(content) =
        value.and_then(|value| serde_json::to_value(value).ok()).map(|value| json::line(&value))
    else {
        return drop(fs::remove_file(copy));
    };
    if fs::read(&copy).ok().as_ref() != Some(&content) {
        let folders =
            files::private_folder(&paths.state).and_then(|()| files::private_folder(&paths.last_good()));
        folders.and_then(|()| files::replace(&copy, &content)).unwrap_or_else(log::failure);
    }
}
