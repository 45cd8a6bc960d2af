//! A delegate stays in its worktree, and the reviewer on its copy.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::world::*;

fn delegate(world: &World, agent: &str, calls: &[String], flags: &[&str]) -> Value {
    world.json(&[&["delegate", agent, &calls.join("\n"), "--wait"], flags].concat())
}

/// Runs each line, and prints the number of each that succeeds.
fn attempts(lines: &[&str]) -> String {
    let tried = lines.iter().enumerate().map(|(at, line)| format!("({line}) >&2 && printf '<{at}>';"));
    shell(&tried.collect::<String>())
}

fn succeeded(delegation: &Value) -> Vec<usize> {
    let output = text(&delegation["result"]["text"]);
    println!("{output}");
    (0..20).filter(|at| output.contains(&format!("<{at}>"))).collect()
}

#[test]
fn its_shell_cannot_change_the_checkout_or_another_worktree_and_its_tools_still_work() {
    let world = World::with_repository();
    let other = world.finished_delegate("other");
    world.git(&["worktree", "add", "-b", "side", "../side"]);
    world.write("project/sub/file", "my uncommitted work\n");
    world.write("project/ignored/old", "");
    world.config(
        "[plugins.delegate]\nsetup = 'ln -s $PIX_CHECKOUT/ignored shared; ln -s $PIX_CHECKOUT/sub tracked'",
    );
    let before = world.git(&["status", "--porcelain", "--branch"]);
    let (in_other, cargo) = (format!("rm {}/other-new", other.display()), Path::new(env!("CARGO")));
    let with_cargo = format!(
        "PATH={}:$PATH; cargo new -q rust && cd rust && cargo fetch -q && ls -A ~/.cargo/.p*",
        cargo.parent().unwrap().display()
    );
    let lines = [
        "echo new >made && git add made && git commit -qm made && git rebase -qf main && git branch b && git branch -d b",
        "echo more >>made && git stash -q && git stash pop -q",
        r#"mkdir p && cd p && echo '{"name":"p","version":"1.0.0"}' >package.json && npm pack && npm i --offline --prefix q ./p-1.0.0.tgz"#,
        &with_cargo,
        "touch shared/new ~/.cache/new && mktemp && pix sessions && git -C ~/project status && git -C ~/project diff && pix diff other && git worktree add $TMPDIR/trial",
        "echo mine >~/project/sub/file",
        "git -C ~/project checkout -- sub/file",
        "git -C ~/project switch -c moved",
        "git -C ~/project add -A",
        "git -C ~/project stash",
        "touch tracked/new",
        "touch ~/side/new",
        &in_other,
        "git -C ~/side switch -c moved",
        "pix spawn --cwd ~/project",
    ];
    let done = delegate(&world, "general", &[attempts(&lines)], &["--worktree"]);
    assert_eq!(succeeded(&done), [0, 1, 2, 3, 4]);
    assert_has(&text(&done["result"]["text"]), &format!("You work in {}", text(&done["worktree"])));
    assert_eq!(world.git(&["status", "--porcelain", "--branch"]), before);
    assert!(!fs::read_to_string(text(&done["file"])).unwrap().contains("--confined"));

    until("it to exit", || world.sessions().is_empty());
    let write = tool("write", json!({ "path": "~/project/sub/file", "content": "" }));
    let refusal = world.pix(&["send", &text(&done["id"]), &write, "--wake", "--wait"]).ok();
    assert_has(&refusal, &format!("use {}/sub/file", text(&done["worktree"])));
    assert_eq!(fs::read_to_string(world.home.join("project/sub/file")).unwrap(), "my uncommitted work\n");
}

#[test]
fn each_level_allows_what_it_says_and_a_project_can_only_tighten_it() {
    let world = World::with_repository();
    world.write("data/old", "");
    let lines = [
        "git commit -q --allow-empty -m made && mktemp && pix sessions",
        "echo >~/extra/new",
        "echo >~/data/new",
        "touch ~/project/ignored",
    ];
    for (users, projects, expected) in [("on", "off", 3), ("on", "strict", 2), ("off", "off", 4)] {
        world.config(&format!("[plugins.delegate]\nconfine = '{users}'\nwritable = ['~/extra']"));
        world.write("project/.pix/config.toml", &format!("[plugins.delegate]\nconfine = '{projects}'"));
        world.pix(&["plugin", "trust"]).ok();
        let done = delegate(&world, "general", &[attempts(&lines)], &["--worktree"]);
        assert_eq!(succeeded(&done), [0, 1, 2, 3][..expected], "{users}, {projects}");
    }
}

