//! Workflows: recorded runs of a script, and their steps.

use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::announcements::{self, Announcements};
use super::columns::{self, Json, Listing, Text};
use super::ledger::{AccountId, Ledger};
use super::plugin_store;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{files, moment};

const SELECT: &str =
    "SELECT name, id, state, script, args, cwd, step, error, process, started_at, updated_at, jobs
    FROM workflows LEFT JOIN backlogs ON workflow = id";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Running,
    Done,
    Failed,
    Stopped,
    /// Its process has gone without a word.
    Interrupted,
}

#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub name: String,
    /// Tells this run from an earlier one of the same name.
    pub id: String,
    /// A full path, or a built-in script's name. For a backlog, its Markdown file.
    pub script: String,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub state: State,
    /// The latest one to begin.
    pub step: Option<String>,
    pub error: Option<String>,
    pub process: Option<Process>,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    /// Only a backlog has this: how many of its tasks may work at once.
    pub jobs: Option<u32>,
}

impl Workflow {
    pub fn account(&self) -> AccountId {
        AccountId::of_workflow(&self.id)
    }

    pub fn log(&self, paths: &Paths) -> PathBuf {
        paths.log().with_file_name(format!("workflow-{}.log", self.id))
    }

    pub fn open_log(&self, paths: &Paths) -> Result<File> {
        let file = self.log(paths);
        files::make_folder(&file.with_file_name(""))?;
        files::private_file().append(true).open(&file).context(|| format!("cannot write {}", file.display()))
    }
}

/// Where in a workflow some code runs.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The key of the innermost step.
    pub step: Option<Rc<str>>,
    /// Its position in each `pix.all` or `pix.race` around it, inside that step.
    pub branch: Rc<str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// Unique in its workflow, and the same in each attempt.
    pub key: String,
    pub name: String,
    /// The key of the step around it.
    pub parent: Option<String>,
    pub branch: String,
    /// None until it has finished.
    pub results: Option<Vec<Value>>,
}

/// The large values of a workflow, which a listing leaves unread.
#[derive(Clone, Copy)]
pub enum Attachment {
    /// What `pix.args` returned. That includes standard input, which a resumed run does not have.
    ParsedArgs,
    /// What the script returned.
    Result,
}

impl Attachment {
    fn column(self) -> &'static str {
        match self {
            Self::ParsedArgs => "parsed_args",
            Self::Result => "result",
        }
    }
}

pub struct Workflows<'a>(pub &'a Connection);

