//! Other processes' connections to the runner. They bring it environments, and start it again if it is killed.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{env, io};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use crate::base::backoff::Backoff;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{json, log, socket, waiting};
use crate::client::budget;
use crate::client::sessions::Caller;
use crate::state::projects::Projects;
use crate::window::environment::{PROGRAM_FLAGS_VARIABLE, PROJECT_VARIABLE};
use crate::work::feed;
use crate::work::needs::Variables;
use crate::work::rules::Delegation;

const START_WAIT: Duration = Duration::from_secs(20);
/// After each try. A runner hangs up if it is just ending, or gives way to another.
const PAUSES_MS: [u64; 9] = [0, 0, 2, 10, 20, 50, 200, 500, 1000];
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const SOUND_RUNNER: Duration = Duration::from_millis(500);
/// The runner writes this when it has taken an `Environment`.
pub const TAKEN: u8 = b'+';
/// And this as it ends because nothing is left to do.
pub const FINISHED: u8 = b'.';

/// Which process an environment comes from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The delegate's own session, the workflow's own process, or a process that waits for either.
    Host,
    /// Whoever starts or resumes a delegation or a backlog, who may be about to store it. Also a backlog's process.
    Starter,
    /// A later command in the same project. It may only be looking, so its environment starts no paid work.
    Command,
}

/// What the effects and handlers of one delegation or workflow run with. It holds keys, so it is only ever kept in memory.
#[derive(Clone, Serialize, Deserialize)]
pub struct Environment {
    /// The id of the delegation or workflow.
    pub subject: String,
    pub variables: Rc<Variables>,
    /// The project that its process runs in.
    pub project: Option<PathBuf>,
    pub caller: Option<Caller>,
    pub origin: Origin,
}

impl Environment {
    /// This process's.
    pub fn own(paths: &Paths, subject: &str, caller: Option<Caller>, origin: Origin) -> Self {
        let payer = budget::script_account().map(|account| (budget::PAYER_VARIABLE.into(), account.0.into()));
        let folder = env::var_os(PROJECT_VARIABLE).map(PathBuf::from).or_else(|| env::current_dir().ok());
        let (variables, project) =
            (env::vars_os().chain(payer).collect(), folder.map(|own| project_of(paths, &own)));
        Self { subject: subject.into(), variables, project, caller, origin }
    }

    /// With the arguments that were typed after `--`.
    pub fn with_flags(self, flags: Option<&serde_json::Value>) -> Self {
        let flags = flags.map(|flags| (PROGRAM_FLAGS_VARIABLE.into(), flags.to_string().into()));
        Self { variables: self.variables.iter().cloned().chain(flags).collect(), ..self }
    }
}

pub fn project_of(paths: &Paths, folder: &Path) -> PathBuf {
    Projects::new(paths, &Vec::new).project_of(folder)
}

/// Gives the runner this process's environment. Call it just after storing a change: the runner waits only a moment
/// before it runs that change's handlers or check without one.
pub async fn lend(paths: &Paths, subject: &str, origin: Origin) {
    connect(paths, Some(&Environment::own(paths, subject, None, origin)))
        .await
        .map(drop)
        .unwrap_or_else(log::failure);
}

/// A command that runs in another project lends nothing, because it may have that project's keys.
pub async fn lend_within_project(paths: &Paths, delegation: &Delegation) {
    let here = env::current_dir().ok().map(|folder| project_of(paths, &folder));
    if delegation.folder().is_some_and(|folder| Some(project_of(paths, folder)) == here) {
        lend(paths, delegation.subject(), Origin::Command).await;
    }
}

/// Starts the runner if need be, and returns once it has the environment. That of a starter keeps the runner from
/// ending until the connection is dropped.
pub async fn connect(paths: &Paths, environment: Option<&Environment>) -> Result<UnixStream> {
    let silence = || {
        Error::failed("pix's runner does not answer").hint(format!("See {}.", paths.abbreviate(&paths.log())))
    };
    let connecting = async {
        for pause in PAUSES_MS {
            let stream = match socket::connect(&feed::runner_socket(paths)).await {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(error),
                Err(_) => socket::adopt(feed::start_runner(paths)?),
                connected => connected,
            };
            match greet(stream.context(|| "cannot reach pix's runner".into())?, environment).await {
                Ok(stream) => return Ok(stream),
                Err(_) => tokio::time::sleep(Duration::from_millis(pause)).await,
            }
        }
        Err(silence())
    };
    tokio::time::timeout(START_WAIT, waiting::said("pix's runner", connecting))
        .await
        .map_err(|_| silence())?
}

async fn greet(mut stream: UnixStream, environment: Option<&Environment>) -> io::Result<UnixStream> {
    stream.write_all(&json::line(&environment)).await?;
    match stream.read_u8().await? {
        TAKEN => Ok(stream),
        _ => Err(io::ErrorKind::ConnectionAborted.into()),
    }
}

/// Keeps a runner going, and returns when that has nothing left to do.
pub async fn guard(paths: &Paths, environment: Option<&Environment>) {
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    loop {
        let started = Instant::now();
        match connect(paths, environment).await {
            Ok(mut stream) => {
                if stream.read_u8().await.is_ok_and(|last| last == FINISHED) {
                    return;
                }
            }
            Err(error) => return log::failure(error),
        }
        // Only a runner that fails at its start is given time.
        if started.elapsed() > SOUND_RUNNER {
            backoff = Backoff::up_to(LONGEST_PAUSE);
        }
        backoff.pause().await;
    }
}
