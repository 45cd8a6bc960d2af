//! Every limit that users can run into. `docs/messages.md`, `protocol.md` and `plugin-runtime.md` list them.

use std::time::Duration;

use super::error::{Error, Kind, Result};

const MIB: usize = 1024 * 1024;

pub const MESSAGE_BYTES: usize = 8 * MIB;
/// Pi's terminal shows 3 MiB of JSON on one line. With 4 it crashes, also each time that the session is resumed.
pub const INLINE_BYTES: usize = 2 * MIB;
pub const REQUEST_BYTES: usize = 64 * MIB;
pub const NESTING: usize = 128;
pub const FRAME_BYTES: usize = 256 * MIB;
/// Of a compressed transcript.
pub const UNPACKED_BYTES: usize = 4096 * MIB;
pub const QUEUED_MESSAGES: usize = 10_000;
/// Unless config.toml says otherwise.
pub const HOPS: u32 = 8;
pub const CONNECTIONS: usize = 1_024;
pub const UNREAD_BYTES: usize = 64 * MIB;
pub const LUA_BYTES: usize = 512 * MIB;
pub const LUA_STRETCH: Duration = Duration::from_secs(5);
/// Lua's own limit only works between its instructions, and not in a call into C.
pub const LUA_STUCK: Duration = Duration::from_secs(8);
/// For `state.db` and for folders, which pix itself locks only for moments.
pub const LOCK_WAIT: Duration = Duration::from_secs(10);
/// For an index whose holder has stopped writing to it.
pub const INDEX_WAIT: Duration = Duration::from_secs(60);
pub const OUTPUT_BYTES: usize = 64 * MIB;
pub const STORED_BYTES: usize = 8 * MIB;
/// Each change adds the whole value to the session's file.
pub const BRANCH_STATE_BYTES: usize = MIB;
/// Kept small, because each listing of sessions reads every session's record.
pub const FIELD_BYTES: usize = 64 * 1024;

pub fn too_large(what: &str, limit: usize) -> Error {
    let size = if limit < MIB { format!("{} KiB", limit / 1024) } else { format!("{} MiB", limit / MIB) };
    Error::new(Kind::Limit, format!("{what} is larger than the limit of {size}"))
}

pub fn check_message(bytes: usize) -> Result<()> {
    if bytes > MESSAGE_BYTES {
        return Err(too_large("the message", MESSAGE_BYTES).hint("Put the text in a file and send its path."));
    }
    Ok(())
}

pub fn check_hops(hops: u32, configured: Option<u32>) -> Result<()> {
    let limit = configured.unwrap_or(HOPS);
    if hops > limit {
        let message = format!("the limit of {limit} hops between sessions with no person's input is reached");
        return Err(Error::new(Kind::Limit, message)
            .hint("Nothing was sent. Stop, and tell the user; their input starts the count anew (messages.max_hops)."));
    }
    Ok(())
}
