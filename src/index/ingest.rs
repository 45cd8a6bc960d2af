//! Turns what is new in one transcript into rows for one of the index's databases.

use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::{io, mem};

use memchr::memmem;

use super::layer::{Layer, Part, Position};
use super::walk::Found;
use crate::base::{limits, stamp};
use crate::harness::history::format::Tallied;
use crate::harness::history::reader::Reader;

/// A large file is stored in parts, which bounds memory and lets an interrupted build go on.
const PART_BYTES: u64 = 8 * 1024 * 1024;
const SAMPLES: u64 = 32;
const SAMPLE_BYTES: u64 = 32 * 1024;
const HASHED_WHOLE: u64 = SAMPLES * SAMPLE_BYTES;
const MOST_PROBLEMS: u64 = 3;

/// Stops early if `emit` returns false.
pub fn ingest<L: Layer>(
    found: &Found,
    known: Option<Position<L::Memory>>,
    emit: &mut impl FnMut(Part<L>) -> bool,
) {
    let blank =
        || Part { path: found.path.clone(), file: found.file, harness: found.harness, ..Part::default() };
    if let Err(error) = read(found, known, &blank, emit) {
        let problems = (error.kind() != io::ErrorKind::NotFound)
            .then(|| format!("cannot read {}: {error}", found.path.display()));
        // A file that may not be read, or that cannot be unpacked, is tried again when its stamp changes, as after
        // chmod. Any other failure is tried each time.
        use io::ErrorKind::{IsADirectory, Other, PermissionDenied};
        let stamp = matches!(error.kind(), PermissionDenied | IsADirectory | Other).then_some(found.stamp);
        emit(Part { stamp, starts_over: true, problems: problems.into_iter().collect(), ..blank() });
    }
}

fn read<L: Layer>(
    found: &Found,
    known: Option<Position<L::Memory>>,
    blank: &dyn Fn() -> Part<L>,
    emit: &mut impl FnMut(Part<L>) -> bool,
) -> io::Result<()> {
    let format = found.format;
    let metadata = (!found.is_in_database).then(|| found.path.metadata()).transpose()?;
    let file = format.open(&found.path)?;
    let of_file = |metadata: &Metadata| (metadata.ino(), metadata.len(), stamp::of(metadata));
    let (inode, size, stamp) = metadata.as_ref().map_or((0, found.size, found.stamp), of_file);
    let final_stamp = (!metadata.as_ref().is_some_and(stamp::is_too_fresh)).then_some(stamp);
    let known = known.filter(|known| {
        let may_be_appended = known.inode == inode && (size > known.size || stamp == known.stamp);
        may_be_appended && known.offset > 0 && still_holds(known, &file).unwrap_or(false)
    });
    let mut part = Part {
        starts_over: known.is_none(),
        position: Position { inode, size, stamp, ..known.unwrap_or_default() },
        ..blank()
    };
    let own_start = format.own_start(&file)?;
    let mut reader = match part.position.offset {
        0 if size <= HASHED_WHOLE => Reader::hashing(&file),
        offset => Reader::new(&file, offset),
    };
    while let Some(line) = reader.next_line()? {
        if !line.is_whole() {
            if line.offset == 0 && line.bytes.is_some_and(|bytes| memmem::find(bytes, b"}\r{").is_some()) {
                part.leave_out("ends its lines with CR alone");
            }
            break;
        }
        match line.bytes {
            None => part.skip(&limits::too_large("it", limits::FRAME_BYTES).message),
            Some(bytes) if bytes.is_empty() || (1..own_start).contains(&line.offset) => {}
            Some(bytes) => match part.rows.add(&mut part.position.memory, format, bytes, line.offset) {
                Tallied::Row => {}
                Tallied::Broken => part.skip("it is not an entry"),
                Tallied::NoHeader => {
                    part.leave_out("has no session header");
                    break;
                }
            },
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
    let length = part.position.offset;
    let on_the_way = reader.hash_of(length).filter(|_| length <= HASHED_WHOLE);
    part.position.fingerprint = on_the_way.map_or_else(|| fingerprint(&file, length), Ok)?;
    emit(Part { stamp: final_stamp, ..part });
    Ok(())
}

fn still_holds<M>(known: &Position<M>, file: &File) -> io::Result<bool> {
    let mut next = [b'\n'];
    if known.is_open {
        file.read_at(&mut next, known.offset)?;
    }
    Ok(next == *b"\n" && fingerprint(file, known.offset)? == known.fingerprint)
}

/// Of the first `length` bytes: all of them up to 1 MiB, and beyond that as much in samples, both ends included.
fn fingerprint(file: &File, length: u64) -> io::Result<u32> {
    let (mut hash, mut buffer) = (crc32fast::Hasher::new(), [0; SAMPLE_BYTES as usize]);
    for index in 0..length.div_ceil(SAMPLE_BYTES).min(SAMPLES) {
        let start = (index * SAMPLE_BYTES).max(length.saturating_sub(SAMPLE_BYTES) * index / (SAMPLES - 1));
        let sample = &mut buffer[..(length - start).min(SAMPLE_BYTES) as usize];
        file.read_exact_at(sample, start)?;
        hash.update(sample);
    }
    Ok(hash.finalize())
}

impl<L: Layer> Part<L> {
    /// The file is read from its start when it next changes.
    fn leave_out(&mut self, why: &str) {
        (self.starts_over, self.position.offset) = (true, 0);
        self.problems = vec![format!("{} {why}, and is left out", self.path.display())];
    }

    fn skip(&mut self, why: &str) {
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
}
