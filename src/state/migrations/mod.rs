//! Brings `state.db` up to the present format, and ends the hosts that still write an earlier one.
//!
//! It migrates in one transaction. Triggers refuse the older records from then on, so an older command that still
//! runs fails and loses nothing. A record that is too damaged to migrate is kept in the table `unreadable_records`.

use rusqlite::{Connection, Result, TransactionBehavior};

use super::live::record;
use crate::base::children;
use crate::base::paths::Paths;

/// Append only: `user_version` counts the ones that have been applied.
const MIGRATIONS: [&str; record::FORMAT as usize] = [
    include_str!("v1.sql"),
    include_str!("v2.sql"),
    concat!(include_str!("v3.sql"), include_str!("v3_records.sql")),
];

pub fn version(db: &Connection) -> Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn run(db: &mut Connection, paths: &Paths) -> Result<()> {
    let live = paths.live();
    let hosted = record::read_all(&live);
    let running = hosted.iter().cloned().chain(record::restarting(&live));
    apply(db, running.map(|(_, record)| record.session.id.0))?;
    // Each one's bridge starts another host, which is this pix.
    let outdated = hosted.iter().filter(|(_, record)| record.format < record::FORMAT);
    let sockets = outdated.map(|(socket, _)| socket).filter(|socket| record::has_host(socket));
    children::kill_with_programs(sockets.filter_map(|socket| record::host_pid(socket)));
    Ok(())
}

fn apply(db: &mut Connection, running: impl Iterator<Item = String>) -> Result<()> {
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "temp_store", "MEMORY")?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch("CREATE TEMP TABLE running_sessions (id TEXT)")?;
    for id in running {
        transaction.execute("INSERT INTO running_sessions VALUES (?1)", [id])?;
    }
    for (number, migration) in (1_u32..).zip(MIGRATIONS).skip(version(&transaction)? as usize) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", number)?;
    }
    transaction.execute_batch("DROP TABLE running_sessions")?;
    transaction.commit()
}

/// A database in memory, with what the SQL `before` made, in the present format.
#[cfg(test)]
pub fn in_memory(before: &str) -> Connection {
    let mut db = Connection::open_in_memory().unwrap();
    db.execute_batch(before).and_then(|()| apply(&mut db, std::iter::empty())).unwrap();
    db
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_format_file_keeps_its_rows() {
        let row =
            "INSERT INTO messages VALUES (1, 'm', 's', NULL, 'steer', 'queued', NULL, NULL, NULL, 0, 0)";
        let db = in_memory(&format!("{} PRAGMA user_version = 1; {row}", MIGRATIONS[0]));
        assert_eq!(version(&db).unwrap(), record::FORMAT);
        let mut query = db.prepare("SELECT 1 FROM messages WHERE id = 'm' AND expires_at IS NULL").unwrap();
        assert!(query.exists([]).unwrap());
    }

    #[test]
    fn an_earlier_pix_can_no_longer_store_its_records() {
        let db = in_memory("");
        let stores =
            |plugin, key| db.execute("REPLACE INTO plugin_store VALUES (?1, ?2, '1')", [plugin, key]);
        for (plugin, key) in [("pix/budget", "day/1"), ("pix/start", "a"), ("delegate", "delegation/a")] {
            assert!(stores(plugin, key).unwrap_err().to_string().contains("has been upgraded"));
        }
        assert_eq!(stores("mine", "delegation/a").unwrap(), 1);
    }
}
