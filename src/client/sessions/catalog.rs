//! All sessions, running and closed. It is the way to the index, which may take a wait.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::{Directory, background, target};
use crate::base::config::{Config, Price};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::text;
use crate::base::waiting::Deadline;
use crate::harness;
use crate::index::Index;
use crate::index::kept::folder::Stage;
use crate::index::kept::keeper::Keeper;
use crate::index::open::{self, Access};
use crate::index::sessions::Listed;
use crate::index::update::Progress;
use crate::index::walk::{Listing, Source, Sources};
use crate::state::projects::Projects;
use crate::state::session::{Harness, Session, SessionId};
use crate::ui;

#[derive(Clone)]
pub struct Catalog {
    pub directory: Directory,
    pub extra_folders: Vec<PathBuf>,
    pub keeps_transcripts: bool,
    pub configured_prices: BTreeMap<String, Price>,
    /// Only a shell is told of progress and of problems with the files.
    pub is_shell: bool,
    /// When to stop waiting for the index.
    pub deadline: Option<Deadline>,
}

/// What a question needs of the index.
#[derive(Default)]
pub(super) struct Need {
    pub harnesses: Vec<Harness>,
    pub words: bool,
    pub rebuild: bool,
    /// The answer itself tells what is wrong with the files, and an index that cannot be written is an error. The
    /// caller makes the copies that are due.
    pub is_about_index: bool,
}

/// The index, and the sessions that are running.
pub(super) struct Everything<'a> {
    pub index: &'a Index,
    pub live: &'a [Session],
    pub paths: &'a Paths,
    pub projects: &'a Projects<'a>,
}

impl Everything<'_> {
    pub fn closed(&self, wanted: impl Fn(&Session) -> bool, limit: usize) -> rusqlite::Result<Vec<Listed>> {
        let running: HashSet<_> = self.live.iter().map(|session| &session.id).collect();
        let mut closed =
            self.index.sessions(|session| !running.contains(&session.id) && wanted(session), limit)?;
        for Listed { session, .. } in &mut closed {
            session.short_id = self.short_id(&session.id)?;
        }
        Ok(closed)
    }

    /// Targets match running sessions first, so a closed session's short id must not also match a running one.
    pub fn short_id(&self, id: &SessionId) -> rusqlite::Result<String> {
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
            keeps_transcripts: config.index.keep_transcripts != Some(false),
            configured_prices: config.prices.clone(),
            is_shell,
            deadline: Deadline::of_command(),
        }
    }

    /// For a call with a timeout of its own. The command's still holds.
    pub fn within(self, timeout: Option<Duration>) -> Self {
        let deadlines = self.deadline.into_iter().chain(timeout.map(Deadline::after));
        Self { deadline: deadlines.min_by_key(|deadline| deadline.end()), ..self }
    }

    /// The session's file. The session-control extension does not report one, so it may have to come from the index.
    pub async fn file_of(&self, session: &Session) -> Result<PathBuf> {
        let (id, need) = (session.id.clone(), Need { harnesses: vec![session.harness], ..Need::default() });
        let indexed = self.ask(need, move |all| Ok(all.index.session(&id)?.and_then(|one| one.session.file)));
        let file = if session.file.is_some() { session.file.clone() } else { indexed.await? };
        file.ok_or_else(|| {
            Error::failed(format!("{} has no session file, as under --no-session", session.label()))
        })
    }

    /// Its subagents' too, and those that rewinds left.
    pub async fn all_files_of(&self, id: SessionId, harness: Harness) -> Result<Vec<PathBuf>> {
        self.ask(Need { harnesses: vec![harness], ..Need::default() }, move |all| {
            Ok(all.index.parts(&id)?.into_iter().filter_map(|part| part.session.file).collect())
        })
        .await
    }

    /// Removes from the index what it has of a harness.
    pub async fn forget(&self, harness: Harness) -> Result<()> {
        self.keeper(harness).map(|keeper| keeper.review());
        let sources = Sources { harnesses: vec![Source::new(harness, Vec::new())], ..self.sources(&[], &[]) };
        open::with(sources, Access { words: true, ..Access::default() }, |_| {}, |_| Ok(())).await
    }

    pub fn keeper(&self, harness: Harness) -> Option<Keeper> {
        Keeper::of(&self.directory.paths, harness, self.keeps_transcripts)
    }

    pub(super) fn sources(&self, harnesses: &[Harness], live: &[Session]) -> Sources {
        let paths = &self.directory.paths;
        let places_of = |harness: &Harness| {
            let mut places = harness::format_of(*harness).places(paths, &self.extra_folders);
            places.extend(self.keeper(*harness).map(|keeper| keeper.folder.stage(Stage::Kept)));
            let running = live.iter().filter(|session| session.harness == *harness);
            places.extend(running.filter_map(|session| session.file.clone()));
            Source::new(*harness, places)
        };
        Sources {
            cache: paths.cache.clone(),
            state: paths.state.clone(),
            harnesses: harnesses.iter().map(places_of).collect(),
        }
    }

    pub(super) async fn ask<T: Send + 'static>(
        &self,
        need: Need,
        question: impl Fn(Everything) -> rusqlite::Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let live: Vec<_> = self.directory.live()?.into_iter().map(|peer| peer.session).collect();
        let (sources, paths, is_shell) =
            (self.sources(&need.harnesses, &live), self.directory.paths.clone(), self.is_shell);
        let progress: Progress = |bytes| {
            let bar = bytes.map(|(done, total)| ui::with_bar("Indexing sessions", done as f64, total as f64));
            ui::progress(bar.as_deref());
        };
        let warn: fn(&Error) =
            |error| ui::warn(&format!("{}. pix read all the files instead, which is slower.", error.message));
        let access = Access {
            words: need.words,
            rebuild: need.rebuild,
            progress: is_shell.then_some(progress),
            deadline: self.deadline,
            may_block: is_shell,
            does_without: (!need.is_about_index).then_some(if is_shell { warn } else { |_| {} }),
        };
        // First, so that the copy of a transcript that has just gone is among the files that are found.
        let keepers = need.harnesses.iter().filter_map(|harness| self.keeper(*harness));
        let (reviewed, mut has_copies_to_make): (Vec<_>, _) =
            (keepers.map(|keeper| (keeper.review(), keeper)).collect(), false);
        let on_listing = |listing: &Listing| {
            for (waiting, keeper) in &reviewed {
                let mut own = listing.iter().filter(|(harness, _)| *harness == keeper.harness);
                has_copies_to_make |= own.any(|(_, found)| keeper.missing(found, waiting).next().is_some());
            }
        };
        let reading = open::with(sources, access, on_listing, move |index| {
            index.names = need
                .harnesses
                .iter()
                .flat_map(|harness| harness::format_of(*harness).names(&paths))
                .collect();
            let mut problems = if is_shell { index.problems(true)? } else { Vec::new() };
            problems.extend(index.report.failure.clone().filter(|_| is_shell));
            let folders = || index.folders().unwrap_or_default();
            let projects = Projects::new(&paths, &folders);
            let all = Everything { index, live: &live, paths: &paths, projects: &projects };
            Ok((index.in_one_go(|| question(all))?, problems))
        });
        let (answer, problems) = reading.await?;
        if has_copies_to_make && !need.is_about_index {
            background::start_keeping(&self.directory.paths);
        }
        for problem in problems.iter().filter(|_| !need.is_about_index) {
            ui::warn(&text::one_line(problem));
        }
        Ok(answer)
    }
}
