//! `pix backlog` and `pix report`.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::item;
use crate::world::*;

const CHECKED: [&str; 4] = ["backlog", "../TODO.md", "--check", "test ! -e broken"];

#[test]
fn a_backlog_lands_what_it_can_tells_once_and_goes_on_when_a_failure_is_mended() {
    let world = World::with_repository();
    world.config("[plugins.notify]\ncommand = ['sh', '-c', 'echo \"$PIX_TITLE: $PIX_TEXT\" >> ~/notices']");
    let list = [
        "# Orders\n- [x] Done before\n  label: old\n".into(),
        item("api", "After: DB, old", &shell("cp table api")),
        item("db", "", &shell("echo '<b>' > table")),
        item("bad", "", &shell("touch broken")),
        item("late", "after: bad", &shell("touch late")),
    ]
    .concat();
    let file = world.write("TODO.md", &list);
    let run = |more: &[&str]| {
        world.pix(&[&CHECKED[..], &["--merge", "--retries", "0", "--jobs", "2"], more].concat())
    };
    run(&["--wait"]).fails(1, "2 of 4 ended well, 1 failed or stopped, 1 blocked");
    assert_eq!(world.phases(), "db landed, api landed, bad failed, late blocked");
    assert_eq!((world.files_on_main(), world.sessions().len()), (".gitignore api sub table".into(), 0));
    let notices = || fs::read_to_string(world.home.join("notices")).unwrap_or_default();
    until("the notice", || notices().starts_with("Backlog TODO: needs you: 2 of 4"));

    let report = world.json(&["report"]);
    let sizes = ["needs_you", "landed", "ready", "failed", "blocked", "running"]
        .map(|list| report[list].as_array().unwrap().len());
    assert_eq!((sizes, &report["landed"][0]["files"]), ([0, 2, 0, 1, 1, 0], &json!(["table"])));
    assert_has(&world.git(&["show", "--stat", "-m", &text(&report["landed"][0]["commit"])]), "table");
    assert!(report["cost"].as_f64().unwrap() > 0.0);
    let screen = world.pix(&["report"]).ok();
    ["Landed (2)", "1 file, check passed", "its check failed", "is blocked by general-bad"]
        .iter()
        .for_each(|part| assert_has(&screen, part));
    let page = world.pix(&["report", "--html"]).ok();
    assert!(page.contains("+&lt;b&gt;") && page.contains("Timeline") && !page.contains("+<b>"));

    // The runner has ended by now, and with it the backlog's environment.
    until("the runner to end", || world.pids_in_role("--runner").is_empty());
    world.pix(&["send", "bad", &shell("mv broken mended"), "--wake"]).ok();
    until("the second notice", || notices().ends_with("Backlog TODO: finished\n"));
    assert_eq!(
        (world.files_on_main(), notices().lines().count()),
        (".gitignore api late mended sub table".into(), 2)
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), list);

    assert_has(&run(&[]).ok(), "No item is new");
    world.write("TODO.md", &(list + &item("more", "after: api", &shell("cp api more"))));
    assert_has(&run(&["--wait"]).ok(), "is done");
    assert_has(&world.phases(), "late landed, more landed");
    assert_has(&world.pix(&["workflows", "log", "TODO"]).ok(), "general-more: landed");
    until("pix's processes to end", || own_processes(&world.home).is_empty());
    assert_eq!(world.git(&["branch"]), "* main");
}

#[test]
fn a_task_that_is_ticked_or_reworded_is_dropped_and_no_longer_counts() {
    let world = World::with_repository();
    let (refused, typo) =
        (item("a", "", "@fail 400 1 no\n@again"), item("c", "after: a", &shell("touch tpyo")));
    let list = [refused, item("b", "after: a", &shell("touch b")), typo].concat();
    world.write("TODO.md", &list);
    let run = || world.pix(&[&CHECKED[..], &["--merge", "--wait"]].concat());
    run().fails(1, "1 failed or stopped, 2 blocked");
    assert_eq!(world.json(&["report", "--since", "0s"])["failed"][0]["label"], "a");

    world.write("TODO.md", &list.replacen("[ ]", "[x]", 1).replace("tpyo", "typo"));
    let second = run();
    assert_has(&second.stderr, "Dropped general-");
    assert_has(&second.ok(), "is done");
    assert_eq!(world.phases(), "a failed, b landed, c stopped, c landed");
    assert_eq!(world.json(&["delegations", "a"])["rounds"].as_array().unwrap().len(), 1);
    assert_eq!(
        (world.files_on_main(), world.git(&["branch"])),
        (".gitignore b sub typo".into(), "* main".into())
    );
    world.write("TODO.md", &item("b", "", "Something else"));
    run().fails(2, "line 1: a task with the label `b` and another text has ended already");
}

