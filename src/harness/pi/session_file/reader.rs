//! Splits a session file into lines, from any offset, while Pi may be appending to it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::base::limits;

/// Small enough to stay in the cache, and for the allocator to reuse.
const BLOCK: usize = 48 * 1024;

pub struct Line<'a> {
    pub offset: u64,
    /// Where the next line starts.
    pub end: u64,
    /// Without its ends' white space or a byte order mark. None if it is over the limit.
    pub bytes: Option<&'a [u8]>,
    /// False for a last line that may still be being written.
    pub is_terminated: bool,
}

pub struct Reader<'a> {
    file: &'a File,
    buffer: Vec<u8>,
    /// The unread part of the buffer, and the place in the file where it starts.
    start: usize,
    filled: usize,
    offset: u64,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a File, offset: u64) -> Self {
        Self { file, buffer: Vec::new(), start: 0, filled: 0, offset }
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
        let bytes = &self.buffer[range];
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        let bytes = Some(bytes).filter(|bytes| !is_too_long && bytes.len() <= limits::FRAME_BYTES);
        Ok(Some(Line { offset, end: self.offset, bytes, is_terminated }))
    }

    fn consume(&mut self, length: usize) {
        self.start += length;
        self.offset += length as u64;
    }

    fn fill(&mut self) -> io::Result<usize> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.filled, 0);
            (self.start, self.filled) = (0, self.filled - self.start);
        }
        // The first read is small, because a search wants only one line of each file.
        let wanted = self.filled + if self.buffer.is_empty() { BLOCK / 4 } else { BLOCK };
        if self.buffer.len() < wanted {
            self.buffer.resize(wanted, 0);
        }
        let read =
            self.file.read_at(&mut self.buffer[self.filled..wanted], self.offset + self.filled as u64)?;
        self.filled += read;
        Ok(read)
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
