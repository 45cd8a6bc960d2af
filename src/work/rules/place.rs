//! The little that the queue needs to know of a delegation. It is stored apart, so that a long queue is quick to read.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::effect::Effect;
use super::pause::HaltKind;
use super::phase::Phase;
use super::publication::PrState;
use super::state::Delegation;
use crate::state::ledger::AccountId;
use crate::state::session::SessionId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub name: String,
    pub line: Line,
    pub started_at: Timestamp,
    pub stage: Stage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// pix has yet to get its debrief, to end its program, or to remove its worktree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_chores: bool,
}

/// The delegations that share room.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// By its workflow's id.
    Backlog(String),
    Parent(SessionId),
    Shell,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Wanting(Want),
    /// It takes up room.
    Working,
    /// It takes up no room, and goes on by itself.
    Moving,
    /// Its pull request is open, and goes on when someone acts on that.
    InReview,
    /// It needs a person.
    Held,
    /// Those after it may start.
    EndedWell,
    EndedBadly,
}

/// A wish for a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Want {
    /// It has yet to start. Only then do `after` and other delegations' obstacles count.
    pub is_first: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    pub provider: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_running: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payer: Option<AccountId>,
    /// What the queue last said of it. None until it has had to wait.
    pub is_blocked: Option<bool>,
}

/// What has stopped one delegation, and would stop the others of its line too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    /// Only those that ask for one of these. Empty for all.
    pub providers: Vec<String>,
    pub ending: ObstacleEnding,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObstacleEnding {
    At(Timestamp),
    /// A person may have mended it before asking for more, so it holds only those that were asked for by this time.
    ByPerson(Timestamp),
}

impl Place {
    pub fn want(&self) -> Option<&Want> {
        if let Stage::Wanting(want) = &self.stage { Some(want) } else { None }
    }

    pub fn backlog(&self) -> Option<&str> {
        if let Line::Backlog(id) = &self.line { Some(id) } else { None }
    }

    /// Whether the queue has to read it even if nothing comes after it.
    pub fn is_in_queue(&self) -> bool {
        !matches!(self.stage, Stage::EndedWell | Stage::EndedBadly)
            || self.obstacle.is_some()
            || self.has_chores
    }
}

impl Delegation {
    pub fn place(&self) -> Place {
        let line = match (self.backlog(), &self.assignment.parent) {
            (Some(backlog), _) => Line::Backlog(backlog.into()),
            (None, Some(parent)) => Line::Parent(parent.clone()),
            (None, None) => Line::Shell,
        };
        let is_chore = |effect: &Effect| {
            matches!(
                effect,
                Effect::Debrief { .. }
                    | Effect::Exit
                    | Effect::Stop
                    | Effect::Close
                    | Effect::Remove
                    | Effect::CleanUp
                    | Effect::UndoStart
            )
        };
        Place {
            name: self.name.clone(),
            line,
            started_at: self.started_at,
            stage: self.stage(),
            obstacle: self.obstacle(),
            has_chores: self.effects().iter().any(is_chore),
        }
    }

    fn stage(&self) -> Stage {
        let takes_room = !self.assignment.is_plain && (self.is_running() || self.is_unattended());
        match self.phase() {
            Phase::Queued | Phase::Blocked => Stage::Wanting(self.want()),
            Phase::Starting | Phase::Working | Phase::Checking if takes_room => Stage::Working,
            Phase::Starting | Phase::Working | Phase::Checking | Phase::Waiting | Phase::Landing => {
                Stage::Moving
            }
            Phase::NeedsYou if takes_room && self.hold_counts_from.is_some() => Stage::Working,
            Phase::NeedsYou => Stage::Held,
            Phase::InReview => Stage::InReview,
            // Its pull request lacks its latest changes until a person pushes them.
            Phase::Ready if self.review_state() == Some(PrState::Open) => Stage::Held,
            // It was closed on its way to the branch.
            Phase::Ready
                if self.assignment.merges || self.pushes_itself() || self.pull_request().is_some() =>
            {
                Stage::EndedBadly
            }
            Phase::Ready | Phase::Landed | Phase::Done => Stage::EndedWell,
            Phase::Discarded | Phase::Failed | Phase::Stopped => Stage::EndedBadly,
        }
    }

    fn want(&self) -> Want {
        let (is_first, assignment) = (self.awaits_first_turn(), &self.assignment);
        Want {
            is_first,
            after: if is_first { self.after.clone() } else { Vec::new() },
            provider: self.provider(&assignment.provider),
            max_running: assignment.max_running,
            payer: assignment.payer.clone(),
            is_blocked: self.pending().map(|pending| pending.is_blocked).filter(|_| self.has_queued),
        }
    }

    /// Each harness has its own login.
    fn provider(&self, name: &str) -> String {
        format!("{}/{name}", self.assignment.harness.id())
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let ending = match (self.waits_until(), self.halt(), self.lasting_outage()) {
            (Some(until), ..) => ObstacleEnding::At(until),
            (_, Some(halt), _) if halt.kind == HaltKind::Environment => {
                return Some(Obstacle {
                    providers: Vec::new(),
                    ending: ObstacleEnding::ByPerson(halt.since),
                });
            }
            (_, Some(halt), _) if halt.kind == HaltKind::Account => ObstacleEnding::ByPerson(halt.since),
            (.., Some(_)) => ObstacleEnding::ByPerson(self.rounds.last()?.ending.as_ref()?.at),
            _ => return None,
        };
        // One that named no model stands both for the others that name none, and for the provider that it got.
        let used = self.model.as_ref().and_then(|model| model.split_once('/')).map(|(provider, _)| provider);
        let providers = [&*self.assignment.provider].into_iter().chain(used).map(|name| self.provider(name));
        Some(Obstacle { providers: providers.collect(), ending })
    }
}
