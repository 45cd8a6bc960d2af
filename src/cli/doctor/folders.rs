//! Checks the state folder by doing there what a host does.

use std::{fs, process};

use rustix::fs::StatFs;

use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, socket};
use crate::state::db;
use crate::state::plugin_store::PluginStore;
use crate::ui::check::Check;

pub fn check(paths: &Paths) -> Check {
    match write_to_database(paths).and_then(|()| write_to_live_folder(paths)) {
        Ok(()) if rustix::fs::statfs(&paths.state).is_ok_and(|system| is_on_network(&system)) => {
            Check::warning(
                "folders",
                format!(
                    "{} is on a network file system, where messages can be lost",
                    paths.abbreviate(&paths.state)
                ),
                "Set XDG_STATE_HOME and XDG_CACHE_HOME to folders on this machine's own disk.",
            )
        }
        Ok(()) => Check::ok("folders", format!("state in {}", paths.abbreviate(&paths.state))),
        Err(error) => Check::from_error("folders", error),
    }
}

/// SQLite's log needs shared memory, and a record's name is a pid, which means something on one machine only.
#[cfg(target_os = "linux")]
fn is_on_network(system: &StatFs) -> bool {
    // From statfs(2): NFS, SMB, CIFS, SMB2, AFS, kAFS, Ceph, Lustre, GPFS and 9P.
    const KINDS: [u32; 10] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x5346_414f,
        0x6b41_4653,
        0x00c3_6400,
        0x0bd0_0bd0,
        0x4750_4653,
        0x0102_1997,
    ];
    KINDS.contains(&(system.f_type as u32))
}

#[cfg(not(target_os = "linux"))]
fn is_on_network(system: &StatFs) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    system.f_flags & MNT_LOCAL == 0
}

fn write_to_database(paths: &Paths) -> Result<()> {
    let db = db::open(paths)?;
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(Error::failed(format!("{} is damaged: {verdict}", paths.state_db().display()))
            .hint("Close all sessions, and move the file aside to start afresh."));
    }
    // No plugin's name has a slash.
    let store = PluginStore { db: &db, plugin: "doctor/" };
    store.set("trial", Some(&true.into())).and_then(|()| store.set("trial", None))
}

fn write_to_live_folder(paths: &Paths) -> Result<()> {
    files::private_folder(&paths.live())?;
    let trial = paths.live().join(format!("doctor-{}.tmp", process::id()));
    let listen = || {
        socket::listen_blocking(&trial)
            .context(|| format!("cannot make a socket in {}", paths.live().display()))
    };
    let outcome = files::replace(&trial, b"trial").and_then(|()| listen().map(drop));
    let _ = fs::remove_file(trial);
    outcome
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn nfs_is_told_from_a_local_file_system() {
        let mut system = rustix::fs::statfs("/dev").unwrap();
        assert!(!is_on_network(&system));
        system.f_type = rustix::fs::NFS_SUPER_MAGIC;
        assert!(is_on_network(&system));
    }
}
