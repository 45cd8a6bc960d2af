//! A delegation as JSON and Lua show it. Commands, the board and the `delegation` event all get this one form.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use rusqlite::Connection;
use serde::Deserialize;
use serde_json::{Value, json};

use super::delay;
use super::queue::Queue;
use super::rules::queue::Turn;
use super::rules::{Delegation, Phase, Round, Status, Verdict};
use super::tables::{self, Rounds, Tables};
use crate::base::error::Result;
use crate::base::moment::{self, Moment};
use crate::base::paths::Paths;
use crate::client::sessions::filter::{Filter as SessionFilter, Selector};
use crate::state::columns::{Listing, Text};
use crate::state::labels;
use crate::state::projects::Projects;
use crate::state::session::SessionId;

const SHORT_ID: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Only those that this session sees.
    pub session: Option<SessionId>,
    pub project: Option<String>,
    pub phase: Option<Phase>,
    /// Those that were under way at some time since, and those that still need a person, are in review or hold others up.
    pub since: Option<Moment>,
    /// Of those that are at rest and have no worktree, only the ones among the latest so many.
    pub recent: Option<usize>,
    pub details: bool,
}

/// The oldest first. Also returns how many `recent` has left out.
pub fn list(paths: &Paths, db: &Connection, filter: &Filter) -> Result<(Listing<Value>, usize)> {
    // So that the rows of all tables are from one moment.
    let _snapshot = db.unchecked_transaction()?;
    let (tables, seen_by) = (Tables(db), filter.session.as_ref().map(SessionId::as_str));
    let condition = format!("{} AND (?2 IS NULL OR phase = ?2)", labels::IS_SEEN);
    let mut ids = tables.ids(&condition, (seen_by, filter.phase.map(Text)))?;
    let projects = Projects::new(paths, &Vec::new);
    let turns = Queue { paths, db }.turns_by_id()?;
    if filter.project.is_some() || filter.since.is_some() {
        let selector = Selector::new(
            &SessionFilter { project: filter.project.clone(), ..SessionFilter::default() },
            None,
            paths,
        );
        let blockers: HashSet<_> = turns.values().filter_map(Turn::blocker).collect();
        let is_wanted = |state: Delegation| {
            let is_recent = filter.since.zip(state.ended_at).is_none_or(|(since, end)| end >= since.0);
            (is_recent
                || matches!(state.phase(), Phase::NeedsYou | Phase::InReview)
                || blockers.contains(state.name.as_str()))
                && selector.picks(&state.session, state.folder().map(PathBuf::as_path), &projects)
        };
        // A damaged one stays, so that it is reported.
        ids.retain(|id| tables.load(id, Rounds::Recent).map_or(true, |found| found.is_some_and(is_wanted)));
    }
    let all = ids.len();
    if let Some(recent) = filter.recent {
        let lasting: HashSet<_> = tables
            .ids("is_running OR has_worktree OR (is_active AND phase IS NOT NULL)", [])?
            .into_iter()
            .collect();
        let mut position = 0..;
        ids.retain(|id| position.next() >= Some(all.saturating_sub(recent)) || lasting.contains(id));
    }
    let read = |id: &String| {
        let found = tables.load(id, Rounds::All).transpose()?;
        Some(Ok((
            id.clone(),
            found.and_then(|state| whole(&projects, db, &state, turns.get(id), filter.details)),
        )))
    };
    Ok((Listing::of(ids.iter().filter_map(read))?, all - ids.len()))
}

/// By session, of those that are under way or have a worktree.
pub fn phases(db: &Connection) -> Result<BTreeMap<String, String>> {
    let sql = "SELECT session, phase FROM delegations WHERE phase IS NOT NULL AND (is_running OR is_active OR has_worktree)";
    Ok(db
        .prepare(sql)?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<rusqlite::Result<_>>()?)
}

pub fn one(paths: &Paths, db: &Connection, id: &str, with_details: bool) -> Result<Option<Value>> {
    let _snapshot = db.unchecked_transaction()?;
    let found = Tables(db).load(id, Rounds::All).map_err(|cause| tables::unreadable(id, cause))?;
    let Some(state) = found else { return Ok(None) };
    let turn = state
        .pending()
        .map(|_| Queue { paths, db }.turns_by_id())
        .transpose()?
        .and_then(|mut all| all.remove(id));
    Ok(Some(whole(&Projects::new(paths, &Vec::new), db, &state, turn.as_ref(), with_details)?))
}

/// Without `rounds`.
pub fn summary(paths: &Paths, state: &Delegation, task: Option<String>) -> Value {
    without_nulls(fields(&Projects::new(paths, &Vec::new), state, task))
}

