//! Saves what a deleted `state.db` held. A process that has the file open can still read all of it.

use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Result, Transaction, TransactionBehavior, params_from_iter};

const MESSAGE_COLUMNS: &str = "id, session, sender, mode, state, answer, reason, owner, created_at, updated_at, title, expires_at, hops";

/// With their columns. Messages are numbered afresh, so they are copied apart.
const OTHER_TABLES: &str = "SELECT tables.name, group_concat(columns.name) FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND tables.name NOT GLOB 'sqlite_*' AND tables.name NOT IN ('messages', 'message_texts', 'salvages')
    GROUP BY tables.name";

/// Other processes may still write to the old file for a moment. A later copy would only bring back rows that have
/// been deleted from the new one since.
const COPYING_SECONDS: i64 = 5;

/// Every process may do this. Rows that `new` has already are left as they are, because they are newer.
/// `old_inode` tells one old file from another.
pub fn copy_missing_rows(old: &Connection, old_inode: u64, new: &Connection) -> Result<()> {
    let transaction = Transaction::new_unchecked(new, TransactionBehavior::Immediate)?;
    let key = [old_inode.to_string()];
    let age = "SELECT unixepoch() - at FROM salvages WHERE inode = ?1";
    match new.query_row(age, key.clone(), |row| row.get::<_, i64>(0)).optional()? {
        Some(seconds) if seconds > COPYING_SECONDS => return Ok(()),
        Some(_) => {}
        None => drop(new.execute("INSERT INTO salvages VALUES (?1, unixepoch())", key)?),
    }
    let mut tables = old.prepare(OTHER_TABLES)?;
    for table in tables.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))? {
        let (name, columns) = table?;
        copy_rows(old, new, &name, &columns, |_| Ok(()))?;
    }
    copy_rows(old, new, "messages", MESSAGE_COLUMNS, |id| {
        let query = "SELECT text FROM message_texts JOIN messages USING (seq) WHERE id = ?1";
        let text: String = old.query_row(query, [id], |row| row.get(0))?;
        new.execute("INSERT INTO message_texts VALUES (last_insert_rowid(), ?1)", [text]).map(drop)
    })?;
    transaction.commit()
}

/// Keeps their order. `copied` gets the first column of each row that was missing.
fn copy_rows(
    old: &Connection,
    new: &Connection,
    table: &str,
    columns: &str,
    copied: impl Fn(&Value) -> Result<()>,
) -> Result<()> {
    let mut select = old.prepare(&format!("SELECT {columns} FROM {table} ORDER BY rowid"))?;
    let count = select.column_count();
    let marks = vec!["?"; count].join(", ");
    let mut insert = new.prepare(&format!("INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})"))?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let values: Vec<Value> = (0..count).map(|column| row.get(column)).collect::<Result<_>>()?;
        if insert.execute(params_from_iter(&values))? == 1 {
            copied(&values[0])?;
        }
    }
    Ok(())
}
