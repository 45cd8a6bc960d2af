//! Stands in for a session whose program has stopped at a question before it could be attended. So the session is
//! listed as needing a person, and its mail waits.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use rustix::process::Signal;

use crate::base::error::{Error, Result};
use crate::base::json;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::harness::live::event::{Description, Leaving, State};
use crate::harness::live::standing::{Reports, Standing};
use crate::harness::live::{AttendedSession, Live, Taken};
use crate::state::db;
use crate::state::mail::{MessageId, Mode};
use crate::state::session_limits::Limits;

const LOOK_PAUSE: Duration = Duration::from_millis(100);

pub struct AtStart {
    process: Process,
    limits: Limits,
}

impl AtStart {
    /// Returns once `file` has a question.
    pub async fn asked(
        paths: &Paths,
        attended: &AttendedSession,
        file: &Path,
        reports: &Reports,
    ) -> Result<Self> {
        let Some(process) = attended.launched.clone() else { return std::future::pending().await };
        let dialog = loop {
            match json::read_file(file) {
                Some(dialog) => break Some(dialog),
                None => tokio::time::sleep(LOOK_PAUSE).await,
            }
        };
        // A host stores the limits that it is told, so it must be told those that a woken session had.
        let limits = Limits::read(&*db::open(paths)?, &attended.id)?.unwrap_or_default();
        let description = Description { name: attended.name.clone(), cwd: attended.cwd.clone(), model: None };
        let transcript = attended.file.clone();
        reports.saw(Standing {
            description,
            state: State::Occupied,
            dialog,
            transcript,
            ..Standing::default()
        });
        Ok(Self { process, limits })
    }
}

#[async_trait(?Send)]
impl Live for AtStart {
    fn process(&self) -> &Process {
        &self.process
    }

    fn has_terminal(&self) -> bool {
        true
    }

    async fn leaving(&self) -> Leaving {
        Leaving::Signalled
    }

    fn limits(&self) -> Limits {
        self.limits.clone()
    }

    async fn deliver(&self, _: &MessageId, _: &str, _: Mode) -> Result<Taken> {
        Ok(Taken::NotNow)
    }

    async fn abort(&self) -> Result<()> {
        Ok(())
    }

    async fn stop(&self) -> Result<()> {
        self.process.signal(Signal::TERM);
        Ok(())
    }

    async fn answer(&self, _: &str, _: bool) -> Result<()> {
        Err(Error::failed("only its own terminal can answer that"))
    }

    async fn brake(&self, _: Option<String>) {}
}
