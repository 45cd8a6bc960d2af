//! Runs a test where nothing but loopback can be reached, and where no process can outlive it.

use std::process::Command;
use std::{env, thread};

const INSIDE: &str = "PIX_TEST_IS_ISOLATED";
/// Codex keeps its daemon's sockets in a folder named after the user's id, whatever HOME and TMPDIR say.
const OWN_CODEX_FOLDER: &str =
    "mkdir -p -m 700 /tmp/codex-daemon-0 && mount -t tmpfs -o mode=700 tmpfs /tmp/codex-daemon-0";

/// On Linux the test runs again in network and PID namespaces of its own. Elsewhere it has only the proxy that
/// `World` sets for Claude Code and Codex.
pub fn isolated(test: impl FnOnce()) {
    if !cfg!(target_os = "linux") {
        return test();
    } else if env::var_os(INSIDE).is_some() {
        raise_loopback();
        return test();
    }
    let mut command = Command::new("unshare");
    // The shell is the namespace's first process, which must collect orphans.
    command.args(["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    command
        .args(["sh", "-c", &format!(r#"{OWN_CODEX_FOLDER} && "$@"; exit $?"#), "sh"])
        .arg(env::current_exe().unwrap());
    let output = command
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(INSIDE, "1")
        .output()
        .unwrap();
    let said =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).concat();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    println!("{said}");
}

#[cfg(target_os = "linux")]
fn raise_loopback() {
    use std::os::fd::AsRawFd;
    let socket = std::net::UdpSocket::bind("0.0.0.0:0").unwrap();
    // SAFETY: all zeros are a valid `ifreq`, and the call only reads it.
    let outcome = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    assert_eq!(outcome, 0, "cannot raise the loopback interface");
}

#[cfg(not(target_os = "linux"))]
fn raise_loopback() {}
