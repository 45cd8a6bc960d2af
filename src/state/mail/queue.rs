//! Decides which message Pi gets next. It does no I/O.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{MessageId, Mode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Activity {
    Idle,
    Running,
    /// Starting, compacting or reloading: Pi would drop a message.
    #[default]
    Busy,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Pi may take the message in any of these activities, and returns it otherwise.
    Hand(MessageId, &'static [Activity]),
    AbortRun,
}

/// The order of arrival.
pub type Seq = i64;

enum Choice {
    Hand(Seq, &'static [Activity]),
    AbortRun,
}

/// What a thread that does not have the queue needs to know of it.
#[derive(Debug)]
pub struct Outlook {
    /// Mail will keep the session working.
    pub has_work: bool,
    /// The place of the last message that waits, or the lowest place if none does. None until the queue has been read.
    pub latest: Option<Seq>,
    first_in_line: Option<Seq>,
    moves_when: Vec<Activity>,
}

impl Outlook {
    /// Until the queue has been read, it may hold anything.
    pub fn unknown() -> Self {
        Self { has_work: true, latest: None, first_in_line: Some(Seq::MIN), moves_when: Vec::new() }
    }

    pub fn is_unknown(&self) -> bool {
        self.latest.is_none()
    }

    /// Whether any message has yet to be handed to Pi.
    pub fn has_waiting(&self) -> bool {
        self.latest.is_some_and(|latest| latest != Seq::MIN)
    }

    /// Whether `Queue::next` would do anything.
    pub fn moves_when(&self, activity: Activity) -> bool {
        self.moves_when.contains(&activity)
    }

    /// Whether something that came after the message at `seq` may start a run.
    pub fn is_through(&self, seq: Seq) -> bool {
        self.first_in_line.is_none_or(|first| first > seq)
    }
}

#[derive(Debug, Default)]
pub struct Queue {
    /// Print and JSON runs end by themselves, so mail may join their run but never starts one.
    joins_only: bool,
    /// The harness cannot be told to abort, but ends its run for a message in the mode `now`.
    hands_now_at_once: bool,
    waiting: BTreeMap<Seq, (MessageId, Mode)>,
    in_pi: HashMap<MessageId, (Seq, Mode)>,
    /// The message that Pi has been offered and has not yet taken or returned. Offering one at a time keeps the order.
    offered: Option<MessageId>,
    aborting: bool,
}

impl Queue {
    pub fn new(joins_only: bool) -> Self {
        Self { joins_only, ..Self::default() }
    }

    pub fn handing_now_at_once(self, hands_now_at_once: bool) -> Self {
        Self { hands_now_at_once, ..self }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Of the mail that will keep the session working, the newest message besides these.
    pub fn newest_work_besides(&self, ids: &[MessageId]) -> Option<&MessageId> {
        let in_pi = self.in_pi.iter().filter(|(id, _)| !ids.contains(id)).map(|(id, (seq, _))| (seq, id));
        let waiting =
            self.waiting.last_key_value().filter(|_| !self.joins_only).map(|(seq, (id, _))| (seq, id));
        in_pi.chain(waiting).max_by_key(|(seq, _)| **seq).map(|(_, id)| id)
    }

    pub fn waiting_ids(&self) -> impl Iterator<Item = &MessageId> {
        self.waiting.values().map(|(id, _)| id)
    }

    pub fn outlook(&self) -> Outlook {
        let is_urgent = self.offered.is_some() || self.first(Mode::Now).is_some();
        Outlook {
            has_work: self.newest_work_besides(&[]).is_some(),
            latest: Some(self.waiting.last_key_value().map_or(Seq::MIN, |(seq, _)| *seq)),
            first_in_line: if is_urgent { Some(Seq::MIN) } else { self.waiting.keys().next().copied() },
            moves_when: [Activity::Idle, Activity::Running, Activity::Busy]
                .into_iter()
                .filter(|activity| self.would_move(*activity))
                .collect(),
        }
    }

    fn would_move(&self, activity: Activity) -> bool {
        match self.choose(activity) {
            Some(Choice::AbortRun) => !self.aborting,
            Some(Choice::Hand(..)) => true,
            // `next` has to see that the aborted run has ended.
            None => self.aborting && activity != Activity::Running,
        }
    }

    pub fn push(&mut self, seq: Seq, id: MessageId, mode: Mode) {
        self.waiting.insert(seq, (id, mode));
    }

    /// Takes note of a message that an earlier host handed to this Pi.
    pub fn adopt(&mut self, seq: Seq, id: MessageId, mode: Mode) {
        self.in_pi.insert(id, (seq, mode));
    }

    pub fn offered(&mut self, id: &MessageId) {
        self.offered = Some(id.clone());
    }

    pub fn admitted(&mut self, id: &MessageId) {
        self.offered.take_if(|offered| offered == id);
    }

    pub fn returned(&mut self, id: &MessageId) {
        self.admitted(id);
        if let Some((seq, mode)) = self.in_pi.remove(id) {
            self.push(seq, id.clone(), mode);
        }
    }

    pub fn remove(&mut self, id: &MessageId) {
        self.admitted(id);
        if self.in_pi.remove(id).is_none() {
            self.waiting.retain(|_, (waiting, _)| waiting != id);
        }
    }

    pub fn next(&mut self, activity: Activity) -> Option<Step> {
        self.aborting &= activity == Activity::Running;
        let Choice::Hand(seq, when) = self.choose(activity)? else {
            return (!std::mem::replace(&mut self.aborting, true)).then_some(Step::AbortRun);
        };
        let (id, mode) = self.waiting.remove(&seq)?;
        self.in_pi.insert(id.clone(), (seq, mode));
        self.offered = Some(id.clone());
        Some(Step::Hand(id, when))
    }

    fn choose(&self, activity: Activity) -> Option<Choice> {
        use Activity::{Busy, Idle, Running};
        if activity == Busy || self.offered.is_some() {
            return None;
        }
        Some(match (activity, self.first(Mode::Now).filter(|_| !self.joins_only)) {
            (Running, Some(now)) if self.hands_now_at_once => Choice::Hand(now, &[Idle, Running]),
            (Running, Some(_)) => Choice::AbortRun,
            (Running, None) if self.joins_only => Choice::Hand(self.first(Mode::Steer)?, &[Running]),
            (Running, None) => Choice::Hand(self.first(Mode::Steer)?, &[Idle, Running]),
            _ if self.joins_only => return None,
            (_, Some(now)) => Choice::Hand(now, &[Idle]),
            (_, None) => match self.waiting.first_key_value()? {
                (seq, (_, Mode::Steer)) => Choice::Hand(*seq, &[Idle, Running]),
                (seq, _) => Choice::Hand(*seq, &[Idle]),
            },
        })
    }

    fn first(&self, wanted: Mode) -> Option<Seq> {
        self.waiting.iter().find(|(_, (_, mode))| *mode == wanted).map(|(seq, _)| *seq)
    }
}

#[cfg(test)]
mod tests {
    use Activity::{Busy, Idle, Running};

