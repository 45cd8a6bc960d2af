//! What `pix pr` pushes, and what it refuses to. The test plays a delegate that has finished.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::Forge;
use super::github::world_with_github;
use crate::world::*;

#[test]
fn it_pushes_all_the_work_and_later_changes_go_on_top_of_other_peoples() {
    let (world, github) = world_with_github();
    let tree = world.finished_delegate("one");
    world.git(&["tag", "-a", "private", "-m", "private"]);
    world.git(&["config", "push.followTags", "true"]);
    let url = world.pix(&["pr", "one"]).ok();
    assert_eq!(world.files_on_remote("pix/one"), ".gitignore one-committed one-new sub");
    assert_eq!(world.git(&["ls-remote", "--tags", "origin"]), "");
    let first = world.git_on_remote(&["rev-parse", "origin/pix/one"]);
    assert_eq!(world.pix(&["pr", "one"]).ok(), url);
    assert_eq!(world.git_on_remote(&["rev-parse", "origin/pix/one"]), first);

    world.push_as_colleague("pix/one", "theirs", "theirs\n");
    world.push_as_colleague("main", "newer", "newer\n");
    let git = |args: &[&str]| world.git(&[&["-C", tree.to_str().unwrap()], args].concat());
    git(&["commit", "--amend", "-m", "rewritten"]);
    git(&["fetch"]);
    git(&["merge", "--no-edit", "origin/main"]);
    world.commit(&tree, "one-new", "changed\n");
    assert_eq!(world.pix(&["pr", "one"]).ok(), url);
    assert_eq!(
        world.git_on_remote(&["diff", "--name-only", "origin/main...origin/pix/one"]),
        "one-committed\none-new\ntheirs"
    );
    assert_eq!(world.git_on_remote(&["show", "origin/pix/one:one-new"]), "changed");
    assert_has(&world.git_on_remote(&["rev-list", "origin/pix/one"]), &first);

    world.push_as_colleague("pix/one", "one-new", "their words\n");
    fs::write(tree.join("one-new"), "its words\n").unwrap();
    world
        .pix(&["pr", "one", "--force"])
        .fails(1, "conflicts with what someone else has pushed")
        .fails(1, "pix pr general-one --resolve");
    world.pix(&["pr", "one", "--branch", "other"]).fails(1, "is open already");
    assert_eq!(world.git_on_remote(&["show", "origin/pix/one:one-new"]), "their words");
    git(&["commit", "-am", "its words"]);
    git(&["merge", "--no-edit", "-X", "ours", "origin/pix/one"]);
    world.pix(&["pr", "one"]).ok();
    assert_eq!(world.git_on_remote(&["show", "origin/pix/one:one-new"]), "its words");
    assert_has(&world.files_on_remote("pix/one"), "theirs");
    assert_eq!(github.pulls().len(), 1);
    assert_has(&world.pix(&["discard", "one", "--force"]).ok(), "Its pull request stays open");
    assert_eq!(world.git(&["for-each-ref", "refs/pix/pushed"]), "");
}

#[test]
fn it_publishes_nothing_of_the_users_and_takes_no_branch_of_anothers() {
    let (world, github) = world_with_github();
    world.git(&["push", "origin", "main:release"]);
    world.commit(&world.home.join("project"), "secret", "unpushed\n");
    let tree = world.finished_delegate("one");
    let before = world.git(&["ls-remote", "origin"]);
    world.pix(&["pr", "one"]).fails(1, "1 commit that origin lacks").fails(1, "--with-unpushed");
    world
        .pix(&["delegate", "task", "--pr"])
        .fails(1, "your own unpushed work")
        .fails(1, "--base origin/main");
    for (flags, said) in [
        (["--branch", "release"], "has a branch release already"),
        (["--into", "nowhere"], "origin has no branch nowhere"),
    ] {
        world.pix(&[&["pr", "one", "--with-unpushed"][..], &flags].concat()).fails(1, said);
    }
    world.pix(&["pr", "one", "--branch", "main"]).fails(2, "is the branch to merge into");
    world.pix(&["pr", "one", "--branch", "a:b"]).fails(2, "is no name for a branch");
    world.pix(&["delegate", "task", "--pr", "--merge"]).fails(2, "do not go together");
    assert_eq!((world.git(&["ls-remote", "origin"]), github.pulls().len()), (before, 0));
    world.push_as_colleague("main", "newer", "newer\n");
    world.config("[plugins.delegate]\ncheck = \"test ! -e newer -o ! -e secret\"\n");
    world.pix(&["pr", "one", "--with-unpushed"]).fails(1, "failed its check on top of origin/main");
    world.config("");
    world.git(&["push", "origin", "origin/main:refs/heads/taken/branch"]);
    world.pix(&["pr", "one", "--with-unpushed", "--branch", "taken"]).fails(1, "origin has refused the push");
    world.pix(&["pr", "one", "--with-unpushed"]).ok();
    world.commit(&tree, "later", "later\n");
    world.pix(&["pr", "one"]).ok();
    assert_has(&world.files_on_remote("pix/one"), "later one-committed one-new secret");
    world.discard(&["one"]);
}

