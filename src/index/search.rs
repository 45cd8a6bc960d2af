//! Ranked full-text search.

use std::cmp::Reverse;
use std::collections::{HashMap, hash_map};
use std::fs::File;
use std::rc::Rc;

use super::hit::{Hit, Hits, Search};
use super::places::{Lookup, Place};
use super::query::Query;
use super::sessions::Listed;
use super::{Index, scan};
use crate::harness::pi::session_file::entry::{Role, with_entry};
use crate::harness::pi::session_file::reader::Reader;
use crate::state::session::Session;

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
