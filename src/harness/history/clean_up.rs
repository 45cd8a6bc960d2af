//! When a harness deletes its own transcripts.

use std::path::{Path, PathBuf};
use std::time::Duration;

pub trait CleanUp: Sync {
    /// How long after its last change a transcript goes, unless someone has chosen otherwise.
    fn usual_period(&self) -> Duration;

    /// The period that the user or their organisation has set for one of the format's `places`.
    fn own_period(&self, place: &Path) -> Option<Duration>;

    /// False for a transcript that has a rule of its own. It reads the file.
    fn is_usual_for(&self, transcript: &Path) -> bool;

    /// The transcript whose time decides when this one goes, if that is another.
    fn goes_with(&self, transcript: &Path) -> Option<PathBuf>;
}
