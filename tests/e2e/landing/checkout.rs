//! The user's checkout is whole after any merge, and what they are in the middle of is never disturbed.

use super::*;

#[test]
fn a_rebase_a_bisect_or_a_merge_in_progress_is_left_alone() {
    let (world, checkout) = repository();
    world.finished_delegate("x");
    sh(
        &world,
        &checkout,
        "git switch -qc side; echo side >sub/file; git commit -qam side; git switch -q main",
    );
    ["mine\n", "again\n"].iter().for_each(|content| world.commit(&checkout, "sub/file", content));
    for (name, begin, end) in [
        ("rebase", "! git rebase side", "git rebase --abort"),
        ("bisect", "git bisect start main main~2", "git bisect reset"),
        ("merge", "! git merge side; git checkout HEAD sub", "git merge --abort"),
    ] {
        sh(&world, &checkout, begin);
        let before = (state_of(&world, &checkout), world.git(&["rev-parse", "main"]));
        world
            .pix(&["merge", "x", "--force"])
            .fails(1, &format!("in the middle of a {name} in your checkout"));
        assert_eq!((state_of(&world, &checkout), world.git(&["rev-parse", "main"])), before);
        sh(&world, &checkout, end);
    }
}

#[test]
fn an_ignored_file_in_the_way_holds_up_only_the_work_that_would_overwrite_it() {
    let (world, checkout) = repository();
    let [file, folder, _] = ["file", "folder", "fine"].map(|label| world.finished_delegate(label));
    sh(&world, &file, "touch ignored; git add -f ignored");
    sh(&world, &folder, "git rm -rq sub; touch sub");
    sh(&world, &checkout, "echo mine | tee ignored >sub/ignored");
    let merged = world.pix(&["merge", "file", "folder", "fine"]);
    merged.fails(1, "your uncommitted ignored in").fails(1, "your uncommitted sub/ignored in");
    assert_eq!(sh(&world, &checkout, "cat ignored sub/ignored fine-new"), "mine\nmine\nnew");
}

/// Work that changes, adds and deletes files on both sides of `m-large`.
fn wide_work() -> (World, PathBuf) {
    let (world, checkout) = repository();
    sh(
        &world,
        &checkout,
        "for f in a-changed a-deleted m-large z-changed; do echo old >$f; done; git add .; git commit -qm old",
    );
    let work = "echo new | tee a-changed >z-changed; rm a-deleted; seq 20000 >m-large; mkdir b; touch b/added; ln -s b c-link";
    sh(&world, &world.finished_delegate("x"), work);
    world.write("project/sub/file", "the user's edit\n");
    (world, checkout)
}

/// git gets as far as the middle of `m-large`, as when the disk fills up, and then these shell lines run.
fn merge_that_is_cut_off(world: &World, then: &str) -> Outcome {
    let lines = format!(r#"case "$*" in *"read-tree -m"*) (ulimit -f 20; $real "$@"); {then}; esac"#);
    with_git_shim(world, &lines, &["merge", "x"])
}

#[test]
fn a_full_disk_or_ctrl_c_leaves_the_checkout_as_it_was() {
    let (world, checkout) = wide_work();
    let state = || (state_of(&world, &checkout), world.names_in("project"));
    let before = state();
    for (then, code) in [("exit 128", 1), ("kill -INT $PPID; exec sleep 60", 130)] {
        assert_eq!(merge_that_is_cut_off(&world, then).code, Some(code));
        assert_eq!(state(), before);
        assert!(!checkout.join(".git/index.lock").exists());
    }
    let refused_move = r#"case "$*" in *"update-ref -m"*) exit 128; esac"#;
    with_git_shim(&world, refused_move, &["merge", "x"]).fails(1, "git update-ref failed");
    assert_eq!(state(), before);
}

#[test]
fn a_lock_from_a_kill_before_the_first_file_goes_at_the_next_merge_whatever_that_does() {
    let (world, checkout) = repository();
    world.finished_delegate("x");
    let lock = checkout.join(".git/index.lock");
    let kill = "if [ -e ~/project/.git/index.lock ]; then kill -9 $PPID; exit; fi";
    assert_eq!(with_git_shim(&world, kill, &["merge", "x"]).code, None);
    assert!(lock.exists());
    world.pix(&["merge", "x", "--dry-run"]).ok();
    assert!(!lock.exists());
    fs::write(&lock, "git's own").unwrap();
    world.pix(&["merge", "x", "--dry-run"]).ok();
    assert!(lock.exists());
}

#[test]
fn after_a_kill_nobody_commits_half_a_merge_and_the_next_one_repairs_all_but_a_persons_edit() {
    let (world, checkout) = wide_work();
    assert_eq!(merge_that_is_cut_off(&world, "kill -9 $PPID; exit").code, None);
    assert_eq!(
        sh(&world, &checkout, "! git commit -qam half 2>/dev/null; cat a-changed z-changed"),
        "new\nold"
    );
    world.write("project/a-changed", "edited since\n");
    world.write("project/.git/MERGE_HEAD", &world.git(&["rev-parse", "pix/x"]));
    world.pix(&["merge", "x"]).fails(1, "in the middle of a merge");
    assert!(checkout.join("b/added").exists());
    fs::remove_file(checkout.join(".git/MERGE_HEAD")).unwrap();
    world.pix(&["merge", "x"]).fails(1, "your uncommitted a-changed");
    assert_eq!(world.git(&["status", "--porcelain"]), " M a-changed\n M sub/file");
    world.git(&["restore", "a-changed"]);
    world.pix(&["merge", "x"]).ok();
    assert_eq!(sh(&world, &checkout, "git status --porcelain; cat z-changed"), " M sub/file\nnew");
}
