//! The branch moves only to a commit that has passed. `tests/lua/delegate/queue_test.lua` has the queue's logic.

use super::*;

/// The check notes each run, with its folder.
fn with_check(line: &str) -> (World, PathBuf) {
    let (world, checkout) = repository();
    world.config(&format!(
        "[plugins.delegate]\nsetup = 'touch ignored'\ncheck = '''pwd >>~/runs; test -e ignored && {line}'''"
    ));
    world.write("runs", "");
    (world, checkout)
}

fn runs(world: &World) -> Vec<String> {
    fs::read_to_string(world.home.join("runs")).unwrap().lines().map(Into::into).collect()
}

#[test]
fn a_queue_lands_what_passes_together_and_names_the_rest() {
    let (world, checkout) = with_check("! { test -e one-new && ls three-new; }");
    let labels = ["one", "two", "three", "four"];
    let trees = labels.map(|label| world.finished_delegate(label));
    for (tree, content) in [(&trees[1], "two's\n"), (&trees[3], "four's\n")] {
        world.commit(tree, "sub/file", content);
    }
    let before = state_of(&world, &checkout);
    let dry = world.pix(&[&["merge", "--dry-run"], &labels[..]].concat());
    assert_has(&dry.fails(1, "2 of 4 could not be merged").stdout, "Would merge general-two into main");
    assert_eq!(state_of(&world, &checkout), before);

    let merged = world.pix(&[&["--json", "merge"], &labels[..]].concat());
    merged
        .fails(1, "general-three failed its check on top of main")
        .fails(1, "general-four conflicts with main");
    let listed: serde_json::Value = serde_json::from_str(&merged.stdout).unwrap();
    assert_eq!((&listed[1]["phase"], &listed[3]["conflicts"]), (&json!("landed"), &json!(["sub/file"])));
    assert_has(&text(&listed[2]["problem"]), "three-new");
    assert_on_main(&world, &["one-new", "two-new"], &["three-new", "four-new"]);
    assert!(runs(&world).iter().all(|folder| folder.contains("/merging/")));
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 3);

    world.pix(&["merge", "three", "--force"]).ok();
    assert_on_main(&world, &["three-new"], &[]);
}

#[test]
fn all_takes_this_repositorys_ready_work_and_checks_a_tree_once() {
    let (world, _) = with_check("true");
    assert_eq!(world.pix(&["merge", "--all"]).ok(), "No delegation of this repository is ready.");
    ["one", "two", "three"].iter().for_each(|label| drop(world.finished_delegate(label)));
    world.pix(&["delegations"]).ok();
    let elsewhere = sh(&world, &world.home, "git init -q other; cd other; pix merge --all");
    assert_has(&elsewhere, "No delegation");
    world.pix(&["merge", "--all", "--dry-run"]).ok();
    assert_eq!(world.column(&["merge", "--all"], "phase"), ["landed"; 3]);
    assert_eq!(runs(&world).len(), 1);
}

#[test]
fn a_commit_during_the_check_is_built_on_and_checked() {
    let commit = "cd ~/project; test -e mine || { touch mine; git add mine; git commit -qm mine; }";
    let (world, _) = with_check(&format!("{{ test ! -e mine || test ! -e bad-new; }} && {{ {commit}; }}"));
    world.finished_delegate("bad");
    world.pix(&["merge", "bad"]).fails(1, "failed its check");
    assert_on_main(&world, &["mine"], &["bad-new"]);
    assert_eq!(runs(&world).len(), 2);
}