#[test]
fn what_a_push_has_left_out_or_a_person_has_removed_stays_out() {
    let (world, _) = world_with_github();
    let removed = world.finished_delegate("removed");
    fs::remove_file(removed.join("removed-new")).unwrap();
    world.commit(&removed, "secret", "a key\n");
    world.pix(&["pr", "removed"]).ok();
    world.git_on_remote(&["push", "--force", "origin", "origin/pix/removed~:refs/heads/pix/removed"]);

    world.commit(&world.home.join("project"), "secret", "the user's\n");
    world.git(&["push", "origin", "main:draft"]);
    let left_out = world.finished_delegate("left");
    world.pix(&["pr", "left"]).ok();
    world.git(&["push", "origin", ":draft"]);

    for (label, tree) in [("removed", removed), ("left", left_out)] {
        let tip = format!("origin/pix/{label}");
        for file in ["second", "third"] {
            world.commit(&tree, file, "more\n");
            world.pix(&["pr", label]).ok();
            let history = world.git_on_remote(&["log", "--name-only", "--format=%s", &tip]);
            assert!(history.contains(file) && !history.contains("secret"), "{history}");
            // As pix tells a delegate to.
            for args in [
                &["add", "-A"][..],
                &["commit", "--allow-empty", "-m", "rest"],
                &["merge", "--no-edit", &tip],
            ] {
                world.git(&[&["-C", tree.to_str().unwrap()], args].concat());
            }
        }
    }
    world.discard(&["removed", "left"]);
}

#[test]
fn the_check_and_the_hooks_judge_it_on_top_of_the_remotes_branch() {
    let (world, github) = world_with_github();
    world.finished_delegate("one");
    world.push_as_colleague("main", "newer", "newer\n");
    world.config("[plugins.delegate]\ncheck = \"test ! -e newer -o ! -e one-new\"\n");
    world.pix(&["pr", "one"]).fails(1, "failed its check on top of origin/main, so it was not pushed");
    world.config("");
    let hook = world.write("project/.git/hooks/pre-push", "");
    world.write_executable(&hook, "#!/bin/sh\ngit diff --quiet HEAD && cat one-new >&2; exit 1\n");
    world
        .pix(&["pr", "one"])
        .fails(1, "the pre-push hook refused the work of general-one, so it was not pushed:\nnew");
    assert!(github.pulls().is_empty());
    fs::remove_file(hook).unwrap();
    world.pix(&["pr", "one"]).ok();
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
    world.discard(&["one"]);
}

#[test]
fn killed_between_the_push_and_the_opening_it_still_makes_one_pull_request() {
    let (world, github) = world_with_github();
    for (before, (label, has_opened)) in [("one", false), ("two", true)].into_iter().enumerate() {
        world.finished_delegate(label);
        github.stored().swallows_opening = Some(has_opened);
        let command = world.start(&["pr", label]);
        until("the opening", || github.count("swallowed") > before);
        command.signal(Signal::KILL);
        github.stored().swallows_opening = None;
        let pushed = world.git_on_remote(&["rev-parse", &format!("origin/pix/{label}")]);
        let delegation = world.json(&["pr", label]);
        assert_eq!(
            (&delegation["phase"], &delegation["pr"]["number"]),
            (&json!("in_review"), &json!(before + 1))
        );
        assert_eq!(github.pulls().len(), before + 1);
        assert_eq!(world.git_on_remote(&["rev-parse", &format!("origin/pix/{label}")]), pushed);
    }
    world.discard(&["one", "two"]);
}

#[test]
fn a_missing_command_login_or_network_is_named_and_nothing_is_pushed() {
    let (world, github) = world_with_github();
    world.finished_delegate("one");
    let with = |name: &str, value: &std::ffi::OsStr| {
        Running::start(world.command("pix").env(name, value).args(["pr", "one"]), b"").finish()
    };
    with("PATH", world.path_without_tmux(&["git"]).as_ref())
        .fails(1, "cannot run gh")
        .fails(1, "Install GitHub's command");
    with("GH_TOKEN", "".as_ref()).fails(1, "gh auth login --hostname github.localhost");
    with("GH_TOKEN", "wrong".as_ref()).fails(1, "401").fails(1, "gh auth login");
    for (file, said) in
        [("github.sock", "cannot reach github.localhost"), ("forge.git", "git cannot reach origin")]
    {
        fs::rename(world.home.join(file), world.home.join("away")).unwrap();
        world.pix(&["pr", "one"]).fails(1, said);
        fs::rename(world.home.join("away"), world.home.join(file)).unwrap();
    }
    world.config("[plugins.pr]\nforge = \"gitlab\"\n");
    world.pix(&["pr", "one"]).fails(1, "there is no forge `gitlab`").fails(1, "github, gitea");
    assert_eq!((world.git(&["ls-remote", "origin", "pix/one"]).as_str(), github.pulls().len()), ("", 0));
    world.config("");
    world.pix(&["pr", "one"]).ok();
    world.discard(&["one"]);
}

#[test]
fn a_plugin_adds_a_forge_and_a_forks_branch_goes_to_the_fork() {
    let (world, _) = world_with_github();
    world.finished_delegate("one");
    let fork = world.home.join("fork.git");
    world.git(&["init", "--bare", fork.to_str().unwrap()]);
    world.git(&["config", &format!("url.{}.insteadOf", fork.display()), "http://github.localhost/me/r"]);
    world.git(&["remote", "add", "mine", "http://github.localhost/me/r"]);
    world.git(&["config", "remote.pushDefault", "mine"]);
    world.plugin(
        "own",
        "pix.forge({ name = 'own', detect = function() return false end, find = function() end,
          get = function() return pix.store.get('pull') end,
          open = function(repo, new)
            local url = ('%s:%s into %s/%s:%s'):format(new.owner, new.branch, repo.owner, repo.name, new.into)
            pix.store.set('pull', { url = url, number = 1, state = 'open', head = '' })
            return pix.store.get('pull')
          end })",
    );
    world.config("[plugins.pr]\nforge = \"own\"\n");
    assert_eq!(world.pix(&["pr", "one"]).ok(), "me:pix/one into o/r:main");
    assert_eq!(
        ["origin", "mine"].map(|remote| world.git(&["ls-remote", remote, "pix/one"]).is_empty()),
        [true, false]
    );
    world.discard(&["one"]);
}
