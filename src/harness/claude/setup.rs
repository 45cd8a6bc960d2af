//! Adds pix's plugin to Claude Code, and checks that its sessions can be reached.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;

use super::folder::{FOLDER, ID};
use super::inbox::Record;
use super::plugin;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process_table;
use crate::harness::setup::{self, Change, Setup};
use crate::ui::check::Check;

const PROBE_WAIT: Duration = Duration::from_secs(2);

pub struct Plugin;

#[async_trait(?Send)]
impl Setup for Plugin {
    async fn install(&self, paths: &Paths, pix: &Path) -> Result<Change> {
        let folder = plugin::folder(&FOLDER.here(paths));
        let (has_changed, place) = (plugin::install(&folder, pix)?, paths.abbreviate(&folder));
        let sentence = match has_changed {
            true => format!(
                "Wrote a plugin to {place}, with pix's tools and four hooks. No settings were changed.\n\
                 New Claude Code sessions load it; restart those that are open."
            ),
            false => format!("The plugin in {place} is up to date."),
        };
        Ok(Change { has_changed, sentence, ..Change::default() })
    }

    async fn uninstall(&self, paths: &Paths) -> Result<Change> {
        let folder = plugin::folder(&FOLDER.here(paths));
        let has_changed = plugin::uninstall(&folder)?;
        Ok(Change {
            has_changed,
            sentence: format!("Removed the plugin in {}.", paths.abbreviate(&folder)),
            ..Change::default()
        })
    }

    async fn doctor(&self, paths: &Paths) -> Vec<Check> {
        vec![setup::verdict_of_probe(ID, probe(paths).await)]
    }
}

async fn probe(paths: &Paths) -> Result<String> {
    let (home, advice) = (FOLDER.here(paths), "Run `pix install claude`.");
    let folder = plugin::folder(&home);
    match plugin::binary(&folder) {
        Some(pix) if !pix.exists() => {
            return Err(
                Error::failed(format!("its plugin runs {}, which is gone", pix.display())).hint(advice)
            );
        }
        Some(pix) if plugin::is_current(&folder, &pix) => {}
        _ => {
            let place = paths.abbreviate(&folder);
            return Err(Error::failed(format!("the plugin in {place} is missing or outdated")).hint(advice));
        }
    }
    let running: Vec<_> = Record::all(&home).filter(|(record, _)| record.is_in_terminal()).collect();
    for (record, _) in &running {
        // One that is suspended does not answer, which says nothing of its protocol.
        tokio::time::timeout(PROBE_WAIT, record.catch_up()).await.unwrap_or(Ok(()))?;
    }
    if Record::all(&home).next().is_none() && !process_table::called("claude").is_empty() {
        return Err(Error::failed("a `claude` runs, but pix finds no record of its session").hint(
            "It may use another CLAUDE_CONFIG_DIR. Otherwise its records have changed: look for a newer pix.",
        ));
    }
    Ok(format!("{} running and reachable", running.len()))
}
