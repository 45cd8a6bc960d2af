//! Starts, takes over and stops workflows. One process at a time runs each.

pub mod journal;

use std::cell::RefCell;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustix::process::Signal;

use self::journal::Journal;
use super::delegations::Delegations;
use super::runner::link::{self, Origin};
use super::{backlog, feed};
use crate::base::binary;
use crate::base::error::{Context, Error, Result};
use crate::base::lock::Lock;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{detached, text};
use crate::client::budget;
use crate::client::sessions::Directory;
use crate::state::db::{self, Database};
use crate::state::ledger::{Ledger, Terms};
use crate::state::workflow::{State, Workflow, Workflows};

const LONGEST_NAME: usize = 64;
/// For a process that has just been killed to let go of its lock.
const TURN_WAIT: Duration = Duration::from_millis(300);
/// How long a script's first errors are still shown to whoever detached it.
const EARLY: Duration = Duration::from_secs(1);
const LOOK: Duration = Duration::from_millis(10);
/// Longer than a script has for its `<close>` handlers.
const STOP_WAIT: Duration = Duration::from_secs(7);

/// The workflow that this process runs.
pub struct Attempt {
    pub workflow: RefCell<Workflow>,
    pub journal: RefCell<Journal>,
    _turn: Lock,
}

impl Attempt {
    /// `new` has the name, the script, its arguments and its folder.
    pub async fn begin(directory: &Directory, new: Workflow, limit: Option<f64>) -> Result<Self> {
        check_name(&new.name)?;
        let (turn, db) = (take_turn(&directory.paths, &new.name).await?, db::open(&directory.paths)?);
        match Workflows(&db).get(&new.name)? {
            Some(Workflow { name, jobs: Some(_), .. }) => {
                return Err(Error::failed(format!("a backlog has the name {name}")).hint("Choose another."));
            }
            // One that failed before its first step has nothing to resume, as after a mistyped argument.
            Some(earlier)
                if earlier.state == State::Done
                    || (earlier.state == State::Failed && earlier.step.is_none()) =>
            {
                Workflows(&db).forget(&earlier.name)?;
            }
            Some(Workflow { name, .. }) => {
                return Err(Error::failed(format!("the workflow {name} has not finished"))
                    .hint(format!("`pix workflows resume {name}` goes on with it, and `pix workflows forget {name}` gives it up.")));
            }
            None => {}
        }
        let workflow = Workflow { id: uuid::Uuid::new_v4().to_string(), started_at: Timestamp::now(), ..new };
        let terms = Terms { limit, above: budget::sponsors(directory, &Ledger(&db))? };
        Ledger(&db).open(&workflow.account(), &workflow.name, &terms)?;
        Self::of(&directory.paths, &db, workflow, turn).await
    }

    /// One that is done stays so.
    pub async fn resume(paths: &Paths, name: &str) -> Result<Self> {
        let (turn, db) = (take_turn(paths, name).await?, db::open(paths)?);
        Self::of(paths, &db, find(&db, name)?, turn).await
    }

    async fn of(paths: &Paths, db: &Database, mut workflow: Workflow, _turn: Lock) -> Result<Self> {
        if workflow.state != State::Done {
            (workflow.state, workflow.error, workflow.process) = (State::Running, None, Process::own().ok());
            store(paths, db, &workflow)?;
            link::lend(paths, &workflow.id, Origin::Host).await;
        }
        let journal = Journal::new(&workflow.id, Workflows(db).steps(&workflow)?);
        Ok(Self { workflow: workflow.into(), journal: journal.into(), _turn })
    }

    pub async fn end(&self, paths: &Paths, db: &Database, error: Option<&Error>) -> Result<()> {
        let state = if error.is_some() { State::Failed } else { State::Done };
        let ended = Workflow { state, error: error.map(Error::to_string), ..self.workflow.borrow().clone() };
        store(paths, db, &ended)?;
        // The runner may be a later one than at the start.
        link::lend(paths, &ended.id, Origin::Host).await;
        Ok(())
    }
}

