//! Tells a delegate's delegation what its session does, so that nobody has to guess. It lives on the mail thread.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::base::error::Result;
use crate::base::process::Process;
use crate::harness::wire::frames::LiveState;
use crate::state::mail::MessageId;
use crate::state::mail::queue::Activity;
use crate::state::refusal::Refusal;
use crate::state::session::SessionId;
use crate::work::delegations::{self, Delegations};
use crate::work::rules::{Delegation, Ending, Event, Hold, How};

/// What the bridge last said of the session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportedState {
    pub activity: Activity,
    /// The title of the dialog that is open.
    pub dialog: Option<String>,
    /// Why its last run failed.
    pub failure: Option<String>,
    pub refusal: Option<Refusal>,
    /// None under `--no-session`, and until another harness has written its transcript.
    pub file: Option<PathBuf>,
}

impl ReportedState {
    pub fn of(state: &LiveState) -> Self {
        let dialog =
            state.question.as_ref().and_then(|question| question.title.clone()).or(state.dialog.clone());
        Self {
            activity: state.activity,
            dialog,
            failure: state.failure.clone(),
            refusal: state.refusal.clone(),
            file: state.session.file.clone(),
        }
    }
}

pub struct Reporter {
    session: SessionId,
    program: Option<Process>,
    /// None until it has been looked up. The session's delegation is stored before the session starts.
    delegation: Option<Option<String>>,
    /// Its delegation is more than a worktree for a person.
    pub has_task: bool,
    /// When pix will tell it to go on, while it waits for its provider.
    pub waits_until: Option<Timestamp>,
    pub reported: ReportedState,
    /// Whether the session has a run or mail, as last reported. None until this host knows.
    is_busy: Option<bool>,
    /// As it was when this host started. None once that has been reported, or no longer matters.
    last_message_at: Option<Timestamp>,
    hold: Option<Hold>,
    file: Option<PathBuf>,
    /// What `state.db` has yet to take, in order.
    unstored: Vec<Event>,
    /// How many times it has stored something.
    pub reports: u64,
}

impl Reporter {
    pub fn new(program: Option<Process>, state: &LiveState) -> Self {
        let (unstored, reports) = (vec![Event::Held(None)], 0);
        Self {
            session: state.session.id.clone(),
            program,
            delegation: None,
            has_task: false,
            waits_until: None,
            reported: ReportedState::of(state),
            last_message_at: state.session.updated_at.filter(|_| state.session.messages > 0),
            is_busy: None,
            hold: None,
            file: None,
            unstored,
            reports,
        }
    }

    pub fn delegation(&self) -> Option<&str> {
        self.delegation.as_ref()?.as_deref()
    }

    pub fn has_no_delegation(&self) -> bool {
        self.delegation == Some(None)
    }

    pub fn is_behind(&self) -> bool {
        !self.unstored.is_empty()
    }

    /// A message's run has ended. With more mail, the next round begins in the same transaction.
    pub fn note_ending(&mut self, ending: Ending, newest_mail: Option<&MessageId>) {
        self.unstored.push(self.run_ended(ending));
        self.unstored.extend(newest_mail.map(|id| Event::RunBegan { mail: Some(id.clone()) }));
        self.is_busy = Some(newest_mail.is_some());
    }

    fn run_ended(&self, ending: Ending) -> Event {
        let refusal = self.reported.refusal.clone().filter(|_| ending.how == How::Failed);
        Event::RunEnded(Ending { refusal, ..ending })
    }

    /// `refusal` is why a budget holds the mail back.
    pub fn note_state(&mut self, newest_mail: Option<&MessageId>, refusal: Option<String>) {
        let has_mail = newest_mail.is_some();
        let ReportedState { activity, dialog, failure, file, .. } = self.reported.clone();
        // A session that compacts or reloads is neither in a run nor certainly past one.
        let is_busy = match activity {
            _ if has_mail => Some(true),
            Activity::Running => Some(true),
            Activity::Idle => Some(false),
            Activity::Busy => self.is_busy,
        };
        if std::mem::replace(&mut self.file, file.clone()) != file {
            self.unstored.extend(file.map(Event::FileChanged));
        }
        if std::mem::replace(&mut self.is_busy, is_busy) != is_busy {
            self.unstored.push(match is_busy {
                Some(true) => Event::RunBegan { mail: newest_mail.cloned() },
                _ => self.run_ended(Ending::new(
                    if failure.is_some() { How::Failed } else { How::Settled },
                    failure,
                )),
            });
            let last_message_at = self.last_message_at.take().filter(|_| is_busy == Some(false));
            self.unstored.extend(last_message_at.map(|last_message_at| Event::FoundIdle { last_message_at }));
        }
        let budget = refusal.filter(|_| has_mail && activity == Activity::Idle);
        let hold = dialog
            .map(|reason| Hold { reason, is_budget: false })
            .or(budget.map(|reason| Hold { reason, is_budget: true }));
        if self.hold != hold {
            self.hold.clone_from(&hold);
            self.unstored.push(Event::Held(hold));
        }
    }

    pub fn note_end(&mut self, cost: f64, was_quit: bool) {
        self.unstored.push(Event::ProgramEnded { cost: Some(cost), was_quit });
    }

    pub fn store(&mut self, work: Delegations) -> Result<()> {
        if self.unstored.is_empty() {
            return Ok(());
        }
        if self.delegation.is_none() {
            self.delegation = Some(work.id_of_session(&self.session)?);
            let state = self.delegation().and_then(|id| work.get(id).ok()?);
            self.has_task = state.is_some_and(|state| !state.assignment.is_plain);
        }
        if let Some(id) = self.delegation().map(str::to_owned) {
            match self.store_in(work, &id) {
                Err(error) if delegations::is_damaged(&error) => tracing::warn!("{error}"),
                stored => self.waits_until = stored?.and_then(|state| state.waits_until()),
            }
            self.reports += 1;
        }
        self.unstored.clear();
        Ok(())
    }

    fn store_in(&self, work: Delegations, id: &str) -> Result<Option<Delegation>> {
        let is_own = |state: &Delegation| state.program == self.program;
        let events = |state: &Delegation| {
            let mut events = if is_own(state) { Vec::new() } else { work.missed_events(state)? };
            // If the session is open in two programs, the first speaks for it.
            let opens_it = |event: &Event| matches!(event, Event::Opened(opening) if Some(&opening.program) == self.program.as_ref());
            if !is_own(state) && !events.iter().any(opens_it) {
                return Ok(events);
            }
            for event in self.unstored.iter().cloned() {
                // pix's own message may have ended without a run, as when it was withdrawn.
                if matches!(event, Event::RunEnded(Ending { message: None, .. })) {
                    events.extend(work.ending_of_awaited(state)?.map(|ending| self.run_ended(ending)));
                }
                events.push(event);
            }
            Ok(events)
        };
        work.apply_with(id, events)
    }
}
