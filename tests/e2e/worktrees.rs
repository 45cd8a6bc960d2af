//! Delegates in worktrees, from the set-up to the merge.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::world::*;

fn delegate(world: &World, task: &str, flags: &[&str]) -> Outcome {
    world.pix(&[&["--json", "delegate", task, "--worktree", "--wait"], flags].concat())
}

#[test]
fn a_delegate_is_woken_after_its_worktree_has_gone_and_resolves_its_own_conflict() {
    let world = World::with_repository();
    world.git(&["branch", "pix"]);
    // Its unchanged worktree may be gone before the command reports on it.
    let tree = text(&delegate(&world, &shell("pwd"), &["--label", "db"]).json()["result"]["text"]);
    let tree = tree.trim().strip_prefix("result: ").unwrap();
    assert_has(tree, "/worktrees/");
    until("its spent worktree to go", || world.json(&["delegations", "db"])["worktree"].is_null());
    let work = shell("git switch -qc feature; echo theirs >sub/file; git commit -qam work");
    world.pix(&["send", "db", &work, "--wake", "--wait"]).ok();
    let status = world.json(&["delegations", "db"]);
    assert_eq!((&status["branch"], &status["files"]), (&json!("feature"), &json!(["sub/file"])));
    assert_eq!(status["result"]["changes"], "no changes");
    assert!(status["cost"].as_f64() > status["result"]["cost"].as_f64());

    world.write("project/sub/file", "ours\n");
    world.git(&["commit", "-am", "meanwhile"]);
    // The merge is interrupted and run again, and main moves once more while the delegate resolves.
    let outrun = "git merge main; echo first >sub/file; git commit -qam first; cd ~/project; echo later >sub/file; git commit -qam later";
    world.model().next(&format!("@stall resolving\n{}", shell(outrun)));
    let interrupted = world.start(&["merge", "db", "--resolve"]);
    world.model().wait_for_stall("resolving");
    interrupted.signal(rustix::process::Signal::INT);
    assert_eq!(interrupted.finish().code, Some(130));
    world.model().next(&shell("git merge main; echo both >sub/file; git add sub/file"));
    let again = world.start(&["merge", "db", "--resolve"]);
    world.model().release("resolving");
    again.finish().ok();
    assert_eq!(fs::read_to_string(world.home.join("project/sub/file")).unwrap(), "both\n");
    assert!(!Path::new(tree).exists() && world.windows().is_empty());
    assert_eq!(delegate(&world, "the same script again", &["--label", "db"]).json()["name"], "general-db-2");
    assert_eq!(world.json(&["delegations", "db"])["name"], "general-db-2");
}

#[test]
fn discarded_work_stays_for_its_time_although_its_delegate_was_woken() {
    let world = World::with_repository();
    delegate(&world, &shell("touch new"), &["--label", "twice"]).ok();
    world.pix(&["discard", "twice", "--force"]).ok();
    let kept = world.git(&["for-each-ref", "refs/pix/kept"]);
    assert_has(&kept, "twice");
    world.pix(&["send", "twice", "hello", "--wake", "--wait"]).ok();
    world.pix(&["delegation_close", "twice"]).ok();
    until("it to exit", || world.sessions().is_empty());
    assert_eq!(world.json(&["gc", "--older-than", "0s"])["delegations"], 0);
    assert_eq!(world.git(&["for-each-ref", "refs/pix/kept"]), kept);
}

