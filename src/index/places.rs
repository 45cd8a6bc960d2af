//! Where the text behind each row of the full-text table is.

use rusqlite::{Connection, Result, params};

use super::layer::FileId;
use crate::harness::history::item::Role;

const BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Of its entry's line.
    pub offset: u64,
    pub role: Role,
    /// Unix milliseconds, or 0.
    pub at: i64,
}

/// `texts` pairs each place with its words.
pub fn store(db: &Connection, file: FileId, texts: &[(Place, String)]) -> Result<()> {
    if texts.is_empty() {
        return Ok(());
    }
    let first = count(db)? + 1;
    let mut add_words = db.prepare_cached("INSERT INTO words (rowid, text) VALUES (?1, ?2)")?;
    let mut packed = Vec::with_capacity(texts.len() * BYTES);
    for (rowid, (place, words)) in (first..).zip(texts) {
        add_words.execute(params![rowid, words])?;
        packed.extend(
            [(place.offset << 8 | place.role as u64).to_le_bytes(), place.at.to_le_bytes()].as_flattened(),
        );
    }
    let last = first + texts.len() as i64 - 1;
    db.prepare_cached("INSERT INTO places VALUES (?1, ?2, ?3, ?4)")?
        .execute(params![last, first, file, packed])
        .map(drop)
}

pub fn forget(db: &Connection, file: FileId) -> Result<()> {
    let mut runs = db.prepare_cached("SELECT first, last FROM places WHERE file = ?1")?;
    for (first, last) in runs.query_map([file], |row| row.try_into())?.collect::<Result<Vec<(i64, i64)>>>()? {
        db.prepare_cached("DELETE FROM words WHERE rowid BETWEEN ?1 AND ?2")?.execute([first, last])?;
    }
    db.prepare_cached("DELETE FROM places WHERE file = ?1")?.execute([file]).map(drop)
}

/// About how many texts there are. Most of the deleted ones still count.
pub fn count(db: &Connection) -> Result<i64> {
    db.prepare_cached("SELECT coalesce(max(last), 0) FROM places")?.query_row([], |row| row.get(0))
}

/// Finds the place for a row of the full-text table. It keeps the last run that it read, so rows in order are quickest.
#[derive(Default)]
pub struct Lookup {
    first: i64,
    file: FileId,
    packed: Vec<u8>,
}

impl Lookup {
    pub fn find(&mut self, db: &Connection, rowid: i64) -> Result<(FileId, Place)> {
        if self.place(rowid).is_none() {
            let mut run = db.prepare_cached(
                "SELECT first, file, packed FROM places WHERE last >= ?1 ORDER BY last LIMIT 1",
            )?;
            (self.first, self.file, self.packed) = run.query_row([rowid], |row| row.try_into())?;
        }
        Ok((self.file, self.place(rowid).ok_or(rusqlite::Error::QueryReturnedNoRows)?))
    }

    fn place(&self, rowid: i64) -> Option<Place> {
        let [head, at] = self
            .packed
            .as_chunks::<8>()
            .0
            .as_chunks::<2>()
            .0
            .get(usize::try_from(rowid - self.first).ok()?)?;
        Some(Place {
            offset: u64::from_le_bytes(*head) >> 8,
            role: *Role::ALL.get(usize::from(head[0]))?,
            at: i64::from_le_bytes(*at),
        })
    }
}
