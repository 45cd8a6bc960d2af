//! Telling a process from a later one with the same pid.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::process_table;

const END_CHECK: Duration = Duration::from_millis(10);
const SLOW_END_CHECK: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    birth: String,
}

impl Process {
    /// None if nothing runs under that pid. A zombie does not run.
    pub fn find(pid: u32) -> Option<Self> {
        Some(Self { pid, birth: process_table::birth_of(pid)? })
    }

    #[cfg(test)]
    pub fn imagined(pid: u32) -> Self {
        Self { pid, birth: String::new() }
    }

    pub fn own() -> Result<Self> {
        Self::find(std::process::id()).ok_or_else(|| Error::failed("cannot find its own process"))
    }

    pub fn is_running(&self) -> bool {
        process_table::birth_of(self.pid).as_ref() == Some(&self.birth)
    }

    pub fn signal(&self, signal: Signal) {
        if self.is_running() {
            process_table::signal(self.pid, signal);
        }
    }

    /// Waits for any time, and at no cost where the kernel can announce the end.
    pub async fn ended(&self) {
        #[cfg(target_os = "linux")]
        if let Some(pid) = rustix::process::Pid::from_raw(self.pid.cast_signed())
            && let Ok(handle) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty())
            && self.is_running()
            // Like a pipe, the handle becomes readable, and it does so when the process ends.
            && let Ok(handle) = tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(handle)
        {
            let _ = handle.readable().await;
        }
        while self.is_running() {
            tokio::time::sleep(SLOW_END_CHECK).await;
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

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_newcomer_under_the_same_pid_is_another_process() {
        let own = Process::own().unwrap();
        assert!(own.is_running());
        assert!(!Process { birth: "earlier".into(), ..own }.is_running());
    }

    #[test]
    fn a_killed_process_has_ended_only_when_its_threads_have_closed_its_files() {
        let mut command = Command::new("node");
        command.args(["-e", "console.log(); setInterval(() => {}, 1000)"]).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut output = child.stdout.take().unwrap();
        output.read_exact(&mut [0]).unwrap();
        rustix::io::ioctl_fionbio(&output, true).unwrap();
        let process = Process::find(child.id()).unwrap();
        child.kill().unwrap();
        while process.is_running() {}
        let rest = output.read(&mut [0]).ok();
        child.wait().unwrap();
        assert_eq!(rest, Some(0));
    }
}
