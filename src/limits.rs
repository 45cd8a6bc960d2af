//! Every limit that users can run into. `docs/messages.md` lists them.

use crate::error::{Error, Kind, Result};

const MIB: usize = 1024 * 1024;

pub const MESSAGE_BYTES: usize = 8 * MIB;
pub const REQUEST_BYTES: usize = 64 * MIB;
pub const NESTING: usize = 128;
pub const FRAME_BYTES: usize = 256 * MIB;
pub const QUEUED_MESSAGES: usize = 10_000;
pub const CONNECTIONS: usize = 1_024;
pub const UNREAD_BYTES: usize = 64 * MIB;

pub fn too_large(what: &str, limit: usize) -> Error {
    Error::new(Kind::Limit, format!("{what} is larger than the limit of {} MiB", limit / MIB))
}

pub fn check_message(bytes: usize) -> Result<()> {
    if bytes > MESSAGE_BYTES {
        return Err(too_large("the message", MESSAGE_BYTES).hint("Put the text in a file and send its path."));
    }
    Ok(())
}
