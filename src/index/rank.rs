//! Ranks the texts that match a query by BM25.
//!
//! FTS5's own `bm25` weighs words and lengths by the table that it runs on, so equal texts in two shards would rank
//! differently. pix asks FTS5 only for the counts, and weighs them the same for all shards.

use std::ffi::{c_int, c_void};
use std::ptr;

use rusqlite::{Connection, Error, Result, ffi};

use super::places;
use super::query::Query;

/// BM25's usual constants: how quickly repeats of a word stop counting, and how much a text's length does.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

pub struct Ranking {
    /// For each term. A rare one weighs more.
    weights: Vec<f64>,
    average_length: Option<f64>,
}

impl Ranking {
    pub fn new(shards: &[Connection], query: &Query) -> Result<Self> {
        let over_all =
            |count: &dyn Fn(&Connection) -> Result<i64>| shards.iter().map(count).sum::<Result<i64>>();
        let weight = |term: &String| {
            let sql = "SELECT count(*) FROM words WHERE words MATCH ?1";
            let matching = over_all(&|db| db.query_row(sql, [term], |row| row.get(0)))? as f64;
            Ok((1.0 + (over_all(&places::count)? as f64 - matching + 0.5) / (matching + 0.5)).ln())
        };
        let weights = match &query.fts_terms()[..] {
            [_] => vec![1.0],
            terms => terms.iter().map(weight).collect::<Result<_>>()?,
        };
        Ok(Self { weights, average_length: None })
    }

    /// Calls `found` with the rowid and the score of each text that has all terms. A higher score is better.
    pub fn each_match(
        &mut self,
        shard: &Connection,
        query: &Query,
        mut found: impl FnMut(i64, f64) -> Result<()>,
    ) -> Result<()> {
        add_function(shard)?;
        let mut statement = shard.prepare("SELECT rowid, counts(words) FROM words WHERE words MATCH ?1")?;
        let mut rows = statement.query([query.fts_terms().join(" AND ")])?;
        while let Some(row) = rows.next()? {
            let mut counts =
                row.get_ref(1)?.as_blob()?.as_chunks().0.iter().map(|count| f64::from_ne_bytes(*count));
            let (average, length) = counts.next().zip(counts.next()).ok_or(Error::InvalidQuery)?;
            let relative_length = length / *self.average_length.get_or_insert(average);
            let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_length);
            let score =
                counts.zip(&self.weights).map(|(count, weight)| weight * count / (count + damping)).sum();
            found(row.get(0)?, score)?;
        }
        Ok(())
    }
}

/// Gives SQL the function `counts`. rusqlite has no wrapper for FTS5's functions, so this follows SQLite's manual.
fn add_function(db: &Connection) -> Result<()> {
    let (mut api, mut statement) = (ptr::null_mut::<ffi::fts5_api>(), ptr::null_mut());
    // SAFETY: the connection is open, and `api` outlives the statement that writes to it. SQLite's calls accept the
    // null statement that a failed preparation leaves.
    let code = unsafe {
        ffi::sqlite3_prepare_v2(
            db.handle(),
            c"SELECT fts5(?1)".as_ptr(),
            -1,
            &mut statement,
            ptr::null_mut(),
        );
        ffi::sqlite3_bind_pointer(statement, 1, (&raw mut api).cast(), c"fts5_api_ptr".as_ptr(), None);
        ffi::sqlite3_step(statement);
        ffi::sqlite3_finalize(statement);
        let create = api.as_ref().and_then(|api| api.xCreateFunction);
        create.map_or(ffi::SQLITE_ERROR, |create| {
            create(api, c"counts".as_ptr(), ptr::null_mut(), Some(counts), None)
        })
    };
    if code == ffi::SQLITE_OK { Ok(()) } else { Err(Error::SqliteFailure(ffi::Error::new(code), None)) }
}

/// Returns a blob of floats: the average length of the table's texts, this text's length, and its matches of each term.
unsafe extern "C" fn counts(
    api: *const ffi::Fts5ExtensionApi,
    row: *mut ffi::Fts5Context,
    result: *mut ffi::sqlite3_context,
    _: c_int,
    _: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: FTS5 passes pointers that are valid during this call, and copies the blob before the call ends.
    unsafe {
        match read_counts(&*api, row) {
            Some(counts) => {
                let (start, length) = (counts.as_ptr().cast::<c_void>(), size_of_val(&*counts) as c_int);
                ffi::sqlite3_result_blob(result, start, length, ffi::SQLITE_TRANSIENT());
            }
            None => ffi::sqlite3_result_error_code(result, ffi::SQLITE_CORRUPT),
        }
    }
}

/// # Safety
/// `row` must be the one that FTS5 has just passed with `api`.
unsafe fn read_counts(api: &ffi::Fts5ExtensionApi, row: *mut ffi::Fts5Context) -> Option<Vec<f64>> {
    let check = |code: c_int| (code == ffi::SQLITE_OK).then_some(());
    let (mut texts, mut words, mut length, mut matches) = (0, 0, 0, 0);
    // SAFETY: each call only writes to the variables that it is given.
    unsafe {
        check(api.xRowCount?(row, &mut texts))?;
        check(api.xColumnTotalSize?(row, -1, &mut words))?;
        check(api.xColumnSize?(row, -1, &mut length))?;
        check(api.xInstCount?(row, &mut matches))?;
        let mut counts = vec![0.0; 2 + usize::try_from(api.xPhraseCount?(row)).ok()?];
        (counts[0], counts[1]) = (words as f64 / texts as f64, length.into());
        for nth in 0..matches {
            let (mut term, mut column, mut offset) = (0, 0, 0);
            check(api.xInst?(row, nth, &mut term, &mut column, &mut offset))?;
            *counts.get_mut(2 + usize::try_from(term).ok()?)? += 1.0;
        }
        Some(counts)
    }
}
