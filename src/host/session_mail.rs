//! This session's mail: keeps the queue and `state.db` in step with what Pi reports. It lives on the mail thread.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::mem;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::meter::{self, Meter, Standing};
use super::reporter::Reporter;
use super::storage::Storage;
use crate::base::error::Result;
use crate::base::log;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::client::mail::mailbox;
use crate::harness;
use crate::harness::capability::Capability;
use crate::harness::history::format;
use crate::harness::wire::frames::{Hello, MailReport, Progress};
use crate::state::ledger::Ledger;
use crate::state::live::record;
use crate::state::mail::queue::{Activity, Outlook, Queue, Seq, Step};
use crate::state::mail::store::{MailStore, Stored, Unfinished};
use crate::state::mail::{Change, EXPIRED, Message, MessageId, State, WITHDRAWN, oversized};
use crate::state::session::{Harness, SessionId};
use crate::work::delegations::Delegations;
use crate::work::rules::Ending;

/// Kept small, because each listing of sessions reads every session's record.
const LISTED_MESSAGES: usize = 20;

pub struct SessionMail {
    paths: Paths,
    session: SessionId,
    harness: Harness,
    instance: String,
    is_one_shot: bool,
    pub storage: Storage,
    pub meter: Meter,
    pub reporter: Reporter,
    queue: Queue,
    expiries: BTreeMap<(Timestamp, Seq), MessageId>,
    changes: Vec<Message>,
    /// The messages that Pi already had when this host started. None once the host has taken them over.
    in_pi_at_start: Option<HashSet<MessageId>>,
    /// What Pi has reported and `state.db` has yet to take, in order.
    unstored: VecDeque<(MessageId, Change)>,
    listed: Vec<MessageId>,
    is_closed: bool,
}

/// What to ask of Pi.
pub enum NextStep {
    AbortRun,
    Deliver { message: Box<Message>, text: String, when: &'static [Activity], is_for_delegate: bool },
}

/// What the socket's thread learns after each piece of work on the mail.
pub struct MailUpdate {
    pub outlook: Outlook,
    pub next_expiry: Option<Timestamp>,
    /// Something could not be written, and `catch_up` is due.
    pub is_behind: bool,
    /// The record's new list of queued messages.
    pub queued: Option<Vec<Value>>,
    pub changes: Vec<Message>,
    pub budget: Standing,
    /// For a delegate: its delegation, and how often this host has reported to that.
    pub reports: Option<(String, u64)>,
    pub waits_until: Option<Timestamp>,
}

impl MailUpdate {
    /// Before the mail thread has read anything.
    pub fn none_yet() -> Self {
        Self {
            outlook: Outlook::unknown(),
            next_expiry: None,
            is_behind: false,
            queued: None,
            budget: None,
            reports: None,
            waits_until: None,
            changes: Vec::new(),
        }
    }
}

impl SessionMail {
    pub fn new(paths: &Paths, hello: &Hello, meter: Meter) -> Self {
        let is_one_shot = hello.is_one_shot();
        Self {
            paths: paths.clone(),
            session: hello.state.session.id.clone(),
            harness: hello.harness(),
            instance: hello.instance.clone(),
            is_one_shot,
            storage: Storage::new(paths, hello),
            meter,
            reporter: Reporter::new(Process::find(hello.pid), &hello.state),
            queue: Queue::new(is_one_shot)
                .handing_now_at_once(!harness::can(hello.harness(), Capability::Abort)),
            expiries: BTreeMap::new(),
            changes: Vec::new(),
            in_pi_at_start: None,
            unstored: VecDeque::new(),
            listed: Vec::new(),
            is_closed: false,
        }
    }

    /// Comes after each task, so that whoever hears of a change finds it in the session's delegation too.
    pub fn report_state(&mut self) {
        // Until the mail has been taken over, an empty queue means nothing.
        if self.in_pi_at_start.is_none() && !self.is_closed {
            // A spent budget holds back only queued messages. One that was delivered fails with its run.
            let refusal = meter::refusal(&self.meter.standing).filter(|_| self.queue.waiting() > 0);
            self.reporter.note_state(self.queue.newest_work_besides(&[]), refusal);
            // `catch_up` tries again, and returns the error.
            let _ = self.store_events();
        }
    }

