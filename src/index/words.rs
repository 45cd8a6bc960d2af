//! `words.db`: the full-text index, and the files that tool calls touched. It is built when it is first needed.

use rusqlite::{Connection, Result};

use super::layer::{FileId, Layer, Part};
use super::places::{self, Place};
use super::tokens;
use super::touches::{self, Touch};
use crate::harness::history::format::{Format, Tallied};
use crate::harness::history::item::Detail;

#[derive(Default)]
pub struct Words {
    texts: Vec<(Place, String)>,
    touches: Vec<Touch>,
}

impl Layer for Words {
    const NAME: &str = "words";
    const SCHEMA: &str = include_str!("words.sql");
    const IS_SLOW_TO_WRITE: bool = true;
    type Memory = ();

    /// The other database notes what is wrong with a line.
    fn add(&mut self, (): &mut (), format: &dyn Format, line: &[u8], offset: u64) -> Tallied {
        if let Some(item) = format.node(line, Detail::Index).and_then(|node| node.item) {
            let place = |role| Place { offset, role, at: item.time() };
            self.texts
                .extend(item.indexed_texts().map(|(role, text)| (place(role), tokens::spell_out(&text))));
            touches::collect(item, &mut self.touches);
        }
        Tallied::Row
    }

    fn store(db: &Connection, part: &Part<Self>) -> Result<()> {
        places::store(db, part.file, &part.rows.texts)?;
        touches::store(db, part.file, &part.rows.touches)
    }

    fn forget(db: &Connection, file: FileId) -> Result<()> {
        places::forget(db, file)?;
        db.prepare_cached("DELETE FROM touches WHERE file = ?1")?.execute([file]).map(drop)
    }

    /// FTS5 only notes that a row is deleted, and keeps its words until it merges their segment.
    fn purge(db: &Connection) -> Result<()> {
        db.execute("INSERT INTO words (words) VALUES ('optimize')", []).map(drop)
    }

    /// Merging as it goes would make a large build slower than linear. Later updates do it bit by bit.
    fn prepare(db: &Connection, is_large: bool) -> Result<()> {
        db.execute("INSERT INTO words (words, rank) VALUES ('automerge', ?1)", [if is_large { 0 } else { 4 }])
            .map(drop)
    }
}
