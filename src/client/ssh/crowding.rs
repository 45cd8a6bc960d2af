//! Getting through to a server that takes only so many logins at a time, without repeating a login that it refuses.

use std::path::Path;
use std::time::Duration;

use futures_util::future::select_all;

use crate::base;
use crate::base::error::Result;
use crate::base::lock::Lock;

/// By default sshd starts to drop connections when 10 are logging in.
const LOGINS_AT_ONCE: usize = 8;
const MOST_TRIES: u32 = 12;
const LONGEST_PAUSE_MS: u64 = 2_000;

/// For each try after the first. Below this level, which is its default, ssh may fail without a word.
pub const SAY_WHY: &str = "-oLogLevel=INFO";

/// How ssh says that a server has too many sessions on the shared connection.
const NO_SESSION: [&str; 3] = ["mux_client_", "disabling multiplexing", "open failed: "];
/// How it says that a server has hung up before the login.
const HUNG_UP: [&str; 3] = ["_exchange_identification", "Connection closed by", "Connection reset by"];
/// What it calls a server behind a jump host. The line is the same if the jump host has refused the login.
const BEHIND_PROXY: &str = "UNKNOWN port 65535";

/// Hold it while logging in, so that this user's commands cannot fill the server by themselves.
pub async fn turn_to_log_in(folder: &Path, machine: &str) -> Result<Lock> {
    let turns = (0..LOGINS_AT_ONCE)
        .map(|turn| Box::pin(async move { Lock::acquire(folder, &format!("login {turn} {machine}")).await }));
    select_all(turns).await.0
}

pub fn is_about_crowd(line: &str) -> bool {
    NO_SESSION.iter().chain(&HUNG_UP).any(|words| line.contains(words))
}

/// Given all that ssh said as it failed, the pause before another try. None if that is of no use.
pub fn pause_after(tries: u32, said: &str) -> Option<Duration> {
    // The user's `LogLevel` may hide the reason. The next try has `SAY_WHY`.
    let is_unexplained = said.trim().is_empty();
    // Repeating a refused login gets the user locked out.
    let is_crowded = said.lines().any(is_about_crowd) && !said.contains(BEHIND_PROXY);
    // At random, or those that were refused together would come back together.
    ((is_unexplained || is_crowded) && tries < MOST_TRIES)
        .then(|| Duration::from_millis(base::random() % (100 << tries).min(LONGEST_PAUSE_MS)))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn only_a_crowd_or_a_silence_is_tried_again_and_not_for_ever() {
        let tries_with = |said| (1..).find(|tries| pause_after(*tries, said).is_none()).unwrap();
        assert_eq!(tries_with(""), MOST_TRIES);
        assert_eq!(tries_with("Connection closed by 127.0.0.1 port 22\r\n"), MOST_TRIES);
        assert_eq!(tries_with("me@box: Permission denied (publickey).\r\n"), 1);
        assert_eq!(tries_with("Connection closed by UNKNOWN port 65535\r\n"), 1);
    }

    #[tokio::test]
    async fn logins_take_turns_for_each_machine() {
        let folder = tempfile::tempdir().unwrap();
        let at_once = |machine| turn_to_log_in(folder.path(), machine).now_or_never().map(Result::unwrap);
        let mut held: Vec<_> = (0..30).filter_map(|_| at_once("box")).collect();
        assert_eq!(held.len(), LOGINS_AT_ONCE);
        assert!(at_once("another").is_some());
        held.remove(3);
        assert!(at_once("box").is_some());
    }
}
