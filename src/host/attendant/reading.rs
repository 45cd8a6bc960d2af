//! Reads a session's transcript as it grows: for its totals, and to learn what became of each message.

use std::fs::File;
use std::io;
use std::path::Path;

use jiff::Timestamp;

use super::journal::Journal;
use super::spending::Spending;
use crate::harness::history::facts::Facts;
use crate::harness::history::format::Format;
use crate::harness::history::item::{Detail, Item, Role};
use crate::harness::history::reader::Reader;
use crate::harness::live::{Look, Program};
use crate::harness::wire::frames::SessionFacts;
use crate::state::session::SessionId;

/// How much of what was written before the attendant came is searched for the last answer.
const RECENT_BYTES: u64 = 1 << 20;

pub struct Reading {
    format: &'static dyn Format,
    program: &'static dyn Program,
    pub spending: Spending,
    offset: u64,
    facts: Facts,
    pub last_answer: Option<Item>,
}

impl Reading {
    pub fn new(spending: Spending, format: &'static dyn Format, program: &'static dyn Program) -> Self {
        Self { format, program, spending, offset: 0, facts: Facts::default(), last_answer: None }
    }

    /// Returns whether there was anything new.
    pub fn catch_up(&mut self, path: Option<&Path>, journal: &mut Journal) -> io::Result<bool> {
        let file = match path.map(File::open) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            opened => opened.and_then(Result::ok),
        };
        let length = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|about| about.len()))?;
        let followed = journal.offset.get_or_insert(length);
        let Some(file) = file else { return Ok(false) };
        // The harness has rewritten the file, and only what it adds from now on is news.
        (self.offset, *followed) = (self.offset.min(length), length.min(*followed));
        let (mut reader, before) = (Reader::new(&file, self.offset), self.offset);
        while let Some(line) = reader.next_line()?.filter(|line| line.is_terminated) {
            self.offset = line.end;
            let Some(bytes) = line.bytes else { continue };
            self.spending.tally(bytes, &mut self.facts);
            if line.end + RECENT_BYTES < *followed {
                continue;
            }
            let item = self.format.node(bytes, Detail::Outline).and_then(|node| node.item);
            if line.end > *followed {
                item.iter().for_each(|item| journal.deliveries.observe(item));
                self.program.marks(bytes).into_iter().for_each(|mark| journal.deliveries.follow(mark));
                *followed = line.end;
            }
            let answer = item.filter(|item| item.role == Role::Assistant && !item.text.trim().is_empty());
            self.last_answer = answer.or(self.last_answer.take());
        }
        Ok(self.offset > before)
    }

    pub fn session(&self, id: &SessionId, look: &Look, since: Timestamp) -> SessionFacts {
        let Facts { name, title, messages, started_at, updated_at, .. } = self.facts.clone();
        let model =
            self.facts.model.clone().filter(|model| !model.ends_with("/unknown")).or(look.model.clone());
        let time = |at: Option<i64>| at.and_then(|at| Timestamp::from_millisecond(at).ok()).or(Some(since));
        SessionFacts {
            id: id.clone(),
            name: look.name.clone().or(name),
            cwd: look.cwd.clone(),
            model: model.clone(),
            file: look.file.clone(),
            title,
            last_answer: self.last_answer.as_ref().map(|item| item.text.clone()),
            messages,
            started_at: time(started_at),
            updated_at: time(updated_at),
            ..self.spending.facts(model.as_deref())
        }
    }
}
