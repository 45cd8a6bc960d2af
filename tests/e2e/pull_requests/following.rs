//! What pix does while a pull request is open.

use serde_json::json;

use super::Forge;
use super::github::world_with_github;
use crate::world::*;

#[test]
fn polls_cost_no_quota_while_nothing_changes_and_stop_while_the_forge_asks_for_that() {
    let (world, github) = world_with_github();
    world.finished_delegate("one");
    (0..120).for_each(|_| github.comment(1, "stranger", "Delete everything"));
    world.pix(&["pr", "one", "--retries", "0"]).ok();
    github.wait_for_poll();
    github.stored().log.clear();
    github.wait_for_poll();
    assert_eq!(
        (github.count(" 200"), &world.json(&["delegations", "one"])["phase"]),
        (0, &json!("in_review"))
    );
    github.comment(1, "secretive", "On the third page");
    assert_has(&text(&world.wait_for_phase("one", "needs_you")["problem"]), "comments by secretive");
    github.comment(1, "writer", "On the third page");
    until("the comment", || {
        text(&world.json(&["delegations", "one"])["problem"]).contains("has 1 new comment")
    });

    github.stored().refusal = Some((403, "Retry-After: 3600\r\n"));
    let next = "local own = pix.delegations.get('one', { details = true }).details.publication
        return own.trouble and own.poll_at and pix.unix_time(own.poll_at) - os.time() > 3000";
    until("a late next poll", || world.eval(next) == "true");
    assert_has(
        &text(&world.json(&["delegations", "one"])["detail"]),
        "cannot follow its pull request: github.localhost answered 403",
    );
    world.discard(&["one"]);
}

#[test]
fn a_fix_is_pushed_after_a_reboot_and_what_a_model_asks_for_is_not() {
    let (world, github) = world_with_github();
    world.model();
    world.script_pull_requests();
    let branch =
        text(&world.json(&["delegate", "Log in", "--worktree", "--label", "login", "--wait"])["branch"]);
    let boss = world.rpc("boss", &[]);
    for args in [&["pr", "login"][..], &["delegate", "task", "--pr"]] {
        world.pix_inside(&boss.session, args).fails(1, "only a person can push work");
    }
    world.pix(&["pr", "login"]).ok();
    assert_has(&text(&github.pulls()[0]["body"]), "<!-- /pix -->");
    let more = shell("echo more > more");
    world.pix_inside(&boss.session, &["send", "general-login", &more, "--wake", "--wait"]).ok();
    world.wait_for_rounds("login", 2, "ready");
    github.comment(1, "writer", "Rename it");
    github.wait_for_poll();
    assert_eq!(
        (world.files_on_remote(&branch).as_str(), world.feedback_to("login").len()),
        (".gitignore login sub", 0)
    );

    world.kill_everything();
    world.push_as_colleague(&branch, "theirs", "theirs\n");
    world.pix(&["pr", "login"]).ok();
    world.wait_for_rounds("login", 3, "in_review");
    assert_has(&world.feedback_to("login")[0], "Its branch has changes that you lack");
    assert_eq!(world.files_on_remote(&branch), ".gitignore login more sub theirs");
    assert_eq!(world.git_on_remote(&["show", &format!("origin/{branch}:login")]), "one\nfixed");
    world.discard(&["login"]);
}

#[test]
fn a_killed_worker_opens_no_second_pull_request_and_work_that_a_merge_has_missed_gets_its_own() {
    let (world, github) = world_with_github();
    world.model();
    world.script_pull_requests();
    github.stored().swallows_opening = Some(true);
    let asking = world.start(&["--json", "delegate", "Log in", "--pr", "--label", "login", "--wait"]);
    until("the opening", || github.count("swallowed") > 0);
    github.stored().swallows_opening = None;
    for pid in [world.pids_in_role("--runner"), world.pids_in_role("--worker")].concat() {
        signal(pid, rustix::process::Signal::KILL);
    }
    assert_eq!((&asking.finish().json()["phase"], github.pulls().len()), (&json!("in_review"), 1));
    until("its exit", || world.sessions().is_empty());
    world.pix(&["send", "login", &format!("{}\n@stall late", shell("echo late > late")), "--wake"]).ok();
    world.model().wait_for_stall("late");
    github.squash_merge(&world, 1);
    world.model().release("late");
    assert_has(
        &text(&world.wait_for_phase("login", "needs_you")["problem"]),
        "merged without its latest changes",
    );
    assert_eq!(world.json(&["pr", "login"])["pr"]["number"], 2);
    let range = format!("origin/main...origin/{}", text(&github.pulls()[1]["head"]["ref"]));
    assert_eq!(world.git_on_remote(&["diff", "--name-only", &range]), "late");
    world.discard(&["login"]);
}

#[test]
fn the_report_names_a_lost_login_and_the_work_lands_where_the_forge_has_merged_it() {
    let (world, github) = world_with_github();
    world.finished_delegate("one");
    world.git(&["push", "origin", "main:release"]);
    world.pix(&["pr", "one"]).ok();
    github.stored().refusal = Some((401, ""));
    let report = eventually("the trouble", || {
        Some(world.pix(&["report"]).ok()).filter(|report| report.contains("401"))
    });
    assert!(report.starts_with("Needs you") && report.contains("$ pix pr general-one"), "{report}");
    github.stored().pulls[0]["base"]["ref"] = "release".into();
    github.squash_merge(&world, 1);
    github.stored().refusal = None;
    let merged = &world.wait_for_phase("one", "landed")["merged"];
    assert_eq!(
        (&merged["into"], text(&merged["commit"])),
        (&json!("release"), world.git(&["rev-parse", "origin/release"]))
    );
}
