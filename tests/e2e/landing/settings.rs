//! git as people have set it up.

use super::*;

const PREFERENCES: &str = "[branch \"main\"]\nmergeOptions = --squash -Xtheirs\n[rerere]\nenabled\nautoUpdate\n\
    [core]\nautocrlf = input\nsafecrlf\nignoreStat\nsplitIndex\nuntrackedCache = true\nabbrev = 4\ncommentChar = C\n\
    [status]\nshowUntrackedFiles = no\nshowStash\n[merge]\nrenames = false\nautoStash\n[diff]\nrenames = false\n\
    [log]\nshowSignature\n[color]\nui = always\n[i18n]\nlogOutputEncoding = UTF-16\n[safe]\nbareRepository = explicit\n\
    [rebase]\nautoSquash\nupdateRefs\n[submodule]\nrecurse\n[index]\nversion = 4\n";

#[test]
fn preferences_change_nothing() {
    let (world, checkout) = repository();
    let trees = ["plain", "rebased", "clashing"].map(|label| world.finished_delegate(label));
    world.commit(&checkout, "clashing-committed", "mine\n");
    sh(&world, &checkout, "git mv sub/file renamed; git commit -qm rename");
    sh(&world, &world.home, &format!("echo '{PREFERENCES}' >>.gitconfig"));
    sh(&world, &trees[0], r"git add plain-new; printf 'later\r\n' >plain-new; echo edited >sub/file");
    world.pix(&["merge", "plain"]).ok();
    world.pix(&["merge", "rebased", "--rebase"]).ok();
    world.pix(&["merge", "clashing"]).fails(1, "--resolve");
    assert_eq!(
        sh(&world, &checkout, "cat plain-new renamed rebased-new; git status --porcelain -uall"),
        "later\nedited\nnew"
    );
    assert_eq!(world.git(&["log", "-1", "--encoding=UTF-8", "--format=%s", "main~"]), "rebased-committed");
}

#[test]
fn merge_drivers_signing_and_merge_ff_are_followed() {
    let (world, checkout) = repository();
    let [driven, _] = ["driven", "behind"].map(|label| world.finished_delegate(label));
    world.commit(&driven, "sub/file", "its\n");
    world.commit(&checkout, "sub/file", "mine\n");
    let policy =
        "echo 'sub/file merge=both' >.git/info/attributes; git config merge.both.driver 'cat %B >>%A'
        ssh-keygen -qt ed25519 -N '' -f ~/key; git config user.signingKey ~/key; git config gpg.format ssh
        git config commit.gpgSign yes";
    sh(&world, &checkout, policy);
    world.pix(&["merge", "driven"]).ok();
    assert_eq!(world.git(&["show", "main:sub/file"]), "mine\nits");
    ["main", "main^2"]
        .iter()
        .for_each(|commit| assert_has(&world.git(&["cat-file", "commit", commit]), "gpgsig"));

    world.git(&["config", "merge.ff", "only"]);
    world.pix(&["merge", "behind"]).fails(1, "Pass --rebase or --squash");
    world.git(&["config", "merge.ff", "false"]);
    world.finished_delegate("ahead");
    world.pix(&["merge", "ahead"]).ok();
    assert_eq!(world.git(&["log", "-1", "--format=%P"]).split(' ').count(), 2);
}

#[test]
fn a_sparse_checkout_with_a_separate_git_folder_merges_and_checks_files_outside_it() {
    let (world, checkout) = repository();
    let set_up = "mkdir lib; touch lib/hidden; git add .; git commit -qm lib
        git init -q --separate-git-dir ../store.git .; git sparse-checkout set sub";
    sh(&world, &checkout, set_up);
    world.config("[plugins.delegate]\ncheck = 'git symbolic-ref HEAD && ls docs/page lib/hidden'");
    sh(&world, &world.finished_delegate("x"), "mkdir docs; echo page >docs/page");
    assert_has(&world.pix(&["diff", "x", "--stat"]).ok(), "3 files changed");
    world.pix(&["merge", "x"]).ok();
    assert_on_main(&world, &["docs/page", "lib/hidden"], &[]);
    assert_eq!(sh(&world, &checkout, "git status --porcelain; ls"), "sub\nx-committed\nx-new");
}

#[test]
fn a_git_that_is_too_old_is_refused() {
    let (world, _) = repository();
    world.finished_delegate("x");
    let old = r#"case "$*" in *" version") echo git version 2.34.1; exit; esac"#;
    for args in [&["merge", "x"][..], &["delegate", "a task", "--worktree"]] {
        with_git_shim(&world, old, args).fails(1, "need git 2.38 or newer, and this is git 2.34.1");
    }
}
