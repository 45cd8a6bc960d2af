//! What the host has yet to write to one client.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::base::error::Result;
use crate::base::{json, limits};
use crate::client::protocol::{Reply, Response};

#[derive(Default)]
pub struct Backlog {
    pub bytes: Cell<usize>,
    pub overflowed: Notify,
    hung_up: CancellationToken,
}

/// The connection stays open for writing while one of these exists.
#[derive(Clone)]
pub struct Outbox {
    pub lines: mpsc::UnboundedSender<Rc<Vec<u8>>>,
    pub backlog: Rc<Backlog>,
}

impl PartialEq for Outbox {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.backlog, &other.backlog)
    }
}

impl Outbox {
    pub fn send(&self, reply: &Reply) {
        self.send_lines(json::line(reply).into());
    }

    /// Many clients can share the same lines.
    pub fn send_lines(&self, lines: Rc<Vec<u8>>) {
        if self.backlog.bytes.get() > limits::UNREAD_BYTES {
            return self.backlog.overflowed.notify_one();
        }
        self.backlog.bytes.update(|bytes| bytes + lines.len());
        let _ = self.lines.send(lines);
    }

    /// Cancelled when the client has closed its side. It may still read what the host writes.
    pub fn hung_up(&self) -> &CancellationToken {
        &self.backlog.hung_up
    }

    pub fn respond(&self, command: &str, id: Option<String>, result: Result<Value>) {
        self.send(&Reply::Response(Response::new(command, id, result)));
    }
}
