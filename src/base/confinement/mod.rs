//! Where a program may write, and having the system hold it to that. It stops mistakes, and not an attacker.
//!
//! Each shell command runs through `pix --confined`, so Pi and its host stay unconfined. Claude Code's own sandbox is
//! not switched on for this, because it cuts the network off, and on Linux adds files on which `git add -A` fails.

#[cfg(target_os = "linux")]
mod landlock;
mod rules;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use self::landlock::{MECHANISM, check_support, confine};
pub use self::rules::{Confinement, VARIABLE};
#[cfg(not(target_os = "linux"))]
pub use self::seatbelt::{MECHANISM, check_support, confine};
use super::error::{Error, Result};

/// Set in a program that the system confines. All that it starts is confined too.
pub const INSIDE_VARIABLE: &str = "PIX_IS_CONFINED";
/// `pix --confined [SHELL] LINE` runs a shell line under `VARIABLE`.
pub const FLAG: &str = "--confined";

/// Whether a shell can be confined like this, and still use git.
pub fn check(confinement: &Confinement) -> Result<()> {
    // git makes its locks directly in that folder.
    let is_split = |folder: &&PathBuf| confinement.allows(folder) && !confinement.allows_all_of(folder);
    match confinement.git_dir.as_ref().filter(is_split).filter(|_| cfg!(target_os = "linux")) {
        Some(folder) => Err(Error::failed(format!(
            "a checkout is inside the repository's own folder, {}",
            folder.display()
        ))),
        None => check_support(),
    }
}

/// For the reason why a shell cannot be confined.
pub fn without_shell(why: Error) -> Error {
    Error::failed(format!("cannot keep the delegate's shell in its worktree: {}", why.message))
        .hint("To check only its file tools, set `confine = \"files\"` under `[plugins.delegate]` in pix's config.toml.")
}
