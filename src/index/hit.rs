//! What a search asks for, and what it finds.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::query::Snippet;
use crate::base::moment;
use crate::harness::pi::session_file::entry::{Entry, Role};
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