fn whole(
    projects: &Projects,
    db: &Connection,
    state: &Delegation,
    turn: Option<&Turn>,
    with_details: bool,
) -> rusqlite::Result<Value> {
    let texts = Tables(db).texts(&state.id)?;
    let mut shown = fields(projects, state, texts.task);
    shown["rounds"] = (1..).zip(&state.rounds).map(|(position, one)| round(state, position, one)).collect();
    if let Some(turn) = turn {
        let (word, phrase) = delay::of_turn(turn);
        (shown["waits_for"], shown["detail"]) = (word.into(), phrase.into());
        if let Turn::Provider(until) = turn {
            shown["until"] = moment::text(*until).into();
        }
    }
    if with_details {
        let mut details = json!(state);
        details["rounds"] = json!(state.rounds);
        (details["role"], details["digest"]) = (texts.role.into(), texts.digest.into());
        (details["untold"], details["was_cut_off"]) = (json!(state.untold()), state.was_cut_off().into());
        details["has_outdated_result"] = state.has_outdated_result().into();
        details["needs_restore"] = delay::needs_restore(state).into();
        (details["pending"], details["merge_failure"]) =
            (json!(state.pending()), json!(state.merge_failure()));
        details["holds_queue"] = state.place().obstacle.is_some().into();
        details["news_message"] = json!(state.news().map(|news| state.news_message(news)));
        shown["details"] = details;
    }
    Ok(without_nulls(shown))
}

fn fields(projects: &Projects, state: &Delegation, task: Option<String>) -> Value {
    let (assignment, tree, latest) = (&state.assignment, state.present_worktree(), state.rounds.last());
    let changes = state.changes.as_ref().filter(|_| tree.is_some());
    let terminal = |key: &str| state.terminal.as_ref().and_then(|terminal| terminal.get(key));
    let branch = changes.and_then(|changes| changes.branch.as_ref()).or(tree.map(|tree| &tree.branch));
    let mut shown = json!({
        "id": state.id,
        "short_id": state.id.get(state.id.len().saturating_sub(SHORT_ID)..),
        "session": state.session,
        "name": state.name,
        "label": assignment.label,
        "agent": assignment.agent,
        "harness": assignment.harness,
        "parent": assignment.parent,
        "workflow": assignment.workflow,
        "task": task,
        "project": state.folder().map(|folder| projects.project_of(folder).to_string_lossy().into_owned()),
        "cwd": state.worktree.as_ref().map(|tree| &tree.repository).or(state.folder()),
        "model": state.present_model(),
        "thinking": state.thinking,
        "auto_exit": assignment.auto_exit,
        "phase": state.phase(),
        "state": state.state(),
        "past_deadline": state.was_ended_by_deadline().then_some(true),
        "problem": delay::problem(state),
        "answer": latest.and_then(|round| round.answer.as_ref()).map(|answer| &answer.text),
        "check": latest.and_then(|round| verdict(state, round)),
        "window": terminal("tmux_window"),
        "layer": terminal("layer"),
        "file": state.file,
        "worktree": tree.map(|tree| &tree.path),
        "branch": branch,
        "changes": changes.map(|changes| &changes.text),
        "files": changes.and_then(|changes| changes.files.as_ref()),
        "cost": state.cost,
        "merged": state.landing().and_then(|landing| landing.merged.as_ref()),
        "kept": state.worktree.as_ref().and_then(|tree| tree.kept.as_ref()),
        "kept_files": state.worktree.as_ref().and_then(|tree| tree.kept_files.as_ref()),
        "started_at": moment::text(state.started_at),
        "ended_at": state.ended_at.map(moment::text),
        "fork": state.fork,
        "result": state.result,
    });
    shown["after"] = json!(Some(&state.after).filter(|after| !after.is_empty()));
    shown["unpriced"] = json!(state.unpriced);
    shown["merge"] = json!(assignment.merges.then_some(true));
    shown["opens_pr"] = json!(assignment.pr.is_some().then_some(true));
    shown["pr"] = json!(state.pull_request());
    shown["debrief"] = json!(state.debrief);
    shown["backlog"] = json!(assignment.is_in_backlog.then_some(true));
    shown["detail"] = json!(delay::detail(state));
    shown["until"] = json!(state.waits_until().map(moment::text));
    shown["notes"] = json!(Some(&state.notes).filter(|notes| !notes.is_empty()));
    shown
}

fn round(state: &Delegation, position: u32, round: &Round) -> Value {
    json!({
        "number": position,
        "cause": round.cause,
        "status": round.status(),
        "answer": round.answer.as_ref().map(|answer| &answer.text),
        "check": verdict(state, round),
        "started_at": moment::text(round.started_at),
        "ended_at": round.ending.as_ref().map(|ending| moment::text(ending.at)),
        "checked_at": round.checked_at.map(moment::text),
        "refusal": round.ending.as_ref().and_then(|ending| Some(ending.refusal.as_ref()?.kind)),
        "cost": round.cost,
    })
}

/// A round that ended badly, or that a later one overtook, was never checked.
fn verdict(state: &Delegation, round: &Round) -> Option<Verdict> {
    let is_due = round.status() == Some(Status::Done) && round.number == state.latest_round_number();
    let was_skipped = state.assignment.check.is_some() && round.answer.is_some() && !is_due;
    round.check.clone().or_else(|| was_skipped.then(Verdict::skipped))
}

/// A field without a value is left out, as it is in any table from Lua.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
