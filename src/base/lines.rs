//! Splits a stream at LF, holding no more than a limit of one line.

use std::{io, mem};

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

#[derive(Debug, PartialEq)]
pub enum Line {
    Text(Vec<u8>),
    /// Reported as soon as the limit is passed. The rest of the line is skipped.
    TooLong,
}

pub struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    partial: Vec<u8>,
    skipping: bool,
    has_ended: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::new(reader), limit, partial: Vec::new(), skipping: false, has_ended: false }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// What has been read and not returned, and the rest of the stream.
    pub fn into_parts(self) -> (Vec<u8>, R) {
        ([&self.partial, self.reader.buffer()].concat(), self.reader.into_inner())
    }

    /// The last line needs no LF. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let buffer = self.reader.fill_buf().await?;
            if buffer.is_empty() {
                self.has_ended = true;
                return Ok((!self.partial.is_empty()).then(|| Line::Text(mem::take(&mut self.partial))));
            }
            let end = memchr::memchr(b'\n', buffer);
            let piece = &buffer[..end.unwrap_or(buffer.len())];
            let was_skipping = self.skipping;
            let overflows = !was_skipping && self.partial.len() + piece.len() > self.limit;
            if !was_skipping && !overflows {
                self.partial.extend_from_slice(piece);
            }
            let used = piece.len() + usize::from(end.is_some());
            self.reader.consume(used);
            self.skipping = (was_skipping || overflows) && end.is_none();
            if overflows {
                self.partial = Vec::new();
                return Ok(Some(Line::TooLong));
            }
            if end.is_some() && !was_skipping {
                return Ok(Some(Line::Text(mem::take(&mut self.partial))));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_line_costs_only_itself() {
        let input = format!("1234\n12345\n{}\nok\nlast", "x".repeat(30_000));
        let mut lines = Lines::new(input.as_bytes(), 4);
        let mut read = Vec::new();
        while let Some(line) = lines.next().await.unwrap() {
            read.push(line);
        }
        let text = |text: &str| Line::Text(text.into());
        assert_eq!(read, [text("1234"), Line::TooLong, Line::TooLong, text("ok"), text("last")]);
    }
}