#[test]
fn a_rounds_verdict_holds_only_for_the_files_that_it_saw() {
    let (world, _) = repository();
    let check = "echo >>~/runs; ! grep bad sub/file && ! ls wants-ignored || ls ignored";
    let count_after_merge = |label, edit: &str, code| {
        let tree = world.home.join(format!(".local/state/pix/worktrees/{label}/project"));
        world.write("runs", "");
        end_round(&world, label, 1, check);
        sh(&world, &tree, edit);
        assert_eq!(world.pix(&["merge", label]).code, Some(code), "{label}");
        runs(&world).len()
    };
    world.finished_delegate("same");
    assert_eq!(count_after_merge("same", "", 0), 1);
    world.finished_delegate("edited");
    assert_eq!(count_after_merge("edited", "echo bad >sub/file", 1), 2);
    sh(&world, &world.finished_delegate("helped"), "touch wants-ignored ignored");
    assert_eq!(count_after_merge("helped", "", 1), 2);
    sh(&world, &world.finished_delegate("hollow"), "mkdir empty");
    assert_eq!(count_after_merge("hollow", "", 0), 2);

    // Nor are files that go missing after the round its deletions.
    let tree = world.finished_delegate("lossy");
    fs::remove_file(tree.join(".gitignore")).unwrap();
    end_round(&world, "lossy", 1, "true");
    fs::remove_dir_all(tree.join("sub")).unwrap();
    assert_has(
        &world.pix(&["diff", "lossy", "--stat"]).stderr,
        "Missing, although it has not deleted that: sub/file",
    );
    end_round(&world, "lossy", 2, "true");
    world.pix(&["merge", "lossy"]).fails(1, "missing from its worktree: sub/file\n");
    sh(&world, &tree, "git restore sub");
    world.pix(&["merge", "lossy"]).ok();
    assert_on_main(&world, &["sub/file"], &[".gitignore"]);
}

#[test]
fn what_the_check_wrote_stays_out_even_if_it_was_committed() {
    let (world, _) = repository();
    let tree = world.finished_delegate("x");
    fs::write(tree.join("sub/new"), "").unwrap();
    end_round(
        &world,
        "x",
        1,
        "rm sub/new; echo log >check.log; echo more >>x-new; rm sub/file; echo snapshot >wanted",
    );
    let shown = world.pix(&["diff", "x", "--stat"]);
    assert_has(&shown.ok(), "3 files changed, 2 insertions(+)");
    assert_has(&shown.stderr, "check.log, sub/file, wanted, x-new");

    sh(&world, &tree, "git add check.log wanted; git commit -qm careless; touch -t 203001010000 wanted");
    let merged = world.pix(&["merge", "x"]).ok();
    assert_on_main(&world, &["sub/file", "sub/new", "wanted"], &["check.log"]);
    assert_eq!(world.git(&["show", "main:x-new"]), "new");
    assert_eq!(world.git(&["log", "--format=%s", "main", "--", "check.log"]), "");
    assert!(Path::new(merged.rsplit(' ').next().unwrap()).join("check.log").exists(), "{merged}");
}

#[test]
fn a_commit_that_it_took_in_and_the_user_has_removed_stays_out() {
    let (world, checkout) = repository();
    let tree = world.finished_delegate("x");
    world.commit(&checkout, "secret", "key\n");
    sh(&world, &tree, "git merge -q --no-edit main; git -C ~/project reset -q --hard HEAD~");
    end_round(&world, "x", 1, "true");
    world.pix(&["merge", "x"]).ok();
    assert_eq!(world.git(&["log", "--format=%s", "main", "--", "secret", "x-committed"]), "x-committed");
}

#[test]
fn a_branch_that_fails_by_itself_is_named() {
    let (world, _) = with_check("false");
    ["one", "two"].iter().for_each(|label| drop(world.finished_delegate(label)));
    world.pix(&["merge", "one", "two"]).fails(1, "main fails that check by itself");
}

#[test]
fn work_that_was_stopped_before_its_check_needs_force() {
    let (world, _) = repository();
    world.finished_delegate("half");
    let round =
        json!({ "number": 1, "ending": { "how": "answered", "at": "2020-01-01T00:00:00Z" }, "answer": {} });
    world.state_db().execute("INSERT INTO rounds VALUES ('half', 1, ?1)", [round.to_string()]).unwrap();
    world.state_db().execute("INSERT INTO checks VALUES ('half', 1, 0, 1, '')", []).unwrap();
    world.pix(&["merge", "half"]).fails(1, "before its check had passed");
    world.pix(&["merge", "half", "--force"]).ok();
    assert_on_main(&world, &["half-new"], &[]);
}

#[test]
fn a_merge_runs_the_projects_check_as_it_is_trusted_now_or_refuses() {
    let (world, _) = repository();
    ["x", "own", "forced"].iter().for_each(|label| drop(world.finished_delegate(label)));
    let set =
        |value| world.write("project/.pix/config.toml", &format!("[plugins.delegate]\ncheck = {value}"));
    set("'true'");
    world
        .pix(&["merge", "x"])
        .fails(1, "config.toml sets `check`, and is not trusted")
        .fails(1, "plugin trust");
    world.pix(&["plugin", "trust"]).ok();
    world.pix(&["merge", "x", "--dry-run"]).ok();
    set("exit 1");
    world.pix(&["merge", "x", "--dry-run"]).ok();
    world.pix(&["plugin", "trust"]).ok();
    world.pix(&["merge", "x"]).fails(1, "was not merged: ~/project/.pix/config.toml:2");
    end_round(&world, "own", 1, "true");
    world.pix(&["merge", "own"]).ok();
    world.pix(&["merge", "forced", "--force"]).ok();
    set("'exit 1'");
    world.pix(&["plugin", "trust"]).ok();
    world.pix(&["merge", "x"]).fails(1, "failed its check");
    assert_on_main(&world, &["own-new", "forced-new"], &["x-new"]);
}

