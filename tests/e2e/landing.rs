//! Diff, merge and discard with real git. The test plays a delegate that has finished.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::world::*;

fn repository() -> (World, PathBuf) {
    let world = World::new();
    world.repository();
    let checkout = world.home.join("project");
    (world, checkout)
}

fn state_of(world: &World, checkout: &Path) -> [String; 3] {
    [&["rev-parse", "HEAD"][..], &["status", "--porcelain=v2"], &["diff", "HEAD"]]
        .map(|args| world.git(&[&["-C", checkout.to_str().unwrap()], args].concat()))
}

#[test]
fn each_style_of_merge_lands_all_the_work_and_spares_the_users_own() {
    let (world, checkout) = repository();
    for (label, flags, parents, commits) in
        [("plain", &[][..], 2, 3), ("squash", &["--squash"], 1, 1), ("rebase", &["--rebase"], 1, 2)]
    {
        let tree = world.finished_delegate(label);
        world.commit(&checkout, &format!("{label}-users"), "moved on\n");
        world.write("project/sub/file", "the user's edit\n");
        assert_has(&world.pix(&["diff", label]).ok(), &format!("+++ b/{label}-new"));
        assert_has(&world.pix(&["diff", label, "--stat"]).ok(), "2 files changed");
        let before = world.git(&["rev-parse", "HEAD"]);
        assert_has(&world.pix(&[&["merge", label], flags].concat()).ok(), "left uncommitted");
        assert_eq!(world.git(&["log", "-1", "--format=%P"]).split(' ').count(), parents);
        assert_eq!(world.git(&["rev-list", "--count", &format!("{before}..")]), commits.to_string());
        assert!(checkout.join(format!("{label}-new")).exists() && !tree.exists());
        assert_eq!(world.git(&["status", "--porcelain"]).trim(), "M sub/file");
    }
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    world.pix(&["merge", "plain"]).fails(1, "was merged into main");
}

#[test]
fn a_conflict_or_the_users_uncommitted_work_leaves_both_checkouts_as_they_were() {
    let (world, checkout) = repository();
    let [one, two] = ["one", "two"].map(|label| world.finished_delegate(label));
    fs::write(one.join("sub/file"), "one's\n").unwrap();
    world.commit(&two, "sub/file", "two's\n");
    assert_has(&world.pix(&["delegations"]).stderr, "have both changed sub/file");

    world.git(&["config", "merge.autoStash", "true"]);
    world.write("project/sub/file", "the user's\n");
    let states = || [&checkout, &one].map(|folder| state_of(&world, folder));
    let before = states();
    world.pix(&["merge", "one"]).fails(1, "nothing was merged").fails(1, "sub/file");
    assert_eq!(states(), before);

    world.git(&["checkout", "sub/file"]);
    world.pix(&["merge", "two"]).ok();
    let before = states();
    for flags in [&[][..], &["--squash"], &["--rebase"]] {
        world.pix(&[&["merge", "one"], flags].concat()).fails(1, "conflicts with main").fails(1, "sub/file");
        assert_eq!(states(), before);
    }
}

#[test]
fn merges_take_turns_and_reach_a_branch_that_is_not_checked_out() {
    let (world, _) = repository();
    let labels = ["one", "two", "three"];
    labels.iter().for_each(|label| drop(world.finished_delegate(label)));
    world.git(&["switch", "-c", "elsewhere"]);
    for merge in labels.map(|label| world.start(&["merge", label])) {
        merge.finish().ok();
    }
    assert_eq!(world.git(&["diff", "--name-only", "elsewhere", "main"]).lines().count(), 6);
    assert_eq!(world.names_in("project"), [".git", ".gitignore", "sub"]);
}

#[test]
fn a_discard_asks_first_and_can_be_undone_and_a_squashed_branch_counts_as_merged() {
    let (world, _) = repository();
    let [doomed, squashed] = ["doomed", "squashed"].map(|label| world.finished_delegate(label));
    world.pix(&["discard", "doomed"]).fails(1, "doomed-new").fails(1, "--force");
    let asking = world.pane(&["pix", "discard", "doomed"]);
    asking.wait_for("Discard it?");
    asking.type_text("y\r");
    let shown = asking.wait_for("git branch");
    let undo: Vec<_> = shown.split_once("  git ").unwrap().1.split_whitespace().take(3).collect();
    assert!(!doomed.exists());
    world.git(&undo);
    assert_eq!(world.git(&["show", "general-doomed:doomed-new"]), "new");

    world.commit(&squashed, "squashed-new", "new\n");
    world.git(&["merge", "--squash", "pix/squashed"]);
    world.git(&["commit", "-m", "by hand"]);
    assert_eq!(world.pix(&["delegation_close", "--all"]).ok(), "Closed general-squashed.");
    assert!(!squashed.exists());
    // The discarded work is still within its 30 days.
    assert_eq!(world.json(&["gc"])["delegations"], 1);
    assert_eq!(world.column(&["delegations"], "name"), ["general-doomed"]);
}

