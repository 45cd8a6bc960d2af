//! Telling a process from a later one with the same pid.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

const END_CHECK: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pid: u32,
    birth: String,
}

impl Process {
    /// None if nothing runs under that pid. A zombie does not run.
    pub fn find(pid: u32) -> Option<Self> {
        let birth = if Path::new("/proc/self/stat").exists() { birth_in_proc(pid) } else { birth_by_ps(pid) };
        Some(Self { pid, birth: birth? })
    }

    pub fn is_running(&self) -> bool {
        Self::find(self.pid).as_ref() == Some(self)
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.pid.cast_signed()).filter(|_| self.is_running()) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    pub async fn ends_within(&self, limit: Duration) -> bool {
        let started = Instant::now();
        while self.is_running() {
            if started.elapsed() > limit {
                return false;
            }
            tokio::time::sleep(END_CHECK).await;
        }
        true
    }
}

/// The pids of a process's children.
pub fn children_of(pid: u32) -> Vec<u32> {
    let in_proc = || -> Option<String> {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
        threads
            .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
            .reduce(|a, b| a + &b)
    };
    let by_pgrep =
        || String::from_utf8(Command::new("pgrep").args(["-P", &pid.to_string()]).output().ok()?.stdout).ok();
    in_proc().or_else(by_pgrep).unwrap_or_default().split_whitespace().flat_map(str::parse).collect()
}

/// Kills a process with all its descendants.
pub fn kill_tree(pid: u32) {
    let (process, children) = (Process::find(pid), children_of(pid));
    process.inspect(|process| process.signal(Signal::KILL));
    children.into_iter().for_each(kill_tree);
}

/// Systems allow 256 or 1,024 open files by default, which is too few for a host's limit on connections.
pub fn raise_descriptor_limit() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(4 * crate::base::limits::CONNECTIONS as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

fn birth_in_proc(pid: u32) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The fields follow the program's name, which is in parentheses and may itself contain spaces or parentheses.
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let mut fields = after_name.split_whitespace();
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Some(format!("{}/{}", boot.trim(), fields.nth(18)?))
}

fn birth_by_ps(pid: u32) -> Option<String> {
    let mut ps = Command::new("ps");
    ps.args(["-o", "stat=", "-o", "lstart=", "-p", &pid.to_string()]).envs([("LC_ALL", "C"), ("TZ", "UTC")]);
    let line = String::from_utf8(ps.output().ok()?.stdout).ok()?;
    let (state, start) = line.trim().split_once(' ')?;
    (!state.starts_with('Z')).then(|| start.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_under_the_same_pid_is_another_process() {
        let own = Process::find(std::process::id()).unwrap();
        assert!(own.is_running() && birth_by_ps(own.pid).is_some());
        assert!(!Process { birth: "earlier".into(), ..own }.is_running());
    }
}
