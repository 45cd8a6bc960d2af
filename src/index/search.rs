//! Ranked full-text search.

use std::cmp::Reverse;
use std::collections::{HashMap, hash_map};
use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;

use rusqlite::Result;

use super::hit::{Hit, Hits, Search, Source};
use super::layer::FileId;
use super::places::{Lookup, Place};
use super::query::Query;
use super::rank::Ranking;
use super::sessions::Listed;
use super::{Index, scan};
use crate::harness;
use crate::harness::history::item::{Detail, Role};
use crate::harness::history::reader::Reader;
use crate::state::session::Session;

const MOST_OPEN_FILES: usize = 32;

impl Index {
    /// The best first; then tool output, which has no rank, from the latest sessions.
    pub fn search(&self, search: &Search, wanted: impl Fn(&Session) -> bool) -> Result<Vec<Hit>> {
        let Some(query) = Query::parse(&search.query) else { return Ok(Vec::new()) };
        let mut hits = self.ranked(search, &query, &wanted)?;
        if search.roles.contains(&Role::ToolOutput) || search.tool_output {
            let mut sources = Vec::new();
            for whole in self.sessions(wanted, usize::MAX)? {
                sources.extend(self.parts(&whole.session.id)?.iter().map(|part| source_of(part, &whole)));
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
        let (mut by_file, mut candidates) = (HashMap::new(), Vec::new());
        let mut ranking = Ranking::new(&self.words, query)?;
        for shard in &self.words {
            let mut places = Lookup::default();
            ranking.each_match(shard, query, |rowid, score| {
                let (file, place) = places.find(shard, rowid)?;
                let source = match by_file.entry(file) {
                    hash_map::Entry::Occupied(known) => known.into_mut(),
                    hash_map::Entry::Vacant(new) => {
                        new.insert(self.source(file)?.filter(|source| wanted(&source.session)).map(Rc::new))
                    }
                };
                let fits = search.period.contains(&place.at)
                    && (search.roles.is_empty() || search.roles.contains(&place.role));
                candidates
                    .extend(source.as_ref().filter(|_| fits).map(|source| (score, place, source.clone())));
                Ok(())
            })?;
        }
        // Among equals the newest, and an original before its fork.
        candidates.sort_unstable_by(|a, b| {
            let tie = |(_, place, source): &(f64, Place, Rc<Source>)| {
                let has_origin = source.may_be_fork && source.session.parent.is_some();
                (Reverse(place.at), has_origin, source.session.started_at, place.offset, place.role as u8)
            };
            b.0.total_cmp(&a.0)
                .then_with(|| tie(a).cmp(&tie(b)))
                .then_with(|| a.2.session.id.cmp(&b.2.session.id))
        });
        let (mut hits, mut open) = (Hits::new(search.per_session), HashMap::new());
        for (_, place, source) in candidates {
            if hits.list.len() == search.limit {
                break;
            }
            // A full session's hits are not read, so a fork may show its copies of them instead.
            if let Some(hit) = hits
                .has_room_for(&source.session.id)
                .then(|| read_hit(&source, place, query, &mut open))
                .flatten()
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

/// None if the file has changed just now. `open` has the latest files, since opening one may mean unpacking it.
fn read_hit(source: &Source, place: Place, query: &Query, open: &mut HashMap<PathBuf, File>) -> Option<Hit> {
    let (format, Place { offset, role, .. }) = (harness::format_of(source.session.harness), place);
    if !open.contains_key(&source.path) {
        if open.len() == MOST_OPEN_FILES {
            open.clear();
        }
        open.insert(source.path.clone(), format.open(&source.path).ok()?);
    }
    let item = format
        .node(Reader::new(&open[&source.path], offset).next_line().ok()??.bytes?, Detail::Index)?
        .item?;
    let (_, text) = item.indexed_texts().find(|(found, _)| *found == role)?;
    Some(Hit::new(&source.session, &item, role, query.snippet(&text)?))
}
