//! Turns what is new in one session file into rows for the index.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::{io, mem};

use memchr::memmem;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::charge::Charge;
use super::places::Place;
use super::tokens;
use super::walk::Found;
use crate::base::{limits, stamp};
use crate::harness::pi::session_file::entry::{Entry, Role, with_outline};
use crate::harness::pi::session_file::reader::Reader;
use crate::state::session::{self, Tokens};

/// A large file is stored in parts, which bounds memory and lets an interrupted build go on.
const PART_BYTES: u64 = 8 * 1024 * 1024;
const SAMPLES: u64 = 32;
const SAMPLE_BYTES: u64 = 32 * 1024;
const MOST_PROBLEMS: u64 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub id: String,
    pub name: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub title: Option<String>,
    pub parent: Option<String>,
    pub delegator: Option<String>,
    pub messages: u64,
    pub cost: f64,
    pub tokens: Tokens,
    pub started_at: Option<i64>,
    pub updated_at: Option<i64>,
}

/// Everything needed to go on reading a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// None until the header has been read.
    pub facts: Option<Facts>,
    pub offset: u64,
    lines: u64,
    bad_lines: u64,
    /// The last entry had no line break after it.
    is_open: bool,
    /// Of the file when it was read.
    inode: u64,
    size: u64,
    stamp: i64,
    fingerprint: u64,
}

#[derive(Default)]
pub struct Part {
    pub path: PathBuf,
    pub key: i64,
    /// None if the file needs another look.
    pub stamp: Option<i64>,
    /// What the index has of this file no longer holds.
    pub starts_over: bool,
    pub bytes_read: u64,
    pub position: Position,
    pub texts: Vec<(Place, String)>,
    /// By model.
    pub charges: BTreeMap<String, Vec<u8>>,
    pub problems: Vec<String>,
}

/// Stops early if `emit` returns false.
pub fn ingest(found: &Found, known: Option<Position>, emit: &mut impl FnMut(Part) -> bool) {
    let blank = || Part { path: found.path.clone(), key: found.key, ..Part::default() };
    if let Err(error) = read(found, known, &blank, emit) {
        let problems = (error.kind() != io::ErrorKind::NotFound)
            .then(|| format!("cannot read {}: {error}", found.path.display()));
        // A file that may not be read is tried again when its stamp changes, as after chmod. Any other
        // failure is tried each time.
        let stamp = matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::IsADirectory)
            .then_some(found.stamp);
        emit(Part { stamp, starts_over: true, problems: problems.into_iter().collect(), ..blank() });
    }
}

fn read(
    found: &Found,
    known: Option<Position>,
    blank: &dyn Fn() -> Part,
    emit: &mut impl FnMut(Part) -> bool,
) -> io::Result<()> {
    let file = File::open(&found.path)?;
    let metadata = file.metadata()?;
    let (inode, size, stamp) = (metadata.ino(), metadata.len(), stamp::of(&metadata));
    let final_stamp = (!stamp::is_too_fresh(&metadata)).then_some(stamp);
    let known = known.filter(|known| {
        let may_be_appended = known.inode == inode && (size > known.size || stamp == known.stamp);
        may_be_appended && known.facts.is_some() && known.still_holds_for(&file).unwrap_or(false)
    });
    let mut part = Part {
        starts_over: known.is_none(),
        position: Position { inode, size, stamp, ..known.unwrap_or_default() },
        ..blank()
    };
    let mut reader = Reader::new(&file, part.position.offset);
    while let Some(line) = reader.next_line()? {
        let is_blank = line.bytes.is_some_and(<[u8]>::is_empty);
        let is_entry = !is_blank
            && line
                .bytes
                .and_then(|bytes| with_outline(bytes, |entry| part.add(entry, line.offset)))
                .is_some();
        if !is_entry && !line.is_terminated {
            if line.offset == 0 && line.bytes.is_some_and(|bytes| memmem::find(bytes, b"}\r{").is_some()) {
                part.problems =
                    vec![format!("{} ends its lines with CR alone, and is left out", found.path.display())];
            }
            break;
        }
        if part.position.facts.is_none() && is_entry {
            part.problems = vec![format!("{} has no session header, and is left out", found.path.display())];
            break;
        }
        if !is_entry && !is_blank {
            part.skip(if line.bytes.is_some() {
                "it is not an entry".into()
            } else {
                limits::too_large("it", limits::FRAME_BYTES).message
            });
        }
        part.bytes_read += line.end - line.offset;
        part.position.lines += u64::from(line.is_terminated);
        (part.position.offset, part.position.is_open) = (line.end, !line.is_terminated);
        if part.bytes_read > PART_BYTES {
            part.position.fingerprint = fingerprint(&file, line.end)?;
            let next = Part { position: part.position.clone(), ..blank() };
            if !emit(mem::replace(&mut part, next)) {
                return Ok(());
            }
        }
    }
    part.position.fingerprint = fingerprint(&file, part.position.offset)?;
    emit(Part { stamp: final_stamp, ..part });
    Ok(())
}

