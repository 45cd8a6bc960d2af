//! Looks through the system's processes: by name, by descent and by environment.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

use rustix::process::{Pid, Signal};

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::portable::*;

/// The pids of a process's children.
pub fn children_of(pid: u32) -> Vec<u32> {
    all().into_iter().filter(|other| parent_of(*other) == Some(pid)).collect()
}

/// This process's parent, that one's parent, and so on.
pub fn ancestors() -> impl Iterator<Item = u32> {
    let first = std::os::unix::process::parent_id();
    std::iter::successors(Some(first), |pid| parent_of(*pid)).take_while(|pid| *pid > 1)
}

/// The pids of the processes that go by this name.
pub fn called(name: &str) -> Vec<u32> {
    all().into_iter().filter(|pid| name_of(*pid).as_deref() == Some(name)).collect()
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = Pid::from_raw(pid.cast_signed()).map(|pid| rustix::process::kill_process(pid, signal));
}

/// Kills a process with all its descendants.
pub fn kill_tree(pid: u32) {
    let children = children_of(pid);
    signal(pid, Signal::KILL);
    children.into_iter().for_each(kill_tree);
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use jiff::Timestamp;

    /// The same test for both ways of asking the system.
    macro_rules! describes_a_child {
        ($name:ident, $($system:ident)::+) => {
            #[test]
            fn $name() {
                use $($system)::+ as system;
                let folder = tempfile::tempdir().unwrap();
                let mut command = Command::new("cat");
                command.args(["-u", "/dev/zero", "two words"]).env("MARK", "a=b").current_dir(&folder);
                let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
                child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
                let pid = child.id();
                let (birth, started_at) = (system::birth_of(pid), system::started_at(pid));
                let texts = [system::name_of(pid), system::variable_of(pid, "MARK"), system::variable_of(pid, "MAR")];
                let rest = (system::parent_of(pid), system::folder_of(pid), system::arguments_of(pid));
                let leaders = [pid, std::process::id()].map(system::session_leader_of);
                let terminals = [pid, std::process::id()].map(system::has_terminal);
                let (is_listed, birth_again) = (system::all().contains(&pid), system::birth_of(pid));
                child.kill().and_then(|()| child.wait()).unwrap();

                assert!(is_listed && birth.is_some() && birth == birth_again);
                assert!(leaders[0].is_some() && leaders[0] == leaders[1]);
                assert!(system::booted_at().unwrap() <= started_at.unwrap() && started_at.unwrap() <= Timestamp::now());
                assert_eq!(terminals[0], terminals[1]);
                assert_eq!(texts, [Some("cat".into()), Some("a=b".into()), None]);
                let words = ["cat", "-u", "/dev/zero", "two words"].map(String::from).to_vec();
                assert_eq!(rest, (Some(std::process::id()), folder.path().canonicalize().ok(), words));
                assert_eq!(system::birth_of(pid), None);
            }
        };
    }

    describes_a_child!(this_system_describes_a_child, crate::base::process_table);
    describes_a_child!(the_portable_way_describes_a_child, super::portable);
}
