//! A backlog's state follows from those of its tasks, in the transaction that changes one of them.

use std::io::Write;

use jiff::Timestamp;
use serde_json::Value;

use super::queue::Queue;
use super::rules::queue::{Places, Turn};
use super::rules::{Place, Stage};
use crate::base::error::Result;
use crate::base::moment;
use crate::base::paths::Paths;
use crate::state::workflow::{State, Workflow, Workflows};

pub fn review(queue: Queue, id: &str) -> Result<()> {
    let workflows = Workflows(queue.db);
    let is_open = |found: &Workflow| !matches!(found.state, State::Stopped | State::Interrupted);
    let Some(before) = workflows.with_id(id)?.filter(is_open) else { return Ok(()) };
    let is_running = before.state == State::Running;
    let busy = busy_places(queue, id)?;
    // Chores put its end off, and do not bring it back once it has ended.
    let moves = |place: &Place| {
        matches!(place.stage, Stage::Working | Stage::Moving | Stage::InReview)
            || (is_running && place.has_chores)
    };
    let (state, error) = match busy.values().any(moves) {
        true => (State::Running, None),
        false => match shortfall(queue, id)? {
            None => (State::Done, None),
            error => (State::Failed, error),
        },
    };
    if (state, &error) != (before.state, &before.error) {
        workflows.put(queue.paths, &Workflow { state, error, process: None, ..before })?;
    }
    Ok(())
}

/// Those that are neither over nor waiting for a turn.
fn busy_places(queue: Queue, id: &str) -> Result<Places> {
    queue.places("is_in_queue AND backlog = ?1 AND place ->> '$.stage.wanting' IS NULL", [id])
}

/// Whether nothing moves in it until someone acts on a pull request.
pub fn only_awaits_reviews(queue: Queue, id: &str) -> Result<bool> {
    let busy = busy_places(queue, id)?;
    let moves = |place: &Place| matches!(place.stage, Stage::Working | Stage::Moving) || place.has_chores;
    Ok(busy.values().any(|place| place.stage == Stage::InReview) && !busy.values().any(moves))
}

/// What has become of its tasks, unless all have ended well.
fn shortfall(queue: Queue, id: &str) -> Result<Option<String>> {
    let is_asked_for = "delegation IN (SELECT name FROM workflow_steps WHERE workflow = ?1)";
    let (places, turns) = (queue.places(is_asked_for, [id])?, queue.turns_by_id()?);
    let count = |is_it: &dyn Fn(&Place, Option<&Turn>) -> bool| {
        places.iter().filter(|(id, place)| is_it(place, turns.get(*id))).count()
    };
    let is_blocked = |turn: Option<&Turn>| matches!(turn, Some(Turn::Blocked(_)));
    let well = count(&|place, _| place.stage == Stage::EndedWell);
    let others = [
        (count(&|place, _| place.stage == Stage::Held), "waiting for you"),
        (count(&|place, _| place.stage == Stage::EndedBadly), "failed or stopped"),
        (count(&|_, turn| is_blocked(turn)), "blocked"),
        (count(&|_, turn| turn.is_some() && !is_blocked(turn)), "queued"),
    ];
    let mut parts = vec![format!("{well} of {} ended well", places.len())];
    parts
        .extend(others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")));
    let budget = places.keys().find_map(|id| match turns.get(id)? {
        Turn::Budget(reason) => Some(format!("; {reason}")),
        _ => None,
    });
    Ok((well < places.len()).then(|| parts.join(", ") + &budget.unwrap_or_default()))
}

/// For `pix workflows log`. A line that cannot be written must not undo the change.
pub fn log(paths: &Paths, id: &str, task: &Value) {
    let time = moment::local_zone().to_datetime(Timestamp::now()).strftime("%H:%M:%S");
    let [name, phase] = ["name", "phase"].map(|field| task[field].as_str().unwrap_or_default());
    if let Ok(mut file) = (Workflow { id: id.into(), ..Workflow::default() }).open_log(paths) {
        let _ = file.write_all(format!("{time} {name}: {phase}\n").as_bytes());
    }
}
