//! A plugin's file, and what became of loading it.

use std::rc::Rc;

use super::plugin::Plugin;
use crate::base::error::Error;
use crate::harness::hooks::Hook;
use crate::plugin::cache::Declared;
use crate::plugin::{Activation, Source};

#[derive(Clone)]
pub struct Slot {
    pub source: Source,
    pub activation: Activation,
    /// The last version that loaded.
    pub good: Option<Rc<Plugin>>,
    /// A later one that did not.
    pub failed: Option<(Rc<Plugin>, Error)>,
    /// The events that its last good version guarded, if even that does not load.
    pub guarded: Vec<String>,
    /// What the cache says of a plugin that this process has had no need to load.
    pub deferred: Option<Declared>,
}

impl Slot {
    pub fn new(source: Source, activation: Activation) -> Self {
        Self { source, activation, good: None, failed: None, guarded: Vec::new(), deferred: None }
    }

    pub fn is_in_use(&self) -> bool {
        self.good.is_some() || self.deferred.is_some()
    }

    /// Whether it handles an event that a guard would.
    pub fn may_guard(&self) -> bool {
        let events = self.declared().map(|declared| declared.events).unwrap_or_default();
        events.iter().chain(&self.guarded).filter_map(|event| Hook::named(event)).any(Hook::fails_closed)
    }

    pub fn declared(&self) -> Option<Declared> {
        self.good.as_ref().map(|plugin| plugin.declared()).or_else(|| self.deferred.clone())
    }

    pub fn latest(&self) -> Option<&Rc<Plugin>> {
        self.failed.as_ref().map(|(plugin, _)| plugin).or(self.good.as_ref())
    }
}