    fn store_events(&mut self) -> Result<()> {
        self.reporter.store(Delegations { paths: &self.paths, db: &self.storage.mail()?.db })
    }

    /// Before the messages themselves are stored, so that nobody finds an answer and its round still open.
    fn report_ending(&mut self, report: &MailReport, state: State) -> Result<()> {
        let change = Change { state, text: report.text.clone(), stop_reason: report.stop_reason.clone() };
        // One that failed before it reached the transcript has had no run.
        let has_run = |message: &Message| message.state == State::Delivered || state == State::Answered;
        let message = report.ids.iter().filter_map(|id| self.get(id).ok()).find(has_run);
        if let Some(ending) = message.and_then(|message| Ending::of_message(message.moved_to(&change))) {
            self.reporter.note_ending(ending, self.queue.newest_work_besides(&report.ids));
        }
        self.store_events()
    }

    /// What has changed since the last call.
    pub fn take_update(&mut self) -> MailUpdate {
        MailUpdate {
            outlook: self.queue.outlook(),
            next_expiry: self.expiries.first_key_value().map(|((end, _), _)| *end),
            is_behind: !self.unstored.is_empty()
                || self.in_pi_at_start.is_some()
                || self.storage.is_behind()
                || self.reporter.is_behind(),
            reports: self.reporter.delegation().map(|id| (id.into(), self.reporter.reports)),
            waits_until: self.reporter.waits_until,
            queued: self.work_if_changed(),
            budget: self.meter.standing.clone(),
            changes: mem::take(&mut self.changes),
        }
    }

    /// The first queued messages as entries of `work`, if they are others than last time.
    fn work_if_changed(&mut self) -> Option<Vec<Value>> {
        let first: Vec<_> = self.queue.waiting_ids().take(LISTED_MESSAGES).cloned().collect();
        if mem::replace(&mut self.listed, first) == self.listed {
            return None;
        }
        let entry = |id| json!({ "kind": "message", "id": id, "text": self.get(id).ok().and_then(|message| message.title) });
        Some(self.listed.iter().map(entry).collect())
    }

    pub fn get(&self, id: &MessageId) -> Result<Message> {
        let found = self.store()?.get(id)?.filter(|message| message.session == self.session);
        found.ok_or_else(|| mailbox::unknown(id))
    }

    /// Stores a message. One whose id is known is a repeat, and is returned as it stands.
    pub fn receive(&mut self, message: Message, text: &str) -> Result<Message> {
        // Mail that a sender left in `state.db` was sent earlier, so it must enter the queue first.
        self.check()?;
        let seq = match self.store()?.insert(&message, text, Some(&self.instance), self.queue.waiting())? {
            Stored::New(seq) => self.storage.place(seq),
            Stored::Repeat(known) => return Ok(*known),
        };
        self.expiries.extend(message.expires_at.map(|end| ((end, seq), message.id.clone())));
        self.queue.push(seq, message.id.clone(), message.mode);
        self.changes.push(message.clone());
        Ok(message)
    }

    pub fn drop_expired(&mut self) -> Result<()> {
        while let Some((&due, id)) =
            self.expiries.first_key_value().filter(|((end, _), _)| *end <= Timestamp::now())
        {
            self.expire(&id.clone())?;
            self.expiries.remove(&due);
        }
        Ok(())
    }

    fn expire(&mut self, id: &MessageId) -> Result<()> {
        if self.advance(id, &Change::because(State::Cancelled, EXPIRED))? {
            self.queue.remove(id);
        }
        Ok(())
    }

    /// Returns the message as it then stands, cancelled or not.
    pub fn cancel(&mut self, id: &MessageId) -> Result<Message> {
        self.get(id)?;
        if self.advance(id, &Change::because(State::Cancelled, WITHDRAWN))? {
            self.queue.remove(id);
        }
        self.get(id)
    }

    pub fn check_budget(&mut self) -> Result<()> {
        self.meter.settle(&Ledger(&self.storage.mail()?.db))
    }

