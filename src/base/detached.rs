//! Programs that outlive the pix that starts them.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{io, thread};

/// The program then gets neither the caller's Ctrl+C and hang-up, nor the pipes and locks that the caller inherited,
/// which would keep whoever started the caller waiting.
pub fn prepare(command: &mut Command) {
    let leave = || {
        close_fds::set_fds_cloexec(3, &[]);
        rustix::process::setsid().map(drop).map_err(io::Error::from)
    };
    // SAFETY: both only make system calls, which is safe between fork and exec.
    unsafe { command.pre_exec(leave) };
}

/// Starts it with no input or output, and returns its pid.
pub fn start(command: &mut Command) -> io::Result<u32> {
    start_with_input(command, Stdio::null())
}

pub fn start_with_input(command: &mut Command, input: Stdio) -> io::Result<u32> {
    command.current_dir("/").stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
    prepare(command);
    let mut child = command.spawn()?;
    let pid = child.id();
    // Or it would stay a zombie for as long as this process runs.
    let _ = thread::Builder::new().spawn(move || child.wait());
    Ok(pid)
}
