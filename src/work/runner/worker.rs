//! A worker is a short process that carries out one task for the runner. Having its own, each task gets its
//! delegation's environment and its project's plugins, and can crash or be cancelled alone.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::link::Environment;
use crate::base::binary;
use crate::base::detached;
use crate::base::error::{Context, Result};
use crate::base::lock::Lock;
use crate::base::paths::Paths;
use crate::client::budget::PAYER_VARIABLE;
use crate::client::sessions::Caller;
use crate::state::ledger::AccountId;
use crate::work::rules::Effect;

/// Starts the line in which a worker says why it has failed.
pub const FAILURE_MARK: &str = "\npix failure: ";
/// Plugins may print any amount before that.
const OUTPUT_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Effect {
        delegation: String,
        effect: Effect,
    },
    /// Run the plugins' handlers for the changes of one delegation or workflow.
    Announce {
        subject: String,
    },
}

impl Task {
    pub fn subject(&self) -> &str {
        match self {
            Self::Effect { delegation: subject, .. } | Self::Announce { subject } => subject,
        }
    }

    pub fn effect(&self) -> Option<&Effect> {
        match self {
            Self::Effect { effect, .. } => Some(effect),
            Self::Announce { .. } => None,
        }
    }

    /// Whoever carries the task out holds this, be it a worker, one of a runner that was killed, or a command.
    pub async fn lock(&self, paths: &Paths) -> Result<Lock> {
        Lock::acquire(&paths.locks(), &json!(self).to_string()).await
    }
}

/// Where, and as whom, a task runs.
#[derive(Default)]
pub struct Setting {
    /// Without one, it gets the runner's own, which has only basic variables.
    pub environment: Option<Environment>,
    pub folder: Option<PathBuf>,
    pub caller: Option<Caller>,
    pub payer: Option<AccountId>,
}

pub enum WorkerExit {
    Finished,
    Failed(String),
    Killed,
}

pub async fn run(paths: &Paths, task: &Task, setting: Setting) -> Result<WorkerExit> {
    let doing = || "cannot start a worker".into();
    let mut child = tokio::process::Command::from(command(paths, task, setting)).spawn().context(doing)?;
    let mut output = Vec::new();
    let mut stdout = child.stdout.take();
    let reading = async {
        while let Some(pipe) = &mut stdout
            && pipe.read_buf(&mut output).await.is_ok_and(|count| count > 0)
        {
            output.drain(..output.len().saturating_sub(OUTPUT_BYTES));
        }
    };
    let status = {
        let (mut reading, mut ending) = (std::pin::pin!(reading), std::pin::pin!(child.wait()));
        tokio::select! {
            biased;
            () = &mut reading => ending.await,
            // A program that a plugin left running may hold the pipe open.
            status = &mut ending => status,
        }
    };
    let status = status.context(doing)?;
    Ok(match String::from_utf8_lossy(&output).rsplit_once(FAILURE_MARK) {
        _ if status.success() => WorkerExit::Finished,
        Some((_, reason)) => WorkerExit::Failed(reason.trim().into()),
        None => WorkerExit::Killed,
    })
}

fn command(paths: &Paths, task: &Task, Setting { environment, folder, caller, payer }: Setting) -> Command {
    let mut command = Command::new(binary::own(paths));
    command.args(["host", "--worker", &json!(task).to_string()]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command.current_dir(folder.as_deref().filter(|folder| folder.is_dir()).unwrap_or("/".as_ref()));
    if let Some(environment) = &environment {
        command.env_clear().envs(environment.variables.iter().cloned());
    }
    // Only a start has one, as a budget that is spent must not keep a result from being told.
    command.env_remove(PAYER_VARIABLE).envs(payer.map(|payer| (PAYER_VARIABLE, payer.0)));
    if !task.effect().is_some_and(Effect::starts_program) {
        command.envs(folder.map(|folder| ("PIX_PROJECT", folder)));
    }
    Caller::pass_on(caller.as_ref(), &mut command);
    detached::prepare(&mut command);
    command
}
