//! Pi's session files, as the history reads them.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::entry::Entry;
use super::folders;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::harness::history::charge::{Charge, Identity};
use crate::harness::history::facts::Facts;
use crate::harness::history::field::Markers;
use crate::harness::history::format::{Format, Link, Node, Tallied};
use crate::harness::history::item::{Detail, Role};
use crate::harness::history::skim;
use crate::state::mail::MessageId;
use crate::state::session::Session;

static TOOL_RESULT: Markers = Markers::within(200, &[r#","message":{"role":"toolResult""#]);
static FAILURE: Markers = Markers::anywhere(&[r#""isError":true"#]);

pub struct SessionFile;

/// Tool output is most of a file. Only a tool that calls a model has usage, and only a torn line has a second entry.
fn is_only_tool_output(line: &[u8]) -> bool {
    static MORE: Markers = Markers::anywhere(&[r#""usage":"#, r#""parentId":"#]);
    let after_own_parent = line.get(80..).unwrap_or_default();
    TOOL_RESULT.mark(line) && line.ends_with(b"}}") && !MORE.mark(after_own_parent)
}

/// The entry without its message, if its ids come first, as they do where Pi wrote it.
fn before_message(line: &[u8]) -> Option<Vec<u8>> {
    static MESSAGE: Markers = Markers::within(200, &[r#","message":{"#]);
    static IDS: Markers = Markers::anywhere(&[r#"","parentId":"#]);
    let head = &line[..MESSAGE.find(line)?];
    IDS.mark(head).then(|| [head, b"}"].concat())
}

impl Format for SessionFile {
    fn places(&self, paths: &Paths, extra: &[PathBuf]) -> Vec<PathBuf> {
        let mut places = folders::roots(paths, extra);
        let strays: Vec<_> =
            folders::strays(paths).into_iter().filter(|path| !places.contains(path)).collect();
        places.extend(strays);
        places
    }

    fn remember(&self, paths: &Paths, transcript: &Path) -> Result<()> {
        folders::remember(paths, transcript)
    }

    fn receipts(&self, line: &[u8]) -> Vec<MessageId> {
        super::tags::id_in(line).into_iter().collect()
    }

    fn tally(&self, line: &[u8], facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) -> Tallied {
        if !facts.id.is_empty() && is_only_tool_output(line) {
            facts.messages += 1;
            return Tallied::Row;
        }
        match skim::row(line) {
            None => Tallied::Broken,
            Some(header) if facts.id.is_empty() => read_header(&header, facts),
            Some(entry) => read_entry(&entry, facts, charge),
        }
    }

    fn node(&self, line: &[u8], detail: Detail) -> Option<Node> {
        if detail == Detail::Index && TOOL_RESULT.mark(line) && !FAILURE.mark(line) {
            return None;
        }
        let head = (detail == Detail::Place).then(|| before_message(line)).flatten();
        let entry: Entry = skim::row(head.as_deref().unwrap_or(line))?;
        let link = match (entry.id.text(), entry.parent_id.string()) {
            _ if entry.kind.is("session") => return None,
            (_, Some(parent)) => Link::Parent(parent),
            (Some(_), None) => Link::Root,
            // Format 1 has no ids.
            (None, None) => Link::Previous,
        };
        Some(Node {
            id: entry.id.string(),
            link,
            clings: false,
            item: (detail != Detail::Place).then(|| entry.item(detail)).flatten(),
        })
    }

    fn resume_command(&self, session: &Session) -> Vec<String> {
        let file = session.file.as_ref().map_or(session.id.as_str().into(), |file| file.to_string_lossy());
        vec!["pi".into(), "--session".into(), file.into()]
    }

    fn priced_as(&self) -> &'static [&'static str] {
        &[]
    }

    fn marks_forks(&self) -> bool {
        true
    }
}

fn read_header(entry: &Entry, facts: &mut Facts) -> Tallied {
    let Some(id) = entry.id.string().filter(|id| entry.kind.is("session") && !id.is_empty()) else {
        return Tallied::NoHeader;
    };
    *facts = Facts {
        id,
        cwd: entry.cwd.string(),
        origin_file: entry.parent_session.string(),
        model: entry.model(),
        started_at: entry.time(),
        ..Facts::default()
    };
    Tallied::Row
}

fn read_entry(entry: &Entry, facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) -> Tallied {
    let (role, model) = (entry.role(), entry.model());
    facts.messages += u64::from(entry.is_message());
    if matches!(role, Some(Role::User | Role::Assistant)) {
        facts.updated_at = facts.updated_at.max(entry.message.timestamp.time().or_else(|| entry.time()));
    }
    match role {
        Some(Role::User) => {
            facts.note_prompt(|| entry.item(Detail::Index).map(|item| item.text).unwrap_or_default(), false)
        }
        Some(Role::Name) => facts.note_name(entry.name.text().as_deref()),
        _ => {}
    }
    facts.delegator = entry.delegator_of(&facts.id).or(facts.delegator.take());
    if let Some((tokens, cost)) = entry.usage() {
        let id = entry.id.quoted().map_or(0, xxh3_64);
        let at = entry.time().or(facts.started_at).unwrap_or(0);
        let payer = model.as_ref().or(facts.model.as_ref()).map_or("unknown", String::as_str);
        charge(
            payer,
            Charge { id, identity: Identity::Entry, at, tokens, cost: Some(cost), ..Charge::default() },
        );
    }
    if model.is_some() && (role == Some(Role::Assistant) || entry.kind.is("model_change")) {
        facts.model = model;
    }
    Tallied::Row
}
