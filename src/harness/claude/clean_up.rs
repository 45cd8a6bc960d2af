//! Claude Code's retention sweep, as its manual describes it under "Application data". Version 2.1.358 ran it ten
//! minutes after its start.

use std::fs::File;
use std::iter;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::row::Row;
use super::settings;
use crate::harness::history::backwards::Backwards;
use crate::harness::history::clean_up::CleanUp;
use crate::harness::history::reader::{Line, Reader};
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
            let (mut forwards, mut backwards) =
                (Reader::new(&file, 0), Backwards::new(&file, file.metadata().ok()?.len()));
            // The first row has the project's folder. The last may have another project's, or one that the shell went to.
            let (project, _) =
                iter::from_fn(|| Some(whereabouts(forwards.next_line().ok()??))).flatten().next()?;
            let (latest, entrypoint) =
                iter::from_fn(|| Some(whereabouts(backwards.previous_line().ok()??))).flatten().next()?;
            let is_of_desktop = DESKTOP.iter().any(|start| entrypoint.starts_with(start));
            Some(
                is_of_desktop
                    || [project, latest].iter().any(|folder| settings::project_has_retention(folder)),
            )
        };
        has_own_rule() != Some(true)
    }

    fn goes_with(&self, transcript: &Path) -> Option<PathBuf> {
        let session =
            transcript.ancestors().take(4).find(|folder| folder.ends_with("subagents"))?.parent()?;
        Some(session.with_added_extension("jsonl"))
    }
}

/// A row's folder and entrypoint.
fn whereabouts(line: Line) -> Option<(PathBuf, String)> {
    let row: Row = skim::row(line.bytes?)?;
    Some((row.cwd.string()?.into(), row.entrypoint.string().unwrap_or_default()))
}
