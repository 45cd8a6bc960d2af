//! The handle by which Lua waits for a task or a timer, or cancels it.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use mlua::MultiValue;
use tokio_util::sync::CancellationToken;

use crate::base::error::{Error, Result};

#[derive(Default)]
pub struct Task {
    pub cancelled: CancellationToken,
    pub finished: CancellationToken,
    pub outcome: OnceCell<Result<MultiValue>>,
    pub is_awaited: Cell<bool>,
}

impl Task {
    pub fn cancel(&self) {
        self.cancelled.cancel();
    }

    pub async fn wait(&self) -> Result<MultiValue> {
        self.is_awaited.set(true);
        self.finished.cancelled().await;
        self.outcome.get().cloned().unwrap_or_else(|| Err(Error::failed("the task was cancelled")))
    }

    pub fn within(parent: &CancellationToken) -> Rc<Self> {
        Rc::new(Self { cancelled: parent.child_token(), ..Self::default() })
    }
}
