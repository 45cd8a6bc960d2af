//! What each event does to a delegation.

use jiff::{SignedDuration, Timestamp};

use super::effect::Effect;
use super::event::{Event, Opening, Poll, Reading};
use super::round::{Answer, Cause, Ending, How, MergeFailure, Round, Status, Verdict};
use super::state::{Delegation, LongTool, Outcome};
use crate::base::moment;
use crate::state::mail::MessageId;

/// A program that starts slowly can look for a moment as if it asked a question.
const BRIEF_HOLD: SignedDuration = SignedDuration::from_secs(5);
const NO_TASK: &str = "A session of your own, which has no task.";

/// Returns the new state, and all the effects that are due in it.
pub fn step(mut state: Delegation, event: Event, now: Timestamp) -> (Delegation, Vec<Effect>) {
    state.apply(event, now);
    state.land_if_merged_there(now);
    state.give_result();
    let has_come = |time: Option<Timestamp>| time.is_some_and(|time| time <= now);
    if has_come(state.coming_deadline()) {
        state.reach_deadline(now);
        state.give_result();
    }
    state.hold_counts_from.take_if(|time| *time <= now || state.hold.is_none());
    state.push_at.take_if(|time| *time <= now);
    state.publication.iter_mut().for_each(|own| _ = own.poll_at.take_if(|time| *time <= now));
    state.must_probe |= has_come(state.coming_probe());
    if let Some(pending) = state.pending_mut().filter(|pending| has_come(pending.not_before)) {
        pending.not_before = None;
    }
    state.ended_at = state.is_at_rest().then(|| state.ended_at.unwrap_or(now));
    let effects = state.effects();
    (state, effects)
}

impl Delegation {
    /// For one that has just been asked for.
    pub fn begun(mut self, now: Timestamp) -> Self {
        (self.started_at, self.asked_at) = (now, now);
        if !self.assignment.is_plain {
            self.plan_round(Cause::Task);
        }
        self
    }

