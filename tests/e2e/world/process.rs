//! Programs that a test runs.

use std::ffi::OsString;
use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, RefreshKind, System, UpdateKind};

use super::{assert_has, eventually, until};

pub fn signal(pid: u32, signal: Signal) {
    let _ = rustix::process::kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}

/// False for a zombie, which a container's init may never collect.
pub fn is_alive(pid: u32) -> bool {
    // Linux calls it a zombie while its other threads still hold its locks.
    let has_threads = || fs::read_dir(format!("/proc/{pid}/task")).is_ok_and(|threads| threads.count() > 1);
    is_first_thread_alive(pid) || has_threads()
}

fn is_first_thread_alive(pid: u32) -> bool {
    let (mut system, pid) = (System::new().unwrap(), sysinfo::Pid::from_u32(pid));
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    system
        .process(pid)
        .is_some_and(|process| !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead))
}

/// The processes that pix has started for itself in this home, each with the words after `pix host`.
pub fn own_processes(home: &Path) -> Vec<(u32, String)> {
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always);
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_processes(wanted.without_tasks())).unwrap();
    let variable = OsString::from(format!("HOME={}", home.display()));
    let found = system.processes().values().filter(|process| {
        process.cmd().get(1).is_some_and(|word| word == "host") && process.environ().contains(&variable)
    });
    found
        .map(|process| (process.pid().as_u32(), process.cmd()[2..].join(" ".as_ref()).display().to_string()))
        .collect()
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Stderr's "Waiting for" lines, which are kept apart because any command may print one on a busy machine.
    pub waits: String,
}

impl Outcome {
    /// Stdout without its last line break.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout.strip_suffix('\n').unwrap_or(&self.stdout).to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, code: i32, said: &str) -> &Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        assert_has(&self.stderr, said);
        self
    }
}

pub struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn start(mut stream: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 65536];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader: Some(reader) }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, part: &str) {
        until(part, || self.text().contains(part));
    }

    fn whole(&mut self) -> String {
        self.reader.take().unwrap().join().unwrap();
        self.text()
    }
}

/// Killed on drop.
pub struct Running {
    pub child: Child,
    pub stdout: Capture,
    pub stderr: Capture,
}

impl Running {
    /// Its stdin stays open.
    pub fn open(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self { child, stdout: Capture::start(stdout), stderr: Capture::start(stderr) }
    }

    pub fn start(command: &mut Command, input: &[u8]) -> Self {
        let mut running = Self::open(command);
        let _ = running.child.stdin.take().unwrap().write_all(input);
        running
    }

    pub fn signal(&self, which: Signal) {
        signal(self.child.id(), which);
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        drop(self.child.stdin.take());
        let code = eventually("the program to end", || self.child.try_wait().unwrap()).code();
        let (waits, stderr) = self
            .stderr
            .whole()
            .split_inclusive('\n')
            .partition(|line| line.starts_with("Waiting for ") && line.ends_with("…\n"));
        Outcome { code, stdout: self.stdout.whole(), stderr, waits }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("a running program's stderr: {}", self.stderr.text());
        }
    }
}
