//! Calls and notifications from the host to the bridge. Any thread may use it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::frames::Frame;
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::json;
use crate::base::log::{self, Level};

/// How long to wait for a call that a responsive Pi answers at once.
const PROMPTLY: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Calls {
    last_id: u64,
    pending: HashMap<u64, oneshot::Sender<Frame>>,
}

#[derive(Clone)]
pub struct Link {
    lines: mpsc::UnboundedSender<Vec<u8>>,
    calls: Arc<Mutex<Calls>>,
    /// Who is at the other end, to name it in errors.
    pub title: &'static str,
}

impl Link {
    /// The receiver gets the lines to write to the bridge.
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Vec<u8>>) {
        let (lines, receiver) = mpsc::unbounded_channel();
        (Self { lines, calls: Arc::default(), title: "The session" }, receiver)
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.write(&json!({ "method": method, "params": params }));
    }

    /// Shows a notice to whoever uses this Pi.
    pub fn say(&self, text: &str, level: Level) {
        self.notify("notify", json!({ "text": text, "level": level }));
    }

    pub fn reply(&self, id: Option<u64>, result: Result<Value>) {
        match (id, result) {
            (Some(id), Ok(result)) => self.write(&json!({ "id": id, "result": result })),
            (Some(id), Err(error)) => self.write(&json!({ "id": id, "error": error.explain() })),
            (None, Ok(_)) => {}
            (None, Err(error)) => log::failure(error),
        }
    }

    /// Waits as long as it takes. Dropping the future cancels the work in Pi.
    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T> {
        self.call_by(method, params, None).await
    }

    /// For quick calls. Fails if Pi is suspended or stuck, and the bridge then drops the call when it wakes.
    pub async fn ask<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T> {
        let deadline = Timestamp::now().as_millisecond() + PROMPTLY.as_millis() as i64;
        tokio::time::timeout(PROMPTLY, self.call_by(method, params, Some(deadline))).await.map_err(|_| {
            Error::new(Kind::Timeout, format!("{} is not responding; it may be suspended", self.title))
        })?
    }

    pub fn receive_reply(&self, frame: Frame) {
        if let Some(caller) = frame.id.and_then(|id| self.calls().pending.remove(&id)) {
            let _ = caller.send(frame);
        }
    }

    async fn call_by<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        deadline: Option<i64>,
    ) -> Result<T> {
        let (sender, reply) = oneshot::channel();
        let call = {
            let mut calls = self.calls();
            calls.last_id += 1;
            let id = calls.last_id;
            calls.pending.insert(id, sender);
            Call { link: self, id }
        };
        let mut frame = json!({ "id": call.id, "method": method, "params": params });
        if let Some(deadline) = deadline {
            frame["deadline"] = deadline.into();
        }
        self.write(&frame);
        match reply.await.context(|| format!("{} did not answer", self.title))? {
            Frame { error: Some(error), .. } => Err(Error::failed(error)),
            Frame { result, .. } => {
                serde_json::from_value(result).context(|| format!("{}'s answer to {method}", self.title))
            }
        }
    }

    fn write(&self, frame: &Value) {
        let _ = self.lines.send(json::line(frame));
    }

    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Call<'a> {
    link: &'a Link,
    id: u64,
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.link.calls().pending.remove(&self.id).is_some() {
            self.link.notify("cancel", json!({ "id": self.id }));
        }
    }
}