    fn apply(&mut self, event: Event, now: Timestamp) {
        if matches!(event, Event::Opened(_) | Event::Finished(Effect::Start)) {
            self.note_late_start(now);
        }
        match event {
            Event::Tick => {}
            Event::Opened(opening) => self.note_program(opening),
            Event::RunBegan { mail: Some(id) } if self.has_missed_deadline(&id) => {}
            Event::RunBegan { mail } if self.open_round().is_none() => {
                self.begin_unasked(mail.is_some(), now)
            }
            Event::RunBegan { .. } => {}
            Event::RunEnded(ending) => self.end_run(ending, now),
            Event::FoundIdle { last_message_at } => self.note_unreported_run(last_message_at, now),
            Event::Held(hold) => {
                let if_new = self.hold.is_none().then(|| now + BRIEF_HOLD);
                self.hold_counts_from = if_new.or(self.hold_counts_from).filter(|_| hold.is_some());
                self.hold = hold;
            }
            Event::FileChanged(file) => self.file = Some(file),
            Event::ProgramEnded { cost, was_quit } => self.lose_program(cost, was_quit, now),
            Event::GotTurn => self.take_turn(now),
            Event::GotNoTurn { is_blocked } => self.stay_in_queue(is_blocked),
            Event::LacksEnvironment { reason } => self.give_turn_back(reason, now),
            Event::SessionReserved { session } if self.is_starting() => self.session = session,
            Event::SessionReserved { .. } => {}
            Event::Based { base, on_top_of } => {
                if let Some(tree) = self.worktree.as_mut().filter(|_| !self.is_started) {
                    (tree.base, tree.on_top_of) = (base, on_top_of);
                }
            }
            Event::Probed { quiet, tool, is_background } => {
                self.note_probe(quiet, tool.map(|name| LongTool { name, is_background }), now)
            }
            Event::LeftBacklog => (self.assignment.is_in_backlog, self.assignment.workflow) = (false, None),
            Event::NotMerged { round, failure } => self.note_merge_failure(round, failure, now),
            Event::Debriefed { round, debrief, cost } => {
                self.note_cost(cost);
                self.note_debrief(round, debrief)
            }
            Event::Pushing { route, pushed, pushing } => self.note_pushing(route, pushed, pushing),
            Event::Published { round, pr, upstream, was_asked } => {
                self.note_published(round, pr, upstream, was_asked)
            }
            Event::Polled(poll) => self.note_poll(poll, now),
            Event::PrEnded { pr, merged_as, into, upstream } => {
                self.note_pr_ending(pr, merged_as, into, upstream)
            }
            Event::AskedAgain { needs } => self.ask_again(needs, now),
            Event::Reordered { after } if !self.is_started => self.after = after,
            Event::Reordered { .. } => {}
            Event::Finished(effect) => self.finish(effect),
            Event::GaveUp { effect, reason } if self.effects().contains(&effect) => {
                self.give_up(effect, reason, now)
            }
            Event::GaveUp { .. } => {}
            Event::Read { round, reading } => self.read(round, reading),
            Event::Checked { round, verdict } => self.judge(round, verdict, now),
            Event::Withdrawn if !self.is_started => {
                self.close(now);
                (self.is_withdrawn, self.must_undo_start) = (true, true);
            }
            Event::Withdrawn => {}
            Event::GoOn => self.go_on(),
            Event::Closed => {
                // Whoever closes it ends its program, but cannot find one that is still starting.
                self.must_stop |= self.program.is_none() && self.effects().iter().any(Effect::starts_program);
                self.close(now)
            }
            Event::Told { news } if self.news() >= Some(news) => self.told = self.told.max(Some(news)),
            Event::Told { .. } => {}
            Event::Returned { news } if self.untold() == Some(news) => self.returned = Some(news),
            Event::Returned { .. } => {}
            Event::Confirmed { has_arrived } => {
                self.told = self.told.max(self.returned.take().filter(|_| has_arrived))
            }
            Event::Noted { text } if self.notes.contains(&text) => {}
            Event::Noted { text } => self.notes.push(text),
            Event::Inspected { changes } => self.changes = Some(changes),
            Event::Forked { fork, inherited_by } => {
                // A result that it has already was reached on the parent's cache.
                self.fork = fork.filter(|_| self.result.is_none()).or(self.fork.take());
                self.inherited_by = inherited_by.or(self.inherited_by);
            }
            Event::WorktreeMade { base, lacks_setup } => self.note_worktree(base, lacks_setup),
            Event::Merged { round, merged, origin } => self.note_merge(round, merged, origin, now),
            Event::WorktreeInUse => self.must_remove = true,
            Event::WorktreeRemoved(removal) => self.remove_worktree(removal, now),
        }
    }

    fn give_result(&mut self) {
        if self.result.is_none() && !self.is_closed {
            self.result = match self.assignment.is_plain {
                true => self.is_started.then(|| Outcome { text: NO_TASK.into(), ..Outcome::default() }),
                false => self.due_result(),
            };
        }
    }

    pub(super) fn open(&mut self, cause: Cause, now: Timestamp) -> &mut Round {
        if matches!(cause, Cause::Message | Cause::Prompt) {
            self.forget_owed_push();
        }
        self.plan_probe(now);
        self.was_asked_to_exit &= !self.assignment.is_in_backlog;
        self.last_round += 1;
        let (number, is_sent) = (self.last_round, matches!(cause, Cause::Message | Cause::Prompt));
        let awaits = (!is_sent).then(|| match (cause, number) {
            (Cause::Task, 1) => MessageId(format!("task-{}", self.id)),
            _ => MessageId(format!("round-{}-{number}", self.id)),
        });
        self.rounds.push_mut(Round { number, cause, awaits, is_sent, started_at: now, ..Round::default() })
    }

