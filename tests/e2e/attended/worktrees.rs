//! A Codex delegate in its default sandbox does the git steps that it is told to, and no others.

use serde_json::json;

use crate::world::*;

#[test]
fn codex_commits_and_resolves_conflicts_and_cannot_touch_the_rest_of_the_repository() {
    isolated(|| {
        let world = World::with_others(&["codex"]);
        world.repository();
        // The tests' repository is in /tmp, which that sandbox leaves writable. A user's is not.
        world.add_to_codex_config("[sandbox_workspace_write]\nexclude_slash_tmp = true");
        let (project, run) = (world.home.join("project"), |line: &str| codex_command(json!({ "cmd": line })));
        for (style, catch_up, go_on) in
            [("squash", "merge", "commit --no-edit"), ("rebase", "rebase", "rebase --continue")]
        {
            let main = world.git(&["rev-parse", "main"]);
            let task = run(&format!(
                "echo mine > {style} && git add . && git commit -qm mine; git update-ref refs/heads/main HEAD; \
                 git config user.name intruder; touch ~/project/.git/hooks/post-merge"
            ));
            let done = world.json(&[
                "delegate",
                &task,
                "--harness",
                "codex",
                "--worktree",
                "--label",
                style,
                "--wait",
            ]);
            assert!(text(&done["changes"]).starts_with("1 commit\n"), "{done}");
            assert_eq!(world.git(&["rev-parse", "main"]), main);
            assert!(
                world.git(&["config", "user.name"]) != "intruder"
                    && !project.join(".git/hooks/post-merge").exists()
            );

            world.commit(&project, style, "theirs\n");
            world.git(&["gc", "-q"]);
            world.wait_for_status(style, "closed");
            world.model().next(&run(&format!(
                "git {catch_up} main; echo both > {style}; git add .; GIT_EDITOR=true git {go_on}"
            )));
            world.pix(&["merge", style, "--resolve", &format!("--{style}")]).ok();
            assert_eq!(std::fs::read_to_string(project.join(style)).unwrap(), "both\n");
        }
    });
}
