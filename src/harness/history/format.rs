//! The reading half of a harness. A row of an unknown type is skipped, because these formats change often.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::charge::Charge;
use super::clean_up::CleanUp;
use super::facts::Facts;
use super::item::{Detail, Item};
use super::reader::{self, Reader};
use crate::base::error::{Context, Result};
use crate::base::paths::Paths;
use crate::state::mail::MessageId;
use crate::state::session::Session;

pub trait Format: Sync {
    /// The folders that hold its transcripts, and single files elsewhere. `extra` is `index.folders`.
    fn places(&self, paths: &Paths, extra: &[PathBuf]) -> Vec<PathBuf>;

    /// For a place that is a database: its sessions. None for a folder or a transcript, which pix reads itself.
    fn sessions_in(&self, _place: &Path) -> Option<Vec<StoredSession>> {
        None
    }

    /// A session's rows, as lines of JSON. A database's are written to a file without a name.
    fn open(&self, transcript: &Path) -> io::Result<File> {
        reader::open(transcript)
    }

    /// The files that change when a session gets a row.
    fn watched(&self, transcript: &Path) -> Vec<PathBuf> {
        vec![transcript.into()]
    }

    /// pix's messages that this line brought to the model.
    fn receipts(&self, line: &[u8]) -> Vec<MessageId>;

    /// Adds a line to the facts, and passes on a charge with its model as `provider/id`.
    fn tally(&self, line: &[u8], facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) -> Tallied;

    /// None if the line has no place in the conversation.
    fn node(&self, line: &[u8], detail: Detail) -> Option<Node>;

    /// The program and arguments that open the session again.
    fn resume_command(&self, session: &Session) -> Vec<String>;

    /// Notes where a running session keeps its transcript, if `places` would not find that again.
    fn remember(&self, _: &Paths, _transcript: &Path) -> Result<()> {
        Ok(())
    }

    /// If it records no costs: the providers in Pi's catalogue whose prices stand for its models.
    fn priced_as(&self) -> &'static [&'static str];

    /// Whether a file that starts with a copy of another's messages always says so.
    fn marks_forks(&self) -> bool {
        false
    }

    /// None if it keeps its transcripts until a person deletes them.
    fn clean_up(&self) -> Option<&'static dyn CleanUp> {
        None
    }

    /// How its transcripts' file names end.
    fn endings(&self) -> &'static [&'static str] {
        &[".jsonl"]
    }

    /// Sessions' names by their ids, where it keeps them outside the transcripts.
    fn names(&self, _: &Paths) -> HashMap<String, String> {
        HashMap::new()
    }

    /// Where the file's own rows begin. Those between its first line and this offset are a copy of a parent's.
    fn own_start(&self, _: &File) -> io::Result<u64> {
        Ok(0)
    }

    /// The file that holds the conversation before this one's, and the offset at which this one took over.
    fn continues(&self, _: &Path, _: &File) -> Option<(PathBuf, u64)> {
        None
    }
}

/// A session in a database.
pub struct StoredSession {
    /// What stands for its transcript's path, such as `chats.db/ID`. No such file need exist.
    pub path: PathBuf,
    /// It changes whenever the session does.
    pub version: i64,
    pub bytes: u64,
}

/// The messages that have reached a transcript, on any branch. A session that has none yet has no messages.
pub fn delivered(format: &dyn Format, transcript: &Path) -> Result<HashSet<MessageId>> {
    let receipts = |file: File| {
        let (mut lines, mut found) = (Reader::new(&file, 0), HashSet::new());
        while let Some(line) = lines.next_line()? {
            found.extend(format.receipts(line.bytes.unwrap_or_default()));
        }
        Ok(found)
    };
    match format.open(transcript) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(HashSet::new()),
        opened => opened.and_then(receipts).context(|| format!("cannot read {}", transcript.display())),
    }
}

/// For a harness that this pix does not know.
pub struct Unreadable;

impl Format for Unreadable {
    fn places(&self, _: &Paths, _: &[PathBuf]) -> Vec<PathBuf> {
        Vec::new()
    }

    fn open(&self, _: &Path) -> io::Result<File> {
        Err(io::Error::other("this pix does not know its harness"))
    }

    fn receipts(&self, _: &[u8]) -> Vec<MessageId> {
        Vec::new()
    }

    fn tally(&self, _: &[u8], _: &mut Facts, _: &mut dyn FnMut(&str, Charge)) -> Tallied {
        Tallied::NoHeader
    }

    fn node(&self, _: &[u8], _: Detail) -> Option<Node> {
        None
    }

    fn resume_command(&self, _: &Session) -> Vec<String> {
        Vec::new()
    }

    fn priced_as(&self) -> &'static [&'static str] {
        &[]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tallied {
    Row,
    /// It is no JSON object.
    Broken,
    /// It should have been the header, so the file is no transcript of this harness.
    NoHeader,
}

/// A row, and its place in the conversation's tree.
pub struct Node {
    pub id: Option<String>,
    pub link: Link,
    /// It belongs on whichever branch its parent is on, as the results of parallel tool calls do.
    pub clings: bool,
    pub item: Option<Item>,
}

pub enum Link {
    Root,
    /// By its id.
    Parent(String),
    /// It follows the row before it.
    Previous,
    /// It takes back this many prompts, with all that followed them.
    Undo(u64),
}
