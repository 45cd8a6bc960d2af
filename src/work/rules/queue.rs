//! Which delegations get a turn, and what each of the others waits for.

use std::collections::HashMap;

use jiff::Timestamp;

use super::place::{Line, ObstacleEnding, Place, Stage, Want};
use crate::state::ledger::AccountId;

/// By the delegations' ids: all that are in the queue, and those that they come after.
pub type Places = HashMap<String, Place>;

/// What the queue needs to know beyond the delegations.
pub trait Terms {
    /// How many of a backlog's tasks may work at once. None while it is stopped.
    fn jobs(&mut self, backlog: &str) -> Option<u32>;
    /// Why a budget allows this payer no more.
    fn refusal(&mut self, payer: Option<&AccountId>) -> Option<String>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    Now,
    /// With the name of the one that has ended badly, which may be further up.
    Blocked(String),
    After(Vec<String>),
    Room,
    Provider(Timestamp),
    /// The one of this name needs a person, for a reason that holds for this one too.
    Behind(String),
    Stopped,
    Budget(String),
}

impl Turn {
    /// The name of the delegation that a person has to see to first.
    pub fn blocker(&self) -> Option<&str> {
        if let Self::Blocked(name) | Self::Behind(name) = self { Some(name) } else { None }
    }
}

/// For each that wants a turn. Those that have started come first, and then the oldest.
pub fn turns<'a>(places: &'a Places, terms: &mut impl Terms) -> Vec<(&'a str, Turn)> {
    let mut wanting: Vec<_> =
        places.iter().filter_map(|(id, place)| Some((id.as_str(), place, place.want()?))).collect();
    wanting.sort_unstable_by_key(|(id, place, want)| (want.is_first, place.started_at, *id));
    let blockers = blockers(places, &wanting);
    let mut obstacles: Vec<_> = places.values().filter(|place| place.obstacle.is_some()).collect();
    obstacles.sort_unstable_by_key(|place| (place.started_at, &place.name));
    let mut working = HashMap::<&Line, u32>::new();
    for place in places.values().filter(|place| place.stage == Stage::Working) {
        *working.entry(&place.line).or_default() += 1;
    }
    let mut turn_of = |id, place: &'a Place, want: &Want| {
        if let Some(name) = blockers.get(id) {
            return Turn::Blocked((*name).into());
        }
        let Some(room) = place.backlog().map_or(want.max_running.or(Some(u32::MAX)), |id| terms.jobs(id))
        else {
            return Turn::Stopped;
        };
        let earlier = want.after.iter().filter_map(|id| places.get(id));
        let unfinished: Vec<_> =
            earlier.filter(|other| other.stage != Stage::EndedWell).map(|other| other.name.clone()).collect();
        if !unfinished.is_empty() {
            return Turn::After(unfinished);
        }
        // Whoever asks for one just now is told of a spent budget, and gets a session whose task waits in its mail.
        let minds_budget = want.is_blocked.is_some() || place.backlog().is_some();
        let budget = || minds_budget.then(|| terms.refusal(want.payer.as_ref())).flatten().map(Turn::Budget);
        let count = working.entry(&place.line).or_default();
        match obstacles.iter().find_map(|other| held_by(other, place, want)).or_else(budget) {
            Some(turn) => turn,
            None if *count >= room => Turn::Room,
            None => {
                *count += 1;
                Turn::Now
            }
        }
    };
    wanting.iter().map(|&(id, place, want)| (id, turn_of(id, place, want))).collect()
}

fn held_by(other: &Place, place: &Place, want: &Want) -> Option<Turn> {
    let obstacle = other.obstacle.as_ref().filter(|_| other.line == place.line && want.is_first)?;
    match obstacle.ending {
        _ if !(obstacle.providers.is_empty() || obstacle.providers.contains(&want.provider)) => None,
        ObstacleEnding::At(until) => Some(Turn::Provider(until)),
        ObstacleEnding::ByPerson(since) => {
            (place.started_at <= since).then(|| Turn::Behind(other.name.clone()))
        }
    }
}

/// For each blocked one, the name of a delegation above it that has ended badly.
fn blockers<'a>(places: &'a Places, wanting: &[(&'a str, &Place, &'a Want)]) -> HashMap<&'a str, &'a str> {
    let (mut later, mut reached) = (HashMap::<&str, Vec<&str>>::new(), Vec::new());
    for (id, _, want) in wanting {
        for earlier in &want.after {
            match places.get(earlier) {
                None => reached.push((*id, "a delegation that has been forgotten")),
                Some(Place { stage: Stage::EndedBadly, name, .. }) => reached.push((*id, name)),
                Some(_) => later.entry(earlier).or_default().push(id),
            }
        }
    }
    let mut blockers = HashMap::new();
    while let Some((id, name)) = reached.pop() {
        blockers.insert(id, name);
        reached.extend(later.remove(id).into_iter().flatten().map(|id| (id, name)));
    }
    blockers
}

#[cfg(test)]
mod tests;
