//! One paid model call, as the index stores it.

use xxhash_rust::xxh3::xxh3_64;

use crate::harness::pi::session_file::entry::{Entry, Usage};
use crate::state::session::Tokens;

/// One paid call. Packed, since a row for each would be a large part of the time that a build takes.
pub(super) struct Charge {
    /// A hash of its time and usage, which is the same in a fork's copy of the call.
    pub likeness: u64,
    /// A hash of its entry's id. 0 in a file of Pi's format 1, whose entries have no ids.
    pub id: u64,
    pub at: i64,
    pub usage: Usage,
}

const WORDS: usize = 8;

impl Charge {
    pub fn new(entry: &Entry, usage: Usage, at: Option<i64>) -> Self {
        let Tokens { input, output, cache_read, cache_write } = usage.tokens;
        let at = at.unwrap_or(0);
        let likeness = [at.cast_unsigned(), input, output, cache_read, cache_write, usage.cost.to_bits()];
        let id = entry.id.text().map_or(0, |id| xxh3_64(id.as_bytes()));
        Self { likeness: xxh3_64(likeness.map(u64::to_le_bytes).as_flattened()), id, at, usage }
    }

    pub fn pack(&self, packed: &mut Vec<u8>) {
        let Usage { tokens: Tokens { input, output, cache_read, cache_write }, cost } = self.usage;
        let words: [u64; WORDS] = [
            self.likeness,
            self.id,
            self.at.cast_unsigned(),
            input,
            output,
            cache_read,
            cache_write,
            cost.to_bits(),
        ];
        packed.extend(words.map(u64::to_le_bytes).as_flattened());
    }

    pub fn unpack(packed: &[u8]) -> impl Iterator<Item = Self> {
        packed.as_chunks::<8>().0.as_chunks::<WORDS>().0.iter().map(|words| {
            let [likeness, id, at, input, output, cache_read, cache_write, cost] =
                words.map(u64::from_le_bytes);
            let usage = Usage {
                tokens: Tokens { input, output, cache_read, cache_write },
                cost: f64::from_bits(cost),
            };
            Self { likeness, id, at: at.cast_signed(), usage }
        })
    }
}