#[test]
fn a_resolution_is_checked_and_its_markers_are_not_merged() {
    let world = World::with_repository();
    let task = shell("echo good >sub/file");
    delegate(&world, &task, &["--label", "one", "--check", "! grep bad sub/file"]).ok();
    until("it to exit", || world.sessions().is_empty());
    world.write("project/sub/file", "ours\n");
    world.git(&["commit", "-am", "meanwhile"]);
    world.model().next("@say I would rather not");
    world.pix(&["merge", "one", "--resolve"]).fails(1, "said: I would rather not");
    world.model().next(&shell("git commit -qam mine; git merge main; git commit -qam merged"));
    world.pix(&["merge", "one", "--resolve"]).fails(1, "conflict markers").fails(1, "sub/file");

    world.write("project/sub/file", "ours again\n");
    world.git(&["commit", "-am", "later"]);
    world.model().next(&shell("git merge main; echo bad >sub/file; git commit -qam merged"));
    world.pix(&["merge", "one", "--resolve"]).fails(1, "failed its check");
    world.pix(&["merge", "one"]).fails(1, "failed its check");
    assert_eq!(world.git(&["show", "main:sub/file"]), "ours again");
}

#[test]
fn the_projects_check_holds_and_work_that_only_fails_together_is_resolved_without_the_setups_files() {
    let world = World::with_repository();
    world.write("project/.git/info/exclude", ".pix\n.worktreeinclude\n");
    world.write("project/.worktreeinclude", "ignored\n");
    world.write("project/ignored", "KEY=1\n");
    let settings =
        "[plugins.delegate]\nsetup = 'ln -s /nowhere link'\ncheck = 'test -L link && sh -c \"$(cat uses*)\"'";
    world.write("project/.pix/config.toml", settings);
    world.pix(&["plugin", "trust"]).ok();
    let rename = format!("{}\n@say It is called new now.", shell("git mv file new; echo true >../uses"));
    assert_eq!(
        delegate(&world, &rename, &["--label", "rename", "--cwd", "sub"]).json()["check"]["passed"],
        true
    );
    let careless = shell("echo cat sub/file >uses-file; echo >.gitignore; git add -A; git commit -qm use");
    let branch = text(&delegate(&world, &careless, &["--label", "use"]).json()["branch"]);
    delegate(&world, &shell("touch stacked"), &["--base", &branch]).ok();

    world.model().next(&shell("git merge --no-edit main; echo cat sub/new >uses-file; git commit -qam mend"));
    assert_has(&world.pix(&["merge", "--all", "--resolve"]).ok(), "left out, in: ignored, link.");
    let asked = world.model().last_body().to_string();
    for part in
        ["fails the check", "sub/file: No such file", "Its task was: @tool bash", "It is called new now."]
    {
        assert_has(&asked, part);
    }
    assert_eq!(world.git(&["show", "main:uses-file", "main:stacked"]), "cat sub/new");
    assert_eq!(world.git(&["log", "--format=%s", "main", "--", "link", "ignored"]), "");
    assert_has(&world.git(&["log", "--format=%s", "--first-parent", "main"]), "git mv file new");
}

#[test]
fn a_failed_check_goes_back_to_the_delegate_until_it_passes_or_has_no_retry_left() {
    let world = World::with_repository();
    world.git(&["commit", "--allow-empty", "-m", "later"]);
    let check = "echo run >>$HOME/runs; ls fixed";
    world.model().next("@say done, I think");
    world.model().next(&shell("touch fixed"));
    let result = delegate(&world, "Fix it", &["--check", check, "--base", "main~1", "--label", "old"]).json()
        ["result"]
        .take();
    assert_eq!(
        (&result["status"], &result["check"]),
        (&json!("done"), &json!({ "passed": true, "output": "fixed\n" }))
    );

    let failed =
        delegate(&world, &shell("touch wrong"), &["--check", check, "--retries", "1", "--label", "bad"]);
    let result = &serde_json::from_str::<Value>(&failed.fails(1, "Check: failed").stdout).unwrap()["result"];
    assert_eq!((&result["status"], &result["check"]["passed"]), (&json!("failed"), &json!(false)));
    assert_eq!(fs::read_to_string(world.home.join("runs")).unwrap().lines().count(), 4);
    // Work that starts from an earlier commit is merged into the current branch.
    assert_has(&world.pix(&["merge", "old"]).ok(), "into main,");
}

