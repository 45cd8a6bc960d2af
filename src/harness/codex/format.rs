//! Codex's transcripts: `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`, one for each subagent too.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::folder::FOLDER;
use super::row::{self, Payload, Row, with_row};
use super::{item, runs};
use crate::base::files;
use crate::base::paths::Paths;
use crate::harness::history::facts::{Charge, Facts};
use crate::harness::history::field::Markers;
use crate::harness::history::format::{Format, Link, Node, Tallied};
use crate::harness::history::item::{Detail, Role};
use crate::harness::history::reader::Reader;
use crate::harness::live::event;
use crate::state::mail::MessageId;
use crate::state::session::{Session, Tokens};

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
        let [_, has_records] = facts.memory;
        let is_repeat = || has_records != 0 && TOKEN_COUNT.mark(line);
        if !facts.id.is_empty() && (UNCOUNTED.mark(line) || is_repeat() || BOOKKEEPING.mark(line)) {
            return Tallied::Row;
        }
        with_row(line, |row| read_row(row, facts, charge)).unwrap_or(Tallied::Broken)
    }

    fn node(&self, line: &[u8], detail: Detail) -> Option<Node> {
        if BOOKKEEPING.mark(line) || (detail == Detail::Index && UNINDEXED.mark(line)) {
            return None;
        }
        with_row(line, |row| {
            if row.is("event_msg", "thread_rolled_back") {
                return Some(Node {
                    id: None,
                    link: Link::Undo(row.payload.num_turns.count()),
                    clings: false,
                    item: None,
                });
            }
            // Not every row has an id, so one is made from its content.
            let (mut item, id) = (item::of(row, detail)?, Some(format!("{:016x}", xxh3_64(line))));
            item.id = id.clone();
            Some(Node { id, link: Link::Previous, clings: false, item: Some(item) })
        })?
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
            .then(|| with_row(header, |row| row.payload.subagent_history_start_ordinal.count()));
        let Some(first_own) = first_own.flatten() else { return Ok(0) };
        while let Some(line) = reader.next_line()? {
            if line.bytes.and_then(|bytes| with_row(bytes, |row| row.ordinal.count())) >= Some(first_own) {
                return Ok(line.offset);
            }
        }
        // All that has been written so far is the copy.
        Ok(i64::MAX.cast_unsigned())
    }

    fn continues(&self, path: &Path, file: &File) -> Option<(PathBuf, u64)> {
        #[derive(Deserialize)]
        struct Base {
            thread_id: String,
            end_byte_offset: u64,
        }
        let mut reader = Reader::new(file, 0);
        let base: Base = with_row(reader.next_line().ok()??.bytes?, |row| row.payload.history_base.parse())??;
        let home =
            path.ancestors().find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))?.parent()?;
        // It is the session's id, or after a second rewind the id of its previous part. A name ends with either.
        let ending = format!("{}.jsonl", base.thread_id);
        Some((
            FOLDERS.iter().find_map(|folder| find_file(&home.join(folder), &ending, 3))?,
            base.end_byte_offset,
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

fn read_row(row: &Row, facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) -> Tallied {
    let (payload, at) = (&row.payload, row.timestamp.time());
    if facts.id.is_empty() {
        let Some(id) = payload.id.string().filter(|id| row.kind.is("session_meta") && !id.is_empty()) else {
            return Tallied::NoHeader;
        };
        *facts = from_header(id, payload, at);
    }
    let [family, has_records] = facts.memory;
    let provider = facts
        .model
        .as_deref()
        .and_then(|model| model.split_once('/'))
        .map_or("openai", |(provider, _)| provider);
    let model = payload.model.text().map(|id| format!("{provider}/{id}"));
    let mut pay = |id: u64, tokens: Tokens, facts: &Facts| {
        let model = model.as_deref().or(facts.model.as_deref()).unwrap_or("unknown");
        (tokens != Tokens::default())
            .then(|| charge(model, Charge { id, at: at.unwrap_or(0), tokens, ..Charge::default() }));
    };
    match row.kind.text().as_deref() {
        // An older fork starts with a copy of its origin's rows, header included.
        Some("session_meta") => facts.memory[0] = xxh3_64(payload.id.raw().as_bytes()),
        Some("turn_context") => facts.model = model.clone().or(facts.model.take()),
        // A review has no turn of its own.
        Some("event_msg") if payload.thread_settings.is_given() => {
            let settings: Payload = payload.thread_settings.parse().unwrap_or_default();
            facts.model = settings.model.text().map(|id| format!("{provider}/{id}")).or(facts.model.clone());
        }
        Some("token_usage_record") => {
            facts.memory[1] = true.into();
            let response = payload.response_id.text().filter(|id| !id.is_empty());
            let id = response.unwrap_or_else(|| format!("{}{}", facts.id, row.ordinal.raw()).into());
            pay(xxh3_64(id.as_bytes()), row::tokens(payload.usage), facts);
        }
        // Older versions have only this event, and repeat it. The running total tells one response from the next.
        Some("event_msg") if payload.kind.is("token_count") && has_records == 0 => {
            let info: Payload = payload.info.parse().unwrap_or_default();
            let total = row::tokens(info.total_token_usage);
            let id =
                xxh3_64_with_seed([total.total(), total.output].map(u64::to_le_bytes).as_flattened(), family);
            pay(id, row::tokens(info.last_token_usage), facts);
        }
        Some("response_item") if payload.role.is("assistant") => {
            (facts.messages, facts.updated_at) = (facts.messages + 1, facts.updated_at.max(at));
        }
        Some("response_item") => {
            if let Some(prompt) = item::of(row, Detail::Index).filter(|item| item.role == Role::User) {
                (facts.messages, facts.updated_at) = (facts.messages + 1, facts.updated_at.max(at));
                facts.note_prompt(|| prompt.text, false);
            }
        }
        _ => {}
    }
    Tallied::Row
}

fn from_header(id: String, header: &Payload, at: Option<i64>) -> Facts {
    let source: serde_json::Value = header.source.parse().unwrap_or_default();
    let spawner = source["subagent"]["thread_spawn"]["parent_thread_id"].as_str().map(str::to_owned);
    Facts {
        id,
        cwd: header.cwd.string(),
        // The first turn names the model.
        model: header.model_provider.text().map(|provider| format!("{provider}/unknown")),
        origin: header.forked_from_id.string(),
        owner: header.parent_thread_id.string().or(spawner),
        started_at: header.timestamp.time().or(at),
        ..Facts::default()
    }
}
