//! A delegate's session as the simulation sees it: its mail, its transcript, and a host that reports on them.

use jiff::Timestamp;

use crate::base::moment;
use crate::base::process::Process;
use crate::state::mail::{MessageId, State};
use crate::state::refusal::Refusal;
use crate::work::rules::event::{Event, Opening, Reading};
use crate::work::rules::round::{Ending, How};
use crate::work::rules::state::Delegation;
use crate::work::rules::worktree::Changes;

struct Mail {
    id: MessageId,
    state: State,
    answer: Option<String>,
}

struct Line {
    at: String,
    /// Only a run's last message is a reply.
    reply: Option<String>,
}

#[derive(Default)]
pub struct Session {
    pub program: Option<Process>,
    pub launches: u32,
    /// It is in a run, on this message unless a person has typed the prompt.
    run: Option<Option<MessageId>>,
    mail: Vec<Mail>,
    transcript: Vec<Line>,
    /// Each run changes the files. This counts the versions.
    pub files: u32,
    /// What its host has seen and not yet stored.
    unstored: Vec<Event>,
    is_known_as_busy: Option<bool>,
}

impl Session {
    pub fn launch(&mut self) {
        if self.program.is_none() {
            self.launches += 1;
            self.program = Some(Process::imagined(self.launches));
            self.restart_host();
        }
    }

    /// A message with an id that is known already is not queued again.
    pub fn send(&mut self, id: MessageId) {
        if self.mail.iter().all(|mail| mail.id != id) {
            self.mail.push(Mail { id, state: State::Queued, answer: None });
            self.note_activity(How::Settled);
        }
    }

    pub fn withdraw_mail(&mut self) {
        let queued = self.mail.iter_mut().filter(|mail| mail.state == State::Queued);
        queued.for_each(|mail| mail.state = State::Cancelled);
        self.note_activity(How::Settled);
    }

    pub fn has_mail(&self) -> bool {
        self.newest_mail().is_some()
    }

    fn newest_mail(&self) -> Option<MessageId> {
        self.mail.iter().rfind(|mail| !mail.state.is_final()).map(|mail| mail.id.clone())
    }

    pub fn is_in_run(&self) -> bool {
        self.run.is_some()
    }

    pub fn is_busy(&self) -> bool {
        self.program.is_some() && (self.is_in_run() || self.has_mail() || !self.unstored.is_empty())
    }

    /// On its next message. If it has none and `is_typed`, on a person's prompt.
    pub fn begin_run(&mut self, is_typed: bool, now: Timestamp) {
        if self.program.is_none() || self.is_in_run() || !(is_typed || self.has_mail()) {
            return;
        }
        self.run = Some(self.mail.iter_mut().find(|mail| mail.state == State::Queued).map(|mail| {
            mail.state = State::Delivered;
            mail.id.clone()
        }));
        self.files += 1;
        self.transcript.push(Line { at: moment::text(now), reply: None });
        self.note_activity(How::Settled);
    }

    /// `end` is what becomes of the message.
    pub fn end_run(&mut self, end: State, now: Timestamp) {
        let Some(message) = self.run.take() else { return };
        let reply = (end == State::Answered).then(|| format!("reply {};", self.files));
        self.transcript.push(Line { at: moment::text(now), reply: reply.clone() });
        if let Some(mail) = self.mail.iter_mut().find(|mail| Some(&mail.id) == message.as_ref()) {
            (mail.state, mail.answer) = (end, reply);
            self.unstored.extend(mail.ending().map(Event::RunEnded));
            self.unstored.extend(self.newest_mail().map(|id| Event::RunBegan { mail: Some(id) }));
            self.is_known_as_busy = Some(self.has_mail());
        }
        self.note_activity(if end == State::Failed { How::Failed } else { How::Settled });
    }

    /// Its provider ends the run.
    pub fn refuse(&mut self, refusal: Refusal, now: Timestamp) {
        let reported = self.unstored.len();
        self.end_run(State::Failed, now);
        if let Some(Event::RunEnded(ending)) = self.unstored.get_mut(reported) {
            ending.refusal = Some(refusal);
        }
    }

