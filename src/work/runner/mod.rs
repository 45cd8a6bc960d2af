//! The runner: the process that moves unfinished work on. It starts a worker for each effect that is due, notices
//! when a delegate or a workflow dies without a word, and keeps the deadlines. It ends when nothing can move.
//!
//! It is the one process that listens on `followers/runner.sock`. A delegate's host and every waiting command hold a
//! connection to it. An effect that fails five times is given up, and the rules then end the round with that reason.
//! If that cannot be stored, or the effect is to tell a parent, the runner tries again with growing pauses. A worker
//! ends its own check when a later round overtakes that.

pub mod environments;
pub mod link;
mod postponement;
mod server;
mod setting;
pub mod worker;
mod workflows;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{FutureExt, OptionFuture, select_all};
use jiff::Timestamp;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::sleep;

use self::postponement::Postponement;
use self::server::Server;
use self::worker::{Task, WorkerExit};
use super::delegations::Delegations;
use super::feed;
use super::queue::Queue;
use super::rules::{Delegation, Effect, Event};
use super::tables::Tables;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{log, signals, socket};
use crate::state::announcements::Announcements;
use crate::state::db::{self, Database};
use crate::state::live::record;
use crate::state::session_state::SessionStates;

/// After each failure of a task but the last.
const PAUSES: [Duration; 4] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(10)];
/// How long the runner waits for an environment from the host or command that has made a change.
const ENVIRONMENT_WAIT: Duration = Duration::from_secs(2);
/// A timer stands still while the machine sleeps, so a far deadline is approached in steps.
const LONGEST_NAP: Duration = Duration::from_secs(60);
/// While `state.db` cannot be used: the pause between tries, and how many there are.
const TROUBLE_PAUSE: Duration = Duration::from_secs(1);
const TROUBLE_TRIES: u32 = 60;

struct Runner {
    paths: Paths,
    server: Rc<Server>,
    under_way: RefCell<BTreeSet<Task>>,
    /// The tasks that keep failing and cannot be given up, as while the disk is full.
    set_aside: RefCell<BTreeMap<Task, Postponement>>,
    /// By id: since when a backlog has lacked its process, or when it last got a new one.
    backlog_times: RefCell<BTreeMap<String, Timestamp>>,
}

/// What could change the state of the work without anyone saying so.
#[derive(Default)]
struct Watchlist {
    processes: Vec<Process>,
    timers: Vec<Timestamp>,
    /// The next tries of tasks that have failed for so long that the runner does not stay for them.
    late_tries: Vec<Timestamp>,
}

pub fn run(paths: Paths) -> Result<()> {
    log::to_file(paths.log(), "runner");
    socket::raise_descriptor_limit();
    let outcome = LocalSet::new().block_on(&signals::executor()?, serve(paths));
    outcome.inspect_err(|error| tracing::warn!("the runner cannot go on: {error}"))
}

async fn serve(paths: Paths) -> Result<()> {
    // Its state folder has been deleted since it was started, and is not to come back.
    if !paths.state.exists() {
        return Ok(());
    }
    let Some(server) = Server::start(&paths)? else { return Ok(()) };
    let mut db = db::open(&paths)?;
    let (under_way, set_aside, backlog_times) = Default::default();
    let runner = Rc::new(Runner { paths, server, under_way, set_aside, backlog_times });
    let mut failures = 0;
    while runner.paths.state.exists() {
        let seen = data_version(&db).unwrap_or_default();
        let watchlist = match runner.look(&mut db) {
            Ok(watchlist) => watchlist,
            Err(error) if failures == TROUBLE_TRIES || db.has_lost_its_log() => return Err(error),
            Err(_) => {
                failures += 1;
                sleep(TROUBLE_PAUSE).await;
                continue;
            }
        };
        failures = 0;
        let is_idle = runner.under_way.borrow().is_empty() && !runner.server.has_starters();
        if is_idle
            && (watchlist.processes.is_empty() && watchlist.timers.is_empty() || runner.server.was_replaced())
        {
            runner.server.close().await;
            // Someone may have made a change after the last look, and have found the socket still there.
            return if data_version(&db)? == seen { Ok(()) } else { feed::ensure_runner(&runner.paths, &db) };
        }
        runner.sleep_until_change(watchlist).await;
    }
    Ok(())
}

/// Differs after another connection has committed anything.
fn data_version(db: &Database) -> Result<i64> {
    Ok(db.pragma_query_value(None, "data_version", |row| row.get(0))?)
}