    use super::*;

    fn id(seq: Seq) -> MessageId {
        MessageId(seq.to_string())
    }

    fn queue(joins_only: bool, modes: &[Mode]) -> Queue {
        let mut queue = Queue::new(joins_only);
        for (seq, mode) in (0..).zip(modes) {
            queue.push(seq, id(seq), *mode);
        }
        queue
    }

    fn handed(queue: &mut Queue, activity: Activity) -> Option<MessageId> {
        let Step::Hand(id, _) = queue.next(activity)? else { panic!("aborted the run") };
        queue.admitted(&id);
        Some(id)
    }

    #[test]
    fn one_message_is_offered_at_a_time_and_none_while_busy() {
        let mut queue = queue(false, &[Mode::Steer, Mode::Steer]);
        assert_eq!(queue.next(Busy), None);
        assert_eq!(queue.next(Idle), Some(Step::Hand(id(0), &[Idle, Running])));
        assert_eq!(queue.next(Running), None);
        queue.admitted(&id(0));
        assert_eq!(handed(&mut queue, Running), Some(id(1)));
    }

    #[test]
    fn follow_ups_wait_for_idle_and_steers_pass_them() {
        let mut queue = queue(false, &[Mode::FollowUp, Mode::FollowUp, Mode::Steer]);
        assert_eq!(queue.next(Idle), Some(Step::Hand(id(0), &[Idle])));
        queue.admitted(&id(0));
        assert_eq!(handed(&mut queue, Running), Some(id(2)));
        assert_eq!(handed(&mut queue, Running), None);
        assert_eq!(handed(&mut queue, Idle), Some(id(1)));
    }

    #[test]
    fn a_returned_message_keeps_its_place() {
        let mut queue = queue(false, &[Mode::FollowUp, Mode::FollowUp]);
        queue.next(Idle);
        queue.returned(&id(0));
        assert_eq!(handed(&mut queue, Idle), Some(id(0)));
    }

    #[test]
    fn now_aborts_once_and_goes_first() {
        let mut queue = queue(false, &[Mode::FollowUp, Mode::Steer, Mode::Now]);
        assert_eq!(queue.next(Running), Some(Step::AbortRun));
        assert_eq!(queue.next(Running), None);
        assert_eq!(handed(&mut queue, Idle), Some(id(2)));
        assert_eq!(handed(&mut queue, Running), Some(id(1)));
    }

    #[test]
    fn the_outlook_tells_when_the_queue_would_move() {
        let moves =
            |queue: &Queue| [Idle, Running, Busy].map(|activity| queue.outlook().moves_when(activity));
        let mut queue = queue(false, &[Mode::FollowUp]);
        assert_eq!(moves(&queue), [true, false, false]);
        assert!(!queue.outlook().is_through(0) && queue.outlook().is_through(-1));
        queue.push(1, id(1), Mode::Now);
        assert_eq!(moves(&queue), [true, true, false]);
        assert!(!queue.outlook().is_through(-1));
        assert_eq!(queue.next(Running), Some(Step::AbortRun));
        assert_eq!(moves(&queue), [true, false, true]);
        assert_eq!(queue.next(Busy), None);
        assert_eq!(moves(&queue), [true, true, false]);
    }

    #[test]
    fn a_print_run_only_takes_steers_into_its_run() {
        let mut queue = queue(true, &[Mode::Now, Mode::FollowUp, Mode::Steer]);
        assert_eq!(queue.next(Idle), None);
        assert!(!queue.outlook().has_work);
        assert_eq!(queue.next(Running), Some(Step::Hand(id(2), &[Running])));
    }
}
