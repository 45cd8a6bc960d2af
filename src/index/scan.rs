//! Searches tool output, which is most of a history and is not indexed, by reading the files on all cores.

use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem::{self, Finder};
use wide::u8x16;

use super::hit::{Hit, Hits, Search};
use super::query::Query;
use super::sessions::Listed;
use crate::base::parallel;
use crate::harness::pi::session_file::entry::{Entry, Role, with_entry};
use crate::harness::pi::session_file::reader::Reader;
use crate::state::session::Session;

const CASE_BIT: u8 = 0x20;

/// In the order of `among`, and in each session the latest first.
pub fn tool_output(search: &Search, query: &Query, among: &[Listed]) -> Vec<Hit> {
    let found = AtomicUsize::new(0);
    let done = parallel::map(among, 1, |listed| {
        (found.load(Ordering::Relaxed) < search.limit).then_some(())?;
        let hits = in_file(search, query, &listed.session).unwrap_or_default();
        // A fork's hits do not count towards the limit, because they may be copies of its parent's and be dropped.
        found.fetch_add(if listed.is_fork { 0 } else { hits.len() }, Ordering::Relaxed);
        Some((hits, listed.is_fork))
    });
    let mut hits = Hits::default();
    for (of_file, is_fork) in done {
        of_file.into_iter().rev().for_each(|hit| hits.add(hit, is_fork));
    }
    hits.list.truncate(search.limit);
    hits.list
}

fn in_file(search: &Search, query: &Query, session: &Session) -> Option<Vec<Hit>> {
    let file = File::open(session.file.as_ref()?).ok()?;
    let word: Vec<_> = query.longest_word().bytes().map(|byte| byte | CASE_BIT).collect();
    let (word, mut folded) = (Finder::new(&word), Vec::new());
    let (mut reader, mut hits) = (Reader::new(&file, 0), Vec::new());
    let matching = |entry: &Entry| {
        (entry.role() == Some(Role::ToolOutput) && search.period.contains(&entry.time().unwrap_or(0)))
            .then_some(())?;
        Some(Hit::new(session, entry, Role::ToolOutput, query.snippet(&entry.content().texts.join(" "))?))
    };
    while let Ok(Some(line)) = reader.next_line() {
        let bytes = line.bytes.unwrap_or_default();
        // Outside ASCII, other spellings fold to the same word.
        let may_match = memmem::find(bytes, b"\\u").is_some()
            || !fold_ascii(bytes, &mut folded)
            || word.find(&folded).is_some();
        if may_match {
            hits.extend(with_entry(bytes, matching).flatten());
        }
    }
    hits.drain(..hits.len().saturating_sub(search.limit));
    Some(hits)
}

/// Makes capitals small, and confuses some punctuation, which only costs a closer look. False unless it is all ASCII.
fn fold_ascii(bytes: &[u8], folded: &mut Vec<u8>) -> bool {
    folded.clear();
    folded.extend_from_slice(bytes);
    folded.resize(bytes.len().next_multiple_of(16), 0);
    let mut bits = u8x16::ZERO;
    for chunk in folded.as_chunks_mut().0 {
        let lowered = u8x16::new(*chunk) | u8x16::splat(CASE_BIT);
        (*chunk, bits) = (lowered.to_array(), bits | lowered);
    }
    bits.to_bitmask() == 0
}
