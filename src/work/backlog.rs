//! A backlog is a workflow without a script: its tasks are delegations, and the queue moves them.
//!
//! Its process only holds the environment for them and keeps a runner going. The runner in turn replaces that process,
//! so a backlog survives the loss of either. When both are gone, as after a reboot, it is `interrupted`.

use std::path::PathBuf;
use std::process::Command;

use jiff::Timestamp;
use serde::Serialize;

use super::delegations::{Delegations, Texts};
use super::rules::{Delegation, Event, Needs, Phase};
use super::runner::link::{self, Environment, Origin};
use super::{backlog_state, needs, wait};
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{binary, detached};
use crate::client::budget;
use crate::client::sessions::Directory;
use crate::state::ledger::{Ledger, Terms};
use crate::state::workflow::{State, Step, Workflow, Workflows};
use crate::state::{columns, db};

/// An item of the file that has become a delegation.
#[derive(Serialize)]
pub struct Item {
    /// Tells it from the file's other items.
    pub key: String,
    /// None if its delegation has been forgotten.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
}

/// What one run of `pix backlog` asks for.
pub struct Order {
    /// Its real path.
    pub file: String,
    /// For a new backlog. It gets a suffix if another workflow has it.
    pub name: String,
    pub cwd: PathBuf,
    pub jobs: u32,
    pub budget: Option<f64>,
    pub flags: Option<serde_json::Value>,
    /// By their items' keys, in the order in which they are to start.
    pub tasks: Vec<(String, Delegation, Texts)>,
    /// For tasks that it has already: what each comes after now.
    pub orders: Vec<(String, Vec<String>)>,
    /// The tasks that the file no longer asks for. They are closed, and no longer count.
    pub dropped: Vec<String>,
}

pub fn of_file(workflows: &Workflows, file: &str) -> Result<Option<Workflow>> {
    Ok(workflows.list()?.found.into_iter().find(|one| one.jobs.is_some() && one.script == file))
}

pub fn items(work: Delegations, backlog: &Workflow) -> Result<Vec<Item>> {
    let item = |step: Step| Ok(Item { phase: work.get(&step.name)?.map(|task| task.phase()), key: step.key });
    Workflows(work.db).steps(backlog)?.into_iter().map(item).collect()
}

/// Makes the file's backlog or joins it, in one transaction. From now on its tasks get this process's environment.
pub async fn submit(directory: &Directory, order: Order) -> Result<Workflow> {
    let (paths, db) = (&directory.paths, &*db::open(&directory.paths)?);
    let (work, workflows) = (Delegations { paths, db }, Workflows(db));
    let Order { file, name, cwd, jobs, budget, flags, tasks, orders, dropped } = order;
    let earlier = of_file(&workflows, &file)?;
    let id = earlier.as_ref().map_or_else(|| uuid::Uuid::new_v4().to_string(), |earlier| earlier.id.clone());
    let environment = Environment::own(paths, &id, None, Origin::Starter).with_flags(flags.as_ref());
    let (_connection, needs) =
        (link::connect(paths, Some(&environment)).await?, needs::of(&environment.variables));
    work.reconcile_all(true)?;
    work.change(|| {
        let backlog = match workflows.with_id(&id)? {
            Some(earlier) => earlier,
            None => {
                let (name, started_at) = (free_name(&workflows, &name)?, Timestamp::now());
                let new = Workflow { id, name, script: file, cwd, started_at, ..Workflow::default() };
                let terms = Terms { limit: None, above: budget::sponsors(directory, &Ledger(db))? };
                Ledger(db).open(&new.account(), &new.name, &terms).map(|()| new)?
            }
        };
        if budget.is_some() {
            Ledger(db).set_limit(&backlog.account(), budget)?;
        }
        for id in dropped {
            work.apply_without_queue(&id, vec![Event::Closed])?;
            workflows.delete_steps_named(&backlog, &id)?;
        }
        let mut new = Vec::new();
        for (key, mut task, texts) in tasks {
            workflows.put_step(&backlog, &Step { key, name: task.id.clone(), ..Step::default() })?;
            let assignment = &mut task.assignment;
            (assignment.workflow, assignment.payer) = (Some(backlog.id.clone()), Some(backlog.account()));
            (assignment.is_in_backlog, task.needs) = (true, needs.clone());
            new.push((task, texts));
        }
        for (id, after) in orders {
            work.apply_without_queue(&id, vec![Event::Reordered { after }])?;
        }
        ask_again(work, &backlog, Some(&needs))?;
        work.add_queued(new)?;
        go_on(work, Workflow { jobs: Some(jobs), ..backlog }, &environment)
    })
}

