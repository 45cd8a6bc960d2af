//! The runner's socket. Only one process can listen on it, which is what makes that process the runner.

use std::cell::{Cell, RefCell};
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

use super::environments::Environments;
use super::link::{Environment, FINISHED, TAKEN};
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
    pub environments: RefCell<Environments>,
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
        if self.closing.is_cancelled() {
            return;
        }
        let environment = json::parse(&line).ok().map(|new| self.environments.borrow_mut().add(new));
        self.environment_arrived.notify_waiters();
        self.changed.notify_one();
        let _ = writer.write_all(&[TAKEN]).await;
        if self.closing.run_until_cancelled(lines.next()).await.is_none() {
            let _ = writer.write_all(&[FINISHED]).await;
        }
        drop(environment);
        self.changed.notify_one();
    }

    /// Whether someone may be about to store a delegation.
    pub fn has_starters(&self) -> bool {
        !self.has_heard_first.get() || self.environments.borrow().has_starters()
    }

    /// Asks `pick` now and whenever an environment arrives, until it has one or `patience` is over.
    pub async fn until_environment<E>(
        &self,
        patience: impl Future<Output = ()>,
        pick: impl Fn(&Environments) -> Result<Environment, E>,
    ) -> Result<Environment, E> {
        let arrival = async {
            while pick(&self.environments.borrow()).is_err() {
                self.environment_arrived.notified().await;
            }
        };
        tokio::select! {
            () = arrival => {}
            () = patience => {}
        }
        pick(&self.environments.borrow())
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