    /// pix's own message can reach a session that is still starting when the deadline ends its round. That session is
    /// about to be stopped, and a new round would hide why.
    fn has_missed_deadline(&self, message: &MessageId) -> bool {
        let round = self.rounds.iter().find(|round| round.awaits.as_ref() == Some(message));
        round.and_then(|round| round.ending.as_ref()).is_some_and(|ending| ending.how == How::Deadline)
    }

    /// For a run that pix has not asked for.
    fn begin_unasked(&mut self, has_mail: bool, now: Timestamp) {
        let retry = self.pending().filter(|_| self.waits_until().is_some()).map(|pending| pending.retry);
        let round = self.open(if has_mail { Cause::Message } else { Cause::Prompt }, now);
        // Its harness has gone on by itself, in place of the round that pix had planned.
        if let Some(retry) = retry.filter(|_| !has_mail) {
            (round.cause, round.retry) = (Cause::Resume, retry);
        }
    }

    pub(super) fn open_round_mut(&mut self) -> Option<&mut Round> {
        self.rounds.last_mut().filter(|round| round.ending.is_none())
    }

    fn end_round(&mut self, ending: Ending, now: Timestamp) {
        if let Some(round) = self.open_round_mut() {
            round.ending = Some(Ending { at: now, ..ending });
            self.plan_after_ending(now);
        }
    }

    /// For a round that has nothing to be read.
    pub(super) fn end_round_with(&mut self, status: Status, text: String, now: Timestamp) {
        if let Some(round) = self.open_round_mut() {
            round.answer = Some(Answer { status, text, stop_reason: None, read_to: Some(moment::text(now)) });
            round.is_stalled = false;
            self.end_round(Ending::new(How::Aborted, None), now);
        }
    }

    fn note_program(&mut self, Opening { program, file, terminal, model, thinking, cost }: Opening) {
        if self.program.as_ref() != Some(&program) {
            self.programs += 1;
        }
        if self.fork.is_some() {
            self.inherited_cost.get_or_insert(cost);
        }
        (self.program, self.must_clean_up) = (Some(program), false);
        self.file = file.or(self.file.take());
        self.terminal = terminal.or(self.terminal.take());
        self.model = self.model.take().or(model);
        self.thinking = self.thinking.take().or(thinking);
        self.finish(Effect::Start);
    }

    fn end_run(&mut self, ending: Ending, now: Timestamp) {
        let is_on_message = ending.message.is_some();
        let has_ended_on_it =
            |round: &Round| round.ending.as_ref().is_some_and(|own| own.message == ending.message);
        if is_on_message && self.rounds.iter().any(has_ended_on_it) {
            // A host that was restarted says it again. All that is new is that the session is idle.
            return self.end_run(Ending::new(How::Settled, None), now);
        }
        match self.open_round() {
            // The session is idle because pix's own message has yet to reach it.
            Some(round) if round.awaits.is_some() && !is_on_message => return,
            Some(_) => {}
            // The whole run took place while its host was down.
            None if ending.how == How::Answered => drop(self.open(Cause::Message, now)),
            None => return,
        }
        self.end_round(ending, now);
    }

    fn note_unreported_run(&mut self, last_message_at: Timestamp, now: Timestamp) {
        let Some(Round { ending: Some(ending), answer, .. }) = self.rounds.last() else { return };
        let read_to = answer.as_ref().and_then(|answer| answer.read_to.as_ref());
        if last_message_at > ending.at && Some(&moment::text(last_message_at)) > read_to {
            self.open(Cause::Prompt, now);
            self.end_round(Ending::new(How::Settled, None), now);
        }
    }

