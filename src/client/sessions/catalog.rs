//! All sessions, running and closed: resolving targets, listing, searching and summing. These may wait for the index.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Directory, target};
use crate::base::config::Config;
use crate::base::error::{Error, Result};
use crate::base::moment::Moment;
use crate::base::waiting::Deadline;
use crate::base::{json, paths, text};
use crate::harness::pi::session_file::entry::Role;
use crate::harness::pi::session_file::folders;
use crate::index::hit::{Hit, Search};
use crate::index::sessions::Listed;
use crate::index::stats::{By, Stats};
use crate::index::update::{Progress, Report};
use crate::index::walk::Sources;
use crate::index::{self, Access, Index};
use crate::state::live::{Address, Peer};
use crate::state::session::{Session, SessionId};
use crate::ui;

const RECENT: usize = 20;
const HITS: usize = 20;

/// The options of listing, searching and summing. Each ignores those that are not for it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub live: bool,
    pub all: bool,
    /// This folder and those below it.
    pub cwd: Option<PathBuf>,
    /// The last part of the folder's path.
    pub project: Option<String>,
    pub session: Option<String>,
    pub since: Option<Moment>,
    pub before: Option<Moment>,
    pub limit: Option<usize>,
    #[serde(deserialize_with = "json::list")]
    pub roles: Vec<Role>,
    pub tools: bool,
    pub by: By,
    /// A delegate's cost counts as its parent's.
    pub roll_up: bool,
}

#[derive(Clone)]
pub struct Catalog {
    pub directory: Directory,
    pub extra_folders: Vec<PathBuf>,
    /// Only a shell is told of progress and of problems with the files.
    pub is_shell: bool,
    /// When to stop waiting for the index.
    pub deadline: Option<Deadline>,
}

#[derive(Serialize)]
pub struct IndexState {
    pub sessions: usize,
    #[serde(flatten)]
    pub report: Report,
    pub problems: Vec<String>,
    pub folders: Vec<PathBuf>,
    pub file: PathBuf,
}

/// The index, and the sessions that are running.
struct Everything<'a> {
    index: &'a Index,
    live: &'a [Session],
}

impl Everything<'_> {
    fn closed(&self, wanted: impl Fn(&Session) -> bool, limit: usize) -> rusqlite::Result<Vec<Session>> {
        let running: HashSet<_> = self.live.iter().map(|session| &session.id).collect();
        let files =
            self.index.sessions(|session| !running.contains(&session.id) && wanted(session), limit)?;
        files
            .into_iter()
            .map(|Listed { session, .. }| Ok(Session { short_id: self.short_id(&session.id)?, ..session }))
            .collect()
    }

    /// Targets match running sessions first, so a closed session's short id must not also match a running one.
    fn short_id(&self, id: &SessionId) -> rusqlite::Result<String> {
        if let Some(running) = self.live.iter().find(|session| session.id == *id) {
            return Ok(running.short_id.clone());
        }
        let short = target::short_id(id.as_str());
        let is_shared = self.live.iter().any(|session| target::may_name(short, session))
            || self.index.is_shared(short, id)?;
        Ok(if is_shared { id.as_str() } else { short }.to_owned())
    }
}

impl Catalog {
    pub fn new(directory: Directory, config: &Config, is_shell: bool) -> Self {
        Self {
            directory,
            extra_folders: config.index.folders.clone(),
            is_shell,
            deadline: Deadline::of_command(),
        }
    }

    /// For a call with a timeout of its own. The command's still holds.
    pub fn within(self, timeout: Option<Duration>) -> Self {
        let deadlines = self.deadline.into_iter().chain(timeout.map(Deadline::after));
        Self { deadline: deadlines.min_by_key(|deadline| deadline.end()), ..self }
    }

