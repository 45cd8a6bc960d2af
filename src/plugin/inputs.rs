//! The files that a plugin was made from, to tell when it must be loaded again.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

/// By content, since times are too coarse for two saves in a row. None is a file that was looked for in vain.
#[derive(Clone, Debug, Default)]
pub struct Inputs(BTreeMap<PathBuf, Option<u64>>);

pub fn digest(content: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}

impl Inputs {
    pub fn record(&mut self, path: PathBuf, content: Option<&[u8]>) {
        self.0.insert(path, content.map(digest));
    }

    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, known)| fs::read(path).ok().as_deref().map(digest) != *known)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.0.keys().cloned().collect()
    }
}
