//! A delegation in the tables of `state.db`.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::{Deserialize, Serialize};

use super::rules::{Delegation, Effect, Landing, Round, Verdict};
use crate::base::error::Error;
use crate::base::moment;
use crate::state::columns::{self, Json, Text};

/// The long texts of a delegation, which the rules never need.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Texts {
    /// As it was typed. None for a session without one.
    pub task: Option<String>,
    /// Of the session that `--from` named.
    pub digest: Option<String>,
    /// What is added to its system prompt.
    pub role: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounds {
    All,
    /// Enough for the rules, so that a step costs no more in a long session than in a short one.
    Recent,
}

pub struct Tables<'a>(pub &'a Connection);

impl Tables<'_> {
    pub fn load(&self, id: &str, wanted: Rounds) -> Result<Option<Delegation>> {
        let mut query = self.0.prepare_cached("SELECT details FROM delegations WHERE id = ?1")?;
        let Some(Json::<Delegation>(mut state)) = query.query_row([id], |row| row.get(0)).optional()? else {
            return Ok(None);
        };
        // The result is made of all the rounds before it.
        state.rounds = self.rounds(id, wanted == Rounds::All || state.result.is_none())?;
        let sql =
            "SELECT round, at, is_discarded, merged FROM landings WHERE delegation = ?1 ORDER BY position";
        let mut query = self.0.prepare_cached(sql)?;
        let landings = query.query_map([id], |row| {
            let (Text(at), merged) = (row.get(1)?, row.get::<_, Option<Json<_>>>(3)?.map(|json| json.0));
            Ok(Landing { round: row.get(0)?, at, is_discarded: row.get(2)?, merged })
        })?;
        state.landings = landings.collect::<Result<_>>()?;
        Ok(Some(state))
    }

    fn rounds(&self, id: &str, are_all_wanted: bool) -> Result<Vec<Round>> {
        let mut query = self.0.prepare_cached(
            "SELECT details, passed, skipped, output FROM rounds
             LEFT JOIN checks ON checks.delegation = rounds.delegation AND round = number
             WHERE rounds.delegation = ?1 ORDER BY number DESC",
        )?;
        let (mut rows, mut rounds, mut has_seen_read) = (query.query([id])?, Vec::new(), false);
        while let Some(row) = rows.next()? {
            let Json::<Round>(mut round) = row.get(0)?;
            if let Some(passed) = row.get(1)? {
                round.check = Some(Verdict { passed, skipped: row.get(2)?, output: row.get(3)? });
            }
            let is_read = round.answer.is_some();
            rounds.push(round);
            // Two, because a round that was closed counts as read, and one before it may not have been.
            if is_read && std::mem::replace(&mut has_seen_read, true) && !are_all_wanted {
                break;
            }
        }
        rounds.reverse();
        Ok(rounds)
    }

    /// Writes what differs from `before`, which is None for a new one.
    pub fn save(&self, before: Option<&Delegation>, state: &Delegation, effects: &[Effect]) -> Result<()> {
        let (id, assignment) = (&state.id, &state.assignment);
        let sql = "REPLACE INTO delegations VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)";
        self.0.prepare_cached(sql)?.execute(params![
            id,
            state.session.0,
            assignment.asked_as,
            state.name,
            assignment.label,
            assignment.agent,
            assignment.parent.as_ref().map(Text),
            moment::text(state.started_at),
            Text(state.phase()),
            state.is_running(),
            // The queue moves on those that wait for a turn, so the runner need not read them.
            !(state.is_at_rest() || state.pending().is_some())
                || state.must_remove
                || !effects.is_empty()
                || state.timer().is_some(),
            state.program.is_some(),
            state.is_closed,
            state.present_worktree().is_some(),
            Json(state)
        ])?;
        let place = state.place();
        let values =
            params![id, place.is_in_queue(), state.pending().is_some(), place.backlog(), Json(&place)];
        self.0.prepare_cached("REPLACE INTO places VALUES (?1, ?2, ?3, ?4, ?5)")?.execute(values)?;
        let earlier = before.map_or(&[][..], |before| &before.rounds);
        for dropped in
            earlier.iter().filter(|round| state.rounds.iter().all(|kept| kept.number != round.number))
        {
            self.0.execute(
                "DELETE FROM rounds WHERE delegation = ?1 AND number = ?2",
                params![id, dropped.number],
            )?;
        }
        for round in state.rounds.iter().filter(|round| !earlier.contains(round)) {
            self.0
                .execute("REPLACE INTO rounds VALUES (?1, ?2, ?3)", params![id, round.number, Json(round)])?;
            if let Some(Verdict { passed, skipped, output }) = &round.check {
                let values = params![id, round.number, passed, skipped, output];
                self.0.execute("REPLACE INTO checks VALUES (?1, ?2, ?3, ?4, ?5)", values)?;
            }
        }
        let stored_landings = before.map_or(0, |before| before.landings.len());
        for (position, Landing { round, at, is_discarded, merged }) in
            (0_u32..).zip(&state.landings).skip(stored_landings)
        {
            let values = params![id, position, round, Text(at), is_discarded, merged.as_ref().map(Json)];
            self.0.execute("REPLACE INTO landings VALUES (?1, ?2, ?3, ?4, ?5, ?6)", values)?;
        }
        self.0.prepare_cached("DELETE FROM effects WHERE delegation = ?1")?.execute([id])?;
        let mut insert = self.0.prepare_cached("INSERT INTO effects VALUES (?1, ?2)")?;
        effects.iter().try_for_each(|effect| insert.execute(params![id, Json(effect)]).map(drop))
    }

    pub fn delete(&self, id: &str) -> Result<()> {
        for table in
            ["delegation_texts", "places", "rounds", "checks", "landings", "carried_delegations", "effects"]
        {
            self.0.execute(&format!("DELETE FROM {table} WHERE delegation = ?1"), [id])?;
        }
        self.0.execute("DELETE FROM delegations WHERE id = ?1", [id]).map(drop)
    }

    pub fn texts(&self, id: &str) -> Result<Texts> {
        let mut query =
            self.0.prepare_cached("SELECT task, digest, role FROM delegation_texts WHERE delegation = ?1")?;
        let found = query
            .query_row([id], |row| Ok(Texts { task: row.get(0)?, digest: row.get(1)?, role: row.get(2)? }));
        found.optional().map(Option::unwrap_or_default)
    }

    pub fn save_texts(&self, id: &str, Texts { task, digest, role }: &Texts) -> Result<()> {
        self.0
            .execute("REPLACE INTO delegation_texts VALUES (?1, ?2, ?3, ?4)", params![id, task, digest, role])
            .map(drop)
    }

    /// Those of all delegations, each with its delegation's id.
    pub fn effects(&self) -> Result<BTreeSet<(String, Effect)>> {
        let mut query = self.0.prepare_cached("SELECT delegation, effect FROM effects")?;
        let rows =
            query.query_map([], |row| Ok((row.get(0)?, row.get(1).ok().map(|Json(effect)| effect))))?;
        rows.filter_map(|row| row.map(|(id, effect)| Some((id, effect?))).transpose()).collect()
    }

    /// Whether the phase and the effects are stored as the state has them. They are not after a migration, and
    /// may not be after rows were saved from a deleted file.
    pub fn agrees_with(&self, state: &Delegation) -> Result<bool> {
        let (id, effects) = (&state.id, state.effects());
        let sql = "SELECT 1 FROM delegations WHERE id = ?1 AND phase = ?2
            AND (SELECT count(*) FROM effects WHERE delegation = ?1) = ?3";
        let mut agrees =
            self.0.prepare_cached(sql)?.exists(params![id, Text(state.phase()), effects.len() as u32])?;
        for effect in &effects {
            agrees &= self.has_effect(id, effect)?;
        }
        Ok(agrees)
    }

    pub fn has_effect(&self, id: &str, effect: &Effect) -> Result<bool> {
        let sql = "SELECT 1 FROM effects WHERE delegation = ?1 AND effect = ?2";
        self.0.prepare_cached(sql)?.exists(params![id, Json(effect)])
    }

    /// The oldest first. `condition` is SQL of pix's own, and takes `values`.
    pub fn ids(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<String>> {
        let mut query = self.0.prepare_cached(&format!(
            "SELECT id FROM delegations WHERE {condition} ORDER BY started_at, id"
        ))?;
        query.query_map(values, |row| row.get(0))?.collect()
    }
}

