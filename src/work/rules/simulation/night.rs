//! One schedule: a delegation, and everything around it that can act, in an order that a seed decides.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::forge::Forge;
use super::session::Session;
use crate::state::mail::{MessageId, State};
use crate::state::refusal::{Refusal, RefusalKind};
use crate::state::session::SessionId;
use crate::work::rules::assignment::{Assignment, Check, PrTerms};
use crate::work::rules::effect::Effect;
use crate::work::rules::event::{Event, Removal};
use crate::work::rules::round::{Debrief, MergeFailure, Verdict};
use crate::work::rules::state::{Delegation, Hold, News};
use crate::work::rules::step::step;
use crate::work::rules::worktree::{Merged, Worktree};

/// A fair schedule needs far fewer turns to come to rest.
const MOST_CALM_TURNS: u32 = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Crash {
    Before,
    After,
}

pub struct Night {
    rng: Rng,
    now: Timestamp,
    /// What `state.db` has. Only this outlasts a crash.
    pub state: Delegation,
    pub effects: Vec<Effect>,
    pub session: Session,
    pub forge: Forge,
    /// The workers that have done their effect, each with the report that it has yet to store.
    unreported: BTreeMap<Effect, Event>,
    /// Every effect crashes once before it is done, and once after. Otherwise they crash by chance.
    always_crashes: bool,
    pub crashes: BTreeSet<(Effect, Crash)>,
    /// A caller waits for the result, and holds the lock on the news.
    has_waiter: bool,
    parents_mail: BTreeSet<String>,
    /// What the parent or the waiter has got: which news, and after how many resumptions.
    pub heard: Vec<(News, u32)>,
    /// For each round, the version of the files on which its check began.
    pub checked_files: BTreeMap<u32, u32>,
    /// The rounds whose work went to the branch, each with the version of the files that was checked.
    pub merged_files: Vec<(u32, Option<u32>)>,
    pub first_state: Delegation,
    pub events: Vec<(Event, Timestamp)>,
}

impl Night {
    pub fn run(seed: u64) -> Self {
        let mut night = Self::new(Rng::with_seed(seed));
        for _ in 0..night.rng.u32(..120) {
            match night.rng.u8(..5) {
                0 => night.disturb(),
                _ => night.move_on(),
            }
        }
        for _ in 0..MOST_CALM_TURNS {
            if night.is_over() {
                break;
            }
            night.move_on();
        }
        night
    }

    fn new(mut rng: Rng) -> Self {
        let (now, merges) = (Timestamp::UNIX_EPOCH, rng.u8(..3) == 0);
        let pr = (!merges && rng.u8(..3) == 0).then(|| PrTerms { retries: rng.u32(..3) });
        let worktree = (merges || pr.is_some() || rng.bool()).then(Worktree::default);
        let assignment = Assignment {
            parent: Some(SessionId("parent".into())),
            auto_exit: rng.bool(),
            merges,
            pr,
            may_debrief: rng.bool(),
            is_in_backlog: rng.u8(..3) == 0,
            check: (merges || rng.bool()).then(|| Check {
                command: "test".into(),
                cwd: None,
                retries: rng.u32(..3),
            }),
            time_limit: (rng.u8(..5) == 0).then(|| SignedDuration::from_secs(rng.i64(1..150))),
            wait_for_provider: Some(SignedDuration::from_secs(rng.i64(0..100))),
            stall_after: rng.bool().then(|| SignedDuration::from_secs(rng.i64(5..40))),
            fallback: Vec::from_iter(rng.bool().then(|| "other".into())),
            ..Assignment::default()
        };
        let state = Delegation { id: "one".into(), assignment, worktree, ..Delegation::default() }.begun(now);
        Self {
            always_crashes: rng.bool(),
            has_waiter: rng.u8(..3) == 0,
            rng,
            now,
            effects: state.effects(),
            first_state: state.clone(),
            state,
            session: Session::default(),
            forge: Forge::default(),
            unreported: BTreeMap::new(),
            crashes: BTreeSet::new(),
            parents_mail: BTreeSet::new(),
            heard: Vec::new(),
            checked_files: BTreeMap::new(),
            merged_files: Vec::new(),
            events: Vec::new(),
        }
    }

    pub fn is_over(&self) -> bool {
        let has_work = self.state.pending().is_some()
            || !self.effects.is_empty()
            || !self.unreported.is_empty()
            || self.state.followed().is_some()
            || self.session.is_busy();
        !has_work && !self.has_waiter && self.session.missed_events(&self.state).is_empty()
    }

