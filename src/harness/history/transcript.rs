//! A session's conversation, one message at a time.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::branch::{Step, Tree};
use super::format::Format;
use super::item::{Detail, Item};
use super::reader::Reader;
use crate::base::error::{Context, Result};

/// Forks of forks, further back than which nothing is shown. It also ends a circle.
const MOST_FILES: usize = 64;

/// Which messages to read.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extent {
    /// Counts all but tool output.
    pub last: Option<usize>,
    /// The id of the entry to start at.
    pub at: Option<String>,
    /// With tools' arguments and output.
    pub tools: bool,
}

impl Extent {
    pub fn detail(&self) -> Detail {
        if self.tools { Detail::Full } else { Detail::Outline }
    }
}

/// A file, and the steps of the conversation that lie in it.
type Part = (File, Vec<Step>);

pub struct Transcript {
    format: &'static dyn Format,
    path: PathBuf,
    detail: Detail,
    /// The newest file first, and in each the newest step first, so that reading takes from the ends.
    parts: Vec<Part>,
    /// The next step is the entry that was asked for, which is shown even if it is tool output.
    is_at_entry: bool,
}

impl Transcript {
    /// Reads the file up to the offset `end`. None if it lacks the entry that `extent` starts at.
    pub fn open(format: &'static dyn Format, path: &Path, extent: &Extent, end: u64) -> Result<Option<Self>> {
        let parts =
            find_parts(format, path, extent, end).context(|| format!("cannot read {}", path.display()))?;
        let (detail, is_at_entry) = (extent.detail(), extent.at.is_some());
        Ok(parts.map(|parts| Self { format, path: path.to_owned(), detail, parts, is_at_entry }))
    }

    pub fn next_item(&mut self) -> Result<Option<Item>> {
        while let Some((file, steps)) = self.parts.last_mut() {
            let Some(step) = steps.pop() else {
                self.parts.pop();
                continue;
            };
            let is_asked_for = std::mem::take(&mut self.is_at_entry);
            let detail = if is_asked_for && step.is_output { Detail::Full } else { self.detail };
            if step.is_output && detail != Detail::Full {
                continue;
            }
            let mut reader = Reader::new(file, step.offset);
            let line = reader.next_line().context(|| format!("cannot read {}", self.path.display()))?;
            let item = line.and_then(|line| self.format.node(line.bytes?, detail)?.item?.shown(detail));
            if item.is_some() {
                return Ok(item);
            }
        }
        Ok(None)
    }
}

fn find_parts(format: &dyn Format, path: &Path, extent: &Extent, end: u64) -> io::Result<Option<Vec<Part>>> {
    let (mut parts, mut wanted) = (Vec::new(), extent.last.unwrap_or(usize::MAX));
    let mut next = Some((path.to_owned(), end));
    while let Some((path, end)) = next.filter(|_| wanted > 0 && parts.len() < MOST_FILES) {
        let file = match format.open(&path) {
            // Pi writes no file before the first message.
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            opened => opened?,
        };
        let tree = Tree::new(format, &file, end)?;
        let from_entry = extent.at.as_ref().map(|entry| tree.branch_from(entry)).transpose()?.flatten();
        let has_entry = from_entry.is_some();
        let mut steps = from_entry.map_or_else(|| tree.active_branch(wanted), Ok)?;
        wanted = wanted.saturating_sub(steps.iter().filter(|step| !step.is_output).count());
        steps.reverse();
        next = format.continues(&path, &file);
        parts.push((file, steps));
        if has_entry {
            return Ok(Some(parts));
        }
    }
    Ok(extent.at.is_none().then_some(parts))
}
