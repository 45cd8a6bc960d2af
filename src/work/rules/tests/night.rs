//! Providers' refusals, stalls, crashes and unattended merges.

use insta::assert_snapshot;
use jiff::SignedDuration;

use super::story::Story;
use crate::state::refusal::{Refusal, RefusalKind};
use crate::work::rules::assignment::{Assignment, Check};
use crate::work::rules::effect::Effect;
use crate::work::rules::event::{Event, Reading};
use crate::work::rules::phase::Phase;
use crate::work::rules::place::Stage;
use crate::work::rules::round::{Cause, Ending, How, MergeFailure, Status};
use crate::work::rules::state::Hold;

fn patient() -> Assignment {
    Assignment {
        wait_for_provider: Some(SignedDuration::from_hours(12)),
        stall_after: Some(SignedDuration::from_mins(10)),
        ..Assignment::default()
    }
}

fn in_backlog(retries: u32) -> Assignment {
    let check = Some(Check { command: "test".into(), cwd: None, retries });
    Assignment {
        is_in_backlog: true,
        workflow: Some("b".into()),
        merges: true,
        auto_exit: true,
        check,
        ..patient()
    }
}

impl Story {
    /// `reset` is in seconds from now.
    fn is_refused(&mut self, kind: RefusalKind, reset: Option<i64>, goes_on: bool) -> &mut Self {
        let until = reset.map(|seconds| self.now + SignedDuration::from_secs(seconds));
        let Event::RunEnded(ending) = self.ending(How::Failed, "429") else { unreachable!() };
        let refusal = Some(Refusal { kind, reason: "429".into(), until, goes_on });
        self.apply(Event::RunEnded(Ending { refusal, ..ending }));
        self.then("is refused", self.reading(None))
    }

    fn is_limited(&mut self, reset: Option<i64>) -> &mut Self {
        self.is_refused(RefusalKind::Limit, reset, false)
    }

    /// Returns the seconds from the end of its latest round to its timer.
    fn sleeps(&mut self) -> i64 {
        let (timer, round) = (self.state.timer().unwrap(), self.state.rounds.last().unwrap());
        let seconds = timer
            .duration_since(round.ending.as_ref().map_or(round.started_at, |ending| ending.at))
            .as_secs();
        self.now = timer;
        self.then("time passes", Event::Tick);
        seconds
    }

    fn is_prompted(&mut self) -> &mut Self {
        self.apply(Event::Finished(Effect::Resume { round: self.state.latest_round_number() }))
    }

    fn probed(&mut self, quiet: Option<i64>, tool: Option<&str>) -> &mut Self {
        let (quiet, tool) = (quiet.map(SignedDuration::from_mins), tool.map(Into::into));
        self.then("is probed", Event::Probed { quiet, tool, is_background: false })
    }

    fn is_not_merged(&mut self, request: Option<&str>) -> &mut Self {
        let failure = MergeFailure {
            message: "left out".into(),
            hint: None,
            request: request.map(Into::into),
            ..MergeFailure::default()
        };
        self.then("is not merged", Event::NotMerged { round: self.state.latest_round_number(), failure })
    }
}

