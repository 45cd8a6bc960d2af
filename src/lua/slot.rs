//! A plugin's file, and what became of loading it.

use std::rc::Rc;

use super::plugin::Plugin;
use crate::base::error::Error;
use crate::plugin::{Activation, Source};

pub struct Slot {
    pub source: Source,
    pub activation: Activation,
    /// The last version that loaded.
    pub good: Option<Rc<Plugin>>,
    /// A later one that did not.
    pub failed: Option<(Rc<Plugin>, Error)>,
}

impl Slot {
    pub fn latest(&self) -> Option<&Rc<Plugin>> {
        self.failed.as_ref().map(|(plugin, _)| plugin).or(self.good.as_ref())
    }
}
