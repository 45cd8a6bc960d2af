//! What a person can do with one session's copies: remove them, or put them back.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::folder::{Copy, Stage};
use super::keeper::Keeper;
use super::rules::Times;
use crate::base::error::Result;
use crate::index::lock::Lock;

impl Keeper {
    /// Tells the transcripts of the session that has the `known` files, each of which may be a kept copy. It goes by
    /// file names, and so also finds those that the index leaves out: a duplicate, and a file that names no session.
    fn belongs_with(&self, known: &[PathBuf]) -> impl Fn(&Path) -> bool {
        let name_of_leader = |transcript: &Path| {
            self.clean_up
                .goes_with(transcript)
                .as_deref()
                .unwrap_or(transcript)
                .file_name()
                .map(ToOwned::to_owned)
        };
        let original = |file: &PathBuf| {
            self.folder.copy_at(Stage::Kept, file).map_or(file.clone(), |copy| copy.original)
        };
        let names: HashSet<_> = known.iter().map(|file| name_of_leader(&original(file))).collect();
        move |transcript| names.contains(&name_of_leader(transcript))
    }

    /// The copies of the session that has these files.
    pub fn copies_of(&self, known: &[PathBuf]) -> Vec<Copy> {
        let belongs = self.belongs_with(known);
        self.copies().into_iter().filter(|copy| belongs(&copy.original)).collect()
    }

    /// Removes the copies of the session that has these files, and makes none again.
    pub fn forget(&self, known: &[PathBuf], _: &Lock) -> Result<()> {
        self.copies_of(known).iter().try_for_each(|copy| self.folder.remove(copy))?;
        let belongs = self.belongs_with(known);
        let present = self.transcripts().into_iter().filter(|file| belongs(&file.path));
        let mut refusals = present.filter_map(|file| self.waiting_copy_of(&file.path));
        refusals.try_for_each(|copy| self.folder.write(&Copy { times: Times::ANY, ..copy }, None))
    }

    /// If the file is a kept copy, puts its transcript back with those that went with it, and returns its path.
    pub fn restore(&self, file: &Path) -> Result<Option<PathBuf>> {
        let Some(own) = self.folder.copy_at(Stage::Kept, file) else { return Ok(None) };
        self.folder.restore(&own)?;
        let went_with_it =
            |copy: &&Copy| self.clean_up.goes_with(&copy.original).as_ref() == Some(&own.original);
        self.folder
            .list(Stage::Kept)
            .iter()
            .filter(went_with_it)
            .try_for_each(|copy| self.folder.restore(copy))?;
        Ok(Some(own.original))
    }
}
