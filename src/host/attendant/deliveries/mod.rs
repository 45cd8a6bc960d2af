//! Follows each message through the harness, from the events of its runs. It does no I/O.

use std::collections::BTreeSet;
use std::mem;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::harness::history::item::{Item, Role};
use crate::harness::live::Taken;
use crate::harness::live::event::{Ending, RunEvent, State, Work};
use crate::harness::live::standing::Standing;
use crate::harness::wire::frames::{MailReport, Progress};
use crate::state::mail::MessageId;
use crate::state::refusal::{Refusal, RefusalKind};

const ABORTED: &str = "its run was aborted";
const NO_TEXT: &str = "its run ended without an answer";
const NOT_TAKEN: &str =
    "the session did not take it. Its settings or one of its hooks may refuse messages from outside";
const LEFT: &str = "a person went on to another session while its background work ran";
const HELD: &str = "the session held it for its user's consent, which was not given";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Stage {
    Sending,
    /// An earlier attendant died while sending it.
    InDoubt,
    Sent,
    /// In the harness's own queue, where it may wait for any time.
    Queued,
    Held,
    Delivered,
    /// Its turn has ended, and the answer waits for what goes on in the background.
    HandedOn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct TrackedMessage {
    id: MessageId,
    stage: Stage,
    hops: Option<u32>,
    /// The turn that it was sent into.
    turn: Option<String>,
    /// It was sent to an idle session, so that turn is its own.
    opens_turn: bool,
    /// While it is `HandedOn`: the answer, unless the background work brings a later one.
    reply: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Turn {
    id: Option<String>,
    is_typed: bool,
    #[serde(default)]
    handed_on: BTreeSet<Work>,
    /// The model's last text, unless a tool call has followed it.
    reply: Option<String>,
    tool: Option<String>,
    #[serde(default)]
    reset: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Deliveries {
    messages: Vec<TrackedMessage>,
    turn: Option<Turn>,
    /// The latest aborted turn, if the harness has dropped the messages that this turn had not yet read.
    dropped_turn: Option<String>,
    /// Whether a person began the latest turn. None until there has been one.
    last_was_typed: Option<bool>,
    /// A delegate's answers wait for all of its background work, and any other session's only for subagents.
    pub is_delegate: bool,
    /// The waiting answers have had background work, whose report starts a turn only a moment after it has ended.
    expects_report: bool,
    is_handed_over: bool,
    /// The reports that no host is known to have stored.
    unconfirmed: Vec<MailReport>,
    pub hops: u32,
    pub failure: Option<String>,
    pub refusal: Option<Refusal>,
    pub unseen: bool,
    /// A person has typed a prompt here.
    pub is_used: bool,
    /// Why a budget allows no more work.
    #[serde(skip)]
    pub spent_budget: Option<String>,
    #[serde(skip)]
    fresh: Vec<MailReport>,
}

impl Deliveries {
    /// For one that comes from the journal.
    pub fn resumed(mut self) -> Self {
        self.restage(Stage::Sending, Stage::InDoubt);
        self
    }

    pub fn is_running(&self) -> bool {
        self.turn.is_some() || !self.messages.is_empty() || self.expects_report
    }

    /// A run that began before the attendant did is taken for a person's. Between turns, subagents may still work
    /// for the latest one.
    pub fn is_typed(&self) -> bool {
        self.turn.as_ref().map(|turn| turn.is_typed).or(self.last_was_typed).unwrap_or(true)
    }

    pub fn tool(&self) -> Option<String> {
        self.turn.as_ref()?.tool.clone()
    }

    /// Why the run must be cut off.
    pub fn brake(&self) -> Option<String> {
        self.spent_budget.clone().filter(|_| !self.is_typed())
    }

    pub fn take_reports(&mut self) -> Vec<MailReport> {
        mem::take(&mut self.fresh)
    }

    pub fn confirm(&mut self, stored: &[MailReport]) {
        self.unconfirmed.retain(|report| !stored.contains(report));
    }

    /// All that a new host must know.
    pub fn summary(&self) -> Vec<MailReport> {
        let standing = |tracked: &TrackedMessage| {
            let state = match tracked.stage {
                Stage::Sending | Stage::InDoubt => Progress::Offered,
                Stage::Delivered | Stage::HandedOn => Progress::Delivered,
                _ => Progress::Admitted,
            };
            MailReport { ids: vec![tracked.id.clone()], state, text: None, stop_reason: None }
        };
        self.unconfirmed.iter().cloned().chain(self.messages.iter().map(standing)).collect()
    }

    pub fn give_back(&mut self, id: MessageId) {
        self.report(vec![id], Progress::Returned, None);
    }

    pub fn begin_sending(&mut self, id: MessageId, hops: Option<u32>, opens_turn: bool) {
        // A new host must not hear that it was returned, now that it is here again.
        self.unconfirmed.iter_mut().for_each(|report| report.ids.retain(|other| *other != id));
        self.unconfirmed.retain(|report| !report.ids.is_empty());
        // The model may pass the message on before the transcript shows that it has arrived.
        let in_this_turn = if self.turn.is_some() { self.hops } else { 0 };
        self.hops = hops.map_or(self.hops, |hops| hops.max(in_this_turn));
        self.messages.push(TrackedMessage {
            id,
            stage: Stage::Sending,
            hops,
            turn: None,
            opens_turn,
            reply: None,
        });
    }

    /// The transcript may have told of it first.
    pub fn end_sending(&mut self, id: &MessageId, outcome: Result<Taken, String>) {
        let is_it = |tracked: &TrackedMessage| tracked.id == *id && tracked.stage == Stage::Sending;
        let Some(tracked) = self.messages.iter_mut().find(|tracked| is_it(tracked)) else { return };
        match outcome {
            Ok(Taken::NotNow) => self.settle(is_it, Progress::Returned, None),
            Ok(Taken::Yes(turn)) => {
                (tracked.stage, tracked.turn) = (Stage::Sent, turn);
                self.report(vec![id.clone()], Progress::Admitted, None);
                self.settle_dropped();
            }
            Err(why) => self.settle(is_it, Progress::Failed, Some(why)),
        }
    }

    fn observe(&mut self, item: &Item) {
        let Some(turn) = &mut self.turn else { return };
        if item.role == Role::Assistant && item.error.is_none() {
            (self.refusal, turn.reset) = (None, None);
        }
        if let Some(call) = item.calls.last() {
            (turn.reply, turn.tool) = (None, Some(call.name.clone()));
        } else if item.role == Role::ToolOutput {
            turn.tool = None;
        } else if item.role == Role::Assistant && !item.text.trim().is_empty() {
            turn.reply = Some(item.text.clone());
        }
    }

    pub fn follow(&mut self, event: RunEvent) {
        match event {
            _ if !self.concerns(&event) => {}
            RunEvent::Said(item) => self.observe(&item),
            RunEvent::Began { run } => self.prompt(None, false, run),
            RunEvent::Retrying(refusal) => self.refusal = Some(refusal),
            RunEvent::LimitReached(reset) => self.turn.iter_mut().for_each(|turn| turn.reset = Some(reset)),
            RunEvent::ProviderFailed { reason, refusal } => {
                let reset = self.turn.as_ref().and_then(|turn| turn.reset);
                self.end_turn(Ending::Failed(reason));
                self.refusal = refusal.map(|refusal| match reset {
                    // Without a reset, a harness may take a plan's limit for an empty balance.
                    Some(_) => Refusal { kind: RefusalKind::Limit, until: reset, ..refusal },
                    None => refusal,
                });
            }
            RunEvent::Queued(id) => self.advance(&id, Stage::Queued),
            RunEvent::Drawn => self.restage(Stage::Queued, Stage::Sent),
            RunEvent::Held => {
                let is_new = |tracked: &&TrackedMessage| {
                    matches!(tracked.stage, Stage::Sending | Stage::InDoubt | Stage::Sent)
                };
                let newest = self.messages.iter().rfind(is_new).map(|tracked| tracked.id.clone());
                newest.inspect(|id| self.advance(id, Stage::Held));
            }
            RunEvent::Received { message, is_typed, run } => self.prompt(message, is_typed, run),
            RunEvent::Aside => self.turn.iter_mut().for_each(|turn| turn.reply = None),
            RunEvent::HandedOn(work) => self.turn.iter_mut().for_each(|turn| _ = turn.handed_on.insert(work)),
            RunEvent::Ended(ending) => self.end_turn(ending),
        }
    }

    /// The background work that keeps the session from being done.
    pub fn awaited(&self, standing: &Standing) -> Option<Work> {
        let is_awaited = |work: &Work| self.is_delegate || matches!(work, Work::Subagent | Work::Goal);
        standing.background.iter().copied().find(is_awaited)
    }

    /// Gives the answers that have waited, once nothing is left to wait for. `is_quiet` says that this has been so
    /// for a moment.
    pub fn release(&mut self, standing: &Standing, is_quiet: bool) {
        let has_work = self.awaited(standing).is_some();
        self.expects_report |= has_work;
        let is_idle = standing.state == State::Idle && standing.dialog.is_none() && self.turn.is_none();
        // A budget would cut off the turn that hears of that work.
        let is_done = self.brake().is_some() || !has_work;
        if is_idle && is_done && (is_quiet || !self.expects_report) {
            self.expects_report = false;
            self.give_waiting_answers(self.brake().filter(|_| has_work));
        }
    }

    /// For when the session ends. What still runs in the background ends with it, so no answer is final then.
    pub fn close(&mut self, standing: &Standing) {
        if self.awaited(standing).is_none() && !self.expects_report {
            self.give_waiting_answers(None);
        }
    }

    /// An abort also ends the wait for background work.
    pub fn abort_waiting(&mut self) {
        self.settle(|tracked| tracked.stage == Stage::HandedOn, Progress::Aborted, Some(ABORTED.into()));
    }

    fn give_waiting_answers(&mut self, failure: Option<String>) {
        let waiting: Vec<_> =
            self.messages.extract_if(.., |tracked| tracked.stage == Stage::HandedOn).collect();
        for alike in waiting.chunk_by(|one, next| one.reply == next.reply) {
            let (state, text) = match (failure.clone(), alike[0].reply.clone()) {
                (None, Some(reply)) => (Progress::Answered, reply),
                (failure, _) => (Progress::Failed, failure.unwrap_or_else(|| NO_TEXT.into())),
            };
            self.report(alike.iter().map(|tracked| tracked.id.clone()).collect(), state, Some(text));
        }
        self.failure = failure.or(self.failure.take());
    }

    /// A person has gone on to another session. The harness takes its queue along, and drops what reaches it too late.
    pub fn hand_over(&mut self) {
        self.end_unmarked_turn();
        self.give_waiting_answers(self.expects_report.then(|| LEFT.into()));
        [Stage::Sending, Stage::Sent, Stage::Queued]
            .into_iter()
            .for_each(|stage| self.restage(stage, Stage::InDoubt));
        (self.is_handed_over, self.expects_report, self.is_delegate) = (true, false, false);
    }

    /// After a hand-over, the other session's own history and runs are of no concern.
    fn concerns(&self, event: &RunEvent) -> bool {
        let is_about = |tracked: &TrackedMessage| match event {
            RunEvent::Received { message: Some(id), .. } if *id == tracked.id => true,
            _ => tracked.stage == Stage::Delivered,
        };
        !self.is_handed_over || self.messages.iter().any(is_about)
    }

    /// Whether a message has yet to reach the model, or its turn is under way.
    pub fn has_open_messages(&self) -> bool {
        self.messages.iter().any(|tracked| tracked.stage != Stage::HandedOn)
    }

    /// For when the harness has been idle for so long that the transcript will tell no more.
    pub fn stop_waiting(&mut self) {
        self.end_unmarked_turn();
        self.settle(|tracked| tracked.stage == Stage::InDoubt, Progress::Returned, None);
        self.settle(|tracked| tracked.stage == Stage::Sent, Progress::Failed, Some(NOT_TAKEN.into()));
        self.settle(|tracked| tracked.stage == Stage::Held, Progress::Failed, Some(HELD.into()));
    }

    fn prompt(&mut self, tag: Option<MessageId>, is_typed: bool, id: Option<String>) {
        match &mut self.turn {
            Some(turn) if id.is_some() && turn.id != id => self.end_unmarked_turn(),
            // The model had finished with the earlier messages before it saw this one.
            Some(turn) if turn.reply.is_some() => {
                let reply = turn.reply.take();
                self.settle(|tracked| tracked.stage == Stage::Delivered, Progress::Answered, reply);
            }
            _ => {}
        }
        // What is neither typed nor pix's is the harness's own, such as a subagent's report.
        let is_report = tag.is_none() && !is_typed;
        let resumes = is_report && self.messages.iter().any(|tracked| tracked.stage == Stage::HandedOn);
        if resumes {
            self.restage(Stage::HandedOn, Stage::Delivered);
        }
        let is_persons = is_report && self.last_was_typed == Some(true);
        let turn = self.turn.get_or_insert(Turn { is_typed: is_persons, ..Turn::default() });
        turn.handed_on.extend(resumes.then_some(Work::Subagent));
        (turn.id, turn.is_typed) = (id.or(turn.id.take()), turn.is_typed || is_typed);
        self.last_was_typed = Some(turn.is_typed);
        self.refusal = None;
        (self.failure, self.unseen, self.is_used) = (None, false, self.is_used || is_typed);
        let tracked = self.messages.iter().find(|tracked| Some(&tracked.id) == tag.as_ref());
        self.hops = if is_typed { 0 } else { tracked.and_then(|tracked| tracked.hops).unwrap_or(self.hops) };
        tag.inspect(|id| self.advance(id, Stage::Delivered));
    }

    fn end_unmarked_turn(&mut self) {
        match self.turn.as_ref().map(|turn| turn.reply.is_some()) {
            Some(true) => self.end_turn(Ending::Answered),
            Some(false) => self.end_turn(Ending::Aborted { dropping: None }),
            None => {}
        }
    }

    fn end_turn(&mut self, ending: Ending) {
        // A harness may mark the end of a run that has failed once more.
        self.refusal.take_if(|_| self.turn.is_some());
        let (brake, Turn { reply, handed_on, .. }) = (self.brake(), self.turn.take().unwrap_or_default());
        self.unseen = true;
        let waits = match ending {
            Ending::Answered => self.is_delegate,
            Ending::Paused if self.is_handed_over => false,
            Ending::Paused => self.is_delegate || handed_on.contains(&Work::Subagent),
            Ending::Failed(_) | Ending::Aborted { .. } => false,
        };
        if waits && (reply.is_some() || brake.is_none()) {
            self.expects_report |= !handed_on.is_empty();
            for tracked in self.messages.iter_mut().filter(|tracked| tracked.stage == Stage::Delivered) {
                (tracked.stage, tracked.reply) = (Stage::HandedOn, reply.clone().or(tracked.reply.take()));
            }
            return;
        }
        if let Ending::Aborted { dropping: turn @ Some(_) } = &ending {
            self.dropped_turn.clone_from(turn);
            self.settle_dropped();
        }
        let (state, text) = match (ending, reply, brake) {
            (Ending::Answered | Ending::Paused, Some(reply), _) => (Progress::Answered, reply),
            (Ending::Failed(why), ..) | (_, _, Some(why)) => {
                self.failure = Some(why.clone());
                (Progress::Failed, why)
            }
            (Ending::Answered | Ending::Paused, ..) => (Progress::Failed, NO_TEXT.into()),
            (Ending::Aborted { .. }, ..) => (Progress::Aborted, ABORTED.into()),
        };
        self.settle(|tracked| tracked.stage == Stage::Delivered, state, Some(text));
    }

    /// A message that waited to join the aborted turn is sent again. The one that opened it is not, because that would
    /// restart the very run that was aborted.
    fn settle_dropped(&mut self) {
        let Some(turn) = self.dropped_turn.clone() else { return };
        let is_dropped =
            |tracked: &TrackedMessage| tracked.stage == Stage::Sent && tracked.turn.as_ref() == Some(&turn);
        self.settle(
            |tracked| is_dropped(tracked) && tracked.opens_turn,
            Progress::Aborted,
            Some(ABORTED.into()),
        );
        self.settle(is_dropped, Progress::Returned, None);
    }

    fn advance(&mut self, id: &MessageId, stage: Stage) {
        let is_it = |tracked: &&mut TrackedMessage| tracked.id == *id && tracked.stage != Stage::Delivered;
        let Some(tracked) = self.messages.iter_mut().find(is_it) else { return };
        let was_offered = matches!(mem::replace(&mut tracked.stage, stage), Stage::Sending | Stage::InDoubt);
        if stage == Stage::Delivered {
            self.report(vec![id.clone()], Progress::Delivered, None);
        } else if was_offered {
            self.report(vec![id.clone()], Progress::Admitted, None);
        }
    }

    fn restage(&mut self, from: Stage, to: Stage) {
        self.messages
            .iter_mut()
            .filter(|tracked| tracked.stage == from)
            .for_each(|tracked| tracked.stage = to);
    }

    fn settle(&mut self, which: impl Fn(&TrackedMessage) -> bool, state: Progress, text: Option<String>) {
        let ids: Vec<_> =
            self.messages.extract_if(.., |tracked| which(tracked)).map(|tracked| tracked.id).collect();
        if !ids.is_empty() {
            self.report(ids, state, text);
        }
    }

    fn report(&mut self, ids: Vec<MessageId>, state: Progress, text: Option<String>) {
        let report = MailReport { ids, state, text, stop_reason: None };
        self.unconfirmed.push(report.clone());
        self.fresh.push(report);
    }
}

#[cfg(test)]
mod tests;
