use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::base::moment;
use crate::base::process::Process;
use crate::state::mail::MessageId;
use crate::state::session::SessionId;
use crate::work::rules::assignment::{Assignment, Check};
use crate::work::rules::event::{Event, Opening, Reading};
use crate::work::rules::round::{Ending, How, Status, Verdict};
use crate::work::rules::state::Delegation;
use crate::work::rules::step::step;
use crate::work::rules::worktree::{Changes, Merged, Worktree};

/// A delegation with a parent and a worktree, and a line for each thing that has happened to it.
pub struct Story {
    pub state: Delegation,
    pub now: Timestamp,
    pub lines: String,
}

impl Story {
    pub fn queued(assignment: Assignment) -> Self {
        let assignment = Assignment { parent: Some(SessionId("parent".into())), ..assignment };
        let (worktree, now) = (Some(Worktree::default()), Timestamp::UNIX_EPOCH);
        let new = Delegation {
            id: "x".into(),
            session: SessionId("x".into()),
            assignment,
            worktree,
            ..Delegation::default()
        };
        Self { state: step(new.begun(now), Event::GotTurn, now).0, now, lines: String::new() }
    }

    pub fn started(assignment: Assignment) -> Self {
        let mut story = Self::queued(assignment);
        story.opens(1).lines.clear();
        story
    }

    pub fn with_check(retries: u32) -> Self {
        Self::started(Assignment {
            check: Some(Check { command: "test".into(), cwd: None, retries }),
            ..Assignment::default()
        })
    }

    pub fn apply(&mut self, event: Event) -> &mut Self {
        self.now += SignedDuration::from_secs(1);
        self.state = step(std::mem::take(&mut self.state), event, self.now).0;
        // The queue always has room here.
        self.state = step(std::mem::take(&mut self.state), Event::GotTurn, self.now).0;
        self
    }

    pub fn then(&mut self, what: &str, event: Event) -> &mut Self {
        let state = &self.apply(event).state;
        let effects = state.effects().into_iter().map(|effect| format!(" → {}", json!(effect)["type"]));
        let line =
            format!("{what}: {} ({}){}\n", json!(state.phase()), state.state(), effects.collect::<String>());
        self.lines += &line.replace('"', "");
        self
    }

    pub fn opens(&mut self, pid: u32) -> &mut Self {
        self.then("opens", Event::Opened(Opening::of(Process::imagined(pid))))
    }

    pub fn gets_mail(&mut self) -> &mut Self {
        self.then("gets mail", Event::RunBegan { mail: Some(MessageId("later".into())) })
    }

    pub fn ending(&self, how: How, text: &str) -> Event {
        let message = self.state.awaited_message().cloned().unwrap_or(MessageId(self.now.to_string()));
        Event::RunEnded(Ending { message: Some(message), ..Ending::new(how, Some(text.into())) })
    }

    pub fn reading(&self, replies: Option<&str>) -> Event {
        let (read_to, changes) = (Some(moment::text(self.now)), Some(Changes::default()));
        let reading = Reading { replies: replies.map(Into::into), read_to, changes, ..Reading::default() };
        Event::Read { round: self.state.unread_round().unwrap().number, reading }
    }

    pub fn answers(&mut self, text: &str) -> &mut Self {
        self.apply(self.ending(How::Answered, text));
        self.then("answers", self.reading(Some(text)))
    }

    pub fn fails(&mut self, reason: &str) -> &mut Self {
        self.apply(self.ending(How::Failed, reason));
        self.then("fails", self.reading(None))
    }

    pub fn dies(&mut self) -> &mut Self {
        self.apply(Event::ProgramEnded { cost: None, was_quit: false });
        self.then("dies", self.reading(None))
    }

    pub fn is_checked(&mut self, passed: bool) -> &mut Self {
        let (round, verdict) = (self.state.latest_round_number(), Verdict { passed, ..Verdict::default() });
        self.then(if passed { "passes" } else { "fails its check" }, Event::Checked { round, verdict })
    }

    pub fn is_told(&mut self) -> &mut Self {
        self.then("is told", Event::Told { news: self.state.untold().unwrap() })
    }

    pub fn merges(&mut self, content: &str) -> &mut Self {
        let merged = Merged { into: "main".into(), content: content.into(), ..Merged::default() };
        let round = self.state.latest_round_number();
        self.then("is merged", Event::Merged { round, merged, origin: String::new() })
    }

    pub fn result(&self) -> (Status, &str) {
        self.state.result.as_ref().map(|result| (result.status, result.text.as_str())).unwrap()
    }
}
