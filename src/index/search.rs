//! Ranked full-text search.

use std::cmp::Reverse;
use std::collections::{HashMap, hash_map};
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use serde::Serialize;

use super::places::{Lookup, Place};
use super::query::{Query, Snippet};
use super::{Index, Listed, scan};
use crate::base::moment;
use crate::harness::pi::session_file::entry::{Entry, Role, with_entry};
use crate::harness::pi::session_file::reader::Reader;
use crate::state::session::{Session, SessionId};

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
    #[serde(serialize_with = "moment::serialize")]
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
            at: entry.at(),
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
        if search.roles.contains(&Role::ToolOutput) || search.tool_output {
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
        let (mut by_file, mut places, mut candidates) = (HashMap::new(), Lookup::default(), Vec::new());
        let mut statement = self.db.prepare("SELECT rowid, rank FROM words WHERE words MATCH ?1")?;
        let mut rows = statement.query([query.to_fts()])?;
        while let Some(row) = rows.next()? {
            let (file, place) = places.find(&self.db, row.get(0)?)?;
            let listed = match by_file.entry(file) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => {
                    new.insert(self.session(file)?.filter(|listed| wanted(&listed.session)).map(Rc::new))
                }
            };
            let fits = search.period.contains(&place.at)
                && (search.roles.is_empty() || search.roles.contains(&place.role));
            if let Some(listed) = listed.as_ref().filter(|_| fits) {
                candidates.push((row.get::<_, f64>(1)?, place, listed.clone()));
            }
        }
        // Among equals the newest, and an original before its fork.
        candidates.sort_unstable_by(|a, b| {
            let tie = |(_, place, listed): &(f64, Place, Rc<Listed>)| {
                (Reverse(place.at), listed.is_fork, listed.session.started_at, place.offset, place.role as u8)
            };
            a.0.total_cmp(&b.0)
                .then_with(|| tie(a).cmp(&tie(b)))
                .then_with(|| a.2.session.id.cmp(&b.2.session.id))
        });
        let mut hits = Hits::default();
        for (_, Place { offset, role, .. }, listed) in candidates {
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