impl Position {
    fn still_holds_for(&self, file: &File) -> io::Result<bool> {
        let mut next = [b'\n'];
        if self.is_open {
            file.read_at(&mut next, self.offset)?;
        }
        Ok(next == *b"\n" && fingerprint(file, self.offset)? == self.fingerprint)
    }
}

/// Of the first `length` bytes: all of them up to 1 MiB, and beyond that as much in samples, both ends included.
fn fingerprint(file: &File, length: u64) -> io::Result<u64> {
    let (mut hash, mut buffer) = (Xxh3::new(), [0; SAMPLE_BYTES as usize]);
    let count = length.div_ceil(SAMPLE_BYTES).min(SAMPLES);
    let sample = &mut buffer[..length.min(SAMPLE_BYTES) as usize];
    for index in 0..count {
        file.read_exact_at(sample, (length - sample.len() as u64) * index / (count - 1).max(1))?;
        hash.update(sample);
    }
    Ok(hash.digest())
}

impl Part {
    fn skip(&mut self, why: String) {
        self.position.bad_lines += 1;
        let more =
            if self.position.bad_lines == MOST_PROBLEMS { ", as are any later ones like it" } else { "" };
        if self.position.bad_lines <= MOST_PROBLEMS {
            self.problems.push(format!(
                "{}:{}: {why}, and is skipped{more}",
                self.path.display(),
                self.position.lines + 1
            ));
        }
    }

    fn add(&mut self, entry: &Entry, offset: u64) {
        let at = entry.time();
        let Some(facts) = &mut self.position.facts else {
            self.position.facts =
                entry.id.string().filter(|id| entry.kind.is("session") && !id.is_empty()).map(|id| Facts {
                    id,
                    cwd: entry.cwd.string(),
                    parent: entry.parent_session.string(),
                    model: entry.model(),
                    started_at: at,
                    ..Facts::default()
                });
            return;
        };
        let (role, model) = (entry.role(), entry.model());
        facts.messages += u64::from(entry.is_message());
        if matches!(role, Some(Role::User | Role::Assistant)) {
            facts.updated_at = facts.updated_at.max(entry.message.timestamp.time().or(at));
        }
        if role == Some(Role::Name) {
            facts.name = entry.name.text().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        }
        facts.delegator = entry.delegator_of(&facts.id).or(facts.delegator.take());
        if let Some(usage) = entry.usage() {
            facts.cost += usage.cost;
            facts.tokens += usage.tokens;
            let payer = model.as_ref().or(facts.model.as_ref()).map_or("unknown", String::as_str);
            Charge::new(entry, usage, at.or(facts.started_at))
                .pack(self.charges.entry(payer.to_owned()).or_default());
        }
        if model.is_some() && (role == Some(Role::Assistant) || entry.kind.is("model_change")) {
            facts.model = model;
        }
        for (role, text) in entry.indexed_texts() {
            if role == Role::User && facts.title.is_none() {
                facts.title = session::title_of(&text);
            }
            self.texts.push((Place { offset, role, at: at.unwrap_or(0) }, tokens::spell_out(&text)));
        }
    }
}
