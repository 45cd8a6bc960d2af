//! Brings the subtotals and `costs.db` up to date with the accounts that have changed.

use std::path::Path;
use std::thread;

use foldhash::HashSet;
use rusqlite::{Connection, Result, params};

use super::account::{self, AccountId, Payer, Run};
use super::calendar::Calendar;
use super::copies::{self, Copies};
use super::store::Store;
use super::subtotal;
use crate::base::error::Error;
use crate::index::layer;
use crate::state::session::Harness;

const UNSETTLED: &str = "account IN unsettled AND +harness = ?1";

/// Returns why `costs.db` could not be used. The sums are then right for what the index has, and the next call tries again.
pub fn settle(db: &Connection, harness: Harness, state: &Path) -> Result<Option<Error>> {
    let store = Store::in_folder(state);
    let mut failure = recall(db, harness, &store)?;
    if !store.exists() {
        db.execute("INSERT OR IGNORE INTO unsettled SELECT account FROM accounts", [])?;
    }
    leave_out_unlisted(db, harness)?;
    let changed = account::payers(db, UNSETTLED, [harness.id()])?;
    if changed.is_empty() {
        return Ok(failure);
    }
    let with_calls =
        |(id, payer): &(AccountId, Payer)| Ok((*id, payer.clone(), account::packed_calls(db, *id)?));
    let to_save = changed.iter().map(with_calls).collect::<Result<Vec<_>>>()?;
    thread::scope(|scope| {
        scope.spawn(|| failure = failure.take().or_else(|| store.write(&to_save).err()));
        add_up(db, with_relatives(db, harness, changed)?)
    })?;
    if failure.is_none() {
        let others = "SELECT account FROM accounts WHERE account = unsettled.account AND harness != ?1";
        db.execute(&format!("DELETE FROM unsettled WHERE NOT EXISTS ({others})"), [harness.id()])?;
    }
    Ok(failure)
}

/// Takes from the store the accounts that the index lacks, as a new one does those whose files have gone.
fn recall(db: &Connection, harness: Harness, store: &Store) -> Result<Option<Error>> {
    let mut query = db.prepare("SELECT account FROM accounts WHERE harness = ?1")?;
    let known: HashSet<AccountId> =
        query.query_map([harness.id()], |row| row.get(0))?.collect::<Result<_>>()?;
    let saved = match store.read(harness, |id| !known.contains(&id)) {
        Ok(saved) => saved,
        Err(failure) => return Ok(Some(failure)),
    };
    for (id, payer, calls) in saved {
        account::store(db, id, None, &payer, &calls)?;
        account::mark_changed(db, id)?;
    }
    Ok(None)
}

/// A file in a folder that pix no longer reads has not gone, so its calls do not count while it is there.
fn leave_out_unlisted(db: &Connection, harness: Harness) -> Result<()> {
    let newly_gone = account::payers(db, &format!("{UNSETTLED} AND file IS NULL"), [harness.id()])?;
    let left_out = account::payers(db, "harness = ?1 AND is_left_out = 1", [harness.id()])?;
    let mut listed = db.prepare("SELECT 1 FROM files WHERE file = ?1")?;
    let mut set =
        db.prepare("UPDATE accounts SET is_left_out = ?2 WHERE account = ?1 AND is_left_out != ?2")?;
    for (id, payer) in newly_gone.into_iter().chain(left_out) {
        let path = Path::new(&payer.path);
        if set.execute(params![id, path.exists() && !listed.exists([layer::file_id(harness, path)])?])? > 0 {
            account::mark_changed(db, id)?;
        }
    }
    Ok(())
}

/// Adds the accounts that may share calls with the changed ones, or did before the change.
fn with_relatives(
    db: &Connection,
    harness: Harness,
    changed: Vec<(AccountId, Payer)>,
) -> Result<Vec<(AccountId, Payer)>> {
    let all: i64 =
        db.query_row("SELECT count(*) FROM accounts WHERE harness = ?1", [harness.id()], |row| row.get(0))?;
    if changed.len() as i64 == all {
        return Ok(changed);
    }
    let (mut marks, mut family) = (HashSet::default(), changed);
    for (id, payer) in &family {
        marks.extend(copies::marks(payer, &account::runs(db, *id)?));
    }
    let mut members: HashSet<_> = family.iter().map(|(id, _)| *id).collect();
    let mut query = db.prepare("SELECT account, marks FROM settlements WHERE harness = ?1")?;
    loop {
        let (mut rows, marks_before) = (query.query([harness.id()])?, marks.len());
        while let Some(row) = rows.next()? {
            let (id, own) = (row.get(0)?, row.get_ref(1)?.as_blob()?.as_chunks().0);
            let own = own.iter().map(|mark| u32::from_le_bytes(*mark));
            if members.contains(&id) || own.clone().any(|mark| marks.contains(&mark)) {
                marks.extend(own);
                if members.insert(id) {
                    family.extend(account::payers(db, "account = ?1", [id])?);
                }
            }
        }
        if marks.len() == marks_before {
            return Ok(family);
        }
    }
}

fn add_up(db: &Connection, mut accounts: Vec<(AccountId, Payer)>) -> Result<()> {
    let (mut copies, mut calendar) = (Copies::sort(&mut accounts), Calendar::default());
    let mut store_subtotals = db.prepare("REPLACE INTO subtotals VALUES (?1, ?2, ?3)")?;
    let mut store_settlement = db.prepare("REPLACE INTO settlements VALUES (?1, ?2, ?3, ?4)")?;
    for (id, payer) in &accounts {
        let mut runs = account::runs(db, *id)?;
        let marks: Vec<_> = copies::marks(payer, &runs).into_iter().flat_map(u32::to_le_bytes).collect();
        let counted = copies.counted(payer, &runs);
        store_settlement.execute(params![id, payer.harness.id(), marks, account::pack(&counted)])?;
        account::keep_counted(&mut runs, &counted);
        let subtotals = subtotal::add_up(account::calls_in(&runs), &mut calendar);
        store_subtotals.execute(params![payer.harness.id(), id, account::pack(&subtotals)])?;
    }
    Ok(())
}

/// The account's calls, without those that are copies.
pub fn counted_runs(db: &Connection, id: AccountId) -> Result<Vec<Run>> {
    let mut query = db.prepare_cached("SELECT counted FROM settlements WHERE account = ?1")?;
    let counted: Vec<bool> = query.query_row([id], |row| account::unpack(row.get_ref(0)?.as_blob()?))?;
    let mut runs = account::runs(db, id)?;
    account::keep_counted(&mut runs, &counted);
    Ok(runs)
}
