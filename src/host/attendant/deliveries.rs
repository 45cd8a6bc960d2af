//! Follows each message through the harness, from what its transcript shows. It does no I/O.

use std::mem;

use serde::{Deserialize, Serialize};

use crate::harness::history::item::{Item, Role};
use crate::harness::live::{Ending, Mark};
use crate::harness::wire::frames::{MailReport, Progress};
use crate::state::mail::MessageId;

const ABORTED: &str = "its run was aborted";
const NO_TEXT: &str = "its run ended without an answer";
const NOT_TAKEN: &str =
    "the session did not take it. Its settings or one of its hooks may refuse messages from outside";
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
    /// Delivered, and its turn has left the work to subagents.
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Turn {
    id: Option<String>,
    is_typed: bool,
    has_handed_on: bool,
    /// The model's last text, unless a tool call has followed it.
    reply: Option<String>,
    tool: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Deliveries {
    messages: Vec<TrackedMessage>,
    turn: Option<Turn>,
    /// The latest aborted turn, if the harness has dropped the messages that this turn had not yet read.
    dropped_turn: Option<String>,
    /// Whether a person began the latest turn.
    was_typed: bool,
    /// Whether anyone else did. Both are false until there has been a turn.
    was_sent: bool,
    /// The reports that no host is known to have stored.
    unconfirmed: Vec<MailReport>,
    pub hops: u32,
    pub failure: Option<String>,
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

    pub fn has_messages(&self) -> bool {
        !self.messages.is_empty()
    }

    pub fn is_running(&self) -> bool {
        self.turn.is_some() || self.has_messages()
    }

    /// A run that began before the attendant did is taken for a person's. Between turns, subagents may still work
    /// for the latest one.
    pub fn is_typed(&self) -> bool {
        self.turn.as_ref().map_or(!self.was_sent, |turn| turn.is_typed)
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
        self.messages.push(TrackedMessage { id, stage: Stage::Sending, hops, turn: None, opens_turn });
    }

    /// The transcript may have told of it first.
    pub fn end_sending(&mut self, id: &MessageId, outcome: Result<Option<String>, String>) {
        let is_it = |tracked: &TrackedMessage| tracked.id == *id && tracked.stage == Stage::Sending;
        let Some(tracked) = self.messages.iter_mut().find(|tracked| is_it(tracked)) else { return };
        match outcome {
            Ok(turn) => {
                (tracked.stage, tracked.turn) = (Stage::Sent, turn);
                self.report(vec![id.clone()], Progress::Admitted, None);
                self.settle_dropped();
            }
            Err(why) => self.settle(is_it, Progress::Failed, Some(why)),
        }
    }

    pub fn observe(&mut self, item: &Item) {
        let Some(turn) = &mut self.turn else { return };
        if let Some(call) = item.calls.last() {
            (turn.reply, turn.tool) = (None, Some(call.name.clone()));
        } else if item.role == Role::ToolOutput {
            turn.tool = None;
        } else if item.role == Role::Assistant && !item.text.trim().is_empty() {
            turn.reply = Some(item.text.clone());
        }
    }

    pub fn follow(&mut self, mark: Mark) {
        match mark {
            Mark::Queued(id) => self.advance(&id, Stage::Queued),
            Mark::Drawn => self.restage(Stage::Queued, Stage::Sent),
            Mark::Held => {
                let is_new = |tracked: &&TrackedMessage| {
                    matches!(tracked.stage, Stage::Sending | Stage::InDoubt | Stage::Sent)
                };
                let newest = self.messages.iter().rfind(is_new).map(|tracked| tracked.id.clone());
                newest.inspect(|id| self.advance(id, Stage::Held));
            }
            Mark::Prompt { tag, is_typed, turn } => self.prompt(tag, is_typed, turn),
            Mark::Aside => self.turn.iter_mut().for_each(|turn| turn.reply = None),
            Mark::HandedOn => self.turn.iter_mut().for_each(|turn| turn.has_handed_on = true),
            Mark::Paused => {
                if self.turn.as_ref().is_some_and(|turn| turn.has_handed_on) {
                    self.restage(Stage::Delivered, Stage::HandedOn);
                }
                self.end_turn(Ending::Answered);
            }
            Mark::Ended(ending) => self.end_turn(ending),
        }
    }

    /// For when the harness has been idle for so long that the transcript will tell no more.
    pub fn stop_waiting(&mut self) {
        self.end_unmarked_turn();
        self.settle(|tracked| tracked.stage == Stage::HandedOn, Progress::Failed, Some(NO_TEXT.into()));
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
        let turn = self.turn.get_or_insert(Turn { is_typed: is_report && self.was_typed, ..Turn::default() });
        turn.has_handed_on |= resumes;
        (turn.id, turn.is_typed) = (id.or(turn.id.take()), turn.is_typed || is_typed);
        (self.was_typed, self.was_sent) = (turn.is_typed, !turn.is_typed);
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
        let (brake, reply) = (self.brake(), self.turn.take().and_then(|turn| turn.reply));
        if let Ending::Aborted { dropping: turn @ Some(_) } = &ending {
            self.dropped_turn.clone_from(turn);
            self.settle_dropped();
        }
        let (state, text) = match (ending, reply, brake) {
            (Ending::Answered, Some(reply), _) => (Progress::Answered, reply),
            (Ending::Failed(why), ..) | (_, _, Some(why)) => {
                self.failure = Some(why.clone());
                (Progress::Failed, why)
            }
            (Ending::Answered, ..) => (Progress::Failed, NO_TEXT.into()),
            (Ending::Aborted { .. }, ..) => (Progress::Aborted, ABORTED.into()),
        };
        self.unseen = true;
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
mod tests {
    use super::*;
    use crate::harness::history::call::ToolCall;

    /// Plays steps such as `send a`, `prompt a 1` and `say text`, and returns the outcomes that were reported.
    fn play(script: &str) -> String {
        let mut deliveries = Deliveries::default();
        let mut outcomes = Vec::new();
        for step in script.split(", ") {
            let words: Vec<_> = step.split(' ').collect();
            let (id, turn) = (
                MessageId(words.get(1).unwrap_or(&"").to_string()),
                words.get(2).map(|turn| turn.to_string()),
            );
            let assistant = Item { role: Role::Assistant, ..Item::default() };
            match words[0] {
                "begin" => deliveries.begin_sending(id, None, !deliveries.is_running()),
                "taken" => deliveries.end_sending(&id, Ok(turn)),
                "send" => {
                    deliveries.begin_sending(id.clone(), None, !deliveries.is_running());
                    deliveries.end_sending(&id, Ok(turn));
                }
                "queued" => deliveries.follow(Mark::Queued(id)),
                "drawn" => deliveries.follow(Mark::Drawn),
                "held" => deliveries.follow(Mark::Held),
                "prompt" => {
                    deliveries.follow(Mark::Prompt { is_typed: id.0 == "typed", tag: Some(id), turn })
                }
                "say" => deliveries.observe(&Item { text: id.0, ..assistant }),
                "call" => deliveries.observe(&Item { calls: vec![ToolCall::default()], ..assistant }),
                "report" => deliveries.follow(Mark::Prompt { tag: None, is_typed: false, turn: Some(id.0) }),
                "launch" => deliveries.follow(Mark::HandedOn),
                "pause" => deliveries.follow(Mark::Paused),
                "end" => deliveries.follow(Mark::Ended(Ending::Answered)),
                "abort" => deliveries.follow(Mark::Ended(Ending::Aborted { dropping: Some(id.0) })),
                "spent" => deliveries.spent_budget = Some("no money".into()),
                "idle" => deliveries.stop_waiting(),
                "crash" => {
                    deliveries = Deliveries::deserialize(serde_json::json!(deliveries)).unwrap().resumed()
                }
                other => panic!("{other}"),
            }
            for MailReport { ids, state, text, .. } in deliveries.take_reports() {
                let outcome = match state {
                    Progress::Admitted | Progress::Delivered => continue,
                    Progress::Answered => text.unwrap(),
                    other => format!("{other:?}"),
                };
                outcomes.extend(ids.iter().map(|id| format!("{id}:{outcome}")));
            }
        }
        outcomes.join(" ")
    }

    #[test]
    fn each_message_gets_the_answer_that_followed_it() {
        for (script, outcomes) in [
            ("send a, prompt a 1, say look, call, say done, end", "a:done"),
            ("prompt typed 1, send a, say theirs, end, prompt a 2, say own, end", "a:own"),
            ("send a, prompt a 1, call, send b, prompt b, say both, end", "a:both b:both"),
            ("send a, prompt a 1, say first, send b, prompt b 1, say second, end", "a:first b:second"),
            (
                "send a, prompt a 1, launch, say launched, pause, report 2, say one, pause, report 3, say two, end",
                "a:two",
            ),
            (
                "prompt typed 1, launch, pause, send a, prompt a 2, say own, pause, report 3, say theirs, end",
                "a:own",
            ),
            (
                "send a, prompt a 1, launch, pause, send b, prompt b 2, say own, pause, report 3, say found, end",
                "b:own a:found",
            ),
            ("send a, prompt a 1, send b, prompt b 2, say new, end", "a:Aborted b:new"),
            ("send a, prompt a 1, say look, call, end", "a:Failed"),
            ("send a, prompt a 1, say done, idle", "a:done"),
        ] {
            assert_eq!(play(script), outcomes, "{script}");
        }
    }

    #[test]
    fn only_a_message_that_cannot_have_arrived_is_sent_again() {
        for (script, outcomes) in [
            ("begin a, idle", ""),
            ("begin a, crash, idle", "a:Returned"),
            ("begin a, crash, queued a, idle, prompt a 1, crash, say done, end", "a:done"),
            ("send a, crash, idle", "a:Failed"),
            ("send a, queued a, drawn, idle", "a:Failed"),
            ("send a, held, idle", "a:Failed"),
            ("prompt typed 1, send a 1, send b 2, abort 1, prompt b 2, say done, end", "a:Returned b:done"),
        ] {
            assert_eq!(play(script), outcomes, "{script}");
        }
    }

    #[test]
    fn an_abort_before_the_prompt_is_recorded_does_not_restart_the_run() {
        for (script, outcomes) in [
            ("send a 1, abort 1", "a:Aborted"),
            ("send a 1, send b 1, crash, abort 1", "a:Aborted b:Returned"),
            ("begin a, abort 1, taken a 1", "a:Aborted"),
            ("prompt typed 1, begin a, abort 1, taken a 1", "a:Returned"),
            ("send a 1, abort 1, send b 2, prompt b 2, say done, end", "a:Aborted b:done"),
        ] {
            assert_eq!(play(script), outcomes, "{script}");
        }
    }

    #[test]
    fn hops_count_from_the_moment_that_a_message_goes_out() {
        let mut deliveries = Deliveries { hops: 5, ..Deliveries::default() };
        deliveries.begin_sending(MessageId("a".into()), Some(2), true);
        assert_eq!(deliveries.hops, 2);
        deliveries.follow(Mark::Prompt { tag: Some(MessageId("a".into())), is_typed: false, turn: None });
        deliveries.begin_sending(MessageId("b".into()), Some(0), false);
        assert_eq!(deliveries.hops, 2);
    }

    #[test]
    fn a_budget_fails_what_it_cuts_off_and_spares_a_person() {
        assert_eq!(play("send a, prompt a 1, spent, abort 1"), "a:Failed");
        assert_eq!(play("send a, prompt a 1, spent, say done, end"), "a:done");
        assert_eq!(play("prompt typed 1, send a, prompt a, spent, abort 1"), "a:Aborted");
    }
}