    fn lose_program(&mut self, cost: Option<f64>, was_quit: bool, now: Timestamp) {
        self.note_cost(cost);
        let will_be_woken = self.effects().iter().any(Effect::starts_program);
        let is_for_stall = self.rounds.last().is_some_and(|round| round.is_stalled);
        match self.open_round_mut() {
            // A round that is about to wake the session does not need the program that has just ended.
            Some(_) if will_be_woken => self.programs = 0,
            Some(round) => {
                round.was_quit = was_quit;
                self.end_round(Ending::new(How::CutOff, None), now);
            }
            None if was_quit && !is_for_stall => self.call_off(now),
            None => self.stop_relying_on_harness(),
        }
        // If a person opens a backlog's task to look at it, it stays open.
        self.was_asked_to_exit |= self.assignment.is_in_backlog && !will_be_woken;
        let may_be_spent =
            self.present_worktree().is_some() && self.landing().is_none() && !self.assignment.is_plain;
        self.must_clean_up =
            self.assignment.copy.is_some() || (self.has_good_result() && may_be_spent && !self.is_closed);
        (self.program, self.hold, self.must_stop) = (None, None, false);
    }

    fn note_cost(&mut self, whole: Option<f64>) {
        let inherited = self.inherited_cost.unwrap_or_default();
        self.cost = whole.map_or(self.cost, |whole| (whole - inherited).max(0.0));
    }

    fn finish(&mut self, effect: Effect) {
        let sent_round = match effect {
            Effect::Start => {
                self.open_round().filter(|round| round.cause == Cause::Task).map(|round| round.number)
            }
            Effect::Retry { round } | Effect::Resume { round } => Some(round),
            _ => None,
        };
        if let Some(round) = self.open_round_mut().filter(|round| Some(round.number) == sent_round) {
            round.is_sent = true;
        }
        match effect {
            Effect::Start => self.is_started = true,
            Effect::UndoStart => self.must_undo_start = false,
            Effect::Exit => self.was_asked_to_exit = true,
            Effect::Stop => self.must_stop = false,
            Effect::Close => self.must_close = false,
            Effect::Remove => self.must_remove = false,
            Effect::CleanUp => self.must_clean_up = false,
            Effect::Sweep => self.worktree.iter_mut().for_each(|tree| tree.has_remains = false),
            _ => {}
        }
    }

    /// So that the delegation still reaches an end. Only news stays due, since it must not be lost.
    fn give_up(&mut self, effect: Effect, reason: String, now: Timestamp) {
        match effect {
            Effect::Start if self.assignment.is_plain => self.apply(Event::Withdrawn, now),
            // It stays due, and the runner tries it again.
            _ if effect.starts_program() && self.survives_failed_start() => {}
            Effect::Start => {
                self.end_round_with(Status::Failed, format!("It did not start: {reason}"), now);
                self.must_undo_start = true;
            }
            Effect::Retry { .. } => drop(self.rounds.pop()),
            Effect::Resume { .. } => {
                self.end_round_with(Status::Failed, format!("It could not go on: {reason}"), now)
            }
            Effect::Read { round } => {
                let read_to =
                    self.unread_round().and_then(|round| Some(moment::text(round.ending.as_ref()?.at)));
                self.read(round, Reading { read_to, ..Reading::default() })
            }
            Effect::Check { .. } => self.set_verdict(Verdict {
                output: format!("The check could not run: {reason}"),
                ..Verdict::default()
            }),
            Effect::Probe => self.plan_probe(now),
            Effect::Interrupt { .. } => self.end_round(Ending::new(How::Aborted, None), now),
            Effect::Land { round } | Effect::Publish { round } => self.note_merge_failure(
                round,
                MergeFailure { message: reason, ..MergeFailure::default() },
                now,
            ),
            Effect::Debrief { round } => self.note_debrief(round, None),
            Effect::Poll { number } => {
                self.note_poll(Poll { number, trouble: Some(reason), ..Poll::default() }, now)
            }
            Effect::Tell { .. } => {}
            Effect::UndoStart
            | Effect::Exit
            | Effect::Stop
            | Effect::Close
            | Effect::Remove
            | Effect::CleanUp
            | Effect::Sweep => self.finish(effect),
        }
    }

