//! The runner's socket. Only one process can listen on it, which is what makes that process the runner.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::time::Duration;
use std::{fs, io};

use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Notify;
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use super::link::{Environment, FINISHED, Origin, TAKEN};
use crate::base::error::{Context, Result};
use crate::base::lines::{Line, Lines};
use crate::base::paths::Paths;
use crate::base::{files, json, limits, socket};
use crate::work::feed;

pub struct Server {
    paths: Paths,
    inode: Option<u64>,
    /// Something may have changed.
    pub changed: Notify,
    /// By the id of their delegation or workflow.
    environments: RefCell<BTreeMap<(String, Origin), Rc<Environment>>>,
    environment_arrived: Notify,
    /// Whether the process that started this one has spoken, or hung up.
    has_heard_first: Cell<bool>,
    closing: CancellationToken,
}

impl Server {
    /// None if another runner is there.
    pub fn start(paths: &Paths) -> Result<Option<Rc<Self>>> {
        files::private_folder(&paths.followers())?;
        let (path, _turn) = (feed::runner_socket(paths), files::lock_folder(&paths.followers())?);
        if socket::is_listening(&path) {
            return Ok(None);
        }
        let listener = socket::listen(&path).context(|| "cannot make the runner's socket".into())?;
        let server = Rc::new(Self {
            paths: paths.clone(),
            inode: inode_of_socket(paths),
            changed: Notify::new(),
            environments: RefCell::default(),
            environment_arrived: Notify::new(),
            has_heard_first: Cell::new(false),
            closing: CancellationToken::new(),
        });
        let first = io::stdin().as_fd().try_clone_to_owned().and_then(|input| socket::adopt(input.into()));
        spawn_local(server.clone().serve(first.context(|| "only pix can start its runner".into())?, true));
        spawn_local(server.clone().accept(listener));
        Ok(Some(server))
    }

    async fn accept(self: Rc<Self>, listener: UnixListener) {
        while let Some(accepted) = self.closing.run_until_cancelled(listener.accept()).await {
            self.changed.notify_one();
            match accepted {
                Ok((stream, _)) if socket::is_from_another_user(&stream) => {}
                Ok((stream, _)) => drop(spawn_local(self.clone().serve(stream, false))),
                // It has run out of descriptors.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn serve(self: Rc<Self>, stream: UnixStream, is_first: bool) {
        let (reader, mut writer) = stream.into_split();
        let mut lines = Lines::new(reader, limits::FRAME_BYTES);
        let greeting = lines.next().await;
        if is_first {
            self.has_heard_first.set(true);
            self.changed.notify_one();
        }
        let Ok(Some(Line::Text(line))) = greeting else { return };
        // While the connection holds it too, an environment is not forgotten.
        let environment = json::parse::<Environment>(&line).ok().map(Rc::new);
        if self.closing.is_cancelled() {
            return;
        }
        if let Some(new) = &environment {
            self.environments.borrow_mut().insert((new.subject.clone(), new.origin), new.clone());
            self.environment_arrived.notify_waiters();
        }
        let _ = writer.write_all(&[TAKEN]).await;
        if self.closing.run_until_cancelled(lines.next()).await.is_none() {
            let _ = writer.write_all(&[FINISHED]).await;
        }
        drop(environment);
        self.changed.notify_one();
    }

    /// Whether someone is connected who may be about to store a delegation.
    pub fn has_starters(&self) -> bool {
        let is_about_to_store =
            |one: &Rc<Environment>| one.origin == Origin::Starter && Rc::strong_count(one) > 1;
        !self.has_heard_first.get() || self.environments.borrow().values().any(is_about_to_store)
    }

    /// For starting a program only its starter's will do. Otherwise its host's comes first, and a later command's last.
    pub fn environment(&self, subject: &str, starts_program: bool) -> Option<Environment> {
        let environments = self.environments.borrow();
        let origins: &[_] = if starts_program {
            &[Origin::Starter]
        } else {
            &[Origin::Host, Origin::Starter, Origin::Command]
        };
        let found = origins.iter().find_map(|origin| environments.get(&(subject.to_owned(), *origin)));
        found.map(|found| Environment::clone(found))
    }

    pub async fn until_environment(&self, subject: &str) {
        while self.environment(subject, false).is_none() {
            self.environment_arrived.notified().await;
        }
    }

    /// Forgets the others, and with them their keys.
    pub fn keep_environments(&self, is_needed: impl Fn(&str) -> bool) {
        self.environments.borrow_mut().retain(|(id, _), one| is_needed(id) || Rc::strong_count(one) > 1);
    }

    /// Whether its socket has been deleted, so that no news reaches it any more.
    pub fn was_replaced(&self) -> bool {
        inode_of_socket(&self.paths) != self.inode
    }

    /// From now on, whoever changes something starts another runner.
    pub async fn close(&self) {
        let _turn = files::lock_folder(&self.paths.followers());
        if !self.was_replaced() {
            let _ = fs::remove_file(feed::runner_socket(&self.paths));
        }
        self.closing.cancel();
        // The connections say goodbye.
        tokio::task::yield_now().await;
    }
}

fn inode_of_socket(paths: &Paths) -> Option<u64> {
    feed::runner_socket(paths).metadata().ok().map(|found| found.ino())
}
