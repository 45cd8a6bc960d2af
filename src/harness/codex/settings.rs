//! Gives a session in a window of pix's the permissions that it is to have, and reads those that it has.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::command_line::Arguments;
use super::server::{Client, Thread};
use super::{limits, repository};
use crate::base::confinement::Confinement;
use crate::base::error::Result;
use crate::harness::live::AttendedSession;
use crate::state::session::SessionId;

type Mode = Map<String, Value>;

pub struct Settings {
    socket: PathBuf,
    id: SessionId,
    model: String,
    arguments: Arguments,
    git_folders: Vec<PathBuf>,
    is_unfit: Cell<bool>,
    /// As it was last read.
    pub mode: RefCell<Mode>,
}

impl Settings {
    pub async fn new(socket: PathBuf, attended: &AttendedSession, thread: &Thread) -> Self {
        Self {
            socket,
            id: attended.id.clone(),
            model: thread.model.clone().unwrap_or_default(),
            arguments: Arguments::read(&attended.args, &attended.cwd),
            git_folders: if attended.launched.is_some() {
                repository::folders_for_commits(&thread.cwd).await
            } else {
                Vec::new()
            },
            is_unfit: Cell::new(false),
            mode: RefCell::default(),
        }
    }

    pub fn kept_flags(&self) -> Vec<String> {
        self.arguments.kept_flags()
    }

    pub async fn read(&self) -> Result<()> {
        self.change(&[]).await
    }

    /// The parent's mode comes first, and then what the flags ask for.
    pub async fn open_with(&self, parents: &Mode) -> Result<()> {
        let inherit = |own: &Mode| limits::changes(own, parents, None, &self.model);
        self.change(&[&inherit, &|own| limits::asked_for(own, &self.arguments)]).await?;
        self.fit_to_folder().await
    }

    /// Codex forgets a sandbox's folders whenever it loads a thread, so this is due after a rewind too.
    pub async fn fit_to_folder(&self) -> Result<()> {
        self.is_unfit.set(true);
        let confinement = Confinement::from_env()?;
        let mut folders = [self.arguments.folders.clone(), self.git_folders.clone()].concat();
        folders.retain(|folder| confinement.as_ref().is_none_or(|rules| rules.allows_all_of(folder)));
        self.tidy_repository();
        let confine = |own: &Mode| limits::changes(own, &Mode::new(), confinement.as_ref(), &self.model);
        self.change(&[&confine, &|own| limits::granting(own, &folders)]).await?;
        self.is_unfit.set(false);
        Ok(())
    }

    /// No message may go to a session for which that has failed.
    pub async fn fit_if_due(&self) -> Result<()> {
        if self.is_unfit.get() { self.fit_to_folder().await } else { Ok(()) }
    }

    pub fn tidy_repository(&self) {
        repository::tidy(&self.git_folders);
    }

    /// Each step sees the mode that the one before has left.
    async fn change(&self, steps: &[&dyn Fn(&Mode) -> Mode]) -> Result<()> {
        // Reading subscribes to the thread, which must not keep it loaded. So this has a connection of its own.
        let (client, ..) = Client::at(&self.socket).await?;
        let mut mode = limits::mode_in(&client.settings(&self.id).await?);
        for step in steps {
            let changes = step(&mode);
            if !changes.is_empty() {
                client.change_settings(&self.id, changes).await?;
                mode = limits::mode_in(&client.settings(&self.id).await?);
            }
        }
        self.mode.replace(mode);
        Ok(())
    }
}