    fn note_activity(&mut self, how_it_ended: How) {
        let (mail, is_busy) = (self.newest_mail(), self.has_mail() || self.is_in_run());
        if self.program.is_some() && self.is_known_as_busy.replace(is_busy) != Some(is_busy) {
            let ended = Event::RunEnded(Ending::new(how_it_ended, None));
            self.unstored.push(if is_busy { Event::RunBegan { mail } } else { ended });
        }
    }

    /// The new host gets from the bridge how messages have ended, and tells again what the session is doing.
    pub fn restart_host(&mut self) {
        self.unstored.retain(|event| matches!(event, Event::RunEnded(Ending { message: Some(_), .. })));
        self.is_known_as_busy = None;
        self.note_activity(How::Settled);
        if let (Some(false), Some(last_message_at)) = (self.is_known_as_busy, self.last_message_at()) {
            self.unstored.push(Event::FoundIdle { last_message_at });
        }
    }

    fn last_message_at(&self) -> Option<Timestamp> {
        self.transcript.last()?.at.parse().ok()
    }

    /// Returns its host's last report, which is lost if the host dies too.
    pub fn end_program(&mut self, state: &Delegation) -> Vec<Event> {
        if self.program.is_none() {
            return Vec::new();
        }
        self.unstored.push(Event::ProgramEnded { cost: None, was_quit: false });
        let last_report = self.report(state);
        let cut_off = self.mail.iter_mut().filter(|mail| mail.state == State::Delivered);
        cut_off.for_each(|mail| mail.state = State::Failed);
        (self.program, self.run) = (None, None);
        last_report
    }

    /// What its host stores, in one transaction.
    pub fn report(&mut self, state: &Delegation) -> Vec<Event> {
        let mut events = if self.unstored.is_empty() { Vec::new() } else { self.missed_events(state) };
        for event in std::mem::take(&mut self.unstored) {
            if matches!(event, Event::RunEnded(Ending { message: None, .. })) {
                events.extend(self.ending_of_awaited(state).map(Event::RunEnded));
            }
            events.push(event);
        }
        events
    }

    /// What the runner finds when it looks at the processes.
    pub fn missed_events(&self, state: &Delegation) -> Vec<Event> {
        let opening = self.program.clone().map(Opening::of);
        state.missed_events(opening, self.ending_of_awaited(state), self.last_message_at())
    }

    fn ending_of_awaited(&self, state: &Delegation) -> Option<Ending> {
        self.mail.iter().find(|mail| Some(&mail.id) == state.awaited_message())?.ending()
    }

    /// What the plugin finds in the transcript for this round.
    pub fn read(&self, state: &Delegation, ending: &Ending) -> Reading {
        let earlier = state.rounds.iter().take_while(|round| round.answer.is_some());
        let after = earlier.filter_map(|round| round.answer.as_ref()?.read_to.as_ref()).last();
        let is_in_round = |line: &&Line| Some(&line.at) > after && line.at <= moment::text(ending.at);
        let mut lines: Vec<_> = self.transcript.iter().filter(is_in_round).collect();
        if let Some(last) = lines.iter().rposition(|line| ending.text.is_some() && line.reply == ending.text)
        {
            lines.truncate(last + 1);
        }
        let has_reply = lines.last().is_some_and(|line| line.reply.is_some());
        Reading {
            has_responses: false,
            unpriced: None,
            replies: has_reply.then(|| lines.iter().filter_map(|line| line.reply.as_deref()).collect()),
            read_to: lines.last().map(|line| line.at.clone()),
            cost: None,
            changes: Some(Changes {
                is_empty: self.files == 0,
                content: Some(self.files.to_string()),
                ..Changes::default()
            }),
        }
    }

    /// The reply with which its transcript ends.
    pub fn last_reply(&self) -> Option<&str> {
        self.transcript.last()?.reply.as_deref()
    }
}

impl Mail {
    fn ending(&self) -> Option<Ending> {
        let how = How::of_message(self.state)?;
        Some(Ending { message: Some(self.id.clone()), ..Ending::new(how, self.answer.clone()) })
    }
}
