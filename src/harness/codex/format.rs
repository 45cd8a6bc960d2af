//! Codex's transcripts: `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`, one for each subagent too.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::folder::FOLDER;
use super::row::Row;
use super::{item, runs, tally};
use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::history::charge::Charge;
use crate::harness::history::facts::Facts;
use crate::harness::history::field::Markers;
use crate::harness::history::format::{Format, Link, Node, Tallied};
use crate::harness::history::item::Detail;
use crate::harness::history::reader::Reader;
use crate::harness::history::skim::{self, skimmed};
use crate::harness::live::event;
use crate::state::mail::MessageId;
use crate::state::session::Session;

const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
/// A row's type and its payload's are within this many bytes of its start.
const HEAD: usize = 200;
/// The large rows that hold neither a message nor usage.
static BOOKKEEPING: Markers = Markers::within(
    HEAD,
    &[
        r#""role":"developer""#,
        r#""type":"reasoning""#,
        r#""type":"world_state""#,
        r#""type":"additional_tools""#,
    ],
);
static UNCOUNTED: Markers = Markers::within(
    HEAD,
    &[r#""item_completed""#, r#"_call_output""#, r#"_call","#, r#""type":"compacted""#],
);
static TOKEN_COUNT: Markers = Markers::within(HEAD, &[r#""type":"token_count""#]);
static UNINDEXED: Markers = Markers::within(
    HEAD,
    &[r#""type":"function_call_output""#, r#""type":"token_"#, r#""type":"session_meta""#],
);
static SUBAGENT_START: Markers = Markers::anywhere(&[r#""subagent_history_start_ordinal""#]);

pub struct Rollout;

impl Format for Rollout {
    fn places(&self, paths: &Paths, _: &[PathBuf]) -> Vec<PathBuf> {
        FOLDER.all(paths).iter().flat_map(|home| FOLDERS.map(|folder| home.join(folder))).collect()
    }

    fn receipts(&self, line: &[u8]) -> Vec<MessageId> {
        event::receipts(runs::event_in(line))
    }

    fn tally(&self, line: &[u8], facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) -> Tallied {
        let is_repeat = || tally::has_records(facts) && TOKEN_COUNT.mark(line);
        if !facts.id.is_empty() && (UNCOUNTED.mark(line) || is_repeat() || BOOKKEEPING.mark(line)) {
            return Tallied::Row;
        }
        skim::row(line).map_or(Tallied::Broken, |row| tally::read_row(&row, facts, charge))
    }

    fn node(&self, line: &[u8], detail: Detail) -> Option<Node> {
        if BOOKKEEPING.mark(line) || (detail == Detail::Index && UNINDEXED.mark(line)) {
            return None;
        }
        let row: Row = skim::row(line)?;
        if row.is("event_msg", "thread_rolled_back") {
            return Some(Node {
                id: None,
                link: Link::Undo(row.payload.num_turns.count()),
                clings: false,
                item: None,
            });
        }
        // Not every row has an id, so one is made from its content.
        let (mut item, id) = (item::of(&row, detail)?, Some(format!("{:016x}", xxh3_64(line))));
        item.id = id.clone();
        Some(Node { id, link: Link::Previous, clings: false, item: Some(item) })
    }

    fn resume_command(&self, session: &Session) -> Vec<String> {
        vec!["codex".into(), "resume".into(), session.id.to_string()]
    }

    fn priced_as(&self) -> &'static [&'static str] {
        &["openai", "openai-codex"]
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".jsonl", ".jsonl.zst"]
    }

    fn names(&self, paths: &Paths) -> HashMap<String, String> {
        #[derive(Deserialize)]
        struct Named {
            id: String,
            thread_name: String,
        }
        let read = |home: &PathBuf| fs::read(home.join("session_index.jsonl")).unwrap_or_default();
        let listed = FOLDER.all(paths).iter().map(read).collect::<Vec<_>>().join(&b'\n');
        let rows =
            listed.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Named>(line).ok());
        let mut names: HashMap<_, _> =
            rows.map(|named| (named.id, named.thread_name.trim().to_owned())).collect();
        names.retain(|_, name| !name.is_empty());
        names
    }

    fn own_start(&self, file: &File) -> io::Result<u64> {
        let mut reader = Reader::new(file, 0);
        let header = reader.next_line()?.and_then(|line| line.bytes).unwrap_or_default();
        let first_own = SUBAGENT_START
            .mark(header)
            .then(|| skim::row(header).map(|row: Row| row.payload.subagent_history_start_ordinal.count()));
        let Some(first_own) = first_own.flatten() else { return Ok(0) };
        while let Some(line) = reader.next_line()? {
            if line.bytes.and_then(|bytes| skim::row(bytes).map(|row: Row| row.ordinal.count()))
                >= Some(first_own)
            {
                return Ok(line.offset);
            }
        }
        // All that has been written so far is the copy.
        Ok(i64::MAX.cast_unsigned())
    }

    fn continues(&self, path: &Path, file: &File) -> Option<(PathBuf, u64)> {
        skimmed! {
            struct Base { thread_id, end_byte_offset }
        }
        let mut reader = Reader::new(file, 0);
        let base: Base = skim::row::<Row>(reader.next_line().ok()??.bytes?)?.payload.history_base.object();
        let home =
            path.ancestors().find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))?.parent()?;
        // It is the session's id, or after a second rewind the id of its previous part. A name ends with either.
        let ending = format!("{}.jsonl", base.thread_id.text()?);
        Some((
            FOLDERS.iter().find_map(|folder| find_file(&home.join(folder), &ending, 3))?,
            base.end_byte_offset.count(),
        ))
    }
}

/// The newest first.
fn find_file(folder: &Path, ending: &str, depth: usize) -> Option<PathBuf> {
    files::list(folder).into_iter().rev().find_map(|path| {
        match path.to_string_lossy().trim_end_matches(".zst").ends_with(ending) {
            true => Some(path),
            false => find_file(&path, ending, depth.checked_sub(1)?),
        }
    })
}