    pub fn next(&mut self, activity: Activity) -> Result<Option<NextStep>> {
        // Another session may have used up a budget that they share.
        self.check_budget()?;
        if meter::refusal(&self.meter.standing).is_some() {
            return Ok(None);
        }
        while let Some(step) = self.queue.next(activity) {
            let Step::Hand(id, when) = step else { return Ok(Some(NextStep::AbortRun)) };
            match self.accept(&id, when).inspect_err(|_| self.queue.returned(&id))? {
                None => self.queue.remove(&id),
                step => return Ok(step),
            }
        }
        Ok(None)
    }

    /// None if it was cancelled or has expired.
    fn accept(&mut self, id: &MessageId, when: &'static [Activity]) -> Result<Option<NextStep>> {
        let (message, text) = (self.get(id)?, self.store()?.text(id)?);
        if message.state == State::Cancelled {
            return self.expire(id).map(|()| None);
        }
        let text = match harness::file_for(&self.paths, self.harness, &self.session, id, &text) {
            Some(file) => oversized::set_aside(&file, &text)?,
            None => text,
        };
        // Stored before Pi has it: after a crash, `queued` must mean that Pi never did.
        Ok(self.advance(id, &Change::to(State::Accepted))?.then(|| NextStep::Deliver {
            message: message.into(),
            text,
            when,
            is_for_delegate: self.reporter.has_task,
        }))
    }

    /// Returns the messages that failed without reaching the transcript.
    pub fn apply(&mut self, report: &MailReport) -> Result<Vec<MessageId>> {
        let mut refused = Vec::new();
        let state = match report.state {
            Progress::Offered | Progress::Admitted => State::Accepted,
            Progress::Returned => State::Queued,
            Progress::Delivered => State::Delivered,
            Progress::Answered => State::Answered,
            Progress::Failed => State::Failed,
            Progress::Aborted => State::Aborted,
        };
        let is_for_delegation = state.is_final() && !self.reporter.has_no_delegation();
        let mut outcome = if is_for_delegation { self.report_ending(report, state) } else { Ok(()) };
        for id in &report.ids {
            match state {
                _ if report.state == Progress::Offered => self.queue.offered(id),
                State::Queued => self.queue.returned(id),
                State::Accepted | State::Delivered => self.queue.admitted(id),
                _ => self.queue.remove(id),
            }
            if let (State::Queued, Some(in_pi)) = (state, &mut self.in_pi_at_start) {
                in_pi.remove(id);
            }
            if state == State::Failed && self.get(id).is_ok_and(|message| message.state == State::Accepted) {
                refused.push(id.clone());
            }
            let change = Change { state, text: report.text.clone(), stop_reason: report.stop_reason.clone() };
            self.unstored.push_back((id.clone(), change.clone()));
            if let Err(error) = self.store_reports() {
                // The store failed, but a waiting sender still gets the outcome.
                self.changes.extend(self.get(id).map(|message| message.moved_to(&change)));
                outcome = Err(error);
            }
        }
        outcome.map(|()| refused)
    }

    fn store_reports(&mut self) -> Result<()> {
        while let Some((id, change)) = self.unstored.front().cloned() {
            self.advance(&id, &change)?;
            self.unstored.pop_front();
        }
        Ok(())
    }

    /// Takes over the session's unfinished mail, from earlier hosts of this Pi and from Pis that are gone.
    pub fn recover(&mut self, reports: &[MailReport]) -> Result<()> {
        self.in_pi_at_start = Some(reports.iter().flat_map(|report| report.ids.clone()).collect());
        // A report that cannot be stored stays in `unstored`, and `catch_up` returns the error.
        reports.iter().for_each(|report| drop(self.apply(report)));
        self.catch_up()
    }

    /// Does what had to wait for `state.db`.
    pub fn catch_up(&mut self) -> Result<()> {
        self.store_reports()?;
        if let Some(in_pi) = self.in_pi_at_start.clone() {
            self.take_over(Some(&in_pi))?;
            self.in_pi_at_start = None;
        }
        self.storage.catch_up()?;
        self.store_events()
    }

    /// Takes over the mail that has been left for this session since.
    pub fn check(&mut self) -> Result<()> {
        self.catch_up()?;
        // This runs for every send, and taking over reads every running session's record.
        match self.store()?.has_unfinished_of_others(&self.session, &self.instance)? {
            true => self.take_over(None),
            false => Ok(()),
        }
    }

