//! All that pix knows of one delegation.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::assignment::{Assignment, Needs};
use super::pause::{Outage, Pending};
use super::publication::Publication;
use super::round::{Debrief, Round, Status, Verdict};
use super::worktree::{Changes, Landing, Worktree};
use crate::base::process::Process;
use crate::state::mail::MessageId;
use crate::state::session::SessionId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub replayed: bool,
    pub reason: Option<String>,
}

/// Why a round cannot go on without a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub reason: String,
    pub is_budget: bool,
}

/// A tool that has run for longer than `stall_after`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LongTool {
    pub name: String,
    /// The run that started it has ended.
    pub is_background: bool,
}

/// What the parent or a waiting caller gets, once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub status: Status,
    pub text: String,
    pub cost: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Verdict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Gone,
    Result,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delegation {
    pub id: String,
    pub session: SessionId,
    pub name: String,
    pub assignment: Assignment,
    pub started_at: Timestamp,
    /// When it came to rest. None while it is under way.
    pub ended_at: Option<Timestamp>,

    /// The ids of the delegations that must have ended well before it starts.
    pub after: Vec<String>,
    /// Read it with `pending()`.
    pub pending: Option<Pending>,
    /// It has not got a turn at once.
    pub has_queued: bool,
    pub has_had_turn: bool,
    pub deadline: Option<Timestamp>,
    pub needs: Needs,
    /// When a person or a script last asked for it. After a reboot, one has to ask again.
    pub asked_at: Timestamp,

    pub outage: Option<Outage>,
    /// Which of the `fallback` models it runs on, from 1. With 0 it runs on its own.
    pub fallback_number: usize,
    /// When to ask its session for a sign of life.
    pub probe_at: Option<Timestamp>,
    /// The tool that has run for longer than `stall_after`.
    pub long_tool: Option<LongTool>,
    /// Since its last answer.
    pub stalls: u32,
    /// How often its program has died or not started, since its last answer.
    pub mishaps: u32,

    /// Its session has been launched.
    pub is_started: bool,
    /// The program that has its session open now.
    pub program: Option<Process>,
    /// How many have had it open since it was given its task. Only the first exits by itself.
    pub programs: u32,
    pub hold: Option<Hold>,
    /// Until then a new hold may still pass by itself, and the delegation keeps its place.
    pub hold_counts_from: Option<Timestamp>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub file: Option<PathBuf>,
    /// The latest window that pix opened for it.
    pub terminal: Option<Map<String, Value>>,
    pub cost: f64,
    /// The models that `cost` leaves out, because they have no price.
    pub unpriced: Option<Vec<String>>,
    /// What the conversation that a fork copied had cost. Pi counts it as the fork's.
    pub inherited_cost: Option<f64>,
    pub fork: Option<Fork>,
    /// The pid of the Pi that was last set up as a fork.
    pub inherited_by: Option<u32>,

    /// In order. Once there is a result, those before the latest one that was read may be left out.
    #[serde(skip)]
    pub rounds: Vec<Round>,
    /// The highest number that a round has had. One that turned out to be empty leaves a gap.
    pub last_round: u32,
    pub worktree: Option<Worktree>,
    pub changes: Option<Changes>,
    #[serde(skip)]
    pub landings: Vec<Landing>,
    pub debrief: Option<Debrief>,
    /// It has been asked for one since it was last given new work.
    pub was_debriefed: bool,
    pub publication: Option<Publication>,
    /// How often in a row a push has failed, and when it is tried again.
    pub push_tries: u32,
    pub push_at: Option<Timestamp>,

    /// What a person should know of its worktree's removal.
    pub notes: Vec<String>,

    pub result: Option<Outcome>,
    /// How often a workflow has set its result aside, and told it to go on.
    pub resumptions: u32,
    /// The latest news that the parent or a waiting caller has got.
    pub told: Option<News>,
    /// What a waiting tool has returned, until that is found in the parent's transcript.
    pub returned: Option<News>,

    pub is_closed: bool,
    /// Its start was taken back, and it is forgotten once nothing of that is left.
    pub is_withdrawn: bool,
    pub is_past_deadline: bool,
    pub was_asked_to_exit: bool,
    pub must_stop: bool,
    pub must_probe: bool,
    pub must_close: bool,
    /// Its worktree goes once its program has ended.
    pub must_remove: bool,
    pub must_undo_start: bool,
    pub must_clean_up: bool,
}

impl Delegation {
    /// Where the task was given, which decides its project.
    pub fn folder(&self) -> Option<&PathBuf> {
        match self.worktree.as_ref().or(self.assignment.copy.as_ref()) {
            Some(tree) => tree.folder.as_ref().or(Some(&tree.repository)),
            None => self.assignment.cwd.as_ref(),
        }
    }

    pub fn present_worktree(&self) -> Option<&Worktree> {
        self.worktree.as_ref().filter(|tree| !tree.removed && !self.awaits_first_turn())
    }

    pub fn backlog(&self) -> Option<&str> {
        self.assignment.workflow.as_deref().filter(|_| self.assignment.is_in_backlog)
    }

