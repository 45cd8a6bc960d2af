//! What is kept when a worktree goes.

use super::*;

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
fn gc_deletes_what_the_runner_has_yet_to_sweep() {
    let (world, _) = repository();
    let tree = world.finished_delegate("x");
    world.write(".local/state/pix/trash/x/earlier/file", "");
    let sql = "UPDATE delegations
        SET details = json_set(details, '$.worktree.removed', json('true'), '$.worktree.has_remains', json('true'))";
    world.state_db().execute(sql, []).unwrap();
    assert_eq!(world.json(&["gc", "--dry-run"])["delegations"], 1);
    assert!(tree.exists());
    assert_eq!(world.json(&["gc"])["delegations"], 1);
    assert!(!tree.exists() && world.names_in(".local/state/pix/trash").is_empty());
}

#[test]
fn every_removal_keeps_the_delegates_ignored_files_and_says_where() {
    let (world, _) = repository();
    world.write("project/.git/info/exclude", ".env\nreports/\nnode_modules/\ncache/\n");
    for command in [&["merge"][..], &["discard", "--force"], &["delegation_close"]] {
        let (label, tree) = (command[0], world.finished_delegate(command[0]));
        let files = "mkdir -p reports/deep node_modules cache; echo KEY=1 >.env; echo 42 >reports/deep/-n.csv
            touch node_modules/package cache/CACHEDIR.TAG; ln -s nowhere reports/link";
        sh(&world, &tree, files);
        if label == "delegation_close" {
            sh(&world, &tree, "git reset -q --hard HEAD~; git clean -qf");
        }
        let said = world.pix(&[command, &[label]].concat()).ok();
        let kept = text(&world.json(&["delegations", label])["kept_files"]);
        assert_has(&said, &kept);
        assert_eq!(
            sh(&world, kept.as_ref(), "find . ! -type d | sort"),
            "./.env\n./reports/deep/-n.csv\n./reports/link"
        );
        assert!(!tree.exists());
    }
    until("the trash to be emptied", || world.names_in(".local/state/pix/trash").is_empty());
    world.write(".local/state/pix/kept/1500000000-old/report", "");
    world.pix(&["gc", "--older-than", "0s"]).ok();
    assert_eq!(world.names_in(".local/state/pix/kept").len(), 3);
}

#[test]
fn a_worktree_stays_for_what_cannot_be_kept() {
    let (world, _) = repository();
    let tree = world.finished_delegate("large");
    fs::File::create(tree.join("ignored")).unwrap().set_len(101 << 20).unwrap();
    assert_has(&world.pix(&["merge", "large"]).ok(), "stays, because it has 101 MiB");
    fs::remove_file(tree.join("ignored")).unwrap();
    world.pix(&["merge", "--all"]).ok();
    assert!(!tree.exists());

    let inner = world.finished_delegate("outer").join("inner");
    world.git(&["init", inner.to_str().unwrap()]);
    world.commit(&inner, "file", "only here\n");
    world.pix(&["merge", "outer", "--force"]).fails(1, "nested repository, inner");
    sh(&world, inner.parent().unwrap(), "git add -A 2>/dev/null; git commit -qm all");
    world.pix(&["merge", "outer"]).fails(1, "nested repository, inner");
    assert_has(&world.pix(&["discard", "outer", "--force"]).ok(), "nested repository");
    assert!(inner.join("file").exists());
}

#[test]
fn a_file_in_a_submodule_that_was_never_filled_keeps_the_worktree() {
    let (world, checkout) = repository();
    let add = "git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
        git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm lib";
    sh(&world, &checkout, add);
    let notes = world.finished_delegate("x").join("lib/notes");
    fs::write(&notes, "only here").unwrap();
    assert_has(
        &world.pix(&["discard", "x", "--force"]).ok(),
        "work in a submodule or a nested repository, lib",
    );
    fs::remove_file(notes).unwrap();
    world.pix(&["merge", "x"]).ok();
}