    fn store(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            let (result, resumptions) = (self.state.result.clone(), self.state.resumptions);
            self.events.push((event.clone(), self.now));
            (self.state, self.effects) = step(std::mem::take(&mut self.state), event, self.now);
            let stands = result.is_none() || self.state.result == result;
            assert!(
                stands || self.state.resumptions > resumptions,
                "a result has changed: {:#?}",
                self.events
            );
        }
    }

    /// One of the things that happen by themselves.
    fn move_on(&mut self) {
        self.now += SignedDuration::from_secs(1);
        match self.rng.u8(..10) {
            // In the end a person sees to whatever needs one.
            9 if self.state.halt().is_some() => self.store([Event::AskedAgain { needs: None }]),
            9 => self.store([Event::GotTurn]),
            0 => self.begin_run(false),
            1 => self.session.end_run(State::Answered, self.now),
            2 | 3 => {
                let report = self.session.report(&self.state);
                self.store(report);
            }
            4 => self.store(self.session.missed_events(&self.state).into_iter().chain([Event::Tick])),
            5 => self.end_wait(),
            6 => self.store_a_workers_report(),
            _ => self.carry_out_an_effect(),
        }
    }

    /// Something that a person, a provider or a fault does.
    fn disturb(&mut self) {
        self.now += SignedDuration::from_secs(1);
        match self.rng.u8(..32) {
            26..=29 => {
                let kind = self
                    .rng
                    .choice([RefusalKind::Limit, RefusalKind::Unreachable, RefusalKind::Account])
                    .unwrap();
                let until = self.rng.bool().then(|| self.now + SignedDuration::from_secs(20));
                self.session.refuse(Refusal { kind, reason: "429".into(), until, goes_on: false }, self.now);
            }
            30 if self.effects.iter().any(Effect::starts_program) && self.session.program.is_none() => {
                self.store([Event::LacksEnvironment { reason: "lost".into() }])
            }
            0..=2 => self.session.end_run(State::Failed, self.now),
            3 | 4 => self.session.end_run(State::Aborted, self.now),
            5..=7 if self.state.is_started => self.session.send(MessageId(self.now.to_string())),
            8 | 9 => self.begin_run(true),
            10..=12 if self.state.is_started => self.session.launch(),
            13 => self.end_program(),
            14 => drop(self.session.end_program(&self.state)),
            15 | 16 => self.session.restart_host(),
            17 => self.session.withdraw_mail(),
            18 => self.has_waiter = false,
            19 if self.rng.u8(..3) == 0 => {
                self.store([Event::Closed]);
                self.session.withdraw_mail();
                let is_slow_to_end = self.rng.bool();
                self.store(is_slow_to_end.then_some(Event::WorktreeInUse));
                self.end_program();
            }
            20 | 21 if self.state.untold().is_none() => self.store([Event::GoOn]),
            22 if self.session.is_in_run() => {
                let hold = self.rng.bool().then(|| Hold { reason: "Push?".into(), is_budget: false });
                self.store([Event::Held(hold)]);
            }
            23 => {
                let effect = self.rng.choice(self.effects.clone());
                self.store(effect.map(|effect| Event::GaveUp { effect, reason: "it keeps failing".into() }));
            }
            // A worker of a runner that was killed reports what its successor has reported already.
            24 | 25 => {
                let is_workers = |event: &&Event| {
                    matches!(
                        event,
                        Event::Read { .. }
                            | Event::Checked { .. }
                            | Event::Polled(_)
                            | Event::Finished(Effect::Start)
                    )
                };
                let repeated = self.events.iter().map(|(event, _)| event).rfind(is_workers).cloned();
                self.store(repeated);
            }
            _ => {}
        }
    }

    /// A host has reported its program by the time that it takes any work.
    fn begin_run(&mut self, is_typed: bool) {
        if self.state.program == self.session.program {
            self.session.begin_run(is_typed, self.now);
        }
    }

    fn end_program(&mut self) {
        let last_report = self.session.end_program(&self.state);
        self.store(last_report);
    }

    /// A tool's output can be lost, and then the parent's host finds that it has not arrived.
    fn end_wait(&mut self) {
        if self.state.is_running() || !std::mem::take(&mut self.has_waiter) {
            return;
        }
        let Some(news) = self.state.untold() else { return };
        let (is_tool, has_arrived) = (self.rng.bool(), self.rng.bool());
        self.heard.extend((has_arrived || !is_tool).then_some((news, self.state.resumptions)));
        match is_tool {
            true => self.store([Event::Returned { news }, Event::Confirmed { has_arrived }]),
            false => self.store([Event::Told { news }]),
        }
    }

    fn crashes(&mut self, effect: &Effect, when: Crash) -> bool {
        let is_first = !self.crashes.contains(&(effect.clone(), when));
        let crashes = if self.always_crashes { is_first } else { self.rng.u8(..5) == 0 };
        self.crashes.extend(crashes.then(|| (effect.clone(), when)));
        crashes
    }

    fn carry_out_an_effect(&mut self) {
        let Some(effect) = self.rng.choice(&self.effects).cloned() else { return };
        let is_locked = self.has_waiter && matches!(effect, Effect::Tell { .. });
        if is_locked || self.unreported.contains_key(&effect) || self.crashes(&effect, Crash::Before) {
            return;
        }
        let report = self.carry_out(&effect);
        if !self.crashes(&effect, Crash::After) {
            self.unreported.insert(effect, report);
        }
    }

    /// Does what the plugin `delegate` does, and returns its report.
    fn carry_out(&mut self, effect: &Effect) -> Event {
        match effect {
            Effect::Start | Effect::Resume { .. } | Effect::Retry { .. } => {
                self.state.awaited_message().cloned().into_iter().for_each(|id| self.session.send(id));
                self.forge.note_round(&self.state);
                if effect.starts_program() {
                    self.session.launch();
                }
            }
            &Effect::Read { round } => {
                let ending = self.state.unread_round().and_then(|round| round.ending.as_ref()).unwrap();
                return Event::Read { round, reading: self.session.read(&self.state, ending) };
            }
            &Effect::Check { round } => {
                self.checked_files.insert(round, self.session.files);
                return Event::Checked {
                    round,
                    verdict: Verdict { passed: self.rng.bool(), ..Verdict::default() },
                };
            }
            Effect::Tell { news, message } => {
                if self.parents_mail.insert(message.clone()) {
                    self.heard.push((*news, self.state.resumptions));
                }
                return Event::Told { news: *news };
            }
            Effect::Probe => {
                let quiet = (self.rng.u8(..4) > 0).then_some(SignedDuration::ZERO);
                return Event::Probed { quiet, tool: None, is_background: false };
            }
            Effect::Interrupt { .. } if self.session.is_in_run() => {
                self.session.end_run(State::Aborted, self.now)
            }
            Effect::Interrupt { .. } => self.end_program(),
            &Effect::Land { round } if self.rng.bool() => {
                let failure =
                    MergeFailure { request: self.rng.bool().then(String::new), ..MergeFailure::default() };
                return Event::NotMerged { round, failure };
            }
            &Effect::Land { round } => {
                self.merged_files.push((round, self.checked_files.get(&round).copied()));
                return Event::Merged { round, merged: Merged::default(), origin: String::new() };
            }
            &Effect::Debrief { round } => {
                return Event::Debriefed {
                    round,
                    debrief: self.rng.bool().then(Debrief::default),
                    cost: None,
                };
            }
            &Effect::Publish { round } if self.rng.u8(..3) == 0 => {
                let request = self.rng.bool().then(String::new);
                let failure =
                    MergeFailure { may_pass: request.is_none(), request, ..MergeFailure::default() };
                return Event::NotMerged { round, failure };
            }
            &Effect::Publish { round } => {
                let checked = self.checked_files.get(&round).copied();
                self.merged_files.extend(self.state.assignment.check.as_ref().map(|_| (round, checked)));
                let [intent, published] = self.forge.push(&self.state, round);
                self.store([intent]);
                return published;
            }
            &Effect::Poll { number } => return self.forge.answer(&self.state, number, &mut self.rng),
            Effect::Close => {
                self.store([Event::Closed]);
                self.session.withdraw_mail();
                self.end_program();
            }
            Effect::Exit if self.session.is_busy() => {}
            Effect::Exit => self.end_program(),
            Effect::Stop | Effect::UndoStart => {
                self.session.withdraw_mail();
                self.end_program();
            }
            Effect::CleanUp if self.rng.bool() => self.store([Event::WorktreeRemoved(Removal::default())]),
            Effect::Remove | Effect::CleanUp | Effect::Sweep => {}
        }
        Event::Finished(effect.clone())
    }

    fn store_a_workers_report(&mut self) {
        let effect = self.rng.choice(self.unreported.keys()).cloned();
        let report = effect.and_then(|effect| self.unreported.remove(&effect));
        self.store(report);
    }
}
