//! Reads Pi's session files. Pi's `docs/session-format.md` is the specification; pix never writes them.

pub mod entry;
pub mod folders;
pub mod reader;
pub mod tags;
pub mod transcript;
