mod night;
mod pull_requests;
mod story;

use insta::assert_snapshot;
use jiff::{SignedDuration, Timestamp};

use self::story::Story;
use super::assignment::{Assignment, Check};
use super::effect::Effect;
use super::event::{Event, Opening, Reading, Removal};
use super::round::{Ending, How, Status, Verdict};
use super::state::{Fork, Hold, News};
use super::worktree::Merged;
use crate::base::process::Process;

#[test]
fn a_delegate_works_is_told_of_exits_and_lands() {
    let mut story = Story::queued(Assignment { auto_exit: true, ..Assignment::default() });
    let dialog = Hold { reason: "Push?".into(), is_budget: false };
    story.then("is stored", Event::Tick).opens(1).then("asks", Event::Held(Some(dialog)));
    story.then("may", Event::Held(None)).answers("done").is_told();
    story
        .then("exits", Event::ProgramEnded { cost: Some(0.5), was_quit: false })
        .then("keeps its work", Event::Finished(Effect::CleanUp));
    story.merges("tree").merges("tree");
    assert_snapshot!(story.lines, @"
    is stored: starting (running) → start
    opens: working (running)
    asks: needs_you (running)
    may: working (running)
    answers: ready (done) → tell → exit
    is told: ready (done) → exit
    exits: ready (done) → clean_up
    keeps its work: ready (done)
    is merged: landed (done)
    is merged: landed (done)
    ");
    assert_eq!((story.state.landings.len(), story.state.cost), (1, 0.5));
}

#[test]
fn a_failed_check_is_sent_back_until_the_retries_are_used_up() {
    let mut story = Story::with_check(1);
    story.answers("report").is_checked(false).answers("fixed").is_checked(false);
    assert_snapshot!(story.lines, @"
    answers: checking (running) → check
    fails its check: working (running) → retry
    answers: checking (running) → check
    fails its check: failed (done) → tell
    ");
    assert_eq!(story.result(), (Status::Failed, "report\n\nfixed"));
}

#[test]
fn a_later_round_has_its_own_check_and_leaves_the_result() {
    let mut story = Story::with_check(0);
    story.answers("first").is_checked(true).is_told().gets_mail().answers("broke it").is_checked(false);
    assert_snapshot!(story.lines, @"
    answers: checking (running) → check
    passes: ready (done) → tell
    is told: ready (done)
    gets mail: working (done)
    answers: checking (done) → check
    fails its check: failed (done)
    ");
    assert_eq!(story.result(), (Status::Done, "first"));
}

#[test]
fn a_round_after_a_providers_error_is_checked() {
    let mut story = Story::with_check(0);
    story.fails("overloaded").is_told().gets_mail().answers("done after all").is_checked(true);
    assert_snapshot!(story.lines, @"
    fails: failed (done) → tell
    is told: failed (done)
    gets mail: working (done)
    answers: checking (done) → check
    passes: ready (done)
    ");
    assert_eq!(story.result(), (Status::Failed, "overloaded"));
}

#[test]
fn a_verdict_on_a_round_that_was_overtaken_does_not_count() {
    let mut story = Story::with_check(0);
    let late = Event::Checked { round: 1, verdict: Verdict { passed: true, ..Verdict::default() } };
    story.answers("first").gets_mail().answers("second").then("the first check ends", late);
    assert_snapshot!(story.lines, @"
    answers: checking (running) → check
    gets mail: working (running)
    answers: checking (running) → check
    the first check ends: checking (running) → check
    ");
}

#[test]
fn a_persons_own_prompt_is_checked_and_not_sent_back() {
    let mut story = Story::with_check(2);
    story.answers("first").is_checked(true).is_told().then("is prompted", Event::RunBegan { mail: None });
    story.answers("half done").is_checked(false);
    assert_eq!(story.state.effects(), []);
}

#[test]
fn each_piece_of_news_is_told_once_and_a_result_follows_a_death() {
    let mut story = Story::started(Assignment::default());
    story.dies().is_told().opens(2).gets_mail().answers("late").is_told();
    story.then("the death is told again", Event::Told { news: News::Gone });
    assert_snapshot!(story.lines, @"
    dies: failed (gone) → tell
    is told: failed (gone)
    opens: failed (gone)
    gets mail: working (running)
    answers: ready (done) → tell
    is told: ready (done)
    the death is told again: ready (done)
    ");
    assert_eq!(Story::started(Assignment::default()).dies().apply(Event::Closed).state.untold(), None);
}

#[test]
fn what_a_tool_returned_is_told_after_all_if_it_never_arrived() {
    for has_arrived in [true, false] {
        let mut story = Story::started(Assignment::default());
        assert_eq!(story.answers("done").apply(Event::Returned { news: News::Result }).state.effects(), []);
        assert_eq!(story.apply(Event::Confirmed { has_arrived }).state.effects().is_empty(), has_arrived);
    }
}

#[test]
fn a_deadline_stops_a_round_and_a_check_but_not_what_has_a_result() {
    let time_limit = Some(SignedDuration::from_secs(60));
    let check = Some(Check { command: "test".into(), cwd: None, retries: 2 });
    let begin = || Story::started(Assignment { time_limit, check: check.clone(), ..Assignment::default() });
    let [mut working, mut checking, mut finished] = [begin(), begin(), begin()];
    checking.answers("done");
    finished.answers("done").is_checked(true);
    for story in [&mut working, &mut checking, &mut finished] {
        story.now += SignedDuration::from_secs(60);
        story.apply(Event::Tick);
    }
    working.apply(working.reading(None));
    for (story, before) in [(working, ""), (checking, "\n\nBefore that, it had answered:\n\ndone")] {
        assert_eq!(
            story.result(),
            (Status::Stopped, &*format!("It reached its deadline, and was ended.{before}"))
        );
        assert!(story.state.was_ended_by_deadline());
        assert!(story.state.effects().contains(&Effect::Stop) && !story.state.was_cut_off());
    }
    assert_eq!((finished.result(), finished.state.must_stop), ((Status::Done, "done"), false));
}

#[test]
fn a_task_that_arrives_just_after_its_deadline_opens_no_round_and_later_mail_does() {
    let time_limit = Some(SignedDuration::from_secs(60));
    let mut story = Story::started(Assignment { time_limit, ..Assignment::default() });
    let mail = story.state.awaited_message().cloned();
    story.now += SignedDuration::from_secs(60);
    story.apply(Event::Tick).apply(Event::RunBegan { mail });
    story.apply(Event::ProgramEnded { cost: None, was_quit: false });
    story.apply(story.reading(None));
    assert_eq!(story.result(), (Status::Stopped, "It reached its deadline, and was ended."));
    assert!(story.state.was_ended_by_deadline());
    assert_eq!(story.opens(2).gets_mail().state.rounds.len(), 2);
}

#[test]
fn closing_skips_the_check_of_a_round_that_runs_or_has_just_answered() {
    let [mut working, mut checking] = [Story::with_check(2), Story::with_check(2)];
    working.then("is closed", Event::Closed);
    checking.answers("done").then("is closed", Event::Closed);
    assert_eq!(working.lines, "is closed: stopped (closed)\n");
    assert_eq!(checking.state.rounds[0].check, Some(Verdict::skipped()));
    assert_eq!((working.state.result.is_none(), checking.result()), (true, (Status::Stopped, "done")));
}

#[test]
fn a_resumed_workflow_sets_an_early_end_aside_and_not_a_failed_check() {
    let mut story = Story::with_check(0);
    story.fails("overloaded").is_told().then("goes on", Event::GoOn).answers("done").is_checked(false);
    story.is_told().then("goes on", Event::GoOn);
    assert_snapshot!(story.lines, @"
    fails: failed (done) → tell
    is told: failed (done)
    goes on: working (running) → resume
    answers: checking (running) → check
    fails its check: failed (done) → tell
    is told: failed (done)
    goes on: failed (done)
    ");
    assert_eq!(story.state.news_message(News::Result), "result-x-1");
}

#[test]
fn mail_that_is_withdrawn_leaves_no_round() {
    let mut story = Story::started(Assignment::default());
    story.answers("done").is_told().gets_mail().apply(Event::RunEnded(Ending::new(How::Settled, None)));
    story.then("it was withdrawn", Event::Read { round: 2, reading: Reading::default() });
    assert!(story.lines.ends_with("it was withdrawn: ready (done)\n") && story.state.rounds.len() == 1);
}

#[test]
fn a_restarted_host_that_repeats_an_ending_leaves_no_round_open() {
    let mut story = Story::started(Assignment::default());
    let ending = story.ending(How::Answered, "done");
    story.answers("done").gets_mail().apply(ending);
    assert!(story.apply(Event::Read { round: 2, reading: Reading::default() }).state.is_at_rest());
}

#[test]
fn a_run_that_no_host_saw_becomes_a_round() {
    let mut story = Story::with_check(0);
    story.answers("first").is_checked(true).is_told().lines.clear();
    story.then("nothing is new", Event::FoundIdle { last_message_at: Timestamp::UNIX_EPOCH });
    story.then("it has run", Event::FoundIdle { last_message_at: story.now });
    story.then("is read", story.reading(Some("second")));
    assert_snapshot!(story.lines, @"
    nothing is new: ready (done)
    it has run: working (done) → read
    is read: checking (done) → check
    ");
}

#[test]
fn work_after_a_landing_is_ready_again_and_can_be_discarded() {
    let mut story = Story::started(Assignment::default());
    story.answers("first").is_told().merges("one").gets_mail().answers("second");
    let removal = Removal { kept: Some("ref".into()), ..Removal::default() };
    story.then("is thrown away", Event::WorktreeRemoved(removal));
    story.then("is deleted", Event::Finished(Effect::Sweep));
    assert_snapshot!(story.lines, @"
    answers: ready (done) → tell
    is told: ready (done)
    is merged: landed (done)
    gets mail: working (done)
    answers: ready (done)
    is thrown away: discarded (done) → sweep
    is deleted: discarded (done)
    ");
}

#[test]
fn a_merge_that_is_reported_after_a_later_round_leaves_that_round_to_be_merged() {
    let mut story = Story::started(Assignment::default());
    story.answers("first").is_told().gets_mail().answers("second").lines.clear();
    story.then("is reported", Event::Merged { round: 1, merged: Merged::default(), origin: String::new() });
    assert_snapshot!(story.lines, @"is reported: ready (done)");
}

#[test]
fn a_start_that_is_given_up_fails_and_is_undone() {
    let mut story = Story::queued(Assignment::default());
    story.then("gives up", Event::GaveUp { effect: Effect::Start, reason: "no tmux".into() });
    assert_snapshot!(story.lines, @"gives up: failed (done) → undo_start → tell");
    assert_eq!(story.result(), (Status::Failed, "It did not start: no tmux"));
}

#[test]
fn a_forks_cost_leaves_out_its_parents_also_if_its_host_reports_after_the_start() {
    let mut story = Story::queued(Assignment::default());
    story.apply(Event::Forked { fork: Some(Fork { replayed: true, reason: None }), inherited_by: None });
    story.apply(Event::Finished(Effect::Start));
    for (pid, whole, own) in [(1, 3.0, 0.5), (2, 3.5, 1.0)] {
        let opening = Opening { cost: whole, ..Opening::of(Process::imagined(pid)) };
        story
            .apply(Event::Opened(opening))
            .apply(Event::ProgramEnded { cost: Some(whole + 0.5), was_quit: false });
        assert_eq!(story.state.cost, own);
    }
}

#[test]
fn a_round_that_overtakes_the_check_and_fails_leaves_the_first_answer_in_the_result() {
    let mut story = Story::with_check(0);
    story.answers("the report").gets_mail().fails("overloaded");
    assert_eq!(story.result(), (Status::Failed, "overloaded\n\nBefore that, it had answered:\n\nthe report"));
}

#[test]
fn a_resumed_workflow_gets_the_result_of_a_fix_that_a_person_has_sent() {
    let failed = || {
        let mut story = Story::with_check(0);
        story.answers("first").is_checked(false).is_told().gets_mail();
        story
    };
    let [mut fixed, mut merged, mut being_fixed, mut still_bad] = [failed(), failed(), failed(), failed()];
    fixed.answers("fixed").is_checked(true).apply(Event::GoOn);
    merged.answers("fixed").is_checked(true).merges("tree").apply(Event::Closed).apply(Event::GoOn);
    assert_eq!(being_fixed.apply(Event::GoOn).state.state(), "running");
    being_fixed.answers("fixed").is_checked(true);
    for story in [fixed, merged, being_fixed] {
        assert_eq!(story.result(), (Status::Done, "first\n\nfixed"));
    }
    assert_eq!(
        still_bad.answers("no").is_checked(false).apply(Event::GoOn).result(),
        (Status::Failed, "first")
    );
}

#[test]
fn a_long_answer_is_cut_between_characters() {
    let mut story = Story::started(Assignment::default());
    let (kept, note) = story.answers(&"日".repeat(20_000)).result().1.split_once("\n\n").unwrap();
    assert_eq!(kept, "日".repeat(10_922));
    assert_snapshot!(note, @"[Cut at 32 KiB of 60000 bytes. `pix show x` prints all of it, and it is in the session's file]");
}