#[test]
fn a_deleted_folder_still_merges_and_the_diff_stays_its_own_afterwards() {
    let (world, checkout) = repository();
    let tree = world.finished_delegate("lost");
    world.commit(&checkout, "others", "moved on\n");
    world.git(&["-C", tree.to_str().unwrap(), "merge", "--no-edit", "main"]);
    fs::remove_dir_all(&tree).unwrap();
    assert_has(&world.pix(&["delegations"]).ok(), "unknown");
    world.pix(&["merge", "lost"]).ok();
    assert!(checkout.join("lost-committed").exists() && !tree.exists());
    assert_has(&world.pix(&["diff", "lost", "--stat"]).ok(), "1 file changed");
}

#[test]
fn work_in_a_nested_repository_is_never_removed() {
    let (world, _) = repository();
    let inner = world.finished_delegate("outer").join("inner");
    world.git(&["init", inner.to_str().unwrap()]);
    world.commit(&inner, "file", "only here\n");
    assert_has(&world.pix(&["discard", "outer", "--force"]).ok(), "nested repository");
    assert!(inner.join("file").exists());
}

#[test]
fn a_check_that_failed_or_never_ran_holds_up_the_merge_unless_it_is_forced() {
    let (world, checkout) = repository();
    let round =
        json!({ "number": 1, "ending": { "how": "answered", "at": "2020-01-01T00:00:00Z" }, "answer": {} });
    for (label, is_skipped, why) in
        [("bad", false, "failed its check"), ("half", true, "before its check had passed")]
    {
        world.finished_delegate(label);
        let db = world.state_db();
        db.execute("INSERT INTO rounds VALUES (?1, 1, ?2)", (label, round.to_string())).unwrap();
        db.execute("INSERT INTO checks VALUES (?1, 1, 0, ?2, '')", (label, is_skipped)).unwrap();
        world.pix(&["merge", label]).fails(1, why);
        world.pix(&["merge", label, "--force"]).ok();
        assert!(checkout.join(format!("{label}-new")).exists());
    }
}

#[test]
fn a_resumed_workflow_passes_a_merge_and_a_discard_that_had_been_done() {
    let (world, checkout) = repository();
    ["good", "bad"].iter().for_each(|label| drop(world.finished_delegate(label)));
    let script = "return pix.step('land', function()
          local merged = pix.call('merge', { id = 'good' })
          local discarded = pix.call('discard', { id = 'bad', force = true })[1]
          assert(pix.fs.exists('../mended'), 'cut off')
          return merged.phase .. ' ' .. discarded.phase
        end)";
    world.write("flow.lua", script);
    world.pix(&["run", "--name", "night", "../flow.lua"]).fails(1, "cut off");
    let before = state_of(&world, &checkout);
    world.write("mended", "");
    assert_eq!(world.pix(&["workflows", "resume", "night"]).ok(), "landed discarded");
    assert_eq!(state_of(&world, &checkout), before);
}

/// Kills pix as it starts its first git command, then its second, and so on, and each time runs it again.
/// The short run takes every third.
fn survives_a_kill_at_each_step(command: &[&str], work_is_in: impl Fn(&World, &str) -> String) {
    let (world, _) = repository();
    let real = Running::start(world.command("sh").args(["-c", "command -v git"]), b"").finish().ok();
    let shim = format!(
        "#!/bin/sh\nread -r left <~/left; echo $((left - 1)) >~/left\n[ \"$left\" != 1 ] || kill -9 $PPID\nexec {real} \"$@\"\n"
    );
    world.write_executable(&world.write("shim/git", ""), &shim);
    for step in (1..).step_by(if is_long_run() { 1 } else { 3 }) {
        let label = format!("step{step}");
        let (tree, args) = (world.finished_delegate(&label), [command, &[label.as_str()]].concat());
        world.write("left", &format!("{step}\n"));
        let mut doomed = world.command("sh");
        let killed =
            Running::start(doomed.args(["-c", r#"PATH=~/shim:$PATH exec pix "$@""#, "sh"]).args(&args), b"")
                .finish();
        if killed.code != Some(0) {
            // The git command that was starting goes on, and may hold a lock for a moment.
            until("the second try to succeed", || world.pix(&args).code == Some(0));
        }
        let commit = work_is_in(&world, &label);
        for file in ["committed", "new"] {
            assert_eq!(world.git(&["show", &format!("{commit}:{label}-{file}")]), file);
        }
        assert!(!tree.exists() && world.git(&["status", "--porcelain"]).is_empty(), "{label}");
        if killed.code == Some(0) {
            return assert!(step > 10);
        }
    }
}

#[test]
fn a_merge_that_is_killed_at_any_step_loses_nothing() {
    survives_a_kill_at_each_step(&["merge"], |_, _| "main".into());
}

#[test]
fn a_discard_that_is_killed_at_any_step_loses_nothing() {
    survives_a_kill_at_each_step(&["discard", "--force"], |world, label| {
        text(&world.json(&["delegations", label])["kept"])
    });
}
