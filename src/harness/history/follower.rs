//! The messages that are appended to a transcript from now on.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::format::Format;
use super::item::{Detail, Item};
use super::reader::{Line, Reader};
use crate::base::error::{Context, Result};
use crate::base::watch::Watcher;

/// How far a file has been read.
pub struct Bookmark {
    format: &'static dyn Format,
    path: PathBuf,
    detail: Detail,
    pub offset: u64,
    /// Of the row before `offset`: where it starts, and its hash. If that changes, the file was rewritten.
    last_line: Option<(u64, u64)>,
    /// The items read so far, so that a rewrite does not repeat them.
    seen: HashSet<u64>,
}

impl Bookmark {
    pub fn at_end(format: &'static dyn Format, path: PathBuf, detail: Detail) -> Result<Self> {
        let mut bookmark = Self { format, path, detail, offset: 0, last_line: None, seen: HashSet::new() };
        bookmark.read_on(drop).map(|()| bookmark)
    }

    fn read_on(&mut self, mut found: impl FnMut(Item)) -> Result<()> {
        let mut read = || {
            let file = match self.format.open(&self.path) {
                // Pi writes no file before the first message.
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                opened => opened?,
            };
            let hash = |line: &Line| xxh3_64(line.bytes.unwrap_or_default());
            let is_rewritten = match self.last_line {
                Some((start, known)) => {
                    Reader::new(&file, start).next_line()?.as_ref().map(hash) != Some(known)
                }
                None => false,
            };
            let mut reader = Reader::new(&file, if is_rewritten { 0 } else { self.offset });
            while let Some(line) = reader.next_line()?.filter(Line::is_whole) {
                let item = line
                    .bytes
                    .and_then(|bytes| self.format.node(bytes, self.detail)?.item?.shown(self.detail));
                item.filter(|item| self.seen.insert(likeness(item)) || !is_rewritten).map(&mut found);
                (self.offset, self.last_line) = (line.end, Some((line.offset, hash(&line))));
            }
            io::Result::Ok(())
        };
        read().context(|| format!("cannot read {}", self.path.display()))
    }
}

/// Entries are not told apart by id, because Pi gives them new ids when it migrates an old file.
fn likeness(item: &Item) -> u64 {
    xxh3_64(item.text.as_bytes()) ^ item.time().cast_unsigned()
}

pub struct Follower {
    bookmark: Bookmark,
    ready: VecDeque<Item>,
    watcher: Watcher,
}

impl Follower {
    pub fn new(bookmark: Bookmark) -> Self {
        Self { bookmark, ready: VecDeque::new(), watcher: Watcher::new() }
    }

    pub async fn next(&mut self) -> Result<Item> {
        loop {
            if let Some(item) = self.ready.pop_front() {
                return Ok(item);
            }
            self.watcher.watch(self.bookmark.format.watched(&self.bookmark.path));
            self.watcher.changed().await;
            self.bookmark.read_on(|item| self.ready.push_back(item))?;
        }
    }
}
