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
use crate::harness::live::Program;
use crate::harness::live::event::Event;
use crate::harness::live::standing::Standing;
use crate::harness::wire::frames::SessionFacts;
use crate::state::session::SessionId;

/// How much of what was written before the attendant came is searched for the last answer.
const RECENT_BYTES: u64 = 1 << 20;

pub struct Reading {
    format: &'static dyn Format,
    program: &'static dyn Program,
    pub spending: Spending,
    /// How far `facts` and `spending` have followed the journal's transcript.
    offset: u64,
    facts: Facts,
    pub last_answer: Option<Item>,
    /// What the new rows have told, for the attendant to take.
    pub events: Vec<Event>,
}

impl Reading {
    pub fn new(spending: Spending, format: &'static dyn Format, program: &'static dyn Program) -> Self {
        Self {
            format,
            program,
            spending,
            offset: 0,
            facts: Facts::default(),
            last_answer: None,
            events: Vec::new(),
        }
    }

    /// Returns whether there was anything new. `path` is the transcript as the harness has it now.
    pub fn catch_up(&mut self, path: Option<&Path>, journal: &mut Journal) -> io::Result<bool> {
        let mut has_grown = false;
        if let Some(earlier) = journal.transcript.clone().filter(|earlier| Some(&**earlier) != path) {
            // One that is gone has been renamed, and is read on from where it was left.
            if path.is_none() || self.open(&earlier)?.is_some() {
                has_grown = self.read_on(Some(&earlier), journal)?;
                if path.is_none() {
                    return Ok(has_grown);
                }
                self.start_over(journal);
            }
        }
        journal.transcript = path.map(Into::into);
        Ok(self.read_on(path, journal)? || has_grown)
    }

    /// For a transcript all of whose rows are news.
    pub fn start_over(&mut self, journal: &mut Journal) {
        (self.offset, journal.offset) = (0, Some(0));
    }

    fn open(&self, path: &Path) -> io::Result<Option<File>> {
        match self.format.open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn read_on(&mut self, path: Option<&Path>, journal: &mut Journal) -> io::Result<bool> {
        let file = path.map(|path| self.open(path)).transpose()?.flatten();
        let length = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|about| about.len()))?;
        let followed = journal.offset.get_or_insert(length);
        let Some((path, file)) = path.zip(file) else { return Ok(false) };
        let is_own = journal.successor.as_deref() != Some(path);
        // The harness has rewritten the file, and only what it adds from now on is news.
        (self.offset, *followed) = (self.offset.min(length), length.min(*followed));
        let (mut reader, before) = (Reader::new(&file, self.offset), self.offset);
        while let Some(line) = reader.next_line()?.filter(|line| line.is_terminated) {
            self.offset = line.end;
            let Some(bytes) = line.bytes else { continue };
            if is_own {
                self.spending.tally(bytes, &mut self.facts);
            }
            if line.end + RECENT_BYTES < *followed {
                continue;
            }
            let item = self.format.node(bytes, Detail::Outline).and_then(|node| node.item);
            if line.end > *followed {
                self.events.extend(self.program.events_in(bytes, item.as_ref()).into_iter().map(Event::Run));
                *followed = line.end;
            }
            let answer = item.filter(|item| item.role == Role::Assistant && !item.text.trim().is_empty());
            self.last_answer = answer.or(self.last_answer.take());
        }
        if before == 0 && is_own {
            self.spending.add_earlier_parts(path, &file, &self.facts.id);
        }
        Ok(self.offset > before)
    }

    pub fn session(&self, id: &SessionId, standing: &Standing, since: Timestamp) -> SessionFacts {
        let look = &standing.description;
        let Facts { name, title, messages, started_at, updated_at, .. } = self.facts.clone();
        let model =
            self.facts.model.clone().filter(|model| !model.ends_with("/unknown")).or(look.model.clone());
        let time = |at: Option<i64>| at.and_then(|at| Timestamp::from_millisecond(at).ok()).or(Some(since));
        SessionFacts {
            id: id.clone(),
            name: look.name.clone().or(name),
            cwd: look.cwd.clone(),
            model: model.clone(),
            file: standing.transcript.clone(),
            title,
            last_answer: self.last_answer.as_ref().map(|item| item.text.clone()),
            messages,
            started_at: time(started_at),
            updated_at: time(updated_at),
            ..self.spending.facts(model.as_deref())
        }
    }
}
