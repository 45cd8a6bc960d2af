//! Where a program may write, and having the system hold it to that. It stops mistakes, and not an attacker.

#[cfg(target_os = "linux")]
mod landlock;
mod rules;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;

#[cfg(target_os = "linux")]
pub use self::landlock::{MECHANISM, check_support, confine};
pub use self::rules::{Confinement, VARIABLE};
#[cfg(not(target_os = "linux"))]
pub use self::seatbelt::{MECHANISM, check_support, confine};
use super::error::Error;

/// Set in a program that the system confines. All that it starts is confined too.
pub const INSIDE_VARIABLE: &str = "PIX_IS_CONFINED";
/// `pix --confined [SHELL] LINE` runs a shell line under `VARIABLE`.
pub const FLAG: &str = "--confined";

/// For the reason why a shell cannot be confined.
pub fn without_shell(why: Error) -> Error {
    Error::failed(format!("cannot keep the delegate's shell in its worktree: {}", why.message))
        .hint("To check only its file tools, set `confine = \"files\"` under `[plugins.delegate]` in pix's config.toml.")
}
