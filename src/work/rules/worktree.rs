//! A delegation's worktree, what that holds, and where it has gone.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::json;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Worktree {
    pub path: PathBuf,
    /// The one that pix made. The delegate may have moved to another.
    pub branch: String,
    /// The commit that it started from.
    pub base: String,
    /// The branch that it is merged into.
    pub target: Option<String>,
    /// The ref that follows its target on the remote, if it goes there by pull request.
    pub upstream: Option<String>,
    /// The delegation whose work it started from.
    pub on_top_of: Option<String>,
    /// The checkout that it was made from.
    pub repository: PathBuf,
    /// The repository itself, which stays if that checkout is removed.
    pub git_dir: Option<PathBuf>,
    /// Where in that checkout the task was given.
    pub folder: Option<PathBuf>,
    /// The ref under which its work was saved when it was removed.
    pub kept: Option<String>,
    /// The folder to which its ignored files were copied then.
    pub kept_files: Option<PathBuf>,
    /// What `kept` is compared with.
    pub origin: Option<String>,
    /// The refs from before it was made again, the latest first.
    #[serde(deserialize_with = "json::list")]
    pub earlier_kept: Vec<String>,
    /// How many landings there were when it was made.
    pub earlier_landings: usize,
    pub lacks_setup: bool,
    /// It is out of use. This is stored before the first of its files is deleted.
    pub removed: bool,
    /// Its folder or its branch may still be there.
    pub has_remains: bool,
}

/// What its worktree held when git was last asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub text: String,
    pub branch: Option<String>,
    /// None if git could not tell.
    pub files: Option<Vec<String>>,
    pub is_empty: bool,
    /// Its work as a git tree.
    pub content: Option<String>,
    /// While git's status gives the same one, the rest still holds.
    pub fingerprint: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub into: String,
    /// The branch's new tip.
    pub commit: String,
    /// The one that brought this work. Others of its batch may have landed after it.
    #[serde(default)]
    pub own_commit: Option<String>,
    /// The git tree of the worktree as it was merged.
    pub content: String,
    /// The delegate had left something uncommitted.
    pub committed: bool,
    /// The branch had all of it already.
    pub was_empty: bool,
    /// The branch got copies of its commits, because it lacked what they were made on.
    #[serde(default)]
    pub was_copied: bool,
    /// Some of the files that `setup` or the check had made or changed.
    #[serde(default, deserialize_with = "json::list")]
    pub left_out: Vec<String>,
}

/// The work of the rounds up to `round` has reached a branch, or was thrown away.
#[derive(Clone, Debug, PartialEq)]
pub struct Landing {
    pub round: u32,
    pub at: Timestamp,
    pub is_discarded: bool,
    /// None if it was discarded, or a person merged it with git.
    pub merged: Option<Merged>,
}
