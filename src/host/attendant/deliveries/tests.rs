use super::*;
use crate::harness::history::call::ToolCall;

/// Plays steps such as `send a`, `prompt a 1` and `say text`, and returns the outcomes that were reported.
fn play(script: &str) -> String {
    let (mut deliveries, mut standing) = (Deliveries::default(), Standing::default());
    let mut outcomes = Vec::new();
    for step in script.split(", ") {
        let words: Vec<_> = step.split(' ').collect();
        let (id, turn) =
            (MessageId(words.get(1).unwrap_or(&"").to_string()), words.get(2).map(|turn| turn.to_string()));
        let assistant = Item { role: Role::Assistant, ..Item::default() };
        match words[0] {
            "begin" => deliveries.begin_sending(id, None, !deliveries.is_running()),
            "taken" => deliveries.end_sending(&id, Ok(Taken::Yes(turn))),
            "send" => {
                deliveries.begin_sending(id.clone(), None, !deliveries.is_running());
                deliveries.end_sending(&id, Ok(Taken::Yes(turn)));
            }
            "queued" => deliveries.follow(RunEvent::Queued(id)),
            "drawn" => deliveries.follow(RunEvent::Drawn),
            "held" => deliveries.follow(RunEvent::Held),
            "prompt" => deliveries.follow(RunEvent::Received {
                is_typed: id.0 == "typed",
                message: Some(id),
                run: turn,
            }),
            "say" => deliveries.follow(RunEvent::Said(Item { text: id.0, ..assistant }.into())),
            "call" => deliveries.observe(&Item { calls: vec![ToolCall::default()], ..assistant }),
            "report" => deliveries.follow(RunEvent::Began { run: Some(id.0) }),
            "launch" => deliveries.follow(RunEvent::HandedOn(Work::Subagent)),
            "detach" => deliveries.follow(RunEvent::HandedOn(Work::Command)),
            "delegate" => deliveries.is_delegate = true,
            "command" => standing.background = [Work::Command].into(),
            "goal" => standing.background = [Work::Goal].into(),
            "over" => standing.background.clear(),
            "look" => deliveries.release(&standing, false),
            "quiet" => deliveries.release(&standing, true),
            "close" => deliveries.close(&standing),
            "clear" => deliveries.hand_over(),
            "later" => deliveries.end_sending(&id, Ok(Taken::NotNow)),
            "pause" => deliveries.follow(RunEvent::Ended(Ending::Paused)),
            "end" => deliveries.follow(RunEvent::Ended(Ending::Answered)),
            "abort" => deliveries.follow(RunEvent::Ended(Ending::Aborted { dropping: Some(id.0) })),
            "spent" => deliveries.spent_budget = Some("no money".into()),
            "idle" => deliveries.stop_waiting(),
            "crash" => deliveries = Deliveries::deserialize(serde_json::json!(deliveries)).unwrap().resumed(),
            other => panic!("{other}"),
        }
        for MailReport { ids, state, text, .. } in deliveries.take_reports() {
            let outcome = match state {
                Progress::Admitted | Progress::Delivered => continue,
                Progress::Answered => text.unwrap(),
                other => format!("{other:?}"),
            };
            outcomes.extend(ids.iter().map(|id| format!("{id}:{outcome}")));
        }
    }
    outcomes.join(" ")
}

#[test]
fn each_message_gets_the_answer_that_followed_it() {
    for (script, outcomes) in [
        ("send a, prompt a 1, say look, call, say done, end", "a:done"),
        ("prompt typed 1, send a, say theirs, end, prompt a 2, say own, end", "a:own"),
        ("send a, prompt a 1, call, send b, prompt b, say both, end", "a:both b:both"),
        ("send a, prompt a 1, say first, send b, prompt b 1, say second, end", "a:first b:second"),
        (
            "send a, prompt a 1, launch, say launched, pause, report 2, say one, pause, report 3, say two, end",
            "a:two",
        ),
        (
            "prompt typed 1, launch, pause, send a, prompt a 2, say own, pause, report 3, say theirs, end",
            "a:own",
        ),
        (
            "send a, prompt a 1, launch, pause, send b, prompt b 2, say own, pause, report 3, say found, end",
            "b:own a:found",
        ),
        ("send a, prompt a 1, send b, prompt b 2, say new, end", "a:Aborted b:new"),
        ("send a, prompt a 1, say look, call, end", "a:Failed"),
        ("send a, prompt a 1, say done, idle", "a:done"),
    ] {
        assert_eq!(play(script), outcomes, "{script}");
    }
}

