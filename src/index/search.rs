//! Ranked full-text search.

use std::cmp::Reverse;
use std::collections::{HashMap, hash_map};
use std::rc::Rc;

use rusqlite::Result;

use super::hit::{Hit, Hits, Search, Source};
use super::layer::FileId;
use super::places::{Lookup, Place};
use super::query::Query;
use super::sessions::Listed;
use super::{Index, scan};
use crate::harness;
use crate::harness::history::item::{Detail, Role};
use crate::harness::history::reader::Reader;
use crate::state::session::Session;

impl Index {
    /// The best first; then tool output, which has no rank, from the latest sessions.
    pub fn search(&self, search: &Search, wanted: impl Fn(&Session) -> bool) -> Result<Vec<Hit>> {
        let Some(query) = Query::parse(&search.query) else { return Ok(Vec::new()) };
        let mut hits = self.ranked(search, &query, &wanted)?;
        if search.roles.contains(&Role::ToolOutput) || search.tool_output {
            let mut sources = Vec::new();
            for whole in self.sessions(wanted, usize::MAX)? {
                let subagents = self.subagents(&whole.session.id)?;
                sources.extend([&whole].into_iter().chain(&subagents).map(|part| source_of(part, &whole)));
            }
            let scanned = scan::tool_output(search, &query, &sources);
            hits.truncate(search.limit - scanned.len().min(search.limit / 2));
            hits.extend(scanned);
        }
        hits.truncate(search.limit);
        Ok(hits)
    }

    fn source(&self, file: FileId) -> Result<Option<Source>> {
        self.transcript(file)?.map(|part| Ok(source_of(&part, &self.whole_of(&part)?))).transpose()
    }

    fn ranked(&self, search: &Search, query: &Query, wanted: impl Fn(&Session) -> bool) -> Result<Vec<Hit>> {
        let (mut by_file, mut places, mut candidates) = (HashMap::new(), Lookup::default(), Vec::new());
        let mut statement = self.words()?.prepare("SELECT rowid, rank FROM words WHERE words MATCH ?1")?;
        let mut rows = statement.query([query.to_fts()])?;
        while let Some(row) = rows.next()? {
            let (file, place) = places.find(self.words()?, row.get(0)?)?;
            let source = match by_file.entry(file) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => {
                    new.insert(self.source(file)?.filter(|source| wanted(&source.session)).map(Rc::new))
                }
            };
            let fits = search.period.contains(&place.at)
                && (search.roles.is_empty() || search.roles.contains(&place.role));
            if let Some(source) = source.as_ref().filter(|_| fits) {
                candidates.push((row.get::<_, f64>(1)?, place, source.clone()));
            }
        }
        // Among equals the newest, and an original before its fork.
        candidates.sort_unstable_by(|a, b| {
            let tie = |(_, place, source): &(f64, Place, Rc<Source>)| {
                let has_origin = source.may_be_fork && source.session.parent.is_some();
                (Reverse(place.at), has_origin, source.session.started_at, place.offset, place.role as u8)
            };
            a.0.total_cmp(&b.0)
                .then_with(|| tie(a).cmp(&tie(b)))
                .then_with(|| a.2.session.id.cmp(&b.2.session.id))
        });
        let mut hits = Hits::new(search.per_session);
        for (_, place, source) in candidates {
            if hits.list.len() == search.limit {
                break;
            }
            // A full session's hits are not read, so a fork may show its copies of them instead.
            if let Some(hit) =
                hits.has_room_for(&source.session.id).then(|| read_hit(&source, place, query)).flatten()
            {
                hits.add(hit, source.may_be_fork);
            }
        }
        Ok(hits.list)
    }
}

fn source_of(part: &Listed, whole: &Listed) -> Source {
    let path = part.session.file.clone().unwrap_or_default();
    Source { path, may_be_fork: part.may_be_fork, session: whole.session.clone() }
}

/// None if the file has changed just now.
fn read_hit(source: &Source, Place { offset, role, .. }: Place, query: &Query) -> Option<Hit> {
    let format = harness::format_of(source.session.harness);
    let file = format.open(&source.path).ok()?;
    let item = format.node(Reader::new(&file, offset).next_line().ok()??.bytes?, Detail::Index)?.item?;
    let (_, text) = item.indexed_texts().find(|(found, _)| *found == role)?;
    Some(Hit::new(&source.session, &item, role, query.snippet(&text)?))
}
