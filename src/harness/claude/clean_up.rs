//! Claude Code's retention sweep, as its manual describes it under "Application data".

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::row::Row;
use super::settings;
use crate::harness::history::backwards::Backwards;
use crate::harness::history::clean_up::CleanUp;
use crate::harness::history::skim;

const DAY: Duration = Duration::from_hours(24);
/// How the `entrypoint` of Claude Desktop and of Cowork starts. The sweep leaves their sessions alone.
const DESKTOP: [&str; 2] = ["claude-desktop", "local-agent"];

pub struct Sweep;

impl CleanUp for Sweep {
    fn usual_period(&self) -> Duration {
        30 * DAY
    }

    fn own_period(&self, place: &Path) -> Option<Duration> {
        settings::retention_days(place.parent()?).map(|days| DAY.saturating_mul(days))
    }

    fn is_usual_for(&self, transcript: &Path) -> bool {
        let has_own_rule = || {
            let file = File::open(self.goes_with(transcript).as_deref().unwrap_or(transcript)).ok()?;
            let mut lines = Backwards::new(&file, file.metadata().ok()?.len());
            loop {
                let row = lines.previous_line().ok()??.bytes.and_then(skim::row::<Row>).unwrap_or_default();
                if let Some(cwd) = row.cwd.text() {
                    let entrypoint = row.entrypoint.text().unwrap_or_default();
                    let is_of_desktop = DESKTOP.iter().any(|start| entrypoint.starts_with(start));
                    return Some(is_of_desktop || settings::project_has_retention(Path::new(&*cwd)));
                }
            }
        };
        has_own_rule() != Some(true)
    }

    fn goes_with(&self, transcript: &Path) -> Option<PathBuf> {
        let session =
            transcript.ancestors().take(4).find(|folder| folder.ends_with("subagents"))?.parent()?;
        Some(session.with_added_extension("jsonl"))
    }
}
