//! Claude Code's transcripts: `projects/<folder>/<id>.jsonl`, with its subagents' in `<id>/subagents/`.

use std::path::PathBuf;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::clean_up::Sweep;
use super::folder::FOLDER;
use super::row::Row;
use super::runs;
use crate::base::paths::Paths;
use crate::harness::history::charge::Charge;
use crate::harness::history::clean_up::CleanUp;
use crate::harness::history::facts::Facts;
use crate::harness::history::field::Markers;
use crate::harness::history::format::{Format, Link, Node, Tallied};
use crate::harness::history::item::{Detail, Role};
use crate::harness::history::skim;
use crate::harness::live::event;
use crate::state::mail::MessageId;
use crate::state::session::Session;

static ATTACHMENT: Markers = Markers::within(160, &[r#","attachment":{"type":""#]);
static QUEUED_PROMPT: Markers = Markers::within(200, &[r#""queued_command""#]);
static TOOL_RESULT: Markers = Markers::within(
    300,
    &[r#""role":"user","content":[{"tool_use_id""#, r#""role":"user","content":[{"type":"tool_result""#],
);
static COMMAND: Markers = Markers::anywhere(&["<command-name>"]);
static FAILURE: Markers = Markers::anywhere(&[r#""is_error":true"#]);

pub struct Transcript;

/// These rows repeat what other rows hold, and are outside the conversation's tree.
fn is_log(line: &[u8]) -> bool {
    let kinds = ["api-request", "last-prompt", "queue-operation", "call-started", "file-history"];
    line.strip_prefix(br#"{"type":""#)
        .is_some_and(|rest| kinds.iter().any(|kind| rest.starts_with(kind.as_bytes())))
}

/// With tool results, these are most of a file.
fn is_bookkeeping(line: &[u8]) -> bool {
    is_log(line) || (ATTACHMENT.mark(line) && !QUEUED_PROMPT.mark(line))
}

impl Format for Transcript {
    fn places(&self, paths: &Paths, _: &[PathBuf]) -> Vec<PathBuf> {
        FOLDER.all(paths).iter().map(|folder| folder.join("projects")).collect()
    }

    fn receipts(&self, line: &[u8]) -> Vec<MessageId> {
        event::receipts(runs::events_in(line))
    }

    fn tally(&self, line: &[u8], facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) -> Tallied {
        if is_bookkeeping(line) || TOOL_RESULT.mark(line) {
            return Tallied::Row;
        }
        skim::row(line).map(|row| read_row(&row, facts, charge)).map_or(Tallied::Broken, |()| Tallied::Row)
    }

    fn node(&self, line: &[u8], detail: Detail) -> Option<Node> {
        let has_nothing_to_index = || is_bookkeeping(line) || (TOOL_RESULT.mark(line) && !FAILURE.mark(line));
        if is_log(line) || (detail == Detail::Index && has_nothing_to_index()) {
            return None;
        }
        let row: Row = skim::row(line)?;
        let (id, item) = (row.uuid.string(), (detail != Detail::Place).then(|| row.item(detail)).flatten());
        let is_in_tree = id.is_some() && !row.is_inline_subagent();
        // A compaction starts a new chain, and names the end of the old one.
        let parent = row.parent_uuid.string().or(row.logical_parent_uuid.string());
        // Going back to an earlier message is the only way to branch, and a prompt follows it.
        let clings = !row.kind.is("user") || TOOL_RESULT.mark(line);
        let link = parent.map_or(Link::Root, Link::Parent);
        (is_in_tree || detail == Detail::Index).then_some(Node { id, link, clings, item })
    }

    fn resume_command(&self, session: &Session) -> Vec<String> {
        vec!["claude".into(), "--resume".into(), session.id.to_string()]
    }

    fn priced_as(&self) -> &'static [&'static str] {
        &["anthropic"]
    }

    fn clean_up(&self) -> Option<&'static dyn CleanUp> {
        Some(&Sweep)
    }

    /// The copies that pix keeps are compressed.
    fn endings(&self) -> &'static [&'static str] {
        &[".jsonl", ".jsonl.zst"]
    }
}

fn read_row(row: &Row, facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) {
    let at = row.timestamp.time();
    facts.started_at = facts.started_at.or(at);
    match row.kind.quoted().unwrap_or_default() {
        b"custom-title" => return facts.note_name(row.custom_title.text().as_deref()),
        b"ai-title" => return facts.note_title(&row.ai_title.text().unwrap_or_default()),
        b"user" | b"assistant" | b"attachment" => identify(row, facts),
        _ => return,
    }
    let is_own = !row.is_inline_subagent();
    if row.kind.is("assistant") {
        let (model, [last_response, last_tokens]) = (row.model(), facts.memory);
        let id = xxh3_64(row.message.id.quoted().or(row.uuid.quoted()).unwrap_or_default());
        let calls = [(None, row.message.usage.charge())].into_iter().chain(row.message.usage.inner_calls());
        // Each block of a response has a row, with the usage so far. A fork's copies may have none.
        facts.memory = [id, calls.clone().fold(0, |sum, (_, call)| call.amount().saturating_add(sum))];
        if facts.memory != [last_response, last_tokens] {
            for (nth, (other, call)) in (0..).zip(calls).filter(|(_, (_, call))| call.amount() > 0) {
                let paid =
                    Charge { id: xxh3_64_with_seed(&id.to_le_bytes(), nth), at: at.unwrap_or(0), ..call };
                charge(other.as_deref().or(model.as_deref()).unwrap_or("unknown"), paid);
            }
        }
        facts.messages += u64::from(is_own && id != last_response);
        facts.model = model.filter(|_| is_own).or(facts.model.take());
        facts.updated_at = facts.updated_at.max(at);
    } else if let Some(item) = row.item(Detail::Index).filter(|item| is_own && item.role == Role::User) {
        facts.messages += 1;
        facts.updated_at = facts.updated_at.max(at);
        facts.note_prompt(|| item.text, COMMAND.mark(row.message.content.raw()));
    }
}

fn identify(row: &Row, facts: &mut Facts) {
    let Some(session) = row.session_id.text().filter(|id| !id.is_empty()) else { return };
    if facts.id.is_empty() {
        // A session that is open when its file is deleted goes on in a new one.
        facts.part = xxh3_64(row.uuid.raw()).cast_signed();
        facts.cwd = row.cwd.string();
        facts.origin = row.origin();
        (facts.id, facts.owner) = match row.agent_id.text().filter(|_| row.is_sidechain.is_true()) {
            Some(agent) => (format!("agent-{agent}"), Some(session.into())),
            None => (session.into(), None),
        };
    } else if facts.owner.is_none() && facts.id != session {
        // Older versions resumed into a new file, which starts with the old session's rows.
        facts.origin = Some(std::mem::replace(&mut facts.id, session.into()));
    }
}