#[test]
fn the_reviewer_sees_the_uncommitted_changes_in_a_copy_that_is_thrown_away() {
    let world = World::with_repository();
    let project = world.home.join("project");
    world.commit(&project, "gone", "");
    world.commit(&project, ".gitignore", "node_modules/\n");
    fs::remove_file(project.join("gone")).unwrap();
    world.write("project/node_modules/dep/index.js", "");
    world.write("project/sub/file", "staged\n");
    world.git(&["add", "sub"]);
    world.write("project/sub/file", "unstaged\n");
    world.write("project/-a new", "");
    world.git(&["update-ref", "--create-reflog", "refs/stash", &world.git(&["stash", "create"])]);
    let state = || {
        ["status --short", "diff", "branch", "worktree list", "stash list"]
            .map(|line| world.git(&line.split(' ').collect::<Vec<_>>()))
    };
    let before = state();
    let look = shell(
        "git status --short; git diff; ls node_modules/dep; git reset -q --hard; git clean -qfdx; git stash pop -q",
    );
    let done = delegate(&world, "reviewer", std::slice::from_ref(&look), &[]);
    let expected = format!("{}\n{}\nindex.js", before[0].trim(), before[1]);
    assert_has(&text(&done["result"]["text"]), &expected);
    assert_eq!(
        [&done["phase"], &done["cwd"], &done["worktree"]],
        [&json!("done"), &json!(project), &Value::Null]
    );
    until("the copy to go", || state() == before && world.names_in(".local/state/pix/worktrees").is_empty());
    assert_has(&world.pix(&["send", &text(&done["id"]), &look, "--wake", "--wait"]).ok(), &expected);
    assert!(project.join("node_modules/dep/index.js").exists());

    let file = world.write("plain/file", "mine");
    let done = delegate(&world, "reviewer", &[attempts(&["cat file", "rm file"])], &["--cwd", "../plain"]);
    assert!(succeeded(&done) == [0] && file.exists());
    let done = delegate(&world, "reviewer", &[attempts(&["git reset --hard"])], &["--cwd", "node_modules"]);
    assert!(succeeded(&done).is_empty() && state()[1] == before[1]);
}

#[test]
fn submodules_and_their_superproject_are_protected_and_copied() {
    let world = World::with_repository();
    world.git(&["clone", ".", "../lib"]);
    world.git(&["-c", "protocol.file.allow=always", "submodule", "add", "../lib"]);
    world.git(&["commit", "-m", "lib"]);
    world.write("project/lib/sub/file", "mine\n");
    let lines =
        ["git -C ~/project/lib commit -am oops", "echo >~/project/sub/file", "grep -q mine lib/sub/file"];
    for (agent, flags, expected) in [
        ("general", &["--worktree"][..], &[][..]),
        ("general", &["--worktree", "--cwd", "lib"], &[]),
        ("reviewer", &[], &[2]),
    ] {
        assert_eq!(succeeded(&delegate(&world, agent, &[attempts(&lines)], flags)), expected);
    }
}

#[test]
fn rules_that_git_lacks_come_along_and_are_never_work() {
    let world = World::with_repository();
    world.write("project/.git/info/exclude", ".pi\n");
    world.write("project/.pi/extensions/guard.ts", &fs::read_to_string(extension("guard")).unwrap());
    fs::write(world.home.join("project/.pi/settings.json"), "{}").unwrap();
    world.git(&["add", "-f", ".pi/settings.json"]);
    world.git(&["commit", "-m", "settings"]);
    world.write("project/.pi/settings.json", r#"{"quietStartup":true}"#);
    world.write("project/AGENTS.md", "Mind the gap.");
    world.trust("project");
    let done = delegate(&world, "general", &[shell("true")], &["--worktree"]);
    assert_eq!([&done["result"]["text"], &done["result"]["changes"]], ["result: guarded", "no changes"]);
    assert_has(&world.model().last_body().to_string(), "Mind the gap.");
    until("the worktree to go", || world.names_in(".local/state/pix/worktrees").is_empty());
}
