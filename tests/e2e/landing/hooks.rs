//! The commits that pix makes go through the repository's hooks, and say what the work is.

use super::*;

#[test]
fn a_hook_that_refuses_holds_up_each_style() {
    let (world, checkout) = repository();
    fs::write(world.finished_delegate("x").join("local.conf"), "TOKEN=1\n").unwrap();
    // As husky does it: in a folder that git ignores, and so no worktree has.
    world.write("project/.git/info/exclude", ".hooks\n");
    world.git(&["config", "core.hooksPath", ".hooks"]);
    world.config("[plugins.delegate]\nsetup = 'touch ignored'");
    hook(&world, ".hooks/pre-commit", "test -e ignored && ! git diff --cached | grep TOKEN");
    let before = state_of(&world, &checkout);
    for flags in [&[][..], &["--squash"], &["--rebase"]] {
        world
            .pix(&[&["merge", "x"], flags].concat())
            .fails(1, "pre-commit hook refused")
            .fails(1, "+TOKEN=1");
    }
    assert_eq!(state_of(&world, &checkout), before);
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
}

#[test]
fn a_merge_commit_has_its_own_hooks_and_their_edits_are_kept() {
    let (world, checkout) = repository();
    let [plain, named] = ["plain", "named"].map(|label| world.finished_delegate(label));
    sh(&world, &plain, "rm plain-new; git commit -q --amend -m 'Add a rate limit'");
    world.commit(&checkout, "mine", "");
    hook(&world, ".git/hooks/pre-merge-commit", "git rev-parse -q --verify MERGE_HEAD && test -e ~/allowed");
    world.pix(&["merge", "plain"]).fails(1, "pre-merge-commit hook refused");
    world.write("allowed", "");
    hook(&world, ".git/hooks/post-merge", "git diff --name-only ORIG_HEAD HEAD >~/post-merge");
    world.pix(&["merge", "plain"]).ok();
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), r#"Merge "Add a rate limit" into main"#);
    assert_eq!(fs::read_to_string(world.home.join("post-merge")).unwrap(), "plain-committed\n");

    hook(
        &world,
        ".git/hooks/pre-commit",
        "echo formatted | tee named-new >stray; git add -A; touch unstaged",
    );
    hook(&world, ".git/hooks/commit-msg", "grep -q ^feat: $1 && printf '\\nChange-Id: 1\\n' >>$1");
    world.pix(&["merge", "named"]).fails(1, "--message");
    world.config("[plugins.delegate]\ncheck = 'test ! -e unstaged'");
    let merged = world.pix(&["merge", "named", "--message", "feat: it"]);
    merged.ok();
    assert_has(&merged.stderr, "A commit hook has edited named-new");
    assert_on_main(&world, &[], &["stray"]);
    assert_eq!(world.git(&["log", "-1", "--format=%B"]).trim(), "feat: it\n\nChange-Id: 1");
    assert_eq!(fs::read_to_string(checkout.join("named-new")).unwrap(), "formatted\n");
    assert!(!named.exists());
}
