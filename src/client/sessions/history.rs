//! Questions about all sessions at once: listing, searching and summing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::catalog::{Catalog, Everything, Need};
use super::filter::{Filter, SameFile, Selector};
use super::keeping::Kept;
use super::prices;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::harness::history::prices::Prices;
use crate::harness::{self, installed};
use crate::index::costs::sum::Pricer;
use crate::index::hit::{Hit, Search};
use crate::index::stats::{By, Question, Stats};
use crate::index::update::Report;
use crate::state::projects::Projects;
use crate::state::session::{Harness, Session, SessionId, Touched};
use crate::ui;

const RECENT: usize = 20;
const HITS: usize = 20;

#[derive(Serialize)]
pub struct IndexState {
    pub sessions: usize,
    #[serde(flatten)]
    pub report: Report,
    pub problems: Vec<String>,
    pub folders: Vec<PathBuf>,
    pub file: PathBuf,
    pub kept: Kept,
}

fn with_project(session: Session, projects: &Projects) -> Session {
    Session { project: session.cwd.as_deref().map(|cwd| projects.project_of(cwd)), ..session }
}

impl Catalog {
    /// The running ones, then the most recently active. For a file, those that edited it come first.
    pub async fn list(&self, filter: Filter) -> Result<Vec<Session>> {
        let ((selector, harnesses), period) = (self.scope(&filter).await?, filter.period());
        let matches = move |session: &Session, projects: &Projects| {
            filter.harness.is_none_or(|harness| harness == session.harness)
                && period.contains(&session.updated_at.map_or(i64::MIN, |time| time.as_millisecond()))
                && selector.picks(&session.id, session.cwd.as_deref(), projects)
        };
        let (limit, paths) = (filter.limit.unwrap_or(usize::MAX), &self.directory.paths);
        if filter.live && filter.file.is_none() {
            let projects = Projects::new(paths, &Vec::new);
            let sessions = self.directory.live()?.into_iter().map(|peer| peer.session);
            let wanted = sessions.filter(|session| matches(session, &projects)).take(limit);
            return Ok(wanted.map(|session| with_project(session, &projects)).collect());
        }
        let file = filter.file.as_ref().map(|file| paths::expand(file, &paths.home));
        if let Some(folder) = file.as_ref().filter(|file| file.is_dir()) {
            return Err(Error::usage(format!("{} is a folder, not a file", paths.abbreviate(folder)))
                .hint("--cwd lists the sessions that ran in a folder."));
        }
        let recent = if filter.all || filter.limit.is_some() || file.is_some() { usize::MAX } else { RECENT };
        let prices = self.prices(&harnesses, false).await;
        self.ask(Need { harnesses, words: file.is_some(), ..Need::default() }, move |all| {
            let touched = file.as_deref().map(|file| sessions_that_touched(file, &all)).transpose()?;
            let is_wanted = |session: &Session| {
                touched.as_ref().is_none_or(|touched| touched.contains_key(&session.id))
                    && matches(session, all.projects)
            };
            let most = if filter.live {
                0
            } else if touched.is_some() {
                recent
            } else {
                recent.min(limit)
            };
            let mut pricer = Pricer::new(&prices);
            let closed =
                all.closed(is_wanted, most)?.into_iter().map(|listed| all.index.priced(listed, &mut pricer));
            let running = all.live.iter().filter(|session| is_wanted(session)).cloned().map(Ok);
            let mut sessions = running.chain(closed).collect::<rusqlite::Result<Vec<_>>>()?;
            for session in &mut sessions {
                session.touched = touched.as_ref().and_then(|touched| touched.get(&session.id)).copied();
            }
            sessions.sort_by_key(|session| session.touched == Some(Touched::Read));
            Ok(sessions.into_iter().take(limit).map(|session| with_project(session, all.projects)).collect())
        })
        .await
    }

    pub async fn search(&self, query: String, filter: Filter) -> Result<Vec<Hit>> {
        let (selector, harnesses) = self.scope(&filter).await?;
        let search = Search {
            query,
            period: filter.period(),
            limit: filter.limit.unwrap_or(if filter.all { usize::MAX } else { HITS }),
            per_session: filter.per_session,
            roles: filter.roles,
            tool_output: filter.tools,
        };
        self.ask(Need { harnesses, words: true, ..Need::default() }, move |all| {
            let is_wanted =
                |session: &Session| selector.picks(&session.id, session.cwd.as_deref(), all.projects);
            let complete = |hit: Hit| {
                let project = hit.cwd.as_deref().map(|cwd| all.projects.project_of(cwd));
                Ok(Hit { short_id: all.short_id(&hit.session)?, project, ..hit })
            };
            all.index.search(&search, is_wanted)?.into_iter().map(complete).collect()
        })
        .await
    }

