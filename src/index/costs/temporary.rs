//! Keeps the costs of a transcript that is deleted before the index can be sure to have read it.

use std::fs::File;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::account::{self, Payer, Run};
use super::store::Store;
use crate::base::error::{Context, Result};
use crate::base::paths::Paths;
use crate::harness;
use crate::harness::history::facts::Facts;
use crate::harness::history::reader::Reader;
use crate::index::accounts::Accounts;
use crate::index::lock::Lock;
use crate::index::shards::Shard;
use crate::index::{db, update};

/// Makes an account of the calls in `transcript` since `payer.started_at`.
pub async fn keep(paths: &Paths, payer: Payer, transcript: &Path) -> Result<()> {
    let runs = own_calls(&payer, transcript).context(|| format!("cannot read {}", transcript.display()))?;
    if runs.is_empty() {
        return Ok(());
    }
    let (id, harness) = (xxh3_64(payer.id.as_str().as_bytes()).cast_signed(), payer.harness);
    Store::in_folder(&paths.state).write(&[(id, payer, account::pack(&runs))])?;
    // The index looks for new accounts in the store only when it catches up.
    let index = Shard::WHOLE.path::<Accounts>(&paths.cache);
    let _lock = Lock::to_write(&index, None).await?;
    db::open(&index)
        .and_then(|db| db.map_or(Ok(()), |db| update::mark_outdated(&db, harness)))
        .context(|| format!("cannot use the index {}", index.display()))
}

fn own_calls(payer: &Payer, transcript: &Path) -> std::io::Result<Vec<Run>> {
    let (format, mut facts, mut runs) = (harness::format_of(payer.harness), Facts::default(), Vec::new());
    let file = File::open(transcript)?;
    let mut reader = Reader::new(&file, 0);
    while let Some(line) = reader.next_line()? {
        let Some(bytes) = line.bytes else { continue };
        format.tally(bytes, &mut facts, &mut |model, charge| {
            if Some(charge.at) >= payer.started_at {
                runs.push(Run { model: model.into(), charges: vec![charge] });
            }
        });
    }
    Ok(runs)
}
