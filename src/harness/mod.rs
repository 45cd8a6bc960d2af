//! What is particular to one coding agent.

mod claude;
mod codex;
pub mod endpoint;
pub mod flags;
pub mod history;
pub mod installed;
pub mod live;
pub mod pi;

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use self::history::format::Format;
use self::history::reader::Reader;
use self::live::{Mark, Program};
use crate::base::error::{Context, Result};
use crate::state::mail::MessageId;
use crate::state::session::Harness;

pub fn format_of(harness: Harness) -> &'static dyn Format {
    match harness {
        Harness::Pi => &pi::session_file::format::SessionFile,
        Harness::Claude => &claude::Transcript,
        Harness::Codex => &codex::Rollout,
    }
}

/// None for Pi, which loads pix's bridge instead.
pub fn program_of(harness: Harness) -> Option<&'static dyn Program> {
    match harness {
        Harness::Pi => None,
        Harness::Claude => Some(&claude::program::ClaudeCode),
        Harness::Codex => Some(&codex::program::Codex),
    }
}

/// The messages that have reached a transcript. A session that has no file yet has none.
pub fn delivered(harness: Harness, file: &Path) -> Result<HashSet<MessageId>> {
    let Some(program) = program_of(harness) else { return pi::session_file::tags::delivered(file) };
    let tags = |file: fs::File| {
        let (mut lines, mut found) = (Reader::new(&file, 0), HashSet::new());
        while let Some(line) = lines.next_line()? {
            for mark in program.marks(line.bytes.unwrap_or_default()) {
                if let Mark::Prompt { tag: Some(id), .. } = mark {
                    found.insert(id);
                }
            }
        }
        Ok(found)
    };
    match fs::File::open(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(HashSet::new()),
        opened => opened.and_then(tags).context(|| format!("cannot read {}", file.display())),
    }
}
