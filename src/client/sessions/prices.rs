//! The prices in Pi's catalogue. Pi must be started to ask, so its answer is cached.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{config, files};
use crate::harness;
use crate::harness::history::prices::Prices;
use crate::harness::history::prices::catalogue::Catalogue;

/// Its first line is the version of Pi's prices that it has.
fn file(paths: &Paths) -> PathBuf {
    paths.cache.join("prices.txt")
}

pub fn cached(paths: &Paths) -> Option<Catalogue> {
    fs::read_to_string(file(paths)).ok().map(Catalogue)
}

/// If Pi cannot tell, the last prices stay in use, and `on_failure` hears why.
pub async fn current(paths: &Paths, on_failure: impl FnOnce(Error)) -> Catalogue {
    let known = cached(paths).unwrap_or_default();
    let Ok(models) = harness::models() else { return known };
    let known_version = known.0.lines().next().and_then(|line| line.parse().ok());
    let Some(version) = models.version_of_prices(paths).filter(|now| Some(*now) != known_version) else {
        return known;
    };
    let catalogue = match models.prices().await {
        Ok(prices) => Catalogue(format!("{version}{}", Catalogue::new(prices).0)),
        Err(error) => {
            on_failure(error);
            known
        }
    };
    // Also after a failure, so that listings do not keep asking.
    let _: Result<()> =
        files::make_folder(&paths.cache).and_then(|()| files::replace(&file(paths), catalogue.0.as_bytes()));
    catalogue
}

/// With the user's own.
pub fn all(paths: &Paths, catalogue: Catalogue, configured: &BTreeMap<String, config::Price>) -> Prices {
    let costless = harness::models().map(|models| models.without_price(paths)).unwrap_or_default();
    Prices { catalogue, configured: configured.clone(), costless }
}
