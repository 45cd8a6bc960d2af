//! Which models a Pi started from here could use.
//!
//! The calling session knows at once. Otherwise Pi must be started to ask, so its answer is cached.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::Xxh3;

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, json, text};
use crate::client::connection;
use crate::client::sessions::Directory;
use crate::harness;

const SESSION_WAIT: Duration = Duration::from_secs(2);
/// These differ between shells, and say nothing about credentials.
const PASSING_VARIABLES: &[&str] = &["PWD", "OLDPWD", "SHLVL", "_"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Listing {
    circumstances: u64,
    models: Vec<String>,
}

/// Each as `provider/id`.
pub async fn list(directory: &Directory, cwd: &Path) -> Result<Vec<String>> {
    match at_hand(directory).await {
        Some(models) => Ok(models),
        None => ask_pi(directory, cwd, &[]).await,
    }
}

/// Fails if Pi cannot use the model. Pi is asked anew before any refusal, as the cached list may be outdated.
pub async fn check(directory: &Directory, model: &str, cwd: &Path, extension_flags: &[String]) -> Result<()> {
    let has_it = |models: &Vec<String>| models.iter().any(|usable| usable == model);
    if at_hand(directory).await.as_ref().is_some_and(has_it) {
        return Ok(());
    }
    let models = ask_pi(directory, cwd, extension_flags).await?;
    if has_it(&models) {
        return Ok(());
    }
    let shown = text::one_line(model);
    if let Some((provider, _)) = model.split_once('/')
        && !models.iter().any(|usable| usable.split('/').next() == Some(provider))
        && harness::models()?.lacks_credentials(directory.current()?.as_ref(), provider, cwd).await
    {
        return Err(Error::failed(format!("Pi has no credentials for the model `{shown}`"))
            .hint(format!("Run `pi auth login {}`, then try again.", text::one_line(provider))));
    }
    let hint = text::did_you_mean(model, models.iter().map(String::as_str));
    let hint =
        hint.unwrap_or_else(|| "A model is given as provider/id. `pi --list-models` lists them.".into());
    Err(Error::usage(format!("Pi has no model `{shown}`")).hint(hint))
}

async fn at_hand(directory: &Directory) -> Option<Vec<String>> {
    if let Some(caller) = directory.current().ok().flatten()
        && let Ok(data) = connection::request(&caller, &json!({ "type": "get_models" }), SESSION_WAIT).await
    {
        return connection::decode::<Listing>(data).ok().map(|listing| listing.models);
    }
    let cached: Listing = json::read_file(&directory.paths.cache.join("models.json"))?;
    (cached.circumstances == circumstances(&directory.paths)).then_some(cached.models)
}

/// A digest of the environment and of Pi's settings, which changes whenever its credentials or models may have.
fn circumstances(paths: &Paths) -> u64 {
    let mut variables = super::file::inheritance();
    variables.retain(|(name, _)| !PASSING_VARIABLES.iter().any(|passing| name == passing));
    variables.sort();
    let stamp = |path: PathBuf| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    let files = harness::models().map(|models| models.settings_files(paths)).unwrap_or_default();
    let mut hasher = Xxh3::new();
    (variables, files.into_iter().map(stamp).collect::<Vec<_>>()).hash(&mut hasher);
    hasher.finish()
}

async fn ask_pi(directory: &Directory, cwd: &Path, extension_flags: &[String]) -> Result<Vec<String>> {
    let models = harness::models()?.list(directory.current()?.as_ref(), cwd, extension_flags).await?;
    // The cache is for a Pi without flags.
    if !extension_flags.is_empty() {
        return Ok(models);
    }
    let paths = &directory.paths;
    let listing = Listing { circumstances: circumstances(paths), models };
    let _ = files::make_folder(&paths.cache)
        .and_then(|()| files::replace(&paths.cache.join("models.json"), &json::line(&listing)));
    Ok(listing.models)
}