#[test]
fn a_task_that_outlives_its_backlog_still_gets_its_turns() {
    let world = World::with_repository();
    world.write("TODO.md", &item("a", "", &format!("@stall a\n{}", shell("echo task > sub/file"))));
    world.script_replies(json!({ "Your work conflicts": [shell("git reset -q --hard main; touch mended")] }));
    world.pix(&[&CHECKED[..], &["--merge"]].concat()).ok();
    world.model().wait_for_stall("a");
    world.commit(&world.home.join("project"), "sub/file", "person");
    for action in ["stop", "forget"] {
        world.pix(&["workflows", action, "TODO"]).ok();
    }
    world.model().release("a");
    assert_eq!(world.wait_for_phase("a", "landed")["rounds"][1]["cause"], "merge");
}

#[test]
fn nothing_starts_on_a_red_branch_from_a_bad_file_or_for_a_model() {
    let world = World::with_repository();
    world.write("TODO.md", "- one\n- two\n  agent: nobody\n");
    world.pix(&CHECKED).fails(2, "TODO.md, line 2: there is no agent `nobody`");
    world.write("TODO.md", "1. second\r\n\tAFTER: a\r\n2. first\r\n\tLabel: a\r\n");
    let order = world.json(&[&CHECKED[..], &["--dry-run"]].concat());
    assert_eq!([&order["tasks"][0]["task"], &order["tasks"][1]["task"]], ["first", "second"]);
    world.commit(&world.home.join("project"), "broken", "");
    world.pix(&[&CHECKED[..], &["--merge"]].concat()).fails(1, "main fails the check already");
    world.pix_inside(&world.rpc("parent", &[]).session, &CHECKED).fails(1, "only a person");
    assert_eq!((world.phases(), world.json(&["workflows"])), (String::new(), json!([])));
    assert_eq!(world.git(&["branch"]), "* main");
    world.pix(&[&CHECKED[..], &["--merge", "--force", "--budget", "0"]].concat()).ok();
    assert_eq!(world.json(&["report"])["needs_you"][0]["command"], "pix budget TODO 1");
    world.pix(&["workflows", "forget", "TODO"]).ok();
    assert_eq!(world.json(&["report"])["running"], json!([]));
}

#[test]
fn a_budget_and_a_stop_hold_the_queue() {
    let world = World::with_repository();
    let list = [item("a", "", "@tokens 1000000"), item("b", "", "@stall b"), item("c", "", "last")];
    world.write("TODO.md", &list.concat());
    world
        .pix(&[&CHECKED[..], &["--jobs", "1", "--budget", "1", "--wait"]].concat())
        .fails(1, "out of budget");
    assert_eq!(world.phases(), "a done, b queued, c queued");
    until("the runner to end", || world.pids_in_role("--runner").is_empty());
    Running::start(world.command("pix").current_dir(&world.home).args(["budget", "TODO", "10"]), b"")
        .finish()
        .ok();
    world.model().wait_for_stall("b");
    world.pix(&["workflows", "stop", "TODO"]).ok();
    world.model().release("b");
    world.wait_for_phase("b", "done");
    assert_eq!(world.json(&["delegations", "c"])["waits_for"], "backlog");
    world.pix(&["workflows", "resume", "TODO"]).ok();
    assert_eq!(world.phases(), "a done, b done, c done");
}

#[test]
fn it_outlives_its_own_process_and_after_a_reboot_only_a_restore_with_its_keys_goes_on() {
    let world = World::with_repository();
    world.write(
        "TODO.md",
        &[item("a", "", "@stall a\n@again"), item("b", "", &shell("echo $SHOP_KEY > b"))].concat(),
    );
    let with_key = |args: &[&str]| {
        Running::start(world.command("pix").env("SHOP_KEY", "hunter2").args(args), b"").finish()
    };
    with_key(&[&CHECKED[..], &["--jobs", "1"]].concat()).ok();
    world.model().wait_for_stall("a");
    let keeper = || own_processes(&world.home).into_iter().find(|(_, role)| role.starts_with("--backlog"));
    let first = keeper().unwrap().0;
    signal(first, Signal::KILL);
    until("another process", || keeper().is_some_and(|(pid, _)| pid != first));

    world.kill_everything();
    assert_eq!(with_key(&["--json", "report"]).json()["needs_you"][0]["command"], "pix restore");
    until("the runner to end", || world.pids_in_role("--runner").is_empty());
    assert_eq!((world.phases(), world.model().requests().len()), ("a queued, b queued".into(), 1));
    world.model().release("a");
    world.pix(&["workflows", "resume", "TODO"]).fails(1, "1 waiting for you");
    assert_eq!(world.json(&["delegations", "a"])["problem"], "its environment lacks SHOP_KEY now");
    with_key(&["restore"]).ok();
    let tree = text(&world.wait_for_phase("b", "ready")["worktree"]);
    assert_eq!(fs::read_to_string(format!("{tree}/b")).unwrap(), "hunter2\n");
    assert_eq!(prompts(&world.json(&["delegations", "a"])).len(), 2);
    let mut grep = world.command("grep");
    assert_eq!(
        Running::start(grep.args(["-rl", "--exclude=b", "hunter2", "../.local"]), b"").finish().stdout,
        ""
    );
}