#[test]
fn a_misspelt_check_holds_up_the_merge() {
    let (world, _) = repository();
    world.finished_delegate("x");
    world.config("[plugins.delegate]\nchekc = 'make'");
    world.pix(&["merge", "x"]).fails(1, "config.toml:2: `plugins.delegate.chekc` may be a misspelt");
    world.config("\n");
    world.write("project/.pix/config.toml", "[plugin.delegate]\ncheck = 'make'");
    world.pix(&["plugin", "trust"]).ok();
    world.pix(&["merge", "x"]).fails(1, ".pix/config.toml:2: `plugin.delegate.check` may be a misspelt");
    world.write("project/.pix/config.toml", "[plugins.delegate]\nsetup = 'true'");
    world.pix(&["plugin", "trust"]).ok();
    world.pix(&["merge", "x"]).ok();
}

#[test]
fn the_projects_check_holds_below_another_pix_folder_and_from_a_linked_worktree() {
    let (world, checkout) = repository();
    world.write("project/.pix/config.toml", "[plugins.delegate]\ncheck = 'exit 1'");
    let set_up = "pix plugin trust; git add .; git commit -qm settings; mkdir -p sub/.pix/plugins
        git worktree add -q ../linked";
    sh(&world, &checkout, set_up);
    world.finished_delegate("x");
    world.config("[plugins.delegate]\ncheck = 'true'");
    world.write("project/docs/.pix/config.toml", "");
    for (top, inner) in [
        ("project", "project/sub"),
        ("project", "project/docs"),
        ("linked", "linked"),
        ("removed", "removed/sub"),
    ] {
        let sql = "UPDATE delegations SET details =
            json_set(details, '$.worktree.repository', ?1, '$.worktree.folder', ?2, '$.worktree.git_dir', ?3)";
        let folders = [top, inner, "project/.git"].map(|path| world.home.join(path).display().to_string());
        world.state_db().execute(sql, folders).unwrap();
        world.pix(&["merge", "x"]).fails(1, "failed its check");
    }
}

#[test]
fn a_check_gets_a_folder_that_git_never_had_and_no_stand_in_for_a_lost_one() {
    let (world, checkout) = repository();
    for (label, folder) in [("fresh", "build"), ("lost", "sub")] {
        let cwd = world.finished_delegate(label).join(folder);
        let assignment = json!({ "agent": "general", "cwd": cwd, "check": { "command": "test -e ../sub" } });
        let sql =
            "UPDATE delegations SET details = json_set(details, '$.assignment', json(?1)) WHERE id = ?2";
        world.state_db().execute(sql, [&assignment.to_string(), label]).unwrap();
    }
    world.pix(&["merge", "fresh"]).ok();
    sh(&world, &checkout, "git mv sub moved; git commit -qm moved");
    world.pix(&["merge", "lost"]).fails(1, "lack its folder, sub");
}

#[test]
fn a_mistake_in_a_projects_settings_is_reported_with_its_line() {
    let (world, _) = repository();
    world.write("project/.pix/config.toml", "[plugins.delegate]\nchekc = 'make'\n[plugins.delegat]\n");
    world.pix(&["plugin", "trust"]).ok();
    let warnings = world.pix(&["delegations"]).stderr;
    assert_has(&warnings, ".pix/config.toml:2: unknown key `plugins.delegate.chekc`\nDid you mean `check`?");
    assert_eq!(warnings.matches(".pix/config.toml:3: there is no plugin").count(), 1, "{warnings}");
    assert_eq!(warnings.matches("config.toml").count(), 2, "{warnings}");
    world.write("project/.pix/config.toml", "\n[plugins.delegate]\ncheck = ['make']\n");
    assert_has(&world.pix(&["delegations"]).stderr, ".pix/config.toml:2");
}
