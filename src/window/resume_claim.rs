//! Notes which session runs in a terminal whose id survives a restart, for `pix shell-init` to resume it there.

use std::path::PathBuf;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::environment::{WINDOW_VARIABLE, is_about_terminal};
use crate::base::config::Config;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{files, json, log, process_table};
use crate::state::session::SessionId;

#[derive(Serialize, Deserialize)]
struct Claim {
    /// The file's name has it too, but without its slashes.
    id: String,
    session: SessionId,
    pi: Process,
    /// The pid of the terminal's first process.
    leader: u32,
    /// Two terminals have had this id at once, so it tells nothing.
    is_shared: bool,
}

/// The id that one variable gives this process's terminal.
pub struct TerminalId {
    variable: String,
    id: String,
    file: PathBuf,
}

impl TerminalId {
    pub fn all(paths: &Paths, config: &Config) -> Vec<Self> {
        let read = |variable: &String| {
            let id = env::var(variable).ok().filter(|id| !id.is_empty())?;
            // The scripts of `pix shell-init` make the same name.
            let file = paths.terminals().join(format!("{variable}={}", id.replace('/', "_")));
            Some(Self { variable: variable.clone(), id, file })
        };
        config.window.resume_by.iter().filter_map(read).collect()
    }

    pub fn claim(&self, session: &SessionId, pi: &Process) {
        // A window that pix opened has the caller's other variables.
        let is_callers = env::var_os(WINDOW_VARIABLE).is_some() && !is_about_terminal(self.variable.as_ref());
        let Some(leader) = self.leader_unless_inherited(pi.pid).filter(|_| !is_callers) else { return };
        let is_shared = self
            .read()
            .is_some_and(|other| other.is_shared || (other.leader != leader && other.pi.is_running()));
        self.write(&Claim {
            id: self.id.clone(),
            session: session.clone(),
            pi: pi.clone(),
            leader,
            is_shared,
        });
    }

    /// For a session that was closed on purpose.
    pub fn release(&self, session: &SessionId) {
        if self.read().is_some_and(|claim| claim.session == *session && !claim.is_shared) {
            let _ = fs::remove_file(&self.file);
        }
    }

    /// The session that `shell`, at its first prompt, is to resume. It is given out once.
    pub fn take(&self, shell: u32) -> Option<SessionId> {
        let claim = self.read().filter(|claim| !claim.is_shared)?;
        let leader = self.leader_unless_inherited(shell)?;
        let is_nested = process_table::parent_of(shell).is_some_and(|parent| self.is_set_in(parent));
        if is_nested {
            return None;
        }
        if claim.pi.is_running() {
            self.write(&Claim { is_shared: claim.leader != leader, ..claim });
            return None;
        }
        fs::remove_file(&self.file).ok().map(|()| claim.session)
    }

    /// None if the program that made the process's terminal has the id too. It then hands that id to all its
    /// terminals, as a tmux server or an editor does that was started in the one that the id means.
    fn leader_unless_inherited(&self, pid: u32) -> Option<u32> {
        let leader = process_table::session_leader_of(pid)?;
        (!process_table::parent_of(leader).is_some_and(|maker| self.is_set_in(maker))).then_some(leader)
    }

    fn is_set_in(&self, pid: u32) -> bool {
        process_table::variable_of(pid, &self.variable).as_ref() == Some(&self.id)
    }

    fn read(&self) -> Option<Claim> {
        json::read_file::<Claim>(&self.file).filter(|claim| claim.id == self.id)
    }

    fn write(&self, claim: &Claim) {
        let folder = files::private_folder(&self.file.with_file_name(""));
        folder.and_then(|()| files::replace(&self.file, &json::line(claim))).unwrap_or_else(log::failure);
    }
}
