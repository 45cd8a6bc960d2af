//! What lands is the delegate's work as `pix diff` shows it, and nothing else.

use super::*;

#[test]
fn commits_that_the_branch_lacks_or_has_lost_stay_out() {
    let (world, checkout) = repository();
    world.commit(&checkout, "secret", "key\n");
    let [clean, clashing] = ["clean", "clashing"].map(|label| world.finished_delegate(label));
    world.commit(&clashing, "secret", "another key\n");
    sh(&world, &clean, "git commit -q --amend --author 'A <a@example.invalid>' -m 'Its own'");
    let secret = world.git(&["rev-parse", "HEAD"]);
    sh(&world, &checkout, "git reset -q --hard HEAD~; git commit -q --allow-empty -m later");

    assert_has(&world.pix(&["merge", "clean"]).ok(), "started from commits that main lacks");
    assert_on_main(&world, &["clean-committed", "clean-new"], &["secret"]);
    assert_eq!(world.git(&["log", "--format=%an: %s", "main~", "-2"]), "A: Its own\ntest: later");
    assert!(!world.git(&["rev-list", "main"]).contains(&secret));
    world.pix(&["merge", "clashing"]).fails(1, "conflicts with main").fails(1, "secret");
    sh(&world, &clashing, "git rebase -q main");
    world.pix(&["merge", "clashing"]).fails(1, "copies of the commits that it started from");
}

#[test]
fn a_given_secret_is_in_no_commit_that_lands_also_if_it_was_taken_out_or_the_folder_deleted() {
    let (world, _) = repository();
    hook(&world, ".git/hooks/post-checkout", "test -e ignored || echo TOKEN=1 >ignored");
    for (label, then) in [("removed", "git rm -q --cached ignored; git commit -qm mended"), ("deleted", "")] {
        let tree = world.finished_delegate(label);
        // So that pix makes the worktree, and sees what the hook puts there.
        fs::remove_dir_all(&tree).unwrap();
        world.pix(&["diff", label]).ok();
        sh(&world, &tree, &format!("git add -f ignored; git commit -qm careless; {then}"));
        end_round(&world, label, 1, "true");
        if label == "deleted" {
            fs::remove_dir_all(&tree).unwrap();
        }
        world.pix(&["merge", label]).ok();
        assert_on_main(&world, &[&format!("{label}-committed")], &[]);
        assert_eq!(world.git(&["log", "--full-history", "--format=%s", "main", "--", "ignored"]), "");
    }
}

fn stack(world: &World, upper: &str, lower: &str) {
    let sql = "UPDATE delegations SET details = json_set(details, '$.worktree.on_top_of', ?2) WHERE id = ?1";
    world.state_db().execute(sql, [upper, lower]).unwrap();
}

#[test]
fn stacked_work_follows_also_a_squash() {
    let (world, _) = repository();
    world.commit(&world.finished_delegate("one"), "sub/file", "one's\n");
    world.git(&["switch", "-q", "--detach", "pix/one"]);
    world.commit(&world.finished_delegate("two"), "sub/file", "one's, and two's\n");
    world.git(&["switch", "-q", "main"]);
    stack(&world, "two", "one");
    world.pix(&["delegations"]).ok();
    world.pix(&["merge", "two"]).fails(1, "Merge general-one first");
    world.pix(&["merge", "two", "one", "--squash"]).ok();
    assert_eq!(world.git(&["show", "main:sub/file"]), "one's, and two's");
    assert_eq!(world.git(&["rev-list", "--count", "main"]), "3");
}

#[test]
fn work_that_was_stacked_on_discarded_work_lands_only_with_a_check() {
    let (world, _) = repository();
    world.finished_delegate("one");
    world.git(&["switch", "-q", "--detach", "pix/one"]);
    world.finished_delegate("two");
    world.git(&["switch", "-q", "main"]);
    stack(&world, "two", "one");
    world.pix(&["discard", "one", "--force"]).ok();
    world.pix(&["merge", "two"]).fails(1, "That work was discarded");
    world.config("[plugins.delegate]\ncheck = 'true'");
    world.pix(&["merge", "two"]).ok();
    assert_on_main(&world, &["two-committed", "two-new"], &["one-committed"]);
}

#[test]
fn work_on_the_branch_counts_wherever_head_is() {
    let (world, checkout) = repository();
    sh(
        &world,
        &checkout,
        "git switch -qc wip; touch unfinished; git add .; git commit -qm wip; git switch -q main",
    );
    for (label, line, more) in [
        ("hiding", "git update-index --skip-worktree sub/file; echo more >sub/file", "sub/file"),
        ("behind", "git checkout -q HEAD~", "behind-new"),
        ("visiting", "git checkout -q --detach wip", "visiting-new"),
        ("split", "git switch -qc other HEAD~; touch other; git add other; git commit -qm other", "other"),
    ] {
        sh(&world, &world.finished_delegate(label), line);
        world.pix(&["merge", label]).ok();
        assert_on_main(&world, &[&format!("{label}-committed"), more], &["unfinished"]);
    }
    assert_eq!(world.git(&["show", "main:sub/file"]), "more");
}

#[test]
fn an_unfinished_operation_is_named_and_the_branchs_tip_stays_a_first_parent() {
    let (world, checkout) = repository();
    let tree = world.finished_delegate("x");
    world.commit(&tree, "sub/file", "its\n");
    world.commit(&checkout, "sub/file", "mine\n");
    for operation in ["rebase", "cherry-pick"] {
        sh(&world, &tree, &format!("! git {operation} main >/dev/null 2>&1; git add sub"));
        world.pix(&["merge", "x", "--force"]).fails(1, &format!("in the middle of a {operation}"));
        sh(&world, &tree, &format!("git {operation} --abort"));
    }
    sh(&world, &tree, "! git merge main; echo both >sub/file; git add .; git commit -qm resolved");
    let before = world.git(&["rev-parse", "main"]);
    world.pix(&["merge", "x"]).ok();
    assert_eq!(
        (world.git(&["rev-parse", "main~"]), world.git(&["show", "main:sub/file"])),
        (before, "both".into())
    );
}

#[test]
fn a_piped_diff_has_gits_bytes_at_any_size_and_applies() {
    let (world, checkout) = repository();
    let tree = world.finished_delegate("x");
    sh(
        &world,
        &tree,
        r"printf 'caf\351\n' >menu; printf '\0\1' >binary; ln -s menu link; git mv sub/file moved; chmod +x menu",
    );
    let settings = "[diff]\nnoprefix\nexternal = false\ncontext = 0\nsuppressBlankEmpty\nrelative\n[color]\nui = always\n\
        [diff \"any\"]\ntextconv = rev";
    sh(
        &world,
        &checkout,
        &format!("echo '{settings}' >>.git/config; echo '* diff=any' >.git/info/attributes"),
    );
    sh(&world, &checkout, "GIT_DIFF_OPTS=-u0 pix diff x | git apply");
    sh(&world, &checkout, &format!("rmdir {0}/sub; diff -r -x .git . {0}; test -x menu", tree.display()));

    fs::write(tree.join("data"), format!("{}\n", "x".repeat(1 << 20)).repeat(65)).unwrap();
    assert!(sh(&world, &checkout, "pix diff x | wc -c").trim().parse::<usize>().unwrap() > 65 << 20);
    assert_has(&world.pix(&["delegation_work", "--action", "diff", "--id", "x"]).ok(), " data ");
}