pub fn unreadable(id: &str, cause: rusqlite::Error) -> Error {
    match columns::is_damage(&cause) {
        true => Error::failed(format!("the record of the delegation {id} is damaged: {cause}"))
            .hint(format!(
                "`pix eval 'pix.delegations.forget(\"{id}\")'` removes it, and leaves its worktree."
            ))
            .caused_by(cause),
        false => cause.into(),
    }
}

/// Whether the error is about one delegation's record, so that the others can still be used.
pub fn is_damaged(error: &Error) -> bool {
    error.causes().any(|cause| cause.downcast_ref().is_some_and(columns::is_damage))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::migrations;
    use crate::work::rules::simulation::Night;
    use crate::work::rules::step;

    #[test]
    fn a_state_that_is_stored_after_each_step_ends_as_one_that_stays_in_memory() {
        let db = migrations::in_memory("");
        let tables = Tables(&db);
        for seed in 0..200 {
            let Night { first_state, events, state: expected, .. } = Night::run(seed);
            let id = &first_state.id;
            tables.save(None, &first_state, &first_state.effects()).unwrap();
            for (event, now) in events {
                let before = tables.load(id, Rounds::Recent).unwrap().unwrap();
                let (after, effects) = step(before.clone(), event, now);
                tables.save(Some(&before), &after, &effects).unwrap();
                assert!(tables.agrees_with(&after).unwrap());
            }
            assert_eq!(tables.load(id, Rounds::All).unwrap(), Some(expected), "seed {seed}");
            assert_eq!(tables.effects().unwrap(), [].into());
            tables.delete(id).unwrap();
        }
    }

    #[test]
    fn deleting_a_delegation_leaves_no_row_that_points_to_it() {
        let db = migrations::in_memory("");
        let has_check = |night: &Night| night.state.rounds.iter().any(|round| round.check.is_some());
        let mut state = (0..).map(Night::run).find(has_check).unwrap().state;
        state.landings.push(Landing { round: 1, at: state.started_at, is_discarded: true, merged: None });
        Tables(&db).save(None, &state, &[Effect::Exit]).unwrap();
        Tables(&db).save_texts(&state.id, &Texts::default()).unwrap();
        db.execute("INSERT INTO carried_delegations VALUES ('later', ?1)", [&state.id]).unwrap();
        let mut query = db
            .prepare(
                "SELECT s.name FROM sqlite_schema s, pragma_table_info(s.name) c WHERE c.name = 'delegation'",
            )
            .unwrap();
        let tables: Vec<String> =
            query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
        let has_rows =
            |table: &String| db.prepare(&format!("SELECT 1 FROM {table}")).unwrap().exists([]).unwrap();
        assert!(tables.iter().all(has_rows));
        Tables(&db).delete(&state.id).unwrap();
        assert!(!tables.iter().any(has_rows) && !has_rows(&"delegations".into()));
    }
}