    /// What its announcements and its starter's environment are filed under. A backlog's tasks share those.
    pub fn subject(&self) -> &str {
        self.backlog().unwrap_or(&self.id)
    }

    /// Nobody is expected to look after it, so pix brings it back from a crash.
    pub fn is_unattended(&self) -> bool {
        self.assignment.is_in_backlog || self.assignment.merges || self.pushes_itself()
    }

    /// It has a worktree, and git has not found that empty.
    pub fn has_changes(&self) -> bool {
        self.present_worktree().is_some() && self.changes.as_ref().is_some_and(|changes| !changes.is_empty)
    }

    /// The latest landing since its worktree was last made.
    pub fn landing(&self) -> Option<&Landing> {
        self.landings.get(self.worktree.as_ref()?.earlier_landings..)?.last()
    }

    /// The work of its latest round has landed, or was discarded.
    pub(super) fn has_settled_latest_round(&self) -> bool {
        self.landings.last().is_some_and(|landing| landing.round == self.latest_round_number())
    }

    /// A round runs, or has yet to be read or checked.
    pub(super) fn has_round_under_way(&self) -> bool {
        self.open_round().or(self.unread_round()).or(self.unchecked_round()).is_some()
    }

    pub fn latest_round_number(&self) -> u32 {
        self.rounds.last().map_or(0, |round| round.number)
    }

    pub fn open_round(&self) -> Option<&Round> {
        self.rounds.last().filter(|round| round.ending.is_none())
    }

    /// The message that pix itself has sent, or will send, for the open round.
    pub fn awaited_message(&self) -> Option<&MessageId> {
        self.open_round()?.awaits.as_ref()
    }

    /// The first one that has ended, and whose answer has yet to be read from the transcript.
    pub fn unread_round(&self) -> Option<&Round> {
        self.rounds.iter().find(|round| round.ending.is_some() && round.answer.is_none())
    }

    /// Only the latest round is checked: a later one changes the files under an earlier one's check.
    pub fn unchecked_round(&self) -> Option<&Round> {
        let is_unchecked = |round: &&Round| round.status() == Some(Status::Done) && round.check.is_none();
        self.rounds.last().filter(is_unchecked).filter(|_| self.assignment.check.is_some())
    }

    /// Its program has ended without a reply, and it has no result.
    pub fn is_gone(&self) -> bool {
        let has_died = self.rounds.last().and_then(Round::status) == Some(Status::Gone);
        has_died && self.result.is_none() && self.pending().is_none()
    }

    /// Its start was taken back, and nothing of that is left.
    pub fn is_forgotten(&self) -> bool {
        self.is_withdrawn && !self.must_undo_start
    }

    pub fn has_good_result(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.status == Status::Done)
    }

    pub fn is_running(&self) -> bool {
        self.result.is_none() && !self.is_closed && !self.is_gone()
    }

    pub fn is_starting(&self) -> bool {
        !self.is_started && !self.is_closed && (self.assignment.is_plain || self.open_round().is_some())
    }

    /// It got its turn at once, so the command that asked for it makes its start.
    pub fn is_started_by_caller(&self) -> bool {
        !self.is_started && !self.has_queued
    }

    /// Nothing moves until someone sends it a message.
    pub fn is_at_rest(&self) -> bool {
        !self.is_starting() && !self.has_round_under_way() && self.pending().is_none() && !self.is_landing()
    }

    /// Whether a program has its session open, as far as pix has heard, or should have.
    pub fn expects_program(&self) -> bool {
        self.program.is_some() || self.open_round().is_some_and(|round| round.is_sent)
    }

    /// Whether the runner has to notice if its program dies without a word.
    pub fn is_watched(&self) -> bool {
        self.expects_program() && (self.must_remove || !self.is_at_rest())
    }

    /// What its parent should know by now.
    pub fn news(&self) -> Option<News> {
        match &self.result {
            Some(_) => Some(News::Result),
            None => (self.is_gone() && !self.is_closed).then_some(News::Gone),
        }
    }

    pub fn untold(&self) -> Option<News> {
        self.news().filter(|news| ![self.told, self.returned].contains(&Some(*news)))
    }

    /// The id of the message that tells the parent. As it is fixed, the news arrives once.
    pub fn news_message(&self, news: News) -> String {
        let kind = if news == News::Gone { "gone" } else { "result" };
        match self.resumptions {
            0 => format!("{kind}-{}", self.id),
            count => format!("{kind}-{}-{count}", self.id),
        }
    }

    /// When the rules have to run again although nothing has happened.
    pub fn timer(&self) -> Option<Timestamp> {
        let pause = self.pending().and_then(|pending| pending.not_before);
        let poll = self.followed().and_then(|publication| publication.poll_at);
        [
            self.coming_deadline(),
            self.coming_probe(),
            self.hold_counts_from,
            pause,
            poll,
            self.next_push_try(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub(super) fn coming_deadline(&self) -> Option<Timestamp> {
        self.deadline.filter(|_| self.is_running() && !self.is_past_deadline)
    }
}