impl Workflows<'_> {
    pub fn get(&self, name: &str) -> Result<Option<Workflow>> {
        let found = self.0.query_row(&format!("{SELECT} WHERE name = ?1"), [name], read).optional();
        found.map_err(|cause| match columns::is_damage(&cause) {
            true => Error::failed(format!("the record of the workflow {name} is damaged: {cause}"))
                .hint(format!("`pix workflows forget {name}` removes it.")),
            false => cause.into(),
        })
    }

    pub fn with_id(&self, id: &str) -> Result<Option<Workflow>> {
        Ok(self.0.prepare_cached(&format!("{SELECT} WHERE id = ?1"))?.query_row([id], read).optional()?)
    }

    /// The oldest first.
    pub fn list(&self) -> Result<Listing<Workflow>> {
        self.those("1")
    }

    /// Those that are stored as running, even if their process has gone.
    pub fn unfinished(&self) -> Result<Vec<Workflow>> {
        Ok(self.those("state = 'running'")?.found)
    }

    fn those(&self, condition: &str) -> Result<Listing<Workflow>> {
        let mut query = self.0.prepare_cached(&format!("{SELECT} WHERE {condition} ORDER BY started_at"))?;
        Listing::of(query.query_map([], |row| Ok((row.get(0)?, read(row))))?)
    }

    /// As Lua and JSON show it.
    pub fn describe(&self, paths: &Paths, workflow: &Workflow) -> Value {
        let account = Ledger(self.0).account(&workflow.account()).unwrap_or_default();
        let Workflow { name, id, state, step, error, script, args, cwd, .. } = workflow;
        json!({
            "name": name, "id": id, "state": state, "step": step, "error": error,
            "jobs": workflow.jobs, "cost": account.spent, "budget": account.limit,
            "script": script, "args": args, "cwd": cwd.to_string_lossy(), "log": workflow.log(paths).to_string_lossy(),
            "pid": workflow.process.as_ref().filter(|_| *state == State::Running).map(|process| process.pid),
            "started_at": moment::text(workflow.started_at), "updated_at": moment::text(workflow.updated_at),
        })
    }

    /// Stores it, and a change of its state for the plugins to hear of.
    pub fn put(&self, paths: &Paths, workflow: &Workflow) -> Result<()> {
        let workflow = Workflow { updated_at: Timestamp::now(), ..workflow.clone() };
        let Workflow {
            name,
            id,
            state,
            script,
            args,
            cwd,
            step,
            error,
            process,
            started_at,
            updated_at,
            jobs,
        } = &workflow;
        columns::at_once(self.0, || {
            let sql = "SELECT state FROM workflows WHERE name = ?1";
            let previous =
                self.0.query_row(sql, [name], |row| row.get(0)).optional()?.map(|Text::<State>(state)| state);
            self.0.execute(
                "INSERT INTO workflows VALUES (?1, ?2, ?3, ?4, ?5, NULL, ?6, ?7, ?8, NULL, ?9, ?10, ?11)
                 ON CONFLICT DO UPDATE SET state = ?3, args = ?5, step = ?7, error = ?8, process = ?9, updated_at = ?11",
                params![
                    name,
                    id,
                    Text(state),
                    script,
                    Json(args),
                    Text(cwd),
                    step,
                    error,
                    process.as_ref().map(Json),
                    moment::text(*started_at),
                    moment::text(*updated_at)
                ],
            )?;
            if let Some(jobs) = jobs {
                self.0.execute("REPLACE INTO backlogs VALUES (?1, ?2)", params![id, jobs])?;
            }
            if previous == Some(*state) {
                return Ok(());
            }
            let mut payload = self.describe(paths, &workflow);
            payload["previous"] = json!(previous);
            Announcements(self.0).add(announcements::WORKFLOW, id, Some(cwd), &payload)
        })
    }

    pub fn attachment(&self, workflow: &Workflow, which: Attachment) -> Result<Option<Value>> {
        let sql = format!("SELECT {} FROM workflows WHERE id = ?1", which.column());
        let found =
            self.0.query_row(&sql, [&workflow.id], |row| row.get::<_, Option<Json<Value>>>(0)).optional()?;
        Ok(found.flatten().map(|json| json.0))
    }

    pub fn attach(&self, workflow: &Workflow, which: Attachment, value: &Value) -> Result<()> {
        let sql = format!("UPDATE workflows SET {} = ?2 WHERE id = ?1", which.column());
        Ok(self.0.execute(&sql, params![workflow.id, plugin_store::encode(value)?]).map(drop)?)
    }

    /// In the order in which they began.
    pub fn steps(&self, workflow: &Workflow) -> Result<Vec<Step>> {
        let sql =
            "SELECT key, name, parent, branch, results FROM workflow_steps WHERE workflow = ?1 ORDER BY key";
        let mut query = self.0.prepare(sql)?;
        let steps = query.query_map([&workflow.id], |row| {
            let results = row.get::<_, Option<Json<_>>>(4)?.map(|json| json.0);
            Ok(Step {
                key: row.get(0)?,
                name: row.get(1)?,
                parent: row.get(2)?,
                branch: row.get(3)?,
                results,
            })
        })?;
        Ok(steps.collect::<rusqlite::Result<_>>()?)
    }

    pub fn delete_steps_named(&self, workflow: &Workflow, name: &str) -> Result<()> {
        let sql = "DELETE FROM workflow_steps WHERE workflow = ?1 AND name = ?2";
        Ok(self.0.execute(sql, [&workflow.id, name]).map(drop)?)
    }

    /// Also stores which step is the workflow's latest.
    pub fn put_step(&self, workflow: &Workflow, step: &Step) -> Result<()> {
        let results =
            step.results.as_ref().map(|results| plugin_store::encode(&json!(results))).transpose()?;
        columns::at_once(self.0, || {
            let values = params![workflow.id, step.key, step.name, step.parent, step.branch, results];
            self.0.execute("REPLACE INTO workflow_steps VALUES (?1, ?2, ?3, ?4, ?5, ?6)", values)?;
            let sql = "UPDATE workflows SET step = ?2, updated_at = ?3 WHERE name = ?1";
            Ok(self
                .0
                .execute(sql, params![workflow.name, workflow.step, moment::text(Timestamp::now())])
                .map(drop)?)
        })
    }

    /// Works on a damaged record too. Returns its id, if there was one of that name.
    pub fn forget(&self, name: &str) -> Result<Option<String>> {
        columns::at_once(self.0, || {
            let sql = "DELETE FROM workflows WHERE name = ?1 RETURNING id";
            let Some(id) = self.0.query_row(sql, [name], |row| row.get::<_, String>(0)).optional()? else {
                return Ok(None);
            };
            self.0.execute("DELETE FROM workflow_steps WHERE workflow = ?1", [&id])?;
            self.0.execute("DELETE FROM backlogs WHERE workflow = ?1", [&id])?;
            // Its delegates may still run, and stay under its budget.
            Ledger(self.0).drop_name(&AccountId::of_workflow(&id)).map(|()| Some(id))
        })
    }

    /// A backlog stays, or running its file again would repeat all its tasks.
    pub fn forget_done(&self, before: Timestamp) -> Result<()> {
        let done = self.those("state = 'done' AND jobs IS NULL")?.found;
        done.iter().filter(|one| one.updated_at < before).try_for_each(|one| self.forget(&one.name).map(drop))
    }
}

fn read(row: &Row) -> rusqlite::Result<Workflow> {
    let process: Option<Process> = row.get::<_, Option<Json<_>>>(8)?.map(|json| json.0);
    let jobs: Option<u32> = row.get(11)?;
    let state = match row.get::<_, Text<State>>(2)?.0 {
        // A backlog that has begun to move again, and is about to get a process from the runner.
        State::Running if jobs.is_some() && process.is_none() => State::Running,
        State::Running if !process.as_ref().is_some_and(Process::is_running) => State::Interrupted,
        stored => stored,
    };
    Ok(Workflow {
        name: row.get(0)?,
        id: row.get(1)?,
        state,
        script: row.get(3)?,
        args: row.get::<_, Json<_>>(4)?.0,
        cwd: row.get::<_, Text<_>>(5)?.0,
        step: row.get(6)?,
        error: row.get(7)?,
        process,
        started_at: row.get::<_, Text<_>>(9)?.0,
        updated_at: row.get::<_, Text<_>>(10)?.0,
        jobs,
    })
}
