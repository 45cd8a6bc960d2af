//! Facts about one process where there is no `/proc`, as on macOS. `linux.rs` describes each function.

use std::path::PathBuf;

use jiff::Timestamp;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn read<T>(pid: u32, wanted: ProcessRefreshKind, fact: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    fact(system.process(pid)?)
}

pub fn all() -> Vec<u32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, basics());
    system.processes().keys().map(|pid| pid.as_u32()).collect()
}

/// Stored records hold this text, so its form must not change.
pub fn birth_of(pid: u32) -> Option<String> {
    Some(started_at(pid)?.strftime("%a %b %e %H:%M:%S %Y").to_string())
}

pub fn started_at(pid: u32) -> Option<Timestamp> {
    read(pid, basics(), |process| {
        let has_ended = matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead);
        Timestamp::from_second(process.start_time().cast_signed()).ok().filter(|_| !has_ended)
    })
}

pub fn booted_at() -> Option<Timestamp> {
    Timestamp::from_second(System::boot_time().ok()?.cast_signed()).ok()
}

/// If `ps` cannot tell, it counts as having one.
pub fn has_terminal(pid: u32) -> bool {
    let said = std::process::Command::new("ps").args(["-o", "tty=", "-p", &pid.to_string()]).output();
    !said.is_ok_and(|said| said.stdout.trim_ascii().starts_with(b"?"))
}

pub fn name_of(pid: u32) -> Option<String> {
    read(pid, basics(), |process| Some(process.name().to_string_lossy().into_owned()))
}

pub fn parent_of(pid: u32) -> Option<u32> {
    read(pid, basics(), |process| Some(process.parent()?.as_u32()))
}

pub fn session_leader_of(pid: u32) -> Option<u32> {
    read(pid, basics(), |process| Some(process.session_id()?.as_u32()))
}

pub fn folder_of(pid: u32) -> Option<PathBuf> {
    read(pid, basics().with_cwd(UpdateKind::Always), |process| Some(process.cwd()?.to_owned()))
}

pub fn arguments_of(pid: u32) -> Vec<String> {
    let words = |process: &Process| {
        Some(process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect())
    };
    read(pid, basics().with_cmd(UpdateKind::Always), words).unwrap_or_default()
}

pub fn variable_of(pid: u32, name: &str) -> Option<String> {
    read(pid, basics().with_environ(UpdateKind::Always), |process| {
        let value = |entry: &str| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        process.environ().iter().find_map(|entry| value(&entry.to_string_lossy()))
    })
}