    fn read(&mut self, number: u32, mut reading: Reading) {
        let Some(Round { cause, ending: Some(ending), .. }) =
            self.unread_round().filter(|round| round.number == number).cloned()
        else {
            return;
        };
        self.note_cost(reading.cost);
        self.unpriced = reading.unpriced.take().or(self.unpriced.take());
        self.changes = reading.changes.take().or(self.changes.take());
        // Its mail was withdrawn or never reached the model, so the delegation stands as it did before.
        let is_empty = reading.read_to.is_none() && !matches!(ending.how, How::Answered | How::Deadline);
        let is_needed = matches!(cause, Cause::Task | Cause::Resume | Cause::Merge | Cause::Review)
            || (cause == Cause::Check && self.is_unattended());
        if is_empty && !is_needed {
            return self.rounds.retain(|round| round.number != number);
        }
        self.outdate_debrief(cause);
        if reading.read_to.is_some() {
            self.settle_feedback(cause);
        }
        if reading.has_responses && ending.refusal.is_some() && number == self.latest_round_number() {
            self.start_outage_anew(ending.at);
        }
        let answer = self.answer_to(&ending, reading);
        for round in self.rounds.iter_mut().filter(|round| round.number == number) {
            round.answer = Some(answer.clone());
            (round.ending, round.cost) = (Some(Ending { text: None, ..ending.clone() }), Some(self.cost));
        }
        if number == self.latest_round_number() {
            self.plan_after_reading();
        }
    }

    fn set_verdict(&mut self, verdict: Verdict) {
        if self.unchecked_round().is_some() {
            self.rounds.last_mut().into_iter().for_each(|round| round.check = Some(verdict.clone()));
        }
    }

    fn judge(&mut self, number: u32, verdict: Verdict, now: Timestamp) {
        let Some(&Round { retry, cause, .. }) = self.unchecked_round().filter(|round| round.number == number)
        else {
            return;
        };
        // Neither a person who works there nor one who has ended the session wants it to go on by itself.
        let may_go_on = cause != Cause::Prompt && (self.program.is_some() || self.is_unattended());
        let is_sent_back = !verdict.passed && self.has_retries() && may_go_on;
        self.set_verdict(verdict);
        self.rounds.last_mut().into_iter().for_each(|round| round.checked_at = Some(now));
        if is_sent_back && self.program.is_none() {
            self.plan_round(Cause::Check).retry += 1;
        } else if is_sent_back {
            self.open(Cause::Check, now).retry = retry + 1;
        }
    }

    pub(super) fn has_retries(&self) -> bool {
        let of_pr = self.assignment.pr.as_ref().map(|terms| terms.retries);
        let of_route = self.publication.as_ref().map(|own| own.route.retries);
        let retries = self.assignment.check.as_ref().map(|check| check.retries).or(of_pr).or(of_route);
        retries.zip(self.rounds.last()).is_some_and(|(retries, round)| round.retry < retries)
    }

    fn reach_deadline(&mut self, now: Timestamp) {
        self.must_undo_start |= self.is_starting();
        (self.is_past_deadline, self.must_stop) = (true, true);
        self.set_verdict(Verdict::skipped());
        // Even if its last run has just ended, a round that says so is what makes the result `stopped`.
        if self.open_round().is_none() && (self.unread_round().is_some() || self.pending().is_some()) {
            self.open(Cause::Message, now);
        }
        self.end_round(Ending::new(How::Deadline, None), now);
    }

    fn close(&mut self, now: Timestamp) {
        // An answer that only waits for its check is still the result.
        self.set_verdict(Verdict::skipped());
        self.give_result();
        if self.awaits_first_turn() {
            // A start that gave its turn back may have made the worktree.
            self.must_undo_start = self.has_had_turn;
            self.worktree.iter_mut().for_each(|tree| tree.removed = !self.has_had_turn);
        }
        // Its pull request stays as it is, and the next poll finds the same feedback.
        self.pending.take_if(|pending| pending.cause == Cause::Review);
        if let Some(cause) = self.pending().map(|pending| pending.cause) {
            self.open(cause, now);
        }
        self.end_round_with(Status::Stopped, "It was closed.".into(), now);
        (self.is_closed, self.must_clean_up) = (true, false);
    }
}