fn free_name(workflows: &Workflows, wanted: &str) -> Result<String> {
    let (mut name, mut number) = (wanted.to_owned(), 1);
    while workflows.get(&name)?.is_some() {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    Ok(name)
}

/// Goes on with it in this process's environment. A task needs a person if that differs from the one it was given.
pub async fn resume(paths: &Paths, id: &str) -> Result<Workflow> {
    let environment = Environment::own(paths, id, None, Origin::Starter);
    let (_connection, db) = (link::connect(paths, Some(&environment)).await?, &*db::open(paths)?);
    let work = Delegations { paths, db };
    work.reconcile_all(true)?;
    work.change(|| {
        let backlog = find(work, id)?;
        ask_again(work, &backlog, None)?;
        go_on(work, backlog, &environment)
    })
}

/// Its tasks that were cut off or halted go on. Those that failed a check or a merge have had their rounds.
fn ask_again(work: Delegations, backlog: &Workflow, needs: Option<&Needs>) -> Result<()> {
    for id in work.queue().places("backlog = ?1", [&backlog.id])?.keys() {
        let Some(task) = work.get(id)?.filter(|task| !task.is_closed) else { continue };
        let goes_on = !task.was_stopped_by_person();
        let events =
            [Event::AskedAgain { needs: needs.cloned() }].into_iter().chain(goes_on.then_some(Event::GoOn));
        work.apply_without_queue(id, events.collect())?;
    }
    Ok(())
}

/// For the runner, which has seen `backlog` without a process.
pub fn revive(work: Delegations, backlog: &Workflow, environment: &Environment) -> Result<()> {
    work.change(|| match find(work, &backlog.id)? {
        now if (now.state, &now.process) == (backlog.state, &backlog.process) => {
            go_on(work, now, environment).map(drop)
        }
        _ => Ok(()),
    })
}

/// Call it in `change`. Gives it a new process if anything can move, and an earlier process ends by itself.
fn go_on(work: Delegations, backlog: Workflow, environment: &Environment) -> Result<Workflow> {
    let (id, workflows) = (backlog.id.clone(), Workflows(work.db));
    // One that has ended keeps its state unless something moves, so that nobody is told of its end twice.
    let has_ended = matches!(backlog.state, State::Done | State::Failed);
    let state = if has_ended { backlog.state } else { State::Running };
    workflows.put(work.paths, &Workflow { state, process: None, ..backlog })?;
    work.move_queue()?;
    backlog_state::review(work.queue(), &id)?;
    let mut backlog = find(work, &id)?;
    if backlog.state == State::Running {
        let mut command = Command::new(binary::own(work.paths));
        command.args(["host", "--backlog", &id]).env_clear().envs(environment.variables.iter().cloned());
        let pid = detached::start(&mut command).context(|| "cannot start the backlog's process".into())?;
        backlog.process = Process::find(pid);
        workflows.put(work.paths, &backlog)?;
    }
    Ok(backlog)
}

fn find(work: Delegations, id: &str) -> Result<Workflow> {
    Workflows(work.db).with_id(id)?.ok_or_else(|| Error::target("the backlog has been forgotten"))
}

/// `pix host --backlog ID`. Returns when the backlog has ended, or has another process.
pub async fn keep(paths: &Paths, id: &str) -> Result<()> {
    // Whoever has started this process stores that in a transaction which may still be open.
    columns::at_once(&*db::open(paths)?, || Ok(()))?;
    let (own, environment) = (Process::own()?, Environment::own(paths, id, None, Origin::Starter));
    wait::follow(paths, Some(&environment), |work| {
        let stored = Workflows(work.db).with_id(id)?.filter(|stored| stored.state == State::Running);
        Ok(stored.is_none_or(|stored| stored.process.as_ref() != Some(&own)).then_some(()))
    })
    .await
}

/// Returns when nothing more can move without a person, who may be a reviewer.
pub async fn until_ended(paths: &Paths, id: &str) -> Result<Workflow> {
    // With this, the backlog also survives the loss of its process and the runner at once.
    let environment = Environment::own(paths, id, None, Origin::Host);
    wait::follow(paths, Some(&environment), |work| {
        let is_running = Workflows(work.db).unfinished()?.iter().any(|one| one.id == id);
        let goes_on = is_running && !backlog_state::only_awaits_reviews(work.queue(), id)?;
        (!goes_on).then(|| find(work, id)).transpose()
    })
    .await
}

/// Nothing more gets a turn. Its tasks that are at work finish their rounds, and land if those go well.
pub fn stop(work: Delegations, id: &str) -> Result<Workflow> {
    work.change(|| {
        let backlog = find(work, id)?;
        if backlog.state != State::Done {
            let stopped = Workflow { state: State::Stopped, error: None, process: None, ..backlog };
            Workflows(work.db).put(work.paths, &stopped)?;
        }
        find(work, id)
    })
}

/// Before it is forgotten: closes the tasks that wait for a turn. The others become ordinary delegations.
pub fn give_up(work: Delegations, backlog: &Workflow) -> Result<()> {
    if backlog.state == State::Running {
        return Err(Error::failed(format!("the backlog {} is running", backlog.name))
            .hint(format!("`pix workflows stop {}` stops it.", backlog.name)));
    }
    work.change(|| {
        let waiting = work.queue().places("backlog = ?1 AND is_pending", [&backlog.id])?;
        waiting.keys().try_for_each(|id| work.apply_without_queue(id, vec![Event::Closed]))?;
        for id in work.queue().places("backlog = ?1", [&backlog.id])?.keys() {
            work.apply_without_queue(id, vec![Event::LeftBacklog])?;
        }
        work.move_queue()
    })
}
