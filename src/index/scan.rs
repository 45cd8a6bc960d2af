//! Searches tool output, which is most of a history and is not indexed, by reading the files on all cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem::{self, Finder};
use wide::u8x16;

use super::hit::{Hit, Hits, Search, Source};
use super::query::Query;
use crate::base::parallel;
use crate::harness;
use crate::harness::history::item::{Detail, Item, Role};
use crate::harness::history::reader::Reader;

const CASE_BIT: u8 = 0x20;

/// In the order of `among`, and in each transcript the latest first.
pub fn tool_output(search: &Search, query: &Query, among: &[Source]) -> Vec<Hit> {
    let found = AtomicUsize::new(0);
    let done = parallel::map(among, 1, |source| {
        (found.load(Ordering::Relaxed) < search.limit).then_some(())?;
        let hits = in_file(search, query, source).unwrap_or_default();
        // Only the hits that are sure to be kept count towards the limit. A fork's may be copies, and a session's
        // may all be alike.
        let sure = if search.per_session.is_some() { hits.len().min(1) } else { hits.len() };
        found.fetch_add(if source.may_be_fork { 0 } else { sure }, Ordering::Relaxed);
        Some((hits, source.may_be_fork))
    });
    let mut hits = Hits::new(search.per_session);
    for (of_file, may_be_fork) in done {
        of_file.into_iter().rev().for_each(|hit| hits.add(hit, may_be_fork));
    }
    hits.list.truncate(search.limit);
    hits.list
}

fn in_file(search: &Search, query: &Query, source: &Source) -> Option<Vec<Hit>> {
    let format = harness::format_of(source.session.harness);
    let file = format.open(&source.path).ok()?;
    let word: Vec<_> = query.longest_word().bytes().map(|byte| byte | CASE_BIT).collect();
    let (word, mut folded) = (Finder::new(&word), Vec::new());
    let (mut reader, mut hits) = (Reader::new(&file, format.own_start(&file).ok()?), Vec::new());
    let matching = |item: Item| {
        (item.role == Role::ToolOutput && search.period.contains(&item.time())).then_some(())?;
        Some(Hit::new(&source.session, &item, Role::ToolOutput, query.snippet(&item.text)?))
    };
    while let Ok(Some(line)) = reader.next_line() {
        let bytes = line.bytes.unwrap_or_default();
        // Outside ASCII, other spellings fold to the same word.
        let may_match = memmem::find(bytes, b"\\u").is_some()
            || !fold_ascii(bytes, &mut folded)
            || word.find(&folded).is_some();
        if may_match {
            hits.extend(format.node(bytes, Detail::Full).and_then(|node| matching(node.item?)));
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
