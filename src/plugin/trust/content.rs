//! What trust covers of a project: its settings and the Lua files of its plugins. Compares them with the trusted copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use crate::base::error::{Context, Error, Result};
use crate::base::{files, text};

const MOST_BYTES: u64 = 16 << 20;
const MOST_ENTRIES: usize = 10_000;
const MOST_NAMED: usize = 3;

/// By their paths below `.pix`.
type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone)]
pub struct Change {
    /// Below `.pix`.
    pub file: PathBuf,
    /// None where the file is missing.
    pub trusted: Option<Vec<u8>>,
    pub now: Option<Vec<u8>>,
}

impl Change {
    pub fn describe(&self) -> String {
        let how = match (&self.trusted, &self.now) {
            (None, _) => "is new",
            (_, None) => "is gone",
            _ => "differs",
        };
        format!("{} {how}", text::one_line(&self.file.to_string_lossy()))
    }

    pub fn diff(&self) -> String {
        let [trusted, now] =
            [&self.trusted, &self.now].map(|side| text::decode(side.as_deref().unwrap_or_default()));
        let lines = TextDiff::from_lines(&trusted, &now).unified_diff().to_string();
        format!("{}\n{}", self.describe(), text::printable(&lines))
    }
}

pub fn summary(changes: &[Change]) -> String {
    let mut named: Vec<_> = changes.iter().take(MOST_NAMED).map(Change::describe).collect();
    named.extend((changes.len() > MOST_NAMED).then(|| format!("and {} more", changes.len() - MOST_NAMED)));
    named.join(", ")
}

pub fn changes(copy: &Path, root: &Path) -> Result<Vec<Change>> {
    let (mut trusted, mut now) = (read(copy)?, read(root)?);
    let names: BTreeSet<_> = trusted.keys().chain(now.keys()).cloned().collect();
    let pair = |file: PathBuf| Change { trusted: trusted.remove(&file), now: now.remove(&file), file };
    Ok(names.into_iter().map(pair).filter(|change| change.trusted != change.now).collect())
}

/// Removals come last, so that a guard which was renamed is never missing.
pub fn apply(copy: &Path, changes: &[Change]) -> Result<()> {
    let folder = copy.join(".pix");
    files::make_folder(&folder.join("plugins"))?;
    for (file, content) in changes.iter().filter_map(|one| Some((folder.join(&one.file), one.now.as_ref()?)))
    {
        files::make_folder(&file.with_file_name(""))?;
        files::replace(&file, content)?;
    }
    for gone in changes.iter().filter(|one| one.now.is_none()) {
        let _ = fs::remove_file(folder.join(&gone.file));
    }
    Ok(())
}

/// The settings' file, the plugins' folder, and the folders and Lua files below that.
pub fn places(root: &Path) -> Vec<PathBuf> {
    let (mut places, mut seen) = (vec![super::config_of(root), super::plugins_of(root)], BTreeSet::new());
    let mut next = 1;
    while let Some(place) = places.get(next).filter(|_| places.len() <= MOST_ENTRIES) {
        // Links are followed, and may lead in a circle.
        let is_new_folder = place.is_dir() && place.canonicalize().is_ok_and(|real| seen.insert(real));
        let entries = if is_new_folder { files::list(place) } else { Vec::new() };
        places.extend(entries.into_iter().filter(|entry| is_covered(entry)));
        next += 1;
    }
    places
}

/// Editors keep their own files under names that start like these.
fn is_covered(entry: &Path) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with(['.', '#', '~']) && (files::has_extension(entry, "lua") || entry.is_dir())
}

fn read(root: &Path) -> Result<Files> {
    let (folder, places) = (root.join(".pix"), places(root));
    let too_large = || {
        Error::failed(format!(
            "{} has more than {MOST_ENTRIES} files or {} MiB",
            folder.display(),
            MOST_BYTES >> 20
        ))
    };
    if places.len() > MOST_ENTRIES {
        return Err(too_large());
    }
    let (mut found, mut room) = (Files::new(), MOST_BYTES);
    for file in places.iter().filter(|place| place.is_file()) {
        let mut content = Vec::new();
        match File::open(file).and_then(|opened| opened.take(room + 1).read_to_end(&mut content)) {
            // A save has just moved it.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            read => read.context(|| format!("cannot read {}", file.display()))?,
        };
        room = room.checked_sub(content.len() as u64).ok_or_else(too_large)?;
        found.insert(file.strip_prefix(&folder).unwrap_or(file).to_owned(), content);
    }
    Ok(found)
}