#[test]
fn only_a_message_that_cannot_have_arrived_is_sent_again() {
    for (script, outcomes) in [
        ("begin a, idle", ""),
        ("begin a, crash, idle", "a:Returned"),
        ("begin a, crash, queued a, idle, prompt a 1, crash, say done, end", "a:done"),
        ("send a, crash, idle", "a:Failed"),
        ("send a, queued a, drawn, idle", "a:Failed"),
        ("send a, held, idle", "a:Failed"),
        ("prompt typed 1, send a 1, send b 2, abort 1, prompt b 2, say done, end", "a:Returned b:done"),
    ] {
        assert_eq!(play(script), outcomes, "{script}");
    }
}

#[test]
fn an_abort_before_the_prompt_is_recorded_does_not_restart_the_run() {
    for (script, outcomes) in [
        ("send a 1, abort 1", "a:Aborted"),
        ("send a 1, send b 1, crash, abort 1", "a:Aborted b:Returned"),
        ("begin a, abort 1, taken a 1", "a:Aborted"),
        ("prompt typed 1, begin a, abort 1, taken a 1", "a:Returned"),
        ("send a 1, abort 1, send b 2, prompt b 2, say done, end", "a:Aborted b:done"),
    ] {
        assert_eq!(play(script), outcomes, "{script}");
    }
}

#[test]
fn a_delegate_answers_only_when_its_background_work_is_over() {
    for (script, outcomes) in [
        ("say done, end, look", "a:done"),
        ("detach, say started, end, command, quiet", ""),
        ("detach, say started, end, command, quiet, over, look", ""),
        ("detach, say started, end, command, crash, quiet, over, report 2, say built, end, quiet", "a:built"),
        ("detach, say started, end, command, look, over, quiet", "a:started"),
        (
            "say one, end, goal, look, report 2, say two, end, look, report 3, over, say met, end, quiet",
            "a:met",
        ),
        ("detach, say started, end, command, send b, prompt b 2, say noted, end, quiet", ""),
        ("detach, say started, end, command, look, close", ""),
        ("say done, end, close", "a:done"),
        ("say started, end, command, spent, quiet", "a:Failed"),
    ] {
        assert_eq!(play(&format!("delegate, send a, prompt a 1, {script}")), outcomes, "{script}");
    }
}

#[test]
fn any_other_session_answers_while_a_command_runs_on() {
    assert_eq!(play("send a, prompt a 1, detach, command, say serving, end"), "a:serving");
    assert_eq!(play("send a, prompt a 1, command, launch, say launched, pause, look"), "");
    assert_eq!(play("send a, prompt a 1, command, launch, say launched, pause, quiet"), "a:launched");
}

#[test]
fn a_message_follows_into_a_cleared_session_or_comes_back() {
    assert_eq!(play("send a, queued a, drawn, clear, drawn, prompt a 1, say new, end"), "a:new");
    assert_eq!(
        play("send a, queued a, clear, held, report 1, say old, end, prompt a 2, say new, end"),
        "a:new"
    );
    assert_eq!(
        play("send a, prompt a 1, launch, say wait, pause, clear, report 1, say old, end"),
        "a:Failed"
    );
    assert_eq!(play("send a, clear, idle"), "a:Returned");
    assert_eq!(play("begin a, later a"), "a:Returned");
}

#[test]
fn hops_count_from_the_moment_that_a_message_goes_out() {
    let mut deliveries = Deliveries { hops: 5, ..Deliveries::default() };
    deliveries.begin_sending(MessageId("a".into()), Some(2), true);
    assert_eq!(deliveries.hops, 2);
    deliveries.follow(RunEvent::Received {
        message: Some(MessageId("a".into())),
        is_typed: false,
        run: None,
    });
    deliveries.begin_sending(MessageId("b".into()), Some(0), false);
    assert_eq!(deliveries.hops, 2);
}

#[test]
fn a_budget_fails_what_it_cuts_off_and_spares_a_person() {
    assert_eq!(play("send a, prompt a 1, spent, abort 1"), "a:Failed");
    assert_eq!(play("send a, prompt a 1, spent, say done, end"), "a:done");
    assert_eq!(play("prompt typed 1, send a, prompt a, spent, abort 1"), "a:Aborted");
}
