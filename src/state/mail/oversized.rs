//! A text that is too large for a session's harness goes into a private file, and the session gets its path and its opening.
//!
//! Pi draws each message as Markdown, which is slow or fails for some texts. Measured with Pi 1.10 on two cores:
//!
//! - 2 MiB of JSON on one line, or one word: Draws it in 1 to 2 s.
//! - 1.5 MiB of log lines, or of very short lines: Draws it in 6 s.
//! - 4 MiB of JSON on one line: Crashes, also at each resume.
//! - 4,000 nested quotes or lists: Would crash, so pix has it drawn as a block of code.
//! - 20,000 asterisks without a partner in one paragraph: Hangs for minutes. pix does not prevent this.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::MessageId;
use crate::base::error::Result;
use crate::base::files;
use crate::base::paths::Paths;
use crate::state::session::SessionId;

const OPENING_LINES: usize = 20;
const OPENING_CHARACTERS: usize = 2_000;

pub fn file_for(paths: &Paths, session: &SessionId, id: &MessageId) -> PathBuf {
    // A sender may choose any id, so it cannot be the file's name.
    paths.large_messages().join(format!("{}-{:032x}.txt", mark_of(session), xxh3_128(id.0.as_bytes())))
}

fn mark_of(session: &SessionId) -> String {
    format!("{:016x}", xxh3_64(session.as_str().as_bytes()))
}

/// A file whose name has no session in it may be any session's.
pub fn may_be_for(file: &Path, session: &SessionId) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.split_once('-').is_none_or(|(mark, _)| mark == mark_of(session))
}

/// Writes the file, and returns what the session gets in place of the text.
pub fn set_aside(file: &Path, text: &str) -> Result<String> {
    let body = super::unsigned(text);
    files::private_folder(&file.with_file_name(""))?;
    files::replace(file, body.as_bytes())?;
    let opening: String = body
        .split_inclusive('\n')
        .take(OPENING_LINES)
        .flat_map(str::chars)
        .take(OPENING_CHARACTERS)
        .collect();
    Ok(format!(
        "This message has {} bytes, which is too large to show. All of it is in the file {}\nIt begins:\n\n{}{}",
        body.len(),
        file.display(),
        opening.trim_end(),
        &text[body.len()..]
    ))
}

/// For the sender.
pub fn notice(file: &Path) -> String {
    format!(
        "The text is too large for the session, so it gets the opening lines and the file {}",
        file.display()
    )
}
