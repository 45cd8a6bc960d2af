//! The environments that other processes have lent the runner, and which of them a task gets.
//!
//! A queued task may get that of a host or a waiting command in its project, if `work/needs.rs` finds the same keys
//! and servers there and the machine has not restarted. A backlog has a process that holds its environment, and that
//! process and the runner each replace the other. The runner serves all projects, so its own environment has only
//! basic variables. A command that changes a phase in its own project lends its environment for that change's
//! handlers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::link::{Environment, Origin};
use crate::base::{confinement, process_table};
use crate::client::launch::file::is_inherited;
use crate::work::needs::{self, Variables};
use crate::work::rules::{Delegation, Needs};

const LOST: &str = "pix was ended while it waited, and never stores the keys that it needs";
const LOST_IN_START: &str =
    "pix was ended while it was starting the session, and never stores the keys that this needs";
const REBOOTED: &str = "the machine has restarted since it was asked for";

#[derive(Default)]
pub struct Environments {
    /// By the id of their delegation or workflow.
    lent: BTreeMap<(String, Origin), Rc<Environment>>,
    /// The latest last.
    stand_ins: Vec<StandIn>,
}

/// For work of the same project whose own environment was lost with an earlier runner.
struct StandIn {
    project: PathBuf,
    offers: Needs,
    variables: Rc<Variables>,
}

impl Environments {
    /// While the caller keeps the result, the environment is not forgotten.
    pub fn add(&mut self, mut new: Environment) -> Rc<Environment> {
        // A script may queue a thousand delegations with one environment.
        if let Some(same) = self.lent.values().find(|other| other.variables == new.variables) {
            new.variables = same.variables.clone();
        }
        let is_confined = new.variables.iter().any(|(name, _)| name == confinement::INSIDE_VARIABLE);
        if let Some(project) = new.project.clone().filter(|_| !is_confined && new.origin != Origin::Command) {
            // TMUX names the server in which the windows open.
            let variables: Rc<Variables> =
                new.variables.iter().filter(|pair| is_inherited(pair) || pair.0 == "TMUX").cloned().collect();
            let offers = needs::of(&variables);
            self.stand_ins.retain(|other| (&other.project, &other.offers) != (&project, &offers));
            self.stand_ins.push(StandIn { project, offers, variables });
        }
        let new = Rc::new(new);
        self.lent.insert((new.subject.clone(), new.origin), new.clone());
        new
    }

    /// Forgets the others, and with them their keys.
    pub fn keep(&mut self, is_needed: impl Fn(&str) -> bool, has_work: bool) {
        self.lent.retain(|(id, _), one| is_needed(id) || Rc::strong_count(one) > 1);
        self.stand_ins.retain(|_| has_work || !self.lent.is_empty());
    }

    /// Whether someone is connected who may be about to store a delegation, or who keeps a backlog going.
    pub fn has_starters(&self) -> bool {
        self.lent.values().any(|one| one.origin == Origin::Starter && Rc::strong_count(one) > 1)
    }

    /// The first that there is, for each origin in turn.
    pub fn first(&self, subjects: &[&str], origins: &[Origin]) -> Option<Environment> {
        let mut keys = origins.iter().flat_map(|origin| subjects.iter().map(|id| (id.to_string(), *origin)));
        keys.find_map(|key| self.lent.get(&key)).map(|found| Environment::clone(found))
    }

    /// For starting the delegation's program. The error says why there is none.
    pub fn for_start(&self, state: &Delegation, project: Option<&Path>) -> Result<Environment, String> {
        // A backlog's task has one of its own if a person has pushed it by hand.
        let of_its_own = || self.first(&[&state.id], &[Origin::Starter]);
        match self.first(&[state.subject()], &[Origin::Starter]).or_else(of_its_own) {
            Some(own) => needs::shortfall(&state.needs, &needs::of(&own.variables), state.is_started)
                .map_or(Ok(own), Err),
            // A backlog's process has the one for all its tasks.
            None if state.backlog().is_some() => Err(LOST.into()),
            None if state.is_started_by_caller() => Err(LOST_IN_START.into()),
            None => self.stand_in(state, project, state.is_started),
        }
    }

    pub fn stand_in(
        &self,
        state: &Delegation,
        project: Option<&Path>,
        has_started: bool,
    ) -> Result<Environment, String> {
        if has_rebooted(state) {
            return Err(REBOOTED.into());
        }
        let mut reason = None;
        for one in self.stand_ins.iter().rev().filter(|one| Some(&*one.project) == project) {
            let Some(shortfall) = needs::shortfall(&state.needs, &one.offers, has_started) else {
                let (subject, project) = (state.subject().into(), Some(one.project.clone()));
                let variables = one.variables.clone();
                return Ok(Environment {
                    subject,
                    variables,
                    project,
                    caller: None,
                    origin: Origin::Command,
                });
            };
            reason.get_or_insert(shortfall);
        }
        Err(reason.unwrap_or_else(|| LOST.into()))
    }
}

/// Then only a person starts paid work again.
pub fn has_rebooted(state: &Delegation) -> bool {
    process_table::booted_at().is_some_and(|boot| state.asked_at < boot)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn lent(subject: &str, origin: Origin, project: &str, variables: &[(&str, &str)]) -> Environment {
        let variables = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Environment {
            subject: subject.into(),
            variables,
            project: Some(project.into()),
            caller: None,
            origin,
        }
    }

    #[test]
    fn a_lost_environment_is_replaced_only_by_one_of_its_project_that_has_its_keys_and_before_a_reboot() {
        let (own, mut all) = ([("A_KEY", "1"), ("PIX_PARENT", "someone")], Environments::default());
        let needs = needs::of(&lent("", Origin::Starter, "", &own).variables);
        let mut state = Delegation {
            id: "task".into(),
            needs,
            has_queued: true,
            asked_at: Timestamp::now(),
            ..Delegation::default()
        };
        let found = |all: &Environments, state: &Delegation| {
            all.for_start(state, Some("/shop".as_ref())).map(|found| found.variables.len())
        };
        all.add(lent("other", Origin::Host, "/elsewhere", &own));
        assert_eq!(found(&all, &state), Err(LOST.into()));
        all.add(lent("other", Origin::Command, "/shop", &own));
        assert_eq!(found(&all, &state), Err(LOST.into()));
        all.add(lent("other", Origin::Host, "/shop", &[]));
        assert_eq!(found(&all, &state), Err("its environment lacks A_KEY now".into()));
        all.add(lent("other", Origin::Host, "/shop", &own));
        assert_eq!(found(&all, &state), Ok(1), "without the variable of the other's session");
        state.asked_at = Timestamp::UNIX_EPOCH;
        assert_eq!(found(&all, &state), Err(REBOOTED.into()));
        all.add(lent("task", Origin::Starter, "/shop", &own));
        assert_eq!(found(&all, &state), Ok(2));
        all.keep(|_| false, false);
        assert!(all.lent.is_empty() && all.stand_ins.is_empty());
    }
}
