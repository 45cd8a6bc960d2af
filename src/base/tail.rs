//! Reads the lines that are appended to a file, also after it has been rotated.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub struct Tail {
    path: PathBuf,
    file: Option<File>,
    partial: Vec<u8>,
}

impl Tail {
    pub fn from_end(path: &Path) -> Self {
        let file = File::open(path).and_then(|mut file| file.seek(SeekFrom::End(0)).map(|_| file));
        Self { path: path.to_owned(), file: file.ok(), partial: Vec::new() }
    }

    /// Whole lines only.
    pub fn new_lines(&mut self) -> Vec<Vec<u8>> {
        self.read();
        let open = self.file.as_ref().and_then(|file| file.metadata().ok()).map(|file| file.ino());
        if self.path.metadata().is_ok_and(|current| Some(current.ino()) != open) {
            self.file = File::open(&self.path).ok();
            self.read();
        }
        let mut lines: Vec<_> = self.partial.split(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
        self.partial = lines.pop().unwrap_or_default();
        lines
    }

    fn read(&mut self) {
        let _ = self.file.as_mut().map(|file| file.read_to_end(&mut self.partial));
    }
}
