//! Looks at one harness's transcripts and copies, and applies the rules to them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::folder::{Copy, Folder, Stage};
use super::rules::{self, Fate, Original, Policy, Times};
use crate::base::error::{Context, Result};
use crate::base::paths::Paths;
use crate::base::stamp;
use crate::base::waiting::Deadline;
use crate::harness;
use crate::harness::history::clean_up::CleanUp;
use crate::index::lock::Lock;
use crate::index::walk::{self, Found, Source};
use crate::state::session::Harness;

pub struct Keeper {
    pub harness: Harness,
    pub folder: Folder,
    pub clean_up: &'static dyn CleanUp,
    /// Those that pix is installed for.
    places: Vec<PathBuf>,
    is_on: bool,
    policies: RefCell<HashMap<PathBuf, Policy>>,
}

fn milliseconds(period: Duration) -> i64 {
    period.as_millis().try_into().unwrap_or(i64::MAX)
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Keeper {
    /// None for a harness that deletes nothing. `is_on` is pix's setting.
    pub fn of(paths: &Paths, harness: Harness, is_on: bool) -> Option<Self> {
        let format = harness::format_of(harness);
        let (clean_up, installed) = (format.clean_up()?, harness::traits(harness).folder?.installed(paths));
        let mut places = format.places(paths, &[]);
        places.retain(|place| installed.iter().any(|folder| place.starts_with(folder)));
        Some(Self {
            harness,
            folder: Folder::of(paths, harness),
            clean_up,
            places,
            is_on,
            policies: RefCell::default(),
        })
    }

    /// Needed to write a copy.
    pub async fn lock(&self, deadline: Option<Deadline>) -> Result<Lock> {
        Lock::to_write(&self.folder.draft(), deadline).await
    }

    fn policy(&self, place: &Path) -> Policy {
        let usual =
            if self.is_on && self.places.iter().any(|own| own == place) { Policy::Keep } else { Policy::Off };
        let read =
            || self.clean_up.own_period(place).map_or(usual, |own| Policy::OwnPeriod(milliseconds(own)));
        *self.policies.borrow_mut().entry(place.into()).or_insert_with(read)
    }

    /// For the transcripts in one of the harness's config folders. None unless pix is installed there.
    pub fn policy_in(&self, config_folder: &Path) -> Option<Policy> {
        self.places.iter().find(|place| place.starts_with(config_folder)).map(|place| self.policy(place))
    }

    /// One that goes with another has gone when that one has.
    fn look_at(&self, transcript: &Path) -> Original {
        let modified = |file: &Path| match file.metadata() {
            Ok(about) => Ok(stamp::modified(&about)),
            // Deleting a file changes its folder, so pix can often tell that it went early although it looks late.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let folder = file.ancestors().find_map(|folder| folder.metadata().ok());
                Err(folder
                    .map_or(Original::Unknown, |folder| Original::Gone { by: stamp::modified(&folder) }))
            }
            Err(_) => Err(Original::Unknown),
        };
        let times = || {
            let start = self.clean_up.goes_with(transcript).map(|leader| modified(&leader)).transpose()?;
            let modified = modified(transcript)?;
            Ok(Times {
                modified,
                due: start.unwrap_or(modified).saturating_add(milliseconds(self.clean_up.usual_period())),
            })
        };
        times().map_or_else(|otherwise| otherwise, Original::Present)
    }

    /// Keeps or deletes the copies whose time has come. Returns the transcripts whose copies still wait.
    pub fn review(&self) -> HashSet<PathBuf> {
        let mut waiting = HashSet::new();
        for copy in self.folder.list(Stage::Waiting) {
            let (original, policy) = (self.look_at(&copy.original), self.policy(&copy.place));
            // What fails here, or is done by another pix at the same moment, is looked at again by the next command.
            let _ =
                match rules::fate_of_waiting(copy.times, self.folder.size_of(&copy) == 0, original, policy) {
                    Fate::Wait => Ok(_ = waiting.insert(copy.original)),
                    Fate::Keep => self.folder.keep(&copy),
                    Fate::Delete => self.folder.remove(&copy),
                };
        }
        let period_of = |place: &Path| {
            if let Policy::OwnPeriod(period) = self.policy(place) { Some(period) } else { None }
        };
        if self.folder.places(Stage::Kept).iter().any(|place| period_of(place).is_some()) {
            let is_too_old =
                |copy: &Copy| period_of(&copy.place).is_some_and(|own| now() - copy.times.modified > own);
            self.folder
                .list(Stage::Kept)
                .into_iter()
                .filter(is_too_old)
                .for_each(|copy| _ = self.folder.remove(&copy));
        }
        waiting
    }

    /// The copies that should be made now. `waiting` is from `review`.
    pub fn missing<'a>(
        &'a self,
        found: &'a [Found],
        waiting: &'a HashSet<PathBuf>,
    ) -> impl Iterator<Item = Copy> + 'a {
        let soon = now() + rules::LEAD;
        let old = soon - milliseconds(self.clean_up.usual_period());
        let aged = found
            .iter()
            .filter(move |file| file.modified.is_some_and(|at| at <= old) && !waiting.contains(&file.path));
        let copies = aged.filter_map(|file| self.waiting_copy_of(&file.path));
        copies.filter(move |copy| copy.times.due <= soon && self.policy(&copy.place) == Policy::Keep)
    }

    pub(super) fn waiting_copy_of(&self, transcript: &Path) -> Option<Copy> {
        let place = self.places.iter().find(|place| transcript.starts_with(place))?.clone();
        transcript.to_str().filter(|path| path.ends_with(".jsonl"))?;
        let Original::Present(times) = self.look_at(transcript) else { return None };
        Some(Copy { stage: Stage::Waiting, place, original: transcript.into(), times })
    }

    /// Makes the missing copies, the most urgent first. Returns what went wrong.
    pub fn copy_due(&self, _: &Lock) -> Vec<String> {
        let _ = fs::remove_file(self.folder.draft());
        // A project may have got a period of its own since its copy was made.
        let has_own_rule =
            |copy: &Copy| copy.stage == Stage::Waiting && !self.clean_up.is_usual_for(&copy.original);
        self.copies().into_iter().filter(has_own_rule).for_each(|copy| _ = self.folder.remove(&copy));
        let (waiting, found) = (self.review(), self.transcripts());
        let mut missing: Vec<_> = self.missing(&found, &waiting).collect();
        missing.sort_unstable_by_key(|copy| copy.times.due);
        let make = |copy: &Copy| {
            let content =
                self.clean_up.is_usual_for(&copy.original).then(|| File::open(&copy.original)).transpose();
            self.folder.write(
                copy,
                content.context(|| format!("cannot keep a copy of {}", copy.original.display()))?,
            )
        };
        missing.iter().filter_map(|copy| make(copy).err()).map(|failure| failure.message).collect()
    }

    pub(super) fn transcripts(&self) -> Vec<Found> {
        walk::find_in(&Source::new(self.harness, self.places.clone()))
    }

    /// Without the empty ones.
    pub fn copies(&self) -> Vec<Copy> {
        let all = [Stage::Waiting, Stage::Kept].into_iter().flat_map(|stage| self.folder.list(stage));
        all.filter(|copy| self.folder.size_of(copy) > 0).collect()
    }
}
