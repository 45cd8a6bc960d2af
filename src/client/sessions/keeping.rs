//! The copies of transcripts that pix keeps: making them, putting one back, and removing one.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::catalog::{Catalog, Need};
use crate::base::error::{Error, Result};
use crate::base::waiting::Deadline;
use crate::harness::{self, installed};
use crate::index;
use crate::index::kept::folder::Stage;
use crate::index::kept::keeper::Keeper;
use crate::state::session::{Harness, Session};

#[derive(Clone, Serialize)]
pub struct Kept {
    pub transcripts: usize,
    pub bytes: u64,
    pub folder: PathBuf,
}

#[derive(Serialize)]
pub struct Forgotten {
    pub session: Session,
    /// The copies.
    pub files: Vec<PathBuf>,
    /// The harness's own transcripts, which are still there.
    pub remaining: Vec<PathBuf>,
}

impl Catalog {
    fn keepers(&self) -> Vec<Keeper> {
        installed::all(&self.directory.paths).into_iter().filter_map(|harness| self.keeper(harness)).collect()
    }

    /// Makes the copies that are due. Returns what went wrong.
    pub(super) async fn copy_due(&self, deadline: Option<Deadline>) -> Vec<String> {
        let mut problems = Vec::new();
        for keeper in self.keepers() {
            let copying = async {
                let lock = keeper.lock(deadline).await?;
                let done = tokio::task::spawn_blocking(move || keeper.copy_due(&lock)).await;
                done.map_err(|error| Error::failed(format!("cannot copy transcripts: {error}")))
            };
            problems.extend(copying.await.unwrap_or_else(|failure| vec![failure.message]));
        }
        problems
    }

    /// What `pix host --keep` does. Catching up saves the costs, also of transcripts that get no copy.
    pub async fn keep(&self) -> Result<Vec<String>> {
        // If another one is at it, it makes the same copies.
        let problems = self.copy_due(Some(Deadline::after(Duration::from_secs(1)))).await;
        self.catch_up(self.keepers().iter().map(|keeper| keeper.harness).collect()).await.map(|()| problems)
    }

    /// Takes the words of deleted transcripts out of the index, for each harness that it has read.
    pub async fn tidy_index(&self) -> Result<()> {
        if !index::exists(&self.directory.paths.cache) {
            return Ok(());
        }
        let read = self.ask(self.need_of_all_that_is_built(Vec::new()), |all| {
            Ok(harness::ids().filter(|id| all.index.has_read(*id).unwrap_or(true)).collect())
        });
        self.catch_up(read.await?).await
    }

    async fn catch_up(&self, harnesses: Vec<Harness>) -> Result<()> {
        self.ask(self.need_of_all_that_is_built(harnesses), |_| Ok(())).await
    }

    fn need_of_all_that_is_built(&self, harnesses: Vec<Harness>) -> Need {
        let words = index::has_words(&self.directory.paths.cache);
        Need { harnesses, words, is_about_index: true, ..Need::default() }
    }

    pub fn kept(&self) -> Kept {
        let keepers: Vec<_> = harness::ids().filter_map(|harness| self.keeper(harness)).collect();
        let sizes = keepers
            .iter()
            .flat_map(|keeper| keeper.copies().into_iter().map(|copy| keeper.folder.size_of(&copy)));
        let (transcripts, bytes) = sizes.fold((0, 0), |(count, sum), size| (count + 1, sum + size));
        Kept { transcripts, bytes, folder: self.directory.paths.kept_transcripts() }
    }

    /// The session with a file that its harness can open. A kept copy is put back for that.
    pub fn restored(&self, session: Session) -> Result<Session> {
        let restored = self
            .keeper(session.harness)
            .zip(session.file.as_ref())
            .map(|(keeper, file)| keeper.restore(file));
        Ok(Session { file: restored.transpose()?.flatten().or(session.file.clone()), ..session })
    }

    pub async fn forget_copies(&self, target: &str, is_dry: bool) -> Result<Forgotten> {
        let with_copies =
            harness::ids().filter(|id| self.keeper(*id).is_some_and(|keeper| !keeper.copies().is_empty()));
        // Copies stay when pix is uninstalled.
        let session = match self.resolve(target).await {
            Err(unknown) => {
                self.resolve_among(target, Some(with_copies.collect())).await.map_err(|_| unknown)?
            }
            found => found?,
        };
        let Some(keeper) = self.keeper(session.harness) else {
            let file = self.directory.paths.abbreviate(&self.file_of(&session).await?);
            return Err(Error::failed(format!(
                "pix keeps no copies of {}'s sessions",
                harness::title(session.harness)
            ))
            .hint(format!("Delete {file} itself. `pix gc` then takes its words out of the index.")));
        };
        let mut transcripts = self.all_files_of(session.id.clone(), session.harness).await?;
        let lock = keeper.lock(self.deadline).await?;
        let files = keeper.copies_of(&transcripts).iter().map(|copy| keeper.folder.path_of(copy)).collect();
        if !is_dry {
            keeper.forget(&transcripts, &lock)?;
            self.catch_up(vec![session.harness]).await?;
        }
        transcripts.retain(|file| keeper.folder.copy_at(Stage::Kept, file).is_none());
        Ok(Forgotten { session, files, remaining: transcripts })
    }
}
