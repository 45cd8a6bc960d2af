use jiff::SignedDuration;

use super::story::Story;
use crate::base::moment;
use crate::work::rules::assignment::{Assignment, PrTerms};
use crate::work::rules::effect::Effect;
use crate::work::rules::event::{Event, Poll, Reading};
use crate::work::rules::phase::Phase;
use crate::work::rules::publication::{Feedback, PrState, PullRequest, Push, Route};
use crate::work::rules::round::{Debrief, How, MergeFailure};
use crate::work::rules::worktree::Changes;

impl Story {
    fn for_pull_request(may_debrief: bool) -> Self {
        let pr = Some(PrTerms { retries: 2 });
        Self::started(Assignment { pr, may_debrief, auto_exit: true, ..Assignment::default() })
    }

    fn writes(&mut self, content: &str) -> &mut Self {
        self.apply(Event::Finished(Effect::Resume { round: self.state.latest_round_number() }));
        self.apply(self.ending(How::Answered, "done"));
        let changes = Some(Changes { content: Some(content.into()), ..Changes::default() });
        let reading = Reading { read_to: Some(moment::text(self.now)), changes, ..Reading::default() };
        self.then("writes", Event::Read { round: self.state.latest_round_number(), reading })
    }

    fn is_pushed(&mut self) -> &mut Self {
        let content = self.state.changes.clone().unwrap().content.unwrap();
        let (route, pushing) =
            (Route { retries: 2, ..Route::default() }, Push { content, ..Push::default() });
        self.apply(Event::Pushing { route, pushed: None, pushing: Some(pushing) });
        let (round, pr) = (self.state.latest_round_number(), PullRequest::default());
        self.then("is pushed", Event::Published { round, pr, upstream: String::new(), was_asked: false })
    }

    fn is_polled(&mut self, poll: Poll) -> &mut Self {
        self.then("is polled", Event::Polled(Poll { number: self.state.followed().unwrap().polls, ..poll }))
    }

    fn gets_feedback(&mut self) -> &mut Self {
        let feedback = Some(Feedback { ids: vec![self.now.to_string()], ..Feedback::default() });
        self.is_polled(Poll { feedback, ..Poll::default() })
    }

    fn is_merged_there(&mut self) -> &mut Self {
        let pr = PullRequest { state: PrState::Merged, ..PullRequest::default() };
        self.then(
            "is merged there",
            Event::PrEnded {
                pr,
                merged_as: Some("commit".into()),
                into: String::new(),
                upstream: String::new(),
            },
        )
    }
}

#[test]
fn the_debrief_comes_before_the_push_and_the_push_before_the_result_and_the_exit() {
    let mut story = Story::for_pull_request(true);
    let debrief = Event::Debriefed { round: 1, debrief: Some(Debrief::default()), cost: Some(2.0) };
    story.writes("one").then("is debriefed", debrief).is_pushed().is_told().is_merged_there();
    let expected = "writes: landing (running) → debrief\n\
        is debriefed: landing (running) → publish\n\
        is pushed: in_review (done) → poll → tell → exit\n\
        is told: in_review (done) → poll → exit\n\
        is merged there: landed (done) → close\n";
    assert_eq!((story.lines.as_str(), story.state.result.unwrap().cost), (expected, 2.0));
}

#[test]
fn a_round_that_leaves_the_ci_failing_needs_a_person_until_that_passes() {
    let mut story = Story::for_pull_request(false);
    story.writes("one").is_pushed().gets_feedback().writes("one");
    assert_eq!(story.state.phase(), Phase::InReview);
    story.is_polled(Poll { obstacle: Some("its CI still fails: unit".into()), ..Poll::default() });
    assert_eq!(story.state.review_problem(), Some("its CI still fails: unit"));
    assert_eq!(story.is_polled(Poll::default()).state.phase(), Phase::InReview);
}

#[test]
fn a_merge_during_a_round_lands_it_only_if_that_round_changes_nothing() {
    for (content, phase) in [("one", Phase::Landed), ("two", Phase::NeedsYou)] {
        let mut story = Story::for_pull_request(false);
        story.writes("one").is_pushed().gets_feedback().is_merged_there().writes(content);
        assert_eq!(story.state.phase(), phase);
    }
}

#[test]
fn a_push_without_a_network_needs_a_person_and_is_tried_again_for_some_hours() {
    let (mut story, mut pauses) = (Story::for_pull_request(false), Vec::new());
    story.writes("one");
    while story.state.effects().contains(&Effect::Publish { round: 1 }) {
        let wait = pauses.is_empty().then_some(SignedDuration::from_mins(5));
        story.apply(Event::NotMerged {
            round: 1,
            failure: MergeFailure { may_pass: true, wait, ..MergeFailure::default() },
        });
        if let Some(time) = story.state.timer() {
            pauses.push(story.now.duration_until(time).as_mins());
            story.now = time;
        }
        assert_eq!(story.apply(Event::Tick).state.phase(), Phase::NeedsYou);
    }
    assert_eq!(pauses, [5, 2, 4, 8, 16, 32, 64, 128, 256]);
    assert_eq!(story.is_pushed().state.phase(), Phase::InReview);
}

#[test]
fn a_forge_that_never_answers_is_given_up_after_three_days() {
    let (mut story, mut hours) = (Story::for_pull_request(false), 0);
    story.writes("one").is_pushed();
    while story.state.followed().is_some() {
        story.is_polled(Poll { trouble: Some("no login".into()), ..Poll::default() });
        (story.now, hours) = (story.now + SignedDuration::from_hours(1), hours + 1);
    }
    assert_eq!((hours, story.state.phase(), story.state.timer()), (73, Phase::NeedsYou, None));
    assert_eq!(story.is_pushed().state.phase(), Phase::InReview);
    assert!(story.state.followed().is_some());
}
