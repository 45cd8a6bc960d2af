//! Splits a transcript into lines, from any offset, while its harness may be appending to it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::base::{files, limits};

/// Small enough to stay in the cache, and for the allocator to reuse.
const BLOCK: usize = 96 * 1024;
const LARGEST_SPARE: usize = 4 * BLOCK;

thread_local! {
    /// The last reader's buffer. musl would give each new one fresh pages, which doubles the time of a scan.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub struct Line<'a> {
    pub offset: u64,
    /// Where the next line starts.
    pub end: u64,
    /// Without its ends' white space or a byte order mark. None if it is over the limit.
    pub bytes: Option<&'a [u8]>,
    /// False for a last line that may still be being written.
    pub is_terminated: bool,
}

impl<'a> Line<'a> {
    /// `bytes` is None for a line that was too long to keep.
    pub(super) fn new(offset: u64, end: u64, bytes: Option<&'a [u8]>, is_terminated: bool) -> Self {
        let bytes =
            bytes.map(|bytes| bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii());
        Self { offset, end, bytes: bytes.filter(|bytes| bytes.len() <= limits::FRAME_BYTES), is_terminated }
    }

    /// False while only the start of a row has been written.
    pub fn is_whole(&self) -> bool {
        let is_object = |bytes: &[u8]| {
            bytes.starts_with(b"{") && serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
        };
        self.is_terminated || self.bytes.is_some_and(is_object)
    }
}

/// A compressed transcript is unpacked into a file without a name, so that it can be read at any offset too.
pub fn open(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    if !files::has_extension(path, "zst") {
        return Ok(file);
    }
    let (content, mut unpacked) = (zstd::Decoder::new(file)?, tempfile::tempfile()?);
    match io::copy(&mut content.take(limits::UNPACKED_BYTES as u64 + 1), &mut unpacked)? {
        length if length > limits::UNPACKED_BYTES as u64 => {
            Err(io::Error::other(limits::too_large("its unpacked content", limits::UNPACKED_BYTES).message))
        }
        _ => Ok(unpacked),
    }
}

pub struct Reader<'a> {
    file: &'a File,
    buffer: Vec<u8>,
    has_read: bool,
    /// The unread part of the buffer, and the place in the file where it starts.
    start: usize,
    filled: usize,
    offset: u64,
    /// Of what has left the buffer, if it was asked for.
    hash: Option<crc32fast::Hasher>,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a File, offset: u64) -> Self {
        Self { file, buffer: SPARE.take(), has_read: false, start: 0, filled: 0, offset, hash: None }
    }

    /// Reads from the start, and hashes on the way, which spares a second reading.
    pub fn hashing(file: &'a File) -> Self {
        let mut reader = Self::new(file, 0);
        (reader.hash, reader.has_read) = (Some(crc32fast::Hasher::new()), true);
        reader
    }

    /// Of the file's first `length` bytes, if exactly those have been returned as lines.
    pub fn hash_of(mut self, length: u64) -> Option<u32> {
        let mut hash = self.hash.take().filter(|_| self.offset == length)?;
        hash.update(&self.buffer[..self.start]);
        Some(hash.finalize())
    }

    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        let offset = self.offset;
        let (mut searched, mut is_too_long) = (0, false);
        let (length, is_terminated) = loop {
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[self.start + searched..self.filled]) {
                break (searched + at + 1, true);
            }
            searched = self.filled - self.start;
            if searched > limits::FRAME_BYTES {
                self.consume(searched);
                (searched, is_too_long) = (0, true);
            }
            if self.fill()? == 0 {
                break (searched, false);
            }
        };
        if length == 0 && !is_too_long {
            return Ok(None);
        }
        let range = self.start..self.start + length;
        self.consume(length);
        let bytes = Some(&self.buffer[range]).filter(|_| !is_too_long);
        Ok(Some(Line::new(offset, self.offset, bytes, is_terminated)))
    }

    fn consume(&mut self, length: usize) {
        self.start += length;
        self.offset += length as u64;
    }

    fn fill(&mut self) -> io::Result<usize> {
        if self.start > 0 {
            self.hash.iter_mut().for_each(|hash| hash.update(&self.buffer[..self.start]));
            self.buffer.copy_within(self.start..self.filled, 0);
            (self.start, self.filled) = (0, self.filled - self.start);
        }
        // The first read is small, because a search wants only one line of each file.
        let wanted = self.filled + if mem::replace(&mut self.has_read, true) { BLOCK } else { BLOCK / 8 };
        if self.buffer.len() < wanted {
            self.buffer.resize(wanted, 0);
        }
        let read =
            self.file.read_at(&mut self.buffer[self.filled..wanted], self.offset + self.filled as u64)?;
        self.filled += read;
        Ok(read)
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        if self.buffer.capacity() <= LARGEST_SPARE {
            SPARE.set(mem::take(&mut self.buffer));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn lines_know_their_place_and_whether_they_are_whole() {
        let mut file = tempfile::tempfile().unwrap();
        write!(file, "\u{feff}a\r\n\n{}\nla", "x".repeat(600_000)).unwrap();
        let (mut reader, mut read) = (Reader::new(&file, 0), Vec::new());
        while let Some(line) = reader.next_line().unwrap() {
            read.push((line.offset, line.bytes.unwrap().len(), line.is_terminated));
        }
        assert_eq!(read, [(0, 1, true), (6, 0, true), (7, 600_000, true), (600_008, 2, false)]);
    }
}