#[test]
fn a_worktree_gets_its_ignored_files_and_a_trusted_projects_setup() {
    let world = World::with_repository();
    world.write("project/.git/info/exclude", ".env\nmodules/\n.pix\n.worktreeinclude\n");
    for file in [".env", "modules/-a b/c", "ignored", "untracked"] {
        world.write(&format!("project/{file}"), "x");
    }
    world.write("project/.worktreeinclude", "\u{feff}.env \r\n# and\r\nmodules/\r\nuntracked\r\n");
    let settings = "[plugins.delegate]\nsetup = 'echo installing; touch ignored'\nmax_running = 99\n";
    world.write("project/.pix/config.toml", settings);
    let listing = shell("ls -d .env modules/*/* ignored untracked 2>/dev/null; true");
    let untrusted = delegate(&world, &listing, &[]);
    assert_eq!(text(&untrusted.json()["result"]["text"]).trim(), "result: .env\nmodules/-a b/c");
    assert_eq!(untrusted.stderr.matches("pix plugin trust").count(), 1, "{}", untrusted.stderr);

    world.pix(&["plugin", "trust"]).ok();
    let mut elsewhere = world.command("pix");
    elsewhere.current_dir(&world.home).args([
        "delegate",
        &listing,
        "--worktree",
        "--wait",
        "--cwd",
        "project",
    ]);
    let trusted = Running::start(&mut elsewhere, b"").finish();
    assert_has(&trusted.ok(), "ignored");
    assert_has(&trusted.stderr, "\ninstalling\n");
    assert_has(&trusted.stderr, "a project cannot set `plugins.delegate.max_running`");

    let kept =
        delegate(&world, &shell("touch new; git add new; git commit -qm new"), &["--label", "kept"]).json();
    until("it to exit", || world.sessions().is_empty());
    fs::remove_dir_all(text(&kept["worktree"])).unwrap();
    world.pix(&["diff", "kept"]).ok();
    assert_has(&world.pix(&["send", "kept", &listing, "--wake", "--wait"]).ok(), ".env");
    world.pix(&["discard", "kept", "--force"]).ok();

    let before = world.git(&["worktree", "list"]);
    world.write("project/.pix/config.toml", "[plugins.delegate]\nsetup = 'echo no network; exit 7'");
    world.pix(&["plugin", "trust"]).ok();
    delegate(&world, "a task", &[]).fails(1, "setup failed with exit code 7").fails(1, "no network");
    world.write_executable(
        &world.home.join("project/.git/hooks/post-checkout"),
        "#!/bin/sh\ntouch log; exit 1",
    );
    delegate(&world, "a task", &[]).fails(1, "post-checkout hook failed");
    assert_eq!(world.git(&["worktree", "list"]), before);
    assert_eq!(world.git(&["branch", "--list", "pix/*"]).lines().count(), 2);
}

#[test]
fn a_delegate_that_a_hook_starts_in_a_linked_checkout_commits_to_its_own_branch() {
    let world = World::with_repository();
    world.git(&["worktree", "add", "-b", "side", "../side"]);
    let task = shell("touch new; git add new; git commit -qm theirs");
    let hook = format!("#!/bin/sh\nrm \"$0\"\npix delegate '{task}' --worktree --wait --label hooked\n");
    world.write_executable(&world.home.join("project/.git/hooks/post-commit"), &hook);
    world.git(&["-C", "../side", "commit", "--allow-empty", "-m", "mine"]);
    assert_eq!(world.git(&["log", "-1", "--format=%s", "side"]), "mine");
    world.git(&["worktree", "remove", "../side"]);
    assert_has(&world.pix(&["merge", "hooked"]).ok(), "into side");
    assert_eq!(world.git(&["log", "-2", "--format=%s", "side"]), "theirs\nmine");
}

