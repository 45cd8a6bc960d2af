//! Adds pix's plugin to Claude Code, and checks that its sessions can be reached.

use std::env;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;

use super::folder::{FOLDER, ID};
use super::inbox::Record;
use super::plugin;
use super::settings::Settings;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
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
                "Wrote a plugin to {place}, with pix's tools and hooks. No settings were changed.\n\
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
    let running: Vec<_> =
        Record::all(&home).filter(|(record, _)| record.is_in_terminal() || record.job_id.is_some()).collect();
    for (record, _) in &running {
        // One that is suspended does not answer, which says nothing of its protocol.
        tokio::time::timeout(PROBE_WAIT, record.catch_up()).await.unwrap_or(Ok(()))?;
    }
    if FOLDER.all(paths).iter().all(|home| Record::all(home).next().is_none())
        && !process_table::called("claude").is_empty()
    {
        return Err(Error::failed("a `claude` runs, but pix finds no record of its session").hint(
            "It may use another CLAUDE_CONFIG_DIR. Otherwise its records have changed: look for a newer pix.",
        ));
    }
    let cause_in = |cwd: &Path, args: &[String]| Settings::read(&home, cwd, args).against_hooks();
    let hooks_off = |cause| {
        Error::failed(format!(
            "`{cause}` switches pix's hooks off, so it lists only the sessions that it starts itself"
        ))
        .hint("Take that out of Claude Code's settings or environment, and restart its sessions.")
    };
    let ids: Vec<_> = running.iter().map(|(record, _)| record.session_id.clone()).collect();
    let unlisted = setup::unlisted(paths, &ids);
    let of_session = |(record, process): &(Record, Process)| {
        cause_in(&record.cwd, &process_table::arguments_of(process.pid))
            .filter(|_| unlisted.contains(&record.session_id))
    };
    match running.iter().find_map(of_session).or_else(|| cause_in(&env::current_dir().ok()?, &[])) {
        Some(cause) => Err(hooks_off(cause)),
        None => setup::count_reachable(ids.len(), unlisted.len()),
    }
}
