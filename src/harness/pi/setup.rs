//! Adds pix to Pi, by writing the bridge into Pi's extensions.

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Map, json};

use super::bridge::install::{self, Manifest};
use super::doctor;
use crate::base::error::Result;
use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::setup::{Change, Setup};
use crate::harness::skill;
use crate::harness::wire::frames::Installed;
use crate::ui::check::Check;

pub struct Bridge;

#[async_trait(?Send)]
impl Setup for Bridge {
    async fn install(&self, paths: &Paths, pix: &Path) -> Result<Change> {
        let folder = paths.bridge();
        let has_changed =
            install::install(&folder, &Manifest { binary: pix.into(), revision: install::revision() })?;
        let place = paths.abbreviate(&folder);
        let sentence = match has_changed {
            true => format!(
                "Installed the bridge in {place}.\nNew Pi sessions load it; run /reload in those that are open."
            ),
            false => format!("The bridge in {place} is up to date."),
        };
        let missing = "`pi` is not on PATH. Get it with: npm install -g @earendil-works/pi-coding-agent";
        let fields = Map::from_iter([("bridge".into(), json!(folder)), ("binary".into(), json!(pix))]);
        Ok(Change {
            has_changed,
            sentence,
            warning: files::on_path("pi").is_empty().then(|| missing.into()),
            fields,
        })
    }

    async fn uninstall(&self, paths: &Paths) -> Result<Change> {
        let folder = paths.bridge();
        let has_changed = install::uninstall(&folder)?;
        let [place, config, state] =
            [&folder, &paths.config, &paths.state].map(|path| paths.abbreviate(path));
        let sentence = match has_changed {
            true => format!(
                "Removed {place}. Open sessions keep pix until their next /reload.\n\
                 Your settings in {config} and your mail in {state} stay."
            ),
            false => "The bridge is not installed.".into(),
        };
        Ok(Change {
            has_changed,
            sentence,
            warning: None,
            fields: Map::from_iter([("bridge".into(), json!(folder))]),
        })
    }

    fn follow_upgrade(&self, paths: &Paths, running: Option<&Installed>) -> Result<bool> {
        let has_changed = match running {
            Some(bridge) if bridge.revision == Some(install::revision()) => false,
            Some(bridge) => install::follow_upgrade(&bridge.folder)?,
            None => install::follow_upgrade(&paths.bridge())?,
        };
        if has_changed {
            skill::renew(&paths.pi_agent);
        }
        Ok(has_changed)
    }

    async fn doctor(&self, paths: &Paths) -> Vec<Check> {
        doctor::check(paths).await
    }
}
