//! What passes between a host and its Lua thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::base::error::Result;
use crate::harness::wire::link::Link;
use crate::state::session::Session;
use crate::window::terminal::Terminal;

const SET_UP_TIME: Duration = Duration::from_secs(1);

/// What the plugins add to their session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub has_loaded: bool,
    pub requests: Vec<String>,
    pub events: Vec<String>,
    pub fields: Map<String, Value>,
    /// The longest `timeout` of a `session_shutdown` handler.
    pub shutdown_time: Option<Duration>,
    /// From config.toml, which only the Lua thread follows.
    pub day_budget: Option<f64>,
    /// The session's window. None until the plugins have loaded.
    pub terminal: Option<Terminal>,
}

/// The Lua thread's side of the host.
pub struct Port {
    pub link: Link,
    pub steered: watch::Receiver<bool>,
    pub session: watch::Receiver<Session>,
    pub offer: watch::Sender<Offer>,
    /// What the bridge was last told, by method.
    told: RefCell<HashMap<&'static str, Value>>,
    /// How many calls on the session itself are under way.
    open_actions: watch::Sender<usize>,
}

impl Port {
    pub fn new(
        link: Link,
        steered: watch::Receiver<bool>,
        session: watch::Receiver<Session>,
        offer: watch::Sender<Offer>,
    ) -> Self {
        Self { link, steered, session, offer, told: RefCell::default(), open_actions: watch::Sender::new(0) }
    }

    /// Reads or changes the session itself.
    pub async fn act_on_session<T: DeserializeOwned>(&self, request: Value) -> Result<T> {
        struct Underway<'a>(&'a watch::Sender<usize>);
        impl Drop for Underway<'_> {
            fn drop(&mut self) {
                self.0.send_modify(|count| *count -= 1);
            }
        }
        self.open_actions.send_modify(|count| *count += 1);
        let _underway = Underway(&self.open_actions);
        self.link.call("session", request).await
    }

    /// Lets the `session_start` handlers that have just been started choose tools and model before the first prompt.
    pub async fn set_up(&self) {
        tokio::task::yield_now().await;
        let _ =
            tokio::time::timeout(SET_UP_TIME, self.open_actions.subscribe().wait_for(|count| *count == 0))
                .await;
    }

    pub fn tell(&self, method: &'static str, params: Value) {
        if self.told.borrow_mut().insert(method, params.clone()).as_ref() != Some(&params) {
            self.link.notify(method, params);
        }
    }
}
