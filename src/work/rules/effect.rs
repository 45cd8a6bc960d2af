//! What has to be done outside the rules. An effect stays due until an event says that it is done, or makes it
//! needless, and doing it twice equals doing it once.

use serde::{Deserialize, Serialize};

use super::round::{Cause, Round};
use super::state::{Delegation, News};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Effect {
    /// Make its worktree, queue its task and launch its session.
    Start,
    /// Remove what a start that failed has left.
    UndoStart,
    /// Tell it of its failed check.
    Retry {
        round: u32,
    },
    /// Wake it, and tell it what the round is for.
    Resume {
        round: u32,
    },
    /// Ask its session for a sign of life.
    Probe,
    /// End a round that has stalled.
    Interrupt {
        round: u32,
    },
    /// Read the round's answer from the transcript, and the changes from git.
    Read {
        round: u32,
    },
    Check {
        round: u32,
    },
    /// Put its work through the merge queue.
    Land {
        round: u32,
    },
    /// Ask it for a commit subject, and what a reviewer should know.
    Debrief {
        round: u32,
    },
    /// Push its work, and open or update its pull request.
    Publish {
        round: u32,
    },
    /// Ask the forge about its pull request.
    Poll {
        number: u32,
    },
    /// End the session and remove the worktree of one that has landed.
    Close,
    /// Remove that worktree after all, since the program that was slow to end has ended.
    Remove,
    /// Send the news to its parent.
    Tell {
        news: News,
        message: String,
    },
    /// Have it quit, unless a person has used it.
    Exit,
    /// End its program: at its deadline, or if it was closed while that was starting.
    Stop,
    /// Remove its copy, or its worktree if that holds no work.
    CleanUp,
    /// Delete what is left of a worktree that is out of use.
    Sweep,
}

impl Effect {
    /// It starts paid work, so it needs the keys of whoever asked for that.
    pub fn starts_program(&self) -> bool {
        matches!(self, Self::Start | Self::Resume { .. })
    }

    /// It can take long, and is ended when it is no longer due. The others finish what they have begun.
    pub fn is_cancelled_when_needless(&self) -> bool {
        matches!(self, Self::Check { .. } | Self::Debrief { .. } | Self::Poll { .. } | Self::Exit)
    }
}

impl Delegation {
    pub fn effects(&self) -> Vec<Effect> {
        let unsent = self.open_round().filter(|round| !round.is_sent);
        let sending = unsent.and_then(|round| match round.cause {
            // An unattended one is woken for that, if its program has died.
            Cause::Check if !self.is_unattended() => Some(Effect::Retry { round: round.number }),
            Cause::Check | Cause::Merge | Cause::Review | Cause::Resume => {
                Some(Effect::Resume { round: round.number })
            }
            _ => None,
        });
        let stalled = self.open_round().filter(|round| round.is_stalled);
        let news = self.untold().filter(|_| self.assignment.parent.is_some());
        let (round, wants_debrief) = (self.latest_round_number(), self.wants_debrief());
        let to_poll = self.followed().filter(|publication| publication.poll_at.is_none());
        let effects = [
            self.is_starting().then_some(Effect::Start),
            self.must_undo_start.then_some(Effect::UndoStart),
            sending,
            self.is_probe_due().then_some(Effect::Probe),
            stalled.map(|round| Effect::Interrupt { round: round.number }),
            self.unread_round().map(|round| Effect::Read { round: round.number }),
            self.unchecked_round().map(|round| Effect::Check { round: round.number }),
            wants_debrief.then_some(Effect::Debrief { round }),
            (self.is_merging() && !wants_debrief).then_some(Effect::Land { round }),
            (self.is_push_due() && !wants_debrief).then_some(Effect::Publish { round }),
            to_poll.map(|publication| Effect::Poll { number: publication.polls }),
            self.must_close.then_some(Effect::Close),
            (self.must_remove && self.program.is_none()).then_some(Effect::Remove),
            news.map(|news| Effect::Tell { news, message: self.news_message(news) }),
            (self.should_exit() && !wants_debrief).then_some(Effect::Exit),
            self.must_stop.then_some(Effect::Stop),
            (self.must_clean_up && self.is_at_rest()).then_some(Effect::CleanUp),
            self.worktree.as_ref().is_some_and(|tree| tree.has_remains).then_some(Effect::Sweep),
        ];
        effects.into_iter().flatten().collect()
    }

    /// Whoever resumes it later wants it open, and so does a person who has to look at a failure. Only a backlog has
    /// too many of those.
    fn should_exit(&self) -> bool {
        let has_gone_well = self.has_good_result() && self.rounds.last().is_some_and(Round::has_gone_well);
        let is_done = match self.assignment.is_in_backlog {
            true => self.is_at_rest() || (self.halt().is_some() && self.unread_round().is_none()),
            false => self.is_at_rest() && has_gone_well && self.programs == 1,
        };
        self.assignment.auto_exit
            && is_done
            && self.program.is_some()
            && !(self.was_asked_to_exit || self.is_closed || self.must_close || self.must_stop)
    }
}