    pub async fn stats(&self, filter: Filter) -> Result<Stats> {
        let (selector, harnesses) = self.scope(&filter).await?;
        let prices = self.prices(&harnesses, true).await;
        self.ask(Need { harnesses, ..Need::default() }, move |all| {
            let is_wanted = |id: &SessionId, cwd: Option<&Path>| selector.picks(id, cwd, all.projects);
            let mut stats = all.index.stats(&Question {
                by: filter.by.0,
                then_by: filter.by.1,
                roll_up: filter.roll_up,
                period: filter.period(),
                prices: &prices,
                is_wanted: if selector.picks_all() { None } else { Some(&is_wanted) },
                project_of: &|cwd| all.projects.project_of(cwd),
            })?;
            for row in &mut stats.rows {
                row.label = label(stats.by, &row.key, &all)?;
                row.then_label = stats
                    .then_by
                    .zip(row.then_key.as_ref())
                    .map(|(by, key)| label(by, key, &all))
                    .transpose()?;
            }
            Ok(stats)
        })
        .await
    }

    pub async fn state(&self, rebuild: bool) -> Result<IndexState> {
        let (failed_copies, kept) = (self.copy_due(self.deadline).await, self.kept());
        let need = Need {
            harnesses: installed::all(&self.directory.paths),
            words: true,
            rebuild,
            is_about_index: true,
        };
        let places =
            self.sources(&need.harnesses, &[]).harnesses.into_iter().flat_map(|source| source.places);
        let folders: Vec<_> = places.filter(|place| place.is_dir()).collect();
        self.ask(need, move |Everything { index, paths, .. }| {
            Ok(IndexState {
                sessions: index.all_sessions()?.len(),
                report: index.report.clone(),
                problems: [
                    index.problems(false)?,
                    index.copies()?,
                    failed_copies.clone(),
                    Vec::from_iter(index.report.failure.clone()),
                ]
                .concat(),
                folders: folders.clone(),
                file: paths.cache.join("index.db"),
                kept: kept.clone(),
            })
        })
        .await
    }

    /// Which sessions the filter picks, and the harnesses to look among.
    async fn scope(&self, filter: &Filter) -> Result<(Selector, Vec<Harness>)> {
        let (paths, only) = (&self.directory.paths, filter.harness.map(|harness| vec![harness]));
        filter.harness.map(harness::of).transpose()?;
        let session = match &filter.session {
            Some(target) => Some(self.resolve_among(target, only.clone()).await?),
            None => None,
        };
        let harnesses = only.unwrap_or_else(|| {
            session.as_ref().map_or_else(|| installed::all(paths), |session| vec![session.harness])
        });
        Ok((Selector::new(filter, session.map(|session| session.id), paths), harnesses))
    }

    /// A listing must be instant, so it makes do with old prices.
    async fn prices(&self, harnesses: &[Harness], must_be_current: bool) -> Prices {
        let paths = &self.directory.paths;
        let warn = |error: Error| _ = self.is_shell.then(|| ui::warn(&error.message));
        let catalogue = if harnesses.iter().all(|harness| harness::format_of(*harness).priced_as().is_empty())
        {
            Default::default()
        } else if let Some(cached) = (!must_be_current).then(|| prices::cached(paths)).flatten() {
            cached
        } else {
            prices::current(paths, warn).await
        };
        prices::all(paths, catalogue, &self.configured_prices)
    }
}

fn sessions_that_touched(file: &Path, all: &Everything) -> rusqlite::Result<HashMap<SessionId, Touched>> {
    let same = SameFile::new(file, &all.paths.home, all.projects);
    all.index.touched(&same.name, |cwd, written| same.is(cwd, written))
}

fn label(by: By, key: &str, all: &Everything) -> rusqlite::Result<String> {
    Ok(match by {
        By::Project => all.paths.abbreviate(key.as_ref()),
        By::Session => {
            let id = SessionId(key.into());
            let name =
                all.index.session(&id)?.and_then(|listed| listed.session.name.or(listed.session.title));
            format!("{}  {}", all.short_id(&id)?, name.unwrap_or_default())
        }
        _ => key.to_owned(),
    })
}
