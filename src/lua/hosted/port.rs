//! What passes between a host and its Lua thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::harness::pi::bridge::link::Link;
use crate::state::session::Session;

/// What the plugins add to their session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub has_loaded: bool,
    pub requests: Vec<String>,
    pub events: Vec<String>,
    pub fields: Map<String, Value>,
    /// The longest `timeout` of a `session_shutdown` handler.
    pub shutdown_time: Option<Duration>,
}

/// The Lua thread's side of the host.
pub struct Port {
    pub link: Link,
    pub steered: watch::Receiver<bool>,
    pub session: watch::Receiver<Session>,
    pub offer: watch::Sender<Offer>,
    /// What the bridge was last told, by method.
    pub told: RefCell<HashMap<&'static str, Value>>,
}

impl Port {
    pub fn tell(&self, method: &'static str, params: Value) {
        if self.told.borrow_mut().insert(method, params.clone()).as_ref() != Some(&params) {
            self.link.notify(method, params);
        }
    }
}