impl Runner {
    /// Starts what is due.
    fn look(self: &Rc<Self>, db: &mut Database) -> Result<Watchlist> {
        if db.has_lost_its_log() {
            return Err(Error::failed("state.db-wal was deleted"));
        }
        if let Some(successor) = db.successor(&self.paths)? {
            *db = successor;
        }
        let (paths, mut watchlist) = (&self.paths, Watchlist::default());
        let active = Delegations { paths, db }.reconcile_all(false)?;
        for state in &active {
            watchlist.timers.extend(state.timer());
            if state.is_watched() {
                watchlist.processes.extend(self.processes_of(db, state)?);
            }
        }
        let workflows = self.watch_workflows(db, &active, &mut watchlist)?;

        let ids: BTreeSet<_> = active.iter().map(|state| state.id.as_str()).collect();
        let effects = Tables(db).effects()?.into_iter().filter(|(id, _)| ids.contains(id.as_str()));
        let mut due: BTreeSet<_> =
            effects.map(|(delegation, effect)| Task::Effect { delegation, effect }).collect();
        due.extend(Announcements(db).subjects()?.into_iter().map(|subject| Task::Announce { subject }));
        self.set_aside.borrow_mut().retain(|task, _| due.contains(task));
        let pending = Queue { paths, db }.pending_subjects()?;
        let mut subjects: BTreeSet<_> = due.iter().map(Task::subject).collect();
        subjects.extend(active.iter().flat_map(|state| [&state.id, state.subject()]));
        subjects.extend(workflows.iter().chain(&pending).map(String::as_str));
        self.server
            .environments
            .borrow_mut()
            .keep(|subject| subjects.contains(subject), !subjects.is_empty());
        for task in due {
            let postponed = self.set_aside.borrow().get(&task).copied();
            if let Some(postponed) = postponed.filter(|postponed| postponed.until > Timestamp::now()) {
                match postponed.keeps_runner_alive() {
                    true => watchlist.timers.push(postponed.until),
                    false => watchlist.late_tries.push(postponed.until),
                }
            } else if self.under_way.borrow_mut().insert(task.clone()) {
                spawn_local(self.clone().see_through(task));
            }
        }
        Ok(watchlist)
    }

    /// Its host reports its end, unless that is killed too. So the end of either is a reason to look.
    fn processes_of(&self, db: &Database, state: &Delegation) -> Result<Vec<Process>> {
        let host = SessionStates(db).get(&self.paths, &state.session)?.process;
        let found = record::of_session(&self.paths.live(), &state.session);
        let hosts = found.iter().filter_map(|(socket, _)| Process::find(record::host_pid(socket)?));
        let mut processes: Vec<_> =
            hosts.chain(host).chain(state.program.clone()).filter(Process::is_running).collect();
        processes.dedup();
        // All of them have ended since they were reconciled.
        if processes.is_empty() {
            self.server.changed.notify_one();
            processes.extend(Process::own());
        }
        Ok(processes)
    }

    async fn sleep_until_change(&self, Watchlist { processes, timers, late_tries }: Watchlist) {
        let timer = timers.into_iter().chain(late_tries).min();
        let endings = processes.iter().map(|process| process.ended().boxed_local());
        let left = |timer| Timestamp::now().duration_until(timer).try_into().unwrap_or(Duration::ZERO);
        tokio::select! {
            () = self.server.changed.notified() => {}
            Some(_) = OptionFuture::from((!processes.is_empty()).then(|| select_all(endings))) => {}
            Some(()) = OptionFuture::from(timer.map(|timer| sleep(LONGEST_NAP.min(left(timer))))) => {}
        }
    }

    async fn see_through(self: Rc<Self>, task: Task) {
        let outcome = self.try_until_done(&task).await;
        if let Some(reason) = outcome.unwrap_or_else(|error| Some(error.to_string())) {
            tracing::warn!("gave up on {task:?}: {reason}");
            // The rules end most effects that are given up, and the same one may be due again later.
            if self.give_up(&task, reason).map_err(log::failure) != Ok(true) {
                let mut set_aside = self.set_aside.borrow_mut();
                let postponed = Postponement::after(set_aside.get(&task), Timestamp::now());
                set_aside.insert(task.clone(), postponed);
            }
        }
        self.under_way.borrow_mut().remove(&task);
        self.server.changed.notify_one();
        // A worker that was killed just after its last change has told nobody of that.
        feed::tell_followers(&self.paths);
    }

    /// Returns why the task has to be given up.
    async fn try_until_done(&self, task: &Task) -> Result<Option<String>> {
        let starts_program = task.effect().is_some_and(Effect::starts_program);
        let mut pauses = PAUSES.iter();
        loop {
            // A command that carries the task out itself holds the lock, and so does a worker of an earlier runner.
            drop(task.lock(&self.paths).await?);
            let Some(setting) = self.setting_for(task).await? else { return Ok(None) };
            let reason = match worker::run(&self.paths, task, setting)
                .await
                .unwrap_or_else(|error| WorkerExit::Failed(error.to_string()))
            {
                WorkerExit::Finished => return Ok(None),
                WorkerExit::Failed(reason) if starts_program => return Ok(Some(reason)),
                WorkerExit::Failed(reason) => reason,
                WorkerExit::Killed => "the process that was to do it was ended each time".into(),
            };
            let Some(pause) = pauses.next() else { return Ok(Some(reason)) };
            sleep(*pause).await;
        }
    }

    fn is_due(&self, task: &Task) -> Result<bool> {
        let Some(effect) = task.effect() else { return Ok(true) };
        Delegations { paths: &self.paths, db: &*db::open(&self.paths)? }.is_due(task.subject(), effect)
    }

    /// Returns whether the task is no longer due.
    fn give_up(&self, task: &Task, reason: String) -> Result<bool> {
        let Some(effect) = task.effect() else { return Ok(false) };
        let db = db::open(&self.paths)?;
        let event = Event::GaveUp { effect: effect.clone(), reason };
        Delegations { paths: &self.paths, db: &db }.apply(task.subject(), event)?;
        Ok(!self.is_due(task)?)
    }
}
