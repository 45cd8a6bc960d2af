//! The files of one harness's copies.
//!
//! A copy's path says all that pix knows of it: `STAGE/PLACE/FOLDERS/NAME.MODIFIED_DUE.jsonl.zst`. `PLACE` is the path of
//! the harness's folder of transcripts, with its slashes escaped.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::rules::Times;
use crate::base::error::{Context, Result};
use crate::base::files;
use crate::base::paths::Paths;
use crate::state::session::Harness;

const ENDING: &str = ".jsonl.zst";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Its transcript was still there at the last look.
    Waiting,
    Kept,
}

#[derive(Clone)]
pub struct Copy {
    pub stage: Stage,
    pub place: PathBuf,
    /// Its transcript, which is in `place`.
    pub original: PathBuf,
    pub times: Times,
}

pub struct Folder(PathBuf);

impl Folder {
    pub fn of(paths: &Paths, harness: Harness) -> Self {
        Self(paths.kept_transcripts().join(harness.id()))
    }

    pub fn stage(&self, stage: Stage) -> PathBuf {
        self.0.join(if stage == Stage::Kept { "kept" } else { "waiting" })
    }

    /// Where the next copy is written. Its name is always the same, so a killed pix leaves none behind for long.
    pub fn draft(&self) -> PathBuf {
        self.0.join("draft")
    }

    pub fn path_of(&self, copy: &Copy) -> PathBuf {
        let place = copy.place.to_string_lossy().replace('%', "%25").replace('/', "%2F");
        let inside = copy.original.strip_prefix(&copy.place).unwrap_or(&copy.original);
        let Times { modified, due } = copy.times;
        self.stage(copy.stage).join(place).join(inside.with_extension(format!("{modified}_{due}{ENDING}")))
    }

    /// None for a file that is no copy of that stage.
    pub fn copy_at(&self, stage: Stage, path: &Path) -> Option<Copy> {
        let (place, inside) = path.strip_prefix(self.stage(stage)).ok()?.to_str()?.split_once('/')?;
        let (name, times) = inside.strip_suffix(ENDING)?.rsplit_once('.')?;
        let (modified, due) = times.split_once('_')?;
        let (place, times) =
            (unescaped(place), Times { modified: modified.parse().ok()?, due: due.parse().ok()? });
        Some(Copy { stage, original: place.join(format!("{name}.jsonl")), place, times })
    }

    /// The places that it has copies from.
    pub fn places(&self, stage: Stage) -> Vec<PathBuf> {
        let folders = files::list(&self.stage(stage));
        folders.iter().filter_map(|folder| folder.file_name()?.to_str().map(unescaped)).collect()
    }

    pub fn list(&self, stage: Stage) -> Vec<Copy> {
        let (mut found, mut left) = (Vec::new(), vec![self.stage(stage)]);
        while let Some(path) = left.pop() {
            match self.copy_at(stage, &path) {
                Some(copy) => found.push(copy),
                None => left.extend(files::list(&path)),
            }
        }
        found
    }

    pub fn size_of(&self, copy: &Copy) -> u64 {
        self.path_of(copy).metadata().map_or(0, |file| file.len())
    }

    /// Without `content` the copy is empty. Only the holder of the folder's lock may call it.
    pub fn write(&self, copy: &Copy, content: Option<File>) -> Result<()> {
        let (path, draft) = (self.path_of(copy), self.draft());
        let doing = || format!("cannot keep a copy of {}", copy.original.display());
        let write = || {
            let file = files::private_file().truncate(true).open(&draft)?;
            content.map_or(Ok(()), |content| {
                zstd::stream::copy_encode(content, &file, zstd::DEFAULT_COMPRESSION_LEVEL)
            })?;
            file.sync_all()
        };
        let written = write().context(doing).and_then(|()| move_file(&draft, &path));
        written.inspect_err(|_| _ = fs::remove_file(&draft))
    }

    pub fn keep(&self, copy: &Copy) -> Result<()> {
        move_file(&self.path_of(copy), &self.path_of(&Copy { stage: Stage::Kept, ..copy.clone() }))?;
        self.remove(copy)
    }

    /// Also removes the folders that are left empty, whose names tell of projects.
    pub fn remove(&self, copy: &Copy) -> Result<()> {
        let path = self.path_of(copy);
        match fs::remove_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed.context(|| format!("cannot remove {}", path.display()))?,
        }
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != self.0);
        let _ = folders.map(fs::remove_dir).find(io::Result::is_err);
        Ok(())
    }

    /// Puts the transcript back, as a new file that has a whole period before it. One that is there is left as it is.
    pub fn restore(&self, copy: &Copy) -> Result<()> {
        let Some(folder) = copy.original.parent().filter(|_| !copy.original.exists()) else { return Ok(()) };
        files::make_folder(folder)?;
        let write = || {
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            zstd::stream::copy_decode(File::open(self.path_of(copy))?, &draft)?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(&copy.original).map_err(io::Error::from)
        };
        write().context(|| format!("cannot put {} back", copy.original.display()))?;
        self.remove(copy)
    }
}

fn unescaped(place: &str) -> PathBuf {
    place.replace("%2F", "/").replace("%25", "%").into()
}

fn move_file(from: &Path, to: &Path) -> Result<()> {
    to.parent().map_or(Ok(()), files::make_folder)?;
    fs::rename(from, to).context(|| format!("cannot write {}", to.display()))
}
