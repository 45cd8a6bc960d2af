//! Reads the queue from `state.db`.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension};

use super::rules::Place;
use super::rules::queue::{self, Places, Terms, Turn};
use crate::base::config::Config;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::state::columns::{Json, Listing};
use crate::state::ledger::{AccountId, Ledger};
use crate::state::workflow::{State, Workflows};

#[derive(Clone, Copy)]
pub struct Queue<'a> {
    pub paths: &'a Paths,
    pub db: &'a Connection,
}

impl Queue<'_> {
    pub fn has_pending(&self) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM places WHERE is_in_queue AND is_pending")?.exists([])?)
    }

    /// The ids of the delegations for which pix will begin a round, or of their backlogs.
    pub fn pending_subjects(&self) -> Result<Vec<String>> {
        let sql =
            "SELECT DISTINCT coalesce(backlog, delegation) FROM places WHERE is_in_queue AND is_pending";
        Ok(self.db.prepare_cached(sql)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// `condition` is SQL of pix's own, and takes `values`.
    pub fn places(&self, condition: &str, values: impl rusqlite::Params) -> Result<Places> {
        let mut query =
            self.db.prepare_cached(&format!("SELECT delegation, place FROM places WHERE {condition}"))?;
        let read = |row: &rusqlite::Row| {
            let id: String = row.get(0)?;
            Ok((String::new(), row.get(1).map(|Json(place)| (id, place))))
        };
        Ok(Listing::of(query.query_map(values, read)?)?.found.into_iter().collect())
    }

    /// For each that wants a turn, in order. `unsaved` is a change that is about to be stored.
    pub fn turns(&self, unsaved: Option<(&str, Place)>) -> Result<Vec<(String, Place, Turn)>> {
        let mut places = self.places("is_in_queue", [])?;
        places.extend(unsaved.map(|(id, place)| (id.to_owned(), place)));
        let earlier: Vec<_> =
            places.values().filter_map(Place::want).flat_map(|want| want.after.clone()).collect();
        let mut query = self.db.prepare_cached("SELECT place FROM places WHERE delegation = ?1")?;
        for id in earlier {
            if !places.contains_key(&id) {
                let found = query.query_row([&id], |row| Ok(row.get(0).ok())).optional()?.flatten();
                places.extend(found.map(|Json(place)| (id, place)));
            }
        }
        let mut terms = StoredTerms { queue: *self, jobs: HashMap::new(), refusals: Vec::new() };
        let turns: Vec<_> =
            queue::turns(&places, &mut terms).into_iter().map(|(id, turn)| (id.to_owned(), turn)).collect();
        Ok(turns.into_iter().filter_map(|(id, turn)| Some((id.clone(), places.remove(&id)?, turn))).collect())
    }

    /// The same by id, for showing them.
    pub fn turns_by_id(&self) -> Result<HashMap<String, Turn>> {
        let turns = if self.has_pending()? { self.turns(None)? } else { Vec::new() };
        Ok(turns.into_iter().map(|(id, _, turn)| (id, turn)).collect())
    }
}

/// Reads each answer once. What cannot be read keeps the work from starting.
struct StoredTerms<'a> {
    queue: Queue<'a>,
    jobs: HashMap<String, Option<u32>>,
    refusals: Vec<(Option<AccountId>, Option<String>)>,
}

impl Terms for StoredTerms<'_> {
    fn jobs(&mut self, backlog: &str) -> Option<u32> {
        if let Some(known) = self.jobs.get(backlog) {
            return *known;
        }
        let workflow = Workflows(self.queue.db).with_id(backlog).ok().flatten();
        let open = workflow.filter(|workflow| !matches!(workflow.state, State::Stopped | State::Interrupted));
        *self.jobs.entry(backlog.into()).or_insert(open.and_then(|workflow| workflow.jobs))
    }

    fn refusal(&mut self, payer: Option<&AccountId>) -> Option<String> {
        if let Some((_, known)) = self.refusals.iter().find(|(other, _)| other.as_ref() == payer) {
            return known.clone();
        }
        let day_limit = Config::load(self.queue.paths).unwrap_or_default().budget.day;
        let cap =
            Ledger(self.queue.db).tightest(&payer.cloned().unwrap_or_else(AccountId::of_today), day_limit);
        let refusal = cap.map_or_else(|error| Some(error.to_string()), |cap| cap?.refusal());
        self.refusals.push_mut((payer.cloned(), refusal)).1.clone()
    }
}
