//! Facts about one process, from `/proc`. The portable way dates a start by the clock, which can be set, so it
//! could mistake a running process for a new one.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use procfs::process::{Process, Stat};
use procfs::{Current, Uptime};

fn find(pid: u32) -> Option<Process> {
    Process::new(pid.cast_signed()).ok()
}

fn stat(pid: u32) -> Option<Stat> {
    find(pid)?.stat().ok()
}

pub fn all() -> Vec<u32> {
    let found = procfs::process::all_processes().into_iter().flatten().flatten();
    found.map(|process| process.pid.cast_unsigned()).collect()
}

/// Differs for each process that has ever had this pid. None if it has ended, even if it is still a zombie.
pub fn birth_of(pid: u32) -> Option<String> {
    // Its first thread is a zombie before the others have ended, and until then it keeps its locks and sockets.
    let stat = stat(pid).filter(|stat| !matches!(stat.state, 'Z' | 'X') || stat.num_threads > 1)?;
    let boot = procfs::sys::kernel::random::boot_id().unwrap_or_default();
    Some(format!("{}/{}", boot.trim(), stat.starttime))
}

pub fn started_at(pid: u32) -> Option<Timestamp> {
    let age =
        Uptime::current().ok()?.uptime - stat(pid)?.starttime as f64 / procfs::ticks_per_second() as f64;
    Timestamp::now().checked_sub(Duration::try_from_secs_f64(age).unwrap_or_default()).ok()
}

pub fn booted_at() -> Option<Timestamp> {
    Timestamp::from_second(procfs::boot_time_secs().ok()?.cast_signed()).ok()
}

pub fn has_terminal(pid: u32) -> bool {
    stat(pid).is_some_and(|stat| stat.tty_nr != 0)
}

pub fn name_of(pid: u32) -> Option<String> {
    Some(stat(pid)?.comm)
}

pub fn parent_of(pid: u32) -> Option<u32> {
    Some(stat(pid)?.ppid.cast_unsigned())
}

/// The first process of its terminal.
pub fn session_leader_of(pid: u32) -> Option<u32> {
    Some(stat(pid)?.session.cast_unsigned())
}

pub fn folder_of(pid: u32) -> Option<PathBuf> {
    find(pid)?.cwd().ok()
}

/// Its command line. `Process::cmdline` would drop empty words, and Claude Code's `--tools ""` is a limit.
pub fn arguments_of(pid: u32) -> Vec<String> {
    let words = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&words).split_terminator('\0').map(Into::into).collect()
}

/// As it was when the process started. None for another user's process.
pub fn variable_of(pid: u32, name: &str) -> Option<String> {
    Some(find(pid)?.environ().ok()?.get(OsStr::new(name))?.to_string_lossy().into_owned())
}
