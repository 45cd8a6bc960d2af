//! The near end: one run of ssh.

use std::io::{self, IsTerminal};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::wire::{self, Heard};
use crate::base::error::{Context, Error, Result};

/// For what is left in ssh's stderr when it has ended. A proxy of the shared connection may keep that open.
const LAST_WORDS: Duration = Duration::from_millis(50);

/// Dropping it ends ssh.
pub struct Ssh(Child);

impl Ssh {
    pub fn start(argv: &[String], [stdin, stdout, stderr]: [Stdio; 3]) -> Result<Self> {
        let started =
            Command::new(&argv[0]).args(&argv[1..]).stdin(stdin).stdout(stdout).stderr(stderr).spawn();
        started.map(Self).context(|| "cannot run ssh".into())
    }

    /// None if a signal has ended it.
    pub async fn exit_code(&mut self) -> Option<i32> {
        self.0.wait().await.ok()?.code()
    }
}

impl Drop for Ssh {
    fn drop(&mut self) {
        // Not SIGKILL, after which a terminal would stay as ssh has set it.
        self.0.id().and_then(|id| Pid::from_raw(id as i32)).map(|pid| kill_process(pid, Signal::TERM));
    }
}

pub struct Link {
    pub to: Outgoing,
    pub from: Incoming,
    pub output: ChildStdout,
}

pub struct Outgoing(ChildStdin);

pub struct Incoming {
    pub ssh: Ssh,
    stderr: ChildStderr,
    unread: Vec<u8>,
}

impl Link {
    pub fn open(argv: &[String]) -> Result<Self> {
        let mut ssh = Ssh::start(argv, [(); 3].map(|()| Stdio::piped()))?;
        let (Some(stdin), Some(output), Some(stderr)) =
            (ssh.0.stdin.take(), ssh.0.stdout.take(), ssh.0.stderr.take())
        else {
            return Err(Error::failed("ssh has no pipes"));
        };
        Ok(Self { to: Outgoing(stdin), from: Incoming { ssh, stderr, unread: Vec::new() }, output })
    }
}

/// Whether stdin is a terminal that this process has. Using it from the background would stop the process.
pub fn is_in_front() -> bool {
    rustix::termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp())
}

impl Outgoing {
    /// False if ssh has gone, which its exit code then explains.
    pub async fn send(&mut self, bytes: &[u8]) -> bool {
        self.0.write_all(&wire::piece(bytes)).await.is_ok()
    }

    /// Sends this process's stdin, and then its end.
    pub async fn send_input(&mut self) -> io::Result<()> {
        let (mut input, mut buffer) = (tokio::io::stdin(), vec![0; 64 * 1024]);
        loop {
            let may_read = !io::stdin().is_terminal() || is_in_front();
            let count = if may_read { input.read(&mut buffer).await? } else { 0 };
            if !self.send(&buffer[..count]).await || count == 0 {
                return Ok(());
            }
        }
    }
}

impl Incoming {
    /// None once ssh has ended. Safe to cancel.
    pub async fn next(&mut self) -> Option<Heard> {
        loop {
            if let Some(heard) = wire::take(&mut self.unread) {
                return Some(heard);
            }
            let after_end = async {
                self.ssh.exit_code().await;
                tokio::time::sleep(LAST_WORDS).await;
            };
            self.unread.reserve(8 * 1024);
            let count = tokio::select! {
                biased;
                count = self.stderr.read_buf(&mut self.unread) => count.unwrap_or(0),
                () = after_end => 0,
            };
            if count == 0 {
                return (!self.unread.is_empty()).then(|| Heard::Text(std::mem::take(&mut self.unread)));
            }
        }
    }
}
