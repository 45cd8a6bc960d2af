//! What the two ends of a command without a terminal tell each other.
//!
//! The near end writes *pieces* to ssh's stdin: first the request, then the input, then an empty piece. So the far end
//! can tell the end of the input from the end of the connection. It answers with *signs* among what it writes to stderr.

use std::io::{self, Read};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::streams::Streams;

pub const SAME_VERSION: &str = "Both machines need the same version of pix.";

/// Comes before a sign's letter. No text has it.
const MARK: &[u8] = b"\0\x1fpix\x1f";

#[derive(Default, Serialize, Deserialize)]
pub struct Request {
    pub words: Vec<String>,
    pub streams: Streams,
    /// The part of `--timeout` that connecting has used up.
    pub spent: Duration,
}

pub fn piece(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes()[..], bytes].concat()
}

/// Reads nothing beyond the piece, and fails for one that is cut off.
pub fn read_piece(mut from: impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut bytes) = ([0; 4], Vec::new());
    from.read_exact(&mut length)?;
    let length = u64::from(u32::from_be_bytes(length));
    match from.take(length).read_to_end(&mut bytes)? as u64 == length {
        true => Ok(bytes),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    /// The request is sent only after this. A connection that fails before it has run nothing, and can be tried again.
    Ready = b'R' as isize,
    WantsInput = b'I' as isize,
    StillThere = b'S' as isize,
    /// ssh's exit code will be the command's, also if it is the one that ssh fails with.
    Ended = b'E' as isize,
}

impl Sign {
    const ALL: [Self; 4] = [Self::Ready, Self::WantsInput, Self::StillThere, Self::Ended];

    pub fn bytes(self) -> Vec<u8> {
        [MARK, &[self as u8]].concat()
    }
}

#[derive(Debug, PartialEq)]
pub enum Heard {
    Text(Vec<u8>),
    Sign(Sign),
}

/// Takes the next thing from the front of what stderr has brought. What may be the start of a sign stays.
pub fn take(unread: &mut Vec<u8>) -> Option<Heard> {
    let sign_at = |at: usize| {
        let rest = &unread[at..unread.len().min(at + MARK.len() + 1)];
        Sign::ALL.into_iter().find(|sign| sign.bytes().starts_with(rest)).map(|sign| (at, sign))
    };
    match memchr::memchr_iter(MARK[0], unread).find_map(sign_at) {
        Some((0, sign)) => (unread.len() > MARK.len()).then(|| {
            unread.drain(..=MARK.len());
            Heard::Sign(sign)
        }),
        Some((at, _)) => Some(Heard::Text(unread.drain(..at).collect())),
        None => (!unread.is_empty()).then(|| Heard::Text(std::mem::take(unread))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_are_found_wherever_the_stream_is_split() {
        let said = [b"a\0b", &Sign::Ready.bytes()[..], MARK, b"?", &Sign::Ended.bytes(), b"c"].concat();
        for size in 1..=said.len() {
            let (mut unread, mut text, mut signs) = (Vec::new(), Vec::new(), Vec::new());
            for part in said.chunks(size) {
                unread.extend(part);
                while let Some(heard) = take(&mut unread) {
                    match heard {
                        Heard::Text(more) => text.extend(more),
                        Heard::Sign(sign) => signs.push(sign),
                    }
                }
            }
            assert_eq!((text, signs), ([b"a\0b", MARK, b"?c"].concat(), vec![Sign::Ready, Sign::Ended]));
        }
    }

    #[test]
    fn a_piece_is_whole_or_an_error() {
        let sent = piece(b"hello");
        assert_eq!(read_piece(&sent[..]).unwrap(), b"hello");
        assert!((0..sent.len()).all(|cut| read_piece(&sent[..cut]).is_err()));
    }
}