    /// The running ones, then the most recently active.
    pub async fn list(&self, filter: Filter) -> Result<Vec<Session>> {
        let (is_wanted, period) = (self.selector(&filter).await?, filter.period());
        let matches = move |session: &&Session| {
            is_wanted(session)
                && period.contains(&session.updated_at.map_or(i64::MIN, |time| time.as_millisecond()))
        };
        let limit = filter.limit.unwrap_or(usize::MAX);
        if filter.live {
            let sessions = self.directory.live()?.into_iter().map(|peer| peer.session);
            return Ok(sessions.filter(|session| matches(&session)).take(limit).collect());
        }
        let recent = if filter.all || filter.limit.is_some() { usize::MAX } else { RECENT };
        self.ask(move |all| {
            let closed = all.closed(|session| matches(&session), recent.min(limit))?;
            Ok(all.live.iter().filter(&matches).cloned().chain(closed).take(limit).collect())
        })
        .await
    }

    /// A running session is found without the index.
    pub async fn address(&self, target: &str) -> Result<Address> {
        if let Some(peer) = self.directory.find(target)? {
            return Ok(Address::Running(peer));
        }
        match self.resolve_closed(target).await {
            Ok(session) => Ok(Address::Closed(session)),
            // A session that started between the two lookups is in neither result, so look at the running ones again.
            Err(error) => self.directory.find(target)?.map(Address::Running).ok_or(error),
        }
    }

    pub async fn resolve(&self, target: &str) -> Result<Session> {
        Ok(self.address(target).await?.session().clone())
    }

    pub async fn resolve_live(&self, target: &str) -> Result<Peer> {
        match self.address(target).await? {
            Address::Running(peer) => Ok(peer),
            Address::Closed(session) => Err(Error::target(format!("{} is closed", session.label()))
                .hint(format!("`pix resume {}` opens it.", session.short_id))),
        }
    }

    /// The session's file. The session-control extension does not report one, so it may have to come from the index.
    pub async fn file_of(&self, session: &Session) -> Result<PathBuf> {
        let id = session.id.clone();
        let indexed = self.ask(move |all| {
            Ok(all.index.sessions(|one| one.id == id, 1)?.pop().and_then(|one| one.session.file))
        });
        let file = if session.file.is_some() { session.file.clone() } else { indexed.await? };
        file.ok_or_else(|| {
            Error::failed(format!("{} has no session file, as under --no-session", session.label()))
        })
    }

    async fn resolve_closed(&self, target: &str) -> Result<Session> {
        let (target, directory) = (target.to_owned(), self.directory.clone());
        self.ask(move |all| {
            let closed = all
                .closed(|session| session.name.is_some() || target::may_name(&target, session), usize::MAX)?;
            let closed: Vec<_> = closed.iter().collect();
            let advice = if all.live.is_empty() && all.closed(|_| true, 1)?.is_empty() {
                directory.how_to_get_one()
            } else {
                "`pix sessions` lists them."
            };
            let unknown = || {
                target::unknown(
                    &target,
                    &all.live.iter().chain(closed.iter().copied()).collect::<Vec<_>>(),
                    advice,
                )
            };
            Ok(target::find(&target, &closed, &directory.paths)
                .and_then(|found| Ok(closed[found.ok_or_else(unknown)?].clone())))
        })
        .await?
    }

    pub async fn search(&self, query: String, filter: Filter) -> Result<Vec<Hit>> {
        let is_wanted = self.selector(&filter).await?;
        let limit = filter.limit.unwrap_or(if filter.all { usize::MAX } else { HITS });
        let search =
            Search { query, period: filter.period(), roles: filter.roles, tool_output: filter.tools, limit };
        self.ask(move |all| {
            let hits = all.index.search(&search, &is_wanted)?.into_iter();
            hits.map(|hit| Ok(Hit { short_id: all.short_id(&hit.session)?, ..hit })).collect()
        })
        .await
    }

    pub async fn stats(&self, filter: Filter) -> Result<Stats> {
        let (is_wanted, period) = (self.selector(&filter).await?, filter.period());
        let mut stats = self
            .ask(move |all| {
                let mut files = all.index.all_sessions()?;
                for Listed { session, .. } in files.iter_mut().filter(|_| filter.by == By::Session) {
                    session.short_id = all.short_id(&session.id)?;
                }
                all.index.stats(filter.by, filter.roll_up, &files, &is_wanted, &period)
            })
            .await?;
        for row in stats.rows.iter_mut().filter(|_| filter.by == By::Project) {
            row.label = self.directory.paths.abbreviate(row.key.as_ref());
        }
        Ok(stats)
    }