fn store(paths: &Paths, db: &Database, workflow: &Workflow) -> Result<()> {
    Workflows(db).put(paths, workflow).map(|()| feed::tell_of_change(paths, db))
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = |character: char| character.is_alphanumeric() || "_-.".contains(character);
    match name.len() <= LONGEST_NAME && name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain)
    {
        true => Ok(()),
        false => Err(Error::usage(format!(
            "a workflow's name has up to {LONGEST_NAME} letters, digits, `_`, `-` and `.`, and starts with a letter or digit"
        ))),
    }
}

async fn take_turn(paths: &Paths, name: &str) -> Result<Lock> {
    let taken =
        tokio::time::timeout(TURN_WAIT, Lock::acquire(&paths.locks(), &format!("workflow {name}"))).await;
    taken.unwrap_or_else(|_| {
        Err(Error::failed(format!("the workflow {name} is running already")).hint(format!(
            "`pix workflows log {name}` shows how far it is, and `pix workflows stop {name}` stops it."
        )))
    })
}

pub fn find(db: &Database, name: &str) -> Result<Workflow> {
    if let Some(found) = Workflows(db).get(name)? {
        return Ok(found);
    }
    let all = Workflows(db).list()?.found;
    let hint = text::did_you_mean(name, all.iter().map(|workflow| workflow.name.as_str()));
    Err(Error::target(format!("there is no workflow `{}`", text::one_line(name)))
        .hint(hint.unwrap_or("`pix workflows` lists them.".into())))
}

/// The command that goes on with a workflow.
pub fn resume_command(paths: &Paths, name: &str) -> Command {
    let mut command = Command::new(binary::own(paths));
    command.args(["host", "--workflow", name]);
    command
}

/// Runs a workflow in a process that outlives this one and its terminal. Fails if the script does so at once.
pub async fn detach(paths: &Paths, name: &str, stdin: Stdio) -> Result<Workflow> {
    drop(take_turn(paths, name).await?);
    let db = db::open(paths)?;
    let before = find(&db, name)?;
    let (log, doing) = (before.open_log(paths)?, || format!("cannot start the workflow {name}"));
    let mut command = resume_command(paths, name);
    command.arg("--detached").stdin(stdin).stdout(log.try_clone().context(doing)?).stderr(log);
    detached::prepare(&mut command);
    let (mut child, started) =
        (tokio::process::Command::from(command).spawn().context(doing)?, Instant::now());
    let own = child.id().and_then(Process::find);
    loop {
        let (ending, now) = (child.try_wait().context(doing)?, find(&db, name)?);
        let has_begun = now.process == own && (now.step.is_some() || started.elapsed() > EARLY);
        match ending {
            Some(status) if !status.success() => {
                let why = now.error.unwrap_or_else(|| format!("its process ended with {status}"));
                return Err(Error::failed(format!("the workflow {name} failed: {why}")));
            }
            None if !has_begun => tokio::time::sleep(LOOK).await,
            _ => return Ok(now),
        }
    }
}

pub async fn stop(paths: &Paths, name: &str) -> Result<Workflow> {
    let db = db::open(paths)?;
    let running = find(&db, name)?;
    if running.jobs.is_some() {
        return backlog::stop(Delegations { paths, db: &db }, &running.id);
    }
    let Some(process) = running.process.as_ref().filter(|_| running.state == State::Running) else {
        return Ok(running);
    };
    // First, or the runner would report its end as a crash.
    store(paths, &db, &Workflow { state: State::Stopped, ..running.clone() })?;
    for signal in [Signal::TERM, Signal::KILL] {
        process.signal(signal);
        if process.ends_within(STOP_WAIT).await {
            break;
        }
    }
    let _turn = take_turn(paths, name).await?;
    find(&db, name)
}

/// Returns it, unless its record is damaged.
pub async fn forget(paths: &Paths, name: &str) -> Result<Option<Workflow>> {
    let (_turn, db) = (take_turn(paths, name).await?, db::open(paths)?);
    let found = find(&db, name);
    if let Some(backlog) = found.as_ref().ok().filter(|found| found.jobs.is_some()) {
        backlog::give_up(Delegations { paths, db: &db }, backlog)?;
    }
    let Some(id) = Workflows(&db).forget(name)? else { return found.map(Some) };
    let _ = fs::remove_file(Workflow { id, ..Workflow::default() }.log(paths));
    feed::tell_of_change(paths, &db);
    Ok(found.ok())
}
