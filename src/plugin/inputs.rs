//! What a plugin read as it loaded, to tell when it must be loaded again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// A digest of each file's content, since times are too coarse for two saves in a row. None if it was missing.
    files: BTreeMap<PathBuf, Option<u64>>,
    /// The names of environment variables.
    pub variables: BTreeSet<String>,
    /// It also used something that pix cannot keep track of, such as the clock or a program's output.
    pub has_untracked: bool,
}

impl Inputs {
    pub fn record(&mut self, path: PathBuf, content: Option<&[u8]>) {
        self.files.insert(path, content.map(xxh3_64));
    }

    pub fn have_changed(&self) -> bool {
        self.files.iter().any(|(path, known)| fs::read(path).ok().as_deref().map(xxh3_64) != *known)
    }

    /// Each file that was found, as it was read. None if one has changed since.
    pub fn contents(&self) -> Option<Vec<(PathBuf, Vec<u8>)>> {
        let found = self.files.iter().filter_map(|(path, digest)| Some((path, (*digest)?)));
        let unchanged = |(path, digest): (&PathBuf, u64)| {
            fs::read(path)
                .ok()
                .filter(|content| xxh3_64(content) == digest)
                .map(|content| (path.clone(), content))
        };
        found.map(unchanged).collect()
    }

    pub fn empty_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|(_, digest)| **digest == Some(xxh3_64(b""))).map(|(path, _)| path)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.keys().cloned().collect()
    }
}