    /// `in_pi` is given once, at the start, when this Pi's own mail is not in the queue yet.
    fn take_over(&mut self, in_pi: Option<&HashSet<MessageId>>) -> Result<()> {
        let unfinished = self.store()?.unfinished(&self.session)?;
        let live = self.paths.live();
        let running = match unfinished.is_empty() {
            true => Vec::new(),
            false => [record::restarting(&live), record::read_all(&live)].concat(),
        };
        let (mut delivered, reason) =
            (None, format!("{} ended before it answered", harness::title(self.harness)));
        for Unfinished { message: Message { id, mode, state, expires_at, .. }, seq, owner } in unfinished {
            if owner.as_ref() != Some(&self.instance) {
                let has_owner = running.iter().any(|(_, record)| owner.as_ref() == Some(&record.instance));
                if has_owner
                    || self.is_one_shot
                    || !self.store()?.change_owner(&id, owner.as_deref(), Some(&self.instance))?
                {
                    continue;
                }
            } else if in_pi.is_none() {
                continue;
            }
            let seq = self.storage.place(seq);
            self.expiries.extend(expires_at.map(|end| ((end, seq), id.clone())));
            if in_pi.is_some_and(|in_pi| in_pi.contains(&id)) {
                self.queue.adopt(seq, id, mode);
            } else if self.requeue(&id, state, &mut delivered, &reason)? {
                self.queue.push(seq, id, mode);
            }
        }
        Ok(())
    }

    /// Fails the messages that were delivered and not answered, and leaves the others queued for the
    /// session's next start.
    pub fn close(&mut self, reason: &str, is_in_run: bool, was_quit: bool) {
        self.is_closed = true;
        self.reporter.note_end(self.meter.cost(), was_quit);
        self.store_events().unwrap_or_else(log::failure);
        match self.release(reason) {
            Ok(()) => self.storage.note_close(is_in_run).unwrap_or_else(log::failure),
            Err(error) => tracing::warn!("mail is left for the session's next start to sort out: {error}"),
        }
    }

    fn release(&mut self, reason: &str) -> Result<()> {
        self.store_reports()?;
        let mut delivered = None;
        for Unfinished { message, owner, .. } in self.store()?.unfinished(&self.session)? {
            if owner.as_ref() != Some(&self.instance) {
                continue;
            }
            if !self.storage.can_be_woken() {
                let reason = format!("{reason}, and kept no session to resume");
                self.advance(&message.id, &Change::because(State::Failed, &reason))?;
            } else if self.requeue(&message.id, message.state, &mut delivered, reason)? {
                self.store()?.change_owner(&message.id, Some(&self.instance), None)?;
            }
        }
        Ok(())
    }

    /// For a message that no Pi holds: true if it is queued again, false if it was delivered and has now failed.
    fn requeue(
        &mut self,
        id: &MessageId,
        state: State,
        tags: &mut Option<HashSet<MessageId>>,
        reason: &str,
    ) -> Result<bool> {
        if state == State::Queued {
            return Ok(true);
        }
        // Pi may have written it and died before saying so.
        if let (None, Some(file), State::Accepted) = (&tags, &self.reporter.reported.file, state) {
            *tags = Some(format::delivered(harness::format_of(self.harness), file)?);
        }
        if state == State::Delivered || tags.as_ref().is_some_and(|tags| tags.contains(id)) {
            return self.advance(id, &Change::because(State::Failed, reason)).map(|_| false);
        }
        self.advance(id, &Change::to(State::Queued))
    }

    fn advance(&mut self, id: &MessageId, change: &Change) -> Result<bool> {
        let Some(changed) = self.store()?.advance(id, change)? else { return Ok(false) };
        self.changes.push(changed);
        if change.state != State::Delivered {
            let ledger = Ledger(&self.store()?.db);
            let noted = ledger.set_working_on(&self.meter.account, id, change.state == State::Accepted);
            noted.and_then(|()| self.check_budget()).unwrap_or_else(log::failure);
        }
        Ok(true)
    }

    fn store(&self) -> Result<&MailStore> {
        self.storage.mail()
    }
}