#[test]
fn a_limit_is_waited_out_until_its_reset_and_gives_no_result() {
    let mut story = Story::started(patient());
    assert_eq!(story.is_limited(Some(3601)).sleeps(), 3601);
    story.is_prompted().answers("done");
    assert_snapshot!(story.lines, @"
    is refused: waiting (running)
    time passes: working (running) → resume
    answers: ready (done) → tell
    ");
    assert_eq!((story.result(), story.state.outage.is_none()), ((Status::Done, "done"), true));
}

#[test]
fn without_a_reset_the_pauses_grow_until_patience_ends() {
    let (mut story, mut pauses) = (Story::started(patient()), Vec::new());
    while story.is_limited(None).state.phase() == Phase::Waiting {
        pauses.push(story.sleeps());
        story.is_prompted();
    }
    assert_eq!(pauses[..9], [5, 10, 20, 40, 80, 160, 320, 600, 600]);
    assert_eq!(story.now.duration_since(story.state.started_at).as_hours(), 12);
    assert_eq!(story.result(), (Status::Failed, "429"));
    assert!(story.state.place().obstacle.is_some(), "the others of its line would only fail too");
    assert_eq!(Story::started(patient()).is_limited(Some(3 * 86_400)).state.phase(), Phase::Failed);
}

#[test]
fn an_outage_ends_when_the_provider_answers_even_if_the_round_does_not() {
    let mut story = Story::started(patient());
    for _ in 0..12 {
        let Event::RunEnded(ending) = story.ending(How::Failed, "429") else { unreachable!() };
        let refusal = Refusal { kind: RefusalKind::Limit, reason: "429".into(), until: None, goes_on: false };
        story.apply(Event::RunEnded(Ending { refusal: Some(refusal), ..ending }));
        let Event::Read { round, reading } = story.reading(None) else { unreachable!() };
        story.apply(Event::Read { round, reading: Reading { has_responses: true, ..reading } });
        assert_eq!((story.state.phase(), story.sleeps()), (Phase::Waiting, 5));
        story.is_prompted().now += SignedDuration::from_hours(13);
    }
}

#[test]
fn a_command_that_stays_in_the_background_needs_a_person_until_it_ends() {
    let mut story = Story::started(in_backlog(0));
    let mut phase_after = |quiet, is_background| {
        story.sleeps();
        let (quiet, tool) = (Some(SignedDuration::from_mins(quiet)), Some("server".into()));
        story.apply(Event::Probed { quiet, tool, is_background }).state.phase()
    };
    let phases = [phase_after(10, false), phase_after(11, true), phase_after(0, false)];
    assert_eq!(phases, [Phase::Working, Phase::NeedsYou, Phase::Working]);
}

#[test]
fn a_harness_that_goes_on_by_itself_is_prompted_only_if_it_does_not() {
    let limited = || {
        let mut story = Story::started(patient());
        story.is_refused(RefusalKind::Limit, Some(1001), true);
        story
    };
    let mut story = limited();
    story.apply(Event::RunBegan { mail: None });
    assert_eq!((story.state.rounds[1].cause, story.state.effects()), (Cause::Resume, vec![]));
    assert_eq!(limited().sleeps(), 1301);
    assert_eq!(limited().apply(Event::ProgramEnded { cost: None, was_quit: false }).sleeps(), 1001);
    let mut stopped = limited();
    stopped.apply(Event::ProgramEnded { cost: None, was_quit: true });
    assert_eq!((stopped.state.phase(), stopped.state.timer()), (Phase::Stopped, None));
}

#[test]
fn fallback_models_are_tried_at_once_and_then_it_waits_for_its_own() {
    let mut story = Story::started(Assignment { fallback: vec!["b".into(), "c".into()], ..patient() });
    story.state.model = Some("a".into());
    let standing =
        |story: &Story| format!("{} {:?}", story.state.present_model().unwrap(), story.state.phase());
    assert_eq!(standing(story.is_limited(Some(901))), "b Working");
    assert!(story.state.rounds[1].restarts);
    assert_eq!(standing(story.is_prompted().is_refused(RefusalKind::Account, None, false)), "c Working");
    assert_eq!(standing(story.is_prompted().is_limited(None)), "a Waiting");
    assert_eq!(
        story.state.timer(),
        Some(story.state.rounds[0].ending.as_ref().unwrap().at + SignedDuration::from_secs(901))
    );
}

#[test]
fn an_empty_balance_needs_a_person_and_a_server_that_is_down_is_waited_for_only_unattended() {
    let mut story = Story::started(in_backlog(0));
    story.is_refused(RefusalKind::Account, None, false);
    story.then("exits", Event::ProgramEnded { cost: None, was_quit: true });
    story.then("is resumed", Event::AskedAgain { needs: None });
    assert_snapshot!(story.lines, @"
    is refused: needs_you (running) → exit
    exits: needs_you (running)
    is resumed: working (running) → resume
    ");
    let phase = |assignment| {
        Story::started(assignment).is_refused(RefusalKind::Unreachable, None, false).state.phase()
    };
    assert_eq!([phase(patient()), phase(in_backlog(0))], [Phase::Failed, Phase::Waiting]);
}

#[test]
fn a_stall_is_ended_twice_and_then_needs_a_person_and_a_long_tool_is_left_alone() {
    let mut story = Story::started(patient());
    story.sleeps();
    story.probed(Some(4), None);
    assert_eq!(story.state.timer(), Some(story.now + SignedDuration::from_mins(6)));
    story.sleeps();
    assert_eq!(story.probed(Some(10), Some("bash")).state.long_tool.as_ref().unwrap().name, "bash");
    story.lines.clear();
    for quiet in [Some(10), None, Some(11)] {
        story.sleeps();
        story.probed(quiet, None);
        story.apply(story.ending(How::Aborted, "aborted"));
        story.then("is read", story.reading(None)).is_prompted();
    }
    let round = "time passes: working (running) → probe\nis probed: working (running) → interrupt\nis read:";
    let again = format!("{round} working (running) → resume\n");
    assert_eq!(story.lines, format!("{again}{again}{round} needs_you (running)\n"));
}

#[test]
fn unattended_work_goes_back_for_conflicts_up_to_its_retries_and_is_closed_when_it_has_landed() {
    let mut story = Story::started(in_backlog(1));
    story.answers("done").is_checked(true).is_not_merged(Some("resolve it"));
    story.is_prompted().answers("resolved").is_checked(true);
    let mut failing = Story { state: story.state.clone(), now: story.now, lines: String::new() };
    story.merges("tree");
    assert_snapshot!(story.lines, @"
    answers: checking (running) → check
    passes: landing (running) → land
    is not merged: working (running) → resume
    answers: checking (running) → check
    passes: landing (running) → land
    is merged: landed (done) → close → tell
    ");
    assert_eq!(
        failing.is_not_merged(Some("resolve it")).lines,
        "is not merged: failed (done) → tell → exit\n"
    );
    assert!(failing.result().1.starts_with("left out"));
}

#[test]
fn a_worktree_whose_program_is_slow_to_end_is_removed_when_that_has_ended() {
    let (in_use, closed) = (Event::WorktreeInUse, Event::Finished(Effect::Close));
    let ended = Event::ProgramEnded { cost: None, was_quit: false };
    for events in [[&in_use, &closed, &ended], [&in_use, &ended, &closed], [&ended, &in_use, &closed]] {
        let mut story = Story::started(in_backlog(1));
        story.answers("done").is_checked(true).merges("tree").is_told().apply(Event::Closed);
        for event in events {
            let state = &story.apply(event.clone()).state;
            assert!(
                state.program.is_none() || (state.is_watched() && !state.effects().contains(&Effect::Remove))
            );
        }
        assert_eq!(story.state.effects(), [Effect::Remove]);
    }
}

#[test]
fn a_merge_that_only_a_person_can_help_is_tried_again_at_a_resume() {
    let mut story = Story::started(in_backlog(2));
    story.answers("done").is_checked(true).lines.clear();
    story.is_not_merged(None).then("is resumed", Event::GoOn);
    assert_eq!(
        story.lines,
        "is not merged: needs_you (done) → tell → exit\nis resumed: landing (running) → land\n"
    );
}

#[test]
fn an_unattended_delegate_that_dies_is_brought_back_five_times_unless_a_person_has_quit_it() {
    let (mut story, mut deaths) = (Story::started(in_backlog(0)), 1);
    while story.dies().state.phase() == Phase::Working {
        deaths += 1;
        story.opens(deaths).is_prompted();
    }
    assert_eq!((deaths, story.state.state()), (6, "gone"));
    let mut quit = Story::started(in_backlog(0));
    quit.apply(Event::ProgramEnded { cost: None, was_quit: true });
    assert_eq!(quit.apply(quit.reading(None)).state.state(), "gone");
}

#[test]
fn a_dialog_frees_its_place_only_when_it_has_lasted() {
    let mut story = Story::started(Assignment::default());
    story.apply(Event::Held(Some(Hold { reason: "Push?".into(), is_budget: false })));
    assert_eq!((story.state.phase(), story.state.place().stage), (Phase::NeedsYou, Stage::Working));
    story.sleeps();
    assert_eq!(story.state.place().stage, Stage::Held);
}

#[test]
fn a_start_without_an_environment_waits_for_a_person_and_then_sends_the_same_message() {
    let mut story = Story::queued(patient());
    let first = story.state.awaited_message().cloned();
    story.then("lacks keys", Event::LacksEnvironment { reason: "lost".into() });
    assert!(story.state.present_worktree().is_none());
    story.then("is restored", Event::AskedAgain { needs: None });
    assert_eq!(story.lines, "lacks keys: needs_you (running)\nis restored: starting (running) → start\n");
    assert_eq!(story.state.awaited_message().cloned(), first);
}