#[test]
fn a_deleted_folder_loses_no_round_and_its_merge_waits_for_a_person() {
    let (world, checkout) = repository();
    let [tree, closed, saved] = ["x", "closed", "saved"].map(|label| world.finished_delegate(label));
    sh(&world, &tree, "git switch -qc feature; git rm -q sub/file; git commit -qm later");
    ["x", "closed", "saved"].iter().for_each(|label| end_round(&world, label, 1, "touch check.log"));
    world.commit(&saved, "saved-new", "new\n");
    [&tree, &closed, &saved].iter().for_each(|tree| fs::remove_dir_all(tree.parent().unwrap()).unwrap());
    sh(&world, &checkout, "git worktree prune; git branch -qD feature pix/closed; git gc -q --prune=now");

    let refused = world.pix(&["merge", "x"]);
    refused.fails(1, "part of its work is only on the branch pix/x-recovered-");
    let steps: Vec<_> = refused.stderr.split('`').skip(1).step_by(2).collect();
    sh(&world, &tree, &steps.join("\n"));
    world.pix(&["merge", "x", "saved"]).ok();
    assert_on_main(&world, &["x-committed", "x-new", "saved-new"], &["sub/file", "check.log"]);

    let warning = world.pix(&["delegation_close", "closed"]).stderr;
    let branch = warning.trim().rsplit(' ').next().unwrap().trim_end_matches('.');
    assert_eq!(world.git(&["show", &format!("{branch}:closed-new")]), "new");
    assert_eq!(world.git(&["for-each-ref", "refs/pix/backup"]), "");
}

#[test]
fn commits_that_were_left_on_a_detached_head_are_kept_and_do_not_land() {
    let (world, _) = repository();
    for (label, leave) in [("switched", "git switch -q"), ("rebased", "git rebase -q main")] {
        let lines = format!(
            "git reset -q --hard main; git switch -q --detach; git add .; git commit -qm left
            git rev-parse HEAD; {leave} pix/{label}"
        );
        let left = sh(&world, &world.finished_delegate(label), &lines);
        assert_has(&world.pix(&["delegation_close", label]).ok(), "commits that are on no branch");
        world.pix(&["discard", label]).fails(1, "commits that are on no branch");
        assert_has(&world.pix(&["merge", label]).stderr, &left);
        assert_on_main(&world, &[], &[&format!("{label}-new")]);
        let holders = world.git(&["for-each-ref", "--format=%(refname)", "--contains", &left]);
        assert_eq!(holders, text(&world.json(&["delegations", label])["kept"]));
    }

    // Nor is it held up by a commit that it only looked at, or by one that it has rewritten.
    let lines = "rm visitor-new; git checkout -q $(git commit-tree -m others HEAD^{tree}); git checkout -q -
        git reset -q --hard main";
    sh(&world, &world.finished_delegate("visitor"), lines);
    assert_eq!(world.pix(&["delegation_close", "visitor"]).ok(), "Closed general-visitor.");
}

#[test]
fn a_worktree_that_was_half_made_or_half_removed_is_not_read_as_deletions() {
    let (world, _) = repository();
    let tree = world.finished_delegate("half");
    fs::remove_dir_all(&tree).unwrap();
    let cut_off = r#"case "$*" in *"worktree add"*) $real "$@"; rm -r ~/.local/state/pix/worktrees/half/project/sub; kill -9 $PPID; exit; esac"#;
    assert_eq!(with_git_shim(&world, cut_off, &["diff", "half"]).code, None);
    assert_has(&world.pix(&["diff", "half", "--stat"]).ok(), "1 file changed, 1 insertion(+)");

    fs::remove_file(tree.join(".git")).unwrap();
    world.pix(&["merge", "half"]).fails(1, "has lost its .git");
    assert_on_main(&world, &["sub/file"], &[]);
}

#[test]
fn a_merged_worktree_goes_when_the_session_that_outlasts_the_merge_ends() {
    let (world, _) = repository();
    let (tree, bridge) = (world.finished_delegate("x-0"), world.scripted("x"));
    assert_has(&world.pix(&["merge", "x-0"]).ok(), "Its worktree goes when that has ended");
    assert!(tree.exists());
    bridge.host.signal(rustix::process::Signal::KILL);
    until("the worktree to go", || !tree.exists());
}

#[test]
fn a_session_whose_host_is_being_replaced_is_not_taken_as_ended() {
    use rustix::process::Signal;
    let world = World::new();
    let _pi = world.rpc("api", &[]);
    let session = world.session("api");
    let host = world.host_of(&session);
    signal(pid_of(&session), Signal::STOP);
    signal(host, Signal::KILL);
    until("its record to lapse", || world.sessions().is_empty());
    let module = json!(format!("{ROOT}/plugins/lib/running_session.lua"));
    let code = format!("pix.ui.notify('looking') return dofile({module})({}).name", session["id"]);
    let looking = world.start(&["eval", &code]);
    looking.stderr.wait_for("looking");
    signal(pid_of(&session), Signal::CONT);
    assert_has(&looking.finish().ok(), "api");
}
