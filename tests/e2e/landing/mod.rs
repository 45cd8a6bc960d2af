//! Diff, merge and discard with real git. The test plays a delegate that has finished.

mod checkout;
mod checks;
mod contents;
mod faults;
mod hooks;
mod removal;
mod settings;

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

/// Runs shell lines that must all succeed.
#[track_caller]
fn sh(world: &World, folder: &Path, lines: &str) -> String {
    Running::start(world.command("sh").current_dir(folder).args(["-ec", lines]), b"").finish().ok()
}

fn files_on(world: &World, commit: &str) -> Vec<String> {
    world.git(&["ls-tree", "-r", "--name-only", commit]).lines().map(Into::into).collect()
}

#[track_caller]
fn assert_on_main(world: &World, present: &[&str], absent: &[&str]) {
    let files = files_on(world, "main");
    let has = |file: &&str| files.iter().any(|name| name == file);
    assert!(present.iter().all(has) && !absent.iter().any(has), "main has {files:?}");
}

fn hook(world: &World, path: &str, lines: &str) {
    world.write_executable(&world.write(&format!("project/{path}"), ""), &format!("#!/bin/sh\n{lines}\n"));
}

/// Runs pix with a git that first runs these shell lines, whenever that pix itself starts one. They have `$real`.
fn with_git_shim(world: &World, lines: &str, args: &[&str]) -> Outcome {
    let real = sh(world, &world.home, "command -v git");
    let shim = format!(
        "#!/bin/sh\nreal={real}\nif [ $PPID = \"$PIX_PID\" ]; then\n{lines}\nfi\nexec $real \"$@\"\n"
    );
    // The runner may be using the last one.
    world.write_executable(&world.write("shim/draft", ""), &shim);
    fs::rename(world.home.join("shim/draft"), world.home.join("shim/git")).unwrap();
    let start = r#"PATH=~/shim:$PATH PIX_PID=$$ exec pix "$@""#;
    Running::start(world.command("sh").args(["-c", start, "sh"]).args(args), b"").finish()
}

/// Gives it a round that has just ended, and waits for the runner to check that.
fn end_round(world: &World, label: &str, number: u32, check: &str) {
    let tree = world.home.join(format!(".local/state/pix/worktrees/{label}/project"));
    let round = json!({ "number": number, "ending": { "how": "answered", "at": "2020-01-01T00:00:00Z" } });
    let assignment = json!({ "agent": "general", "cwd": tree, "check": { "command": check } });
    let sql = "BEGIN; INSERT INTO rounds VALUES ('LABEL', NUMBER, ROUND);
        UPDATE delegations SET is_active = 1, details = json_set(details, '$.assignment', json(ASSIGNMENT), '$.last_round', NUMBER)
        WHERE id = 'LABEL'; COMMIT";
    let quoted = |value: serde_json::Value| format!("'{value}'");
    let sql = sql.replace("LABEL", label).replace("NUMBER", &number.to_string());
    world
        .state_db()
        .execute_batch(&sql.replace("ROUND", &quoted(round)).replace("ASSIGNMENT", &quoted(assignment)))
        .unwrap();
    world.eval(&format!("pix.delegations.catch_up('{label}') pix.delegations.wait('{label}')"));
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
    assert_eq!(world.pix(&["merge", "plain"]).ok(), "general-plain was merged into main already.");
    world.pix(&["discard", "plain"]).fails(1, "was merged into main");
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
    world.pix(&["merge", "one"]).fails(1, "would overwrite your uncommitted").fails(1, "sub/file");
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
