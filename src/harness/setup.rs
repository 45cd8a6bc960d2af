//! Adding pix to a harness, and checking that it works there.

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::wire::frames::Installed;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::state::live::record;
use crate::state::session::{Harness, SessionId};
use crate::ui::check::{Check, Health};

/// What `pix install` or `pix uninstall` did to the harness.
#[derive(Default)]
pub struct Change {
    pub has_changed: bool,
    pub sentence: String,
    pub warning: Option<String>,
    /// More fields for `--json`.
    pub fields: Map<String, Value>,
}

/// A failed probe is only a warning, because the harness's history can still be read.
pub fn verdict_of_probe(harness: Harness, found: Result<String>) -> Check {
    let name = format!("{harness} live");
    match found {
        Ok(found) => Check::ok(&name, found),
        Err(error) => Check { status: Health::Warning, ..Check::from_error(&name, error) },
    }
}

/// Those of these running sessions that have no host.
pub fn unlisted(paths: &Paths, running: &[SessionId]) -> Vec<SessionId> {
    running.iter().filter(|id| record::of_session(&paths.live(), id).is_empty()).cloned().collect()
}

pub fn count_reachable(running: usize, unlisted: usize) -> Result<String> {
    match unlisted {
        0 => Ok(format!("{running} running and reachable")),
        _ => Err(Error::failed(format!("{running} running, of which pix cannot list or reach {unlisted}"))
            .hint("Restart those that were open before `pix install`, or that were started without plugins or servers.")),
    }
}

#[async_trait(?Send)]
pub trait Setup: Sync {
    async fn install(&self, paths: &Paths, pix: &Path) -> Result<Change>;

    async fn uninstall(&self, paths: &Paths) -> Result<Change>;

    /// Brings what `install` wrote up to date after pix was upgraded, and returns whether anything changed.
    /// `running` is the bridge that has just greeted a host.
    fn follow_upgrade(&self, _: &Paths, _running: Option<&Installed>) -> Result<bool> {
        Ok(false)
    }

    /// Tries each interface that pix relies on.
    async fn doctor(&self, paths: &Paths) -> Vec<Check>;
}
