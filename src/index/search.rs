//! Ranked full-text search.

use std::collections::{HashMap, HashSet, hash_map};
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::query::{Query, Snippet};
use super::{Index, Listed, scan};
use crate::history::entry::{Entry, Role, with_entry};
use crate::history::reader::Reader;
use crate::session::{Session, SessionId};

#[derive(Clone, Debug)]
pub struct Search {
    pub query: String,
    /// Empty for all.
    pub roles: Vec<Role>,
    /// In Unix milliseconds.
    pub period: Range<i64>,
    pub tool_output: bool,
    pub limit: usize,
}

#[derive(Debug, Serialize)]
pub struct Hit {
    pub session: SessionId,
    pub short_id: String,
    pub name: Option<String>,
    pub title: Option<String>,
    pub cwd: Option<PathBuf>,
    /// The entry's id in the session.
    pub entry: Option<String>,
    pub role: Role,
    pub at: Option<Timestamp>,
    pub snippet: String,
    pub highlights: Vec<[usize; 2]>,
}

impl Hit {
    pub(super) fn new(session: &Session, entry: &Entry, role: Role, snippet: Snippet) -> Self {
        Self {
            session: session.id.clone(),
            short_id: session.short_id.clone(),
            name: session.name.clone(),
            title: session.title.clone(),
            cwd: session.cwd.clone(),
            entry: entry.id.string(),
            role,
            at: entry.time().and_then(|ms| Timestamp::from_millisecond(ms).ok()),
            snippet: snippet.text,
            highlights: snippet.highlights,
        }
    }
}

/// Keeps hits in order, but not the copies that forks have of their parents' entries.
#[derive(Default)]
pub(super) struct Hits {
    pub list: Vec<Hit>,
    seen: HashMap<(Option<Timestamp>, Role, String), bool>,
}

impl Hits {
    pub fn add(&mut self, hit: Hit, is_fork: bool) {
        let earlier = self.seen.insert((hit.at, hit.role, hit.snippet.clone()), is_fork);
        if !earlier.is_some_and(|was_fork| was_fork || is_fork) {
            self.list.push(hit);
        }
    }
}

impl Index {
    /// The best first; then tool output, which has no rank, from the latest sessions.
    pub fn search(&self, search: &Search, wanted: impl Fn(&Session) -> bool) -> rusqlite::Result<Vec<Hit>> {
        let Some(query) = Query::parse(&search.query) else { return Ok(Vec::new()) };
        let mut hits = self.ranked(search, &query, &wanted)?;
        if search.roles.contains(&Role::ToolOutput) || (search.tool_output && search.roles.is_empty()) {
            let scanned = scan::tool_output(search, &query, &self.sessions(wanted, usize::MAX)?);
            hits.truncate(search.limit - scanned.len().min(search.limit / 2));
            hits.extend(scanned);
        }
        hits.truncate(search.limit);
        Ok(hits)
    }

    fn ranked(
        &self,
        search: &Search,
        query: &Query,
        wanted: impl Fn(&Session) -> bool,
    ) -> rusqlite::Result<Vec<Hit>> {
        let mut by_file = HashMap::new();
        let roles: HashSet<_> =
            if search.roles.is_empty() { Role::ALL.to_vec() } else { search.roles.clone() }
                .into_iter()
                .collect();
        let mut statement = self.db.prepare(
            "SELECT file, offset, role, at, rank FROM words JOIN texts ON texts.id = words.rowid
             WHERE words MATCH ?1 AND coalesce(at, 0) >= ?2 AND coalesce(at, 0) < ?3",
        )?;
        let mut candidates = Vec::new();
        let mut rows = statement.query(params![query.to_fts(), search.period.start, search.period.end])?;
        while let Some(row) = rows.next()? {
            let role = Role::ALL.get(usize::from(row.get::<_, u8>(2)?)).filter(|role| roles.contains(role));
            let listed = match by_file.entry(row.get(0)?) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => {
                    let listed = self.session(*new.key())?.filter(|listed| wanted(&listed.session));
                    new.insert(listed.map(Rc::new))
                }
            };
            if let (Some(listed), Some(role)) = (listed, role) {
                let offset = row.get::<_, i64>(1)?.cast_unsigned();
                candidates.push((
                    row.get::<_, f64>(4)?,
                    row.get::<_, Option<i64>>(3)?,
                    listed.clone(),
                    offset,
                    *role,
                ));
            }
        }
        // Among equals the newest, and an original before its fork.
        let tie = |listed: &Listed| (listed.is_fork, listed.session.started_at);
        candidates.sort_unstable_by(|a, b| {
            (a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)).then_with(|| tie(&a.2).cmp(&tie(&b.2))))
                .then_with(|| (&a.2.session.id, a.3, a.4 as u8).cmp(&(&b.2.session.id, b.3, b.4 as u8)))
        });
        let mut hits = Hits::default();
        for (.., listed, offset, role) in candidates {
            if hits.list.len() == search.limit {
                break;
            }
            if let Some(hit) = read_hit(&listed.session, offset, role, query) {
                hits.add(hit, listed.is_fork);
            }
        }
        Ok(hits.list)
    }
}

/// None if the file has changed just now.
fn read_hit(session: &Session, offset: u64, role: Role, query: &Query) -> Option<Hit> {
    let file = File::open(session.file.as_ref()?).ok()?;
    with_entry(Reader::new(&file, offset).next_line().ok()??.bytes?, |entry| {
        let (_, text) = entry.indexed_texts().into_iter().find(|(found, _)| *found == role)?;
        Some(Hit::new(session, entry, role, query.snippet(&text)?))
    })?
}
