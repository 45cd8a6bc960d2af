//! The prices in Pi's catalogue. Pi must be started to ask, so its answer is cached.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, json};
use crate::harness;
use crate::harness::history::prices::Price;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Catalogue {
    circumstances: u64,
    pub prices: HashMap<String, Price>,
}

fn file(paths: &Paths) -> PathBuf {
    paths.cache.join("prices.json")
}

pub fn cached(paths: &Paths) -> Option<Catalogue> {
    json::read_file(&file(paths))
}

/// If Pi cannot tell, the last prices stay in use, and `on_failure` hears why.
pub async fn current(paths: &Paths, on_failure: impl FnOnce(Error)) -> Catalogue {
    let known = cached(paths).unwrap_or_default();
    let Ok(models) = harness::models() else { return known };
    let Some(circumstances) = models.version_of_prices(paths).filter(|now| *now != known.circumstances)
    else {
        return known;
    };
    let catalogue = match models.prices().await {
        Ok(prices) => Catalogue { circumstances, prices },
        Err(error) => {
            on_failure(error);
            known
        }
    };
    // Also after a failure, so that listings do not keep asking.
    let _: Result<()> =
        files::make_folder(&paths.cache).and_then(|()| files::replace(&file(paths), &json::line(&catalogue)));
    catalogue
}
