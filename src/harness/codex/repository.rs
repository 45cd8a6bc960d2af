//! The repository that a Codex session works in. Its sandbox keeps all of that read-only by default, so pix lets it
//! commit in a worktree that pix has made.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::children::{self, Program};

/// The folder of pix's branches, under `refs` and under `logs`.
const BRANCHES: &str = "refs/heads/pix";

const PICKS: [&str; 2] = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];
/// git keeps one of these for as long as a pick is unfinished.
const UNDER_WAY: [&str; 4] = ["MERGE_MSG", "rebase-merge", "rebase-apply", "sequencer"];

async fn rev_parse(cwd: &Path, flags: &str) -> Vec<PathBuf> {
    let argv =
        ["git", "rev-parse", "--path-format=absolute"].into_iter().chain(flags.split(' ')).map(Into::into);
    let output =
        children::run(Program { argv: argv.collect(), cwd: Some(cwd.into()), ..Program::default() }).await;
    let said = output.ok().filter(|output| output.code == 0).map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&said).lines().map(Into::into).collect()
}

/// The folders whose trust holds for `cwd`: itself, its checkout, and the repository's main checkout.
pub async fn projects_of(cwd: &Path) -> Vec<PathBuf> {
    let mut folders = rev_parse(cwd, "--show-toplevel --git-common-dir").await;
    folders.last_mut().into_iter().for_each(|common| _ = common.pop());
    [vec![cwd.into()], folders].concat()
}

/// What `git add`, `commit`, `merge` and `rebase` write to. No mistake can then change the repository's hooks and
/// settings, another checkout, or a branch that is not pix's. Empty unless `cwd` is in such a worktree.
pub async fn folders_for_commits(cwd: &Path) -> Vec<PathBuf> {
    let said = rev_parse(cwd, "--git-dir --git-common-dir --symbolic-full-name HEAD").await;
    let [own, common, branch] = &said[..] else { return Vec::new() };
    // During a rebase, HEAD names no branch.
    let left =
        ["rebase-merge", "rebase-apply"].map(|folder| fs::read_to_string(own.join(folder).join("head-name")));
    let is_pixs = branch.starts_with(BRANCHES)
        || left.iter().flatten().any(|name| Path::new(name).starts_with(BRANCHES));
    if own == common || !is_pixs {
        return Vec::new();
    }
    // With that format, all refs are in one table.
    let refs = match common.join("reftable") {
        table if table.is_dir() => vec![table],
        _ => vec![common.join(BRANCHES), common.join("logs").join(BRANCHES)],
    };
    let others = [own.clone(), common.join("objects"), common.join("lfs"), common.join("rr-cache")];
    others.into_iter().filter(|folder| folder.is_dir()).chain(refs).collect()
}

/// Does what git cannot do inside the sandbox. Call it between runs.
pub fn tidy(folders: &[PathBuf]) {
    for folder in folders {
        // `git gc` removes the folders of packed branches.
        if folder.ends_with(BRANCHES) {
            let _ = fs::create_dir_all(folder);
        }
        // Deleting a ref takes a lock at the top of the repository. So a rebase that has ended leaves its last pick.
        if folder.join("commondir").exists() && !UNDER_WAY.iter().any(|sign| folder.join(sign).exists()) {
            PICKS.iter().for_each(|pick| _ = fs::remove_file(folder.join(pick)));
        }
    }
}
