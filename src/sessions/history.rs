//! Questions about all sessions, past ones too. They may wait for the index, so they run off the caller's thread.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Directory, target};
use crate::error::{Context, Error, Result};
use crate::history::entry::Role;
use crate::history::folders;
use crate::index::search::{Hit, Search};
use crate::index::stats::{By, Stats};
use crate::index::{self, Index, Listed, Report, Sources};
use crate::live::Peer;
use crate::session::Session;
use crate::util::moment::Moment;
use crate::util::{json, text};
use crate::{paths, ui};

const RECENT: usize = 20;
const HITS: usize = 20;

/// Each question takes the fields that make sense for it.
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
}

#[derive(Clone)]
pub struct History {
    pub directory: Directory,
    pub extra_folders: Vec<PathBuf>,
    /// Only a shell is told of progress and of problems with the files.
    pub is_shell: bool,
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

/// Every session once: those that are running, and the files of all.
struct Everything {
    live: Vec<Session>,
    files: Vec<Listed>,
}

impl Everything {
    fn closed(&self) -> impl Iterator<Item = &Session> {
        let live: HashSet<_> = self.live.iter().map(|session| &session.id).collect();
        self.files.iter().map(|listed| &listed.session).filter(move |session| !live.contains(&session.id))
    }
}

impl History {
    /// The running ones, then the most recently active.
    pub async fn list(&self, filter: Filter) -> Result<Vec<Session>> {
        let (is_wanted, period) = (self.selector(&filter).await?, filter.period());
        let matches = move |session: &&Session| {
            is_wanted(session)
                && period.contains(&session.updated_at.map_or(i64::MIN, |time| time.as_millisecond()))
        };
        let limit = filter.limit.unwrap_or(usize::MAX);
        if filter.live {
            return Ok(self
                .directory
                .live()?
                .iter()
                .map(|peer| &peer.session)
                .filter(matches)
                .take(limit)
                .cloned()
                .collect());
        }
        let recent = if filter.all || filter.limit.is_some() { usize::MAX } else { RECENT };
        self.ask(false, move |_, all| {
            let closed = all.closed().filter(&matches).take(recent);
            Ok(all.live.iter().filter(&matches).chain(closed).take(limit).cloned().collect())
        })
        .await
    }

    /// A running session is found without the index.
    pub async fn resolve(&self, target: &str) -> Result<Session> {
        match self.directory.find(target)? {
            Some(peer) => Ok(peer.session),
            None => self.resolve_closed(target).await,
        }
    }

    pub async fn resolve_live(&self, target: &str) -> Result<Peer> {
        if let Some(peer) = self.directory.find(target)? {
            return Ok(peer);
        }
        let session = self.resolve_closed(target).await?;
        Err(Error::target(format!("{} is closed", session.label()))
            .hint(format!("`pix resume {}` opens it.", session.short_id)))
    }

    /// The session-control extension does not tell, so the index may have to.
    pub async fn file_of(&self, session: &Session) -> Result<PathBuf> {
        let id = session.id.clone();
        let indexed = self.ask(false, move |_, all| {
            Ok(all.files.into_iter().find(|one| one.session.id == id).and_then(|one| one.session.file))
        });
        let file = if session.file.is_some() { session.file.clone() } else { indexed.await? };
        file.ok_or_else(|| {
            Error::failed(format!("{} has no session file, as under --no-session", session.label()))
        })
    }

    async fn resolve_closed(&self, target: &str) -> Result<Session> {
        let (target, directory) = (target.to_owned(), self.directory.clone());
        self.ask(false, move |_, all| {
            let closed: Vec<_> = all.closed().collect();
            let advice = if all.live.is_empty() && closed.is_empty() {
                directory.how_to_get_one()
            } else {
                "`pix sessions` lists them."
            };
            let unknown =
                || target::unknown(&target, &all.live.iter().chain(all.closed()).collect::<Vec<_>>(), advice);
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
        self.ask(false, move |index, mut all| {
            all.files.retain(|listed| is_wanted(&listed.session));
            index.search(&search, &all.files)
        })
        .await
    }

    pub async fn stats(&self, filter: Filter) -> Result<Stats> {
        let (is_wanted, period) = (self.selector(&filter).await?, filter.period());
        let mut stats = self
            .ask(false, move |index, all| index.stats(filter.by, &all.files, &is_wanted, &period))
            .await?;
        for row in stats.rows.iter_mut().filter(|_| filter.by == By::Project) {
            row.label = self.directory.paths.abbreviate(row.key.as_ref());
        }
        Ok(stats)
    }

    pub async fn state(&self, rebuild: bool) -> Result<IndexState> {
        let Sources { cache, roots, .. } = self.sources(&[]);
        self.ask(rebuild, move |index, all| {
            let (report, problems) = (index.report.clone(), index.problems(false)?);
            Ok(IndexState {
                sessions: all.files.len(),
                report,
                problems,
                folders: roots.clone(),
                file: cache.join("index.db"),
            })
        })
        .await
    }

    async fn selector(&self, filter: &Filter) -> Result<impl Fn(&Session) -> bool + Send + use<>> {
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
        let files = live.iter().filter_map(|session| session.file.clone()).chain(folders::strays(paths));
        Sources {
            cache: paths.cache.clone(),
            roots: folders::roots(paths, &self.extra_folders),
            files: files.collect(),
        }
    }

    async fn ask<T: Send + 'static>(
        &self,
        rebuild: bool,
        question: impl Fn(&Index, Everything) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let live: Vec<_> = self.directory.live()?.into_iter().map(|peer| peer.session).collect();
        let (sources, is_shell) = (self.sources(&live), self.is_shell);
        let progress = move |bytes: Option<(u64, u64)>| {
            let bar = bytes
                .filter(|_| is_shell)
                .map(|(done, total)| ui::with_bar("Indexing sessions", done as f64, total as f64));
            ui::progress(bar.as_deref());
        };
        let work = move || {
            let (answer, problems) = index::with(&sources, rebuild, &progress, |index| {
                let problems = if is_shell { index.problems(true)? } else { Vec::new() };
                Ok((question(index, everything(live.clone(), index.sessions()?))?, problems))
            })?;
            problems.iter().for_each(|problem| ui::warn(&text::one_line(problem)));
            Ok(answer)
        };
        tokio::task::spawn_blocking(work).await.context(|| "reading the history failed".into())?
    }
}

fn everything(live: Vec<Session>, mut files: Vec<Listed>) -> Everything {
    let running: HashSet<_> = live.iter().map(|session| &session.id).collect();
    let (open, mut closed): (Vec<_>, Vec<_>) =
        files.iter_mut().map(|listed| &mut listed.session).partition(|session| running.contains(&session.id));
    // Running sessions are tried first, so a closed one's short id must avoid theirs, and not the other way round.
    let short_ids =
        target::short_ids(&closed.iter().map(|session| &**session).chain(&live).collect::<Vec<_>>());
    closed.iter_mut().zip(short_ids).for_each(|(session, short_id)| session.short_id = short_id);
    for session in open {
        session.short_id =
            live.iter().find(|one| one.id == session.id).map(|one| one.short_id.clone()).unwrap_or_default();
    }
    Everything { live, files }
}

impl Filter {
    fn period(&self) -> Range<i64> {
        self.since.map_or(i64::MIN, |since| since.0.as_millisecond())
            ..self.before.map_or(i64::MAX, |end| end.0.as_millisecond())
    }
}