#[test]
fn a_delegate_that_exits_during_its_merge_leaves_the_worktree_to_the_merge() {
    let world = World::with_repository();
    world.agent("stayer.md", "---\nauto-exit: false\n---\n");
    let task = shell("touch new; git add new; git commit -qm theirs");
    world.pix(&["delegate", "stayer", &task, "--worktree", "--wait", "--label", "late"]).ok();
    let hook = "#!/bin/sh\npix stop stayer-late\n";
    world.write_executable(&world.home.join("project/.git/hooks/post-merge"), hook);
    let merged = world.json(&["merge", "late"]);
    assert!(merged["worktree"].is_null() && merged["problem"].is_null(), "{merged}");
    assert_eq!(world.git(&["log", "-1", "--format=%s", &text(&merged["kept"])]), "theirs");
}

#[test]
fn a_model_lands_only_its_own_delegates_and_only_if_it_can_write() {
    let world = World::with_repository();
    delegate(&world, &shell("touch others"), &["--label", "others"]).ok();
    let _parent = world.rpc("parent", &[]);
    let arguments = json!({ "task": shell("touch own"), "label": "own", "worktree": true, "wait": true });
    world.ask("parent", &tool("delegate", arguments));
    let checked = tool("delegate", json!({ "task": "a task", "check": "touch never" }));
    assert_has(&world.ask("parent", &checked), "only a person or a script");
    let work = |action: &str, id: &Value| {
        world.ask("parent", &tool("delegation_work", json!({ "action": action, "id": id })))
    };
    assert_has(
        &work("discard", &world.json(&["delegations", "others"])["id"]),
        "not this session's delegate",
    );
    assert_has(&work("diff", &json!("own")), "b/own");
    assert_has(&work("merge", &json!("own")), "Merged general-own");

    let _reader = world.rpc("reader", &["--exclude-tools", "edit,write"]);
    world.ask("reader", "hello");
    let tools = world.model().last_body()["tools"].to_string();
    assert!(
        tools.contains("delegation_close")
            && !tools.contains("delegation_work")
            && !tools.contains("retries")
    );
}

#[test]
fn a_spawned_worktree_starts_from_its_base_and_is_merged_there() {
    let world = World::with_repository();
    world.git(&["branch", "release"]);
    world.git(&["commit", "--allow-empty", "-m", "later"]);
    world.pix(&["spawn", "--name", "fix it", "--worktree", "--base", "release"]).ok();
    world.ask("fix it", &shell("touch fix"));
    assert_has(&world.pix(&["merge", "fix it"]).ok(), "into release");
    assert_eq!(world.git(&["log", "--format=%s", "release"]), "Change fix\nfirst");
    assert_eq!(world.sessions().len(), 0);

    let project =
        world.pix(&["send", "fix it", &shell("touch more; printf %s $PIX_PROJECT"), "--wake", "--wait"]);
    assert_eq!(project.ok(), format!("result: {}/project", world.home.display()));
    let advice = world.pix(&["discard", "fix it", "--force"]).ok();
    world.git(&advice.split_once("  git ").unwrap().1.split(' ').collect::<Vec<_>>());
}

#[test]
fn a_lone_argument_is_an_agent_or_the_task() {
    let world = World::new();
    world.model();
    world.agent("quick.md", "---\nmodel: messages\n---\n");
    let asked =
        |args: &[&str]| world.pix_with_input(&[&["--json", "delegate", "--wait"], args].concat(), b"piped");
    let quick = asked(&["quick"]).json();
    assert_eq!(
        (&quick["model"], &quick["result"]["text"]),
        (&json!("scripted/messages"), &json!("echo: piped"))
    );
    assert!(text(&quick["name"]).ends_with(&text(&quick["short_id"])));
    assert_eq!(asked(&["Review this", "-"]).json()["result"]["text"], "echo: Review this\n\npiped");
    asked(&["genral"]).fails(2, "general");
}