    pub async fn state(&self, rebuild: bool) -> Result<IndexState> {
        let Sources { cache, mut roots, .. } = self.sources(&[]);
        roots.retain(|folder| folder.is_dir());
        // The result lists every problem with the files, so no warnings are printed.
        self.consult(rebuild, drop, move |Everything { index, .. }| {
            let (report, problems) =
                (index.report.clone(), [index.problems(false)?, index.copies()?].concat());
            Ok(IndexState {
                sessions: index.all_sessions()?.len(),
                report,
                problems,
                folders: roots.clone(),
                file: cache.join("index.db"),
            })
        })
        .await
    }

    async fn selector(&self, filter: &Filter) -> Result<impl Fn(&Session) -> bool + Send + Sync + use<>> {
        let id = match &filter.session {
            Some(target) => Some(self.resolve(target).await?.id),
            None => None,
        };
        let typed = filter.cwd.as_ref().map(|cwd| paths::expand(cwd, &self.directory.paths.home));
        let folders = typed.map(|typed| [typed.canonicalize().unwrap_or_else(|_| typed.clone()), typed]);
        let project = filter.project.as_ref().map(|project| project.to_lowercase());
        Ok(move |session: &Session| {
            let cwd = session.cwd.as_deref().unwrap_or("".as_ref());
            id.as_ref().is_none_or(|id| *id == session.id)
                && folders.as_ref().is_none_or(|folders| folders.iter().any(|folder| cwd.starts_with(folder)))
                && project.as_ref().is_none_or(|project| {
                    PathBuf::from(cwd.to_string_lossy().to_lowercase()).ends_with(project)
                })
        })
    }

    fn sources(&self, live: &[Session]) -> Sources {
        let paths = &self.directory.paths;
        let mut roots = folders::roots(paths, &self.extra_folders);
        let (stray_folders, stray_files): (Vec<_>, Vec<_>) =
            folders::strays(paths).into_iter().partition(|path| path.is_dir());
        roots.extend(stray_folders.into_iter().filter(|folder| !roots.contains(folder)).collect::<Vec<_>>());
        let files = live.iter().filter_map(|session| session.file.clone()).chain(stray_files).collect();
        Sources { cache: paths.cache.clone(), roots, files }
    }

    async fn ask<T: Send + 'static>(
        &self,
        question: impl Fn(Everything) -> rusqlite::Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        self.consult(false, |problem| ui::warn(&text::one_line(&problem)), question).await
    }

    async fn consult<T: Send + 'static>(
        &self,
        rebuild: bool,
        on_new_problem: fn(String),
        question: impl Fn(Everything) -> rusqlite::Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let live: Vec<_> = self.directory.live()?.into_iter().map(|peer| peer.session).collect();
        let (sources, is_shell) = (self.sources(&live), self.is_shell);
        let progress: Progress = |bytes| {
            let bar = bytes.map(|(done, total)| ui::with_bar("Indexing sessions", done as f64, total as f64));
            ui::progress(bar.as_deref());
        };
        let access = Access {
            rebuild,
            progress: is_shell.then_some(progress),
            deadline: self.deadline,
            may_block: is_shell,
        };
        let reading = index::with(sources, access, move |index| {
            let problems = if is_shell { index.problems(true)? } else { Vec::new() };
            Ok((index.in_one_go(|| question(Everything { index, live: &live }))?, problems))
        });
        let (answer, problems) = reading.await?;
        problems.into_iter().for_each(on_new_problem);
        Ok(answer)
    }
}

impl Filter {
    fn period(&self) -> Range<i64> {
        self.since.map_or(i64::MIN, |since| since.0.as_millisecond())
            ..self.before.map_or(i64::MAX, |end| end.0.as_millisecond())
    }
}
