//! What pix knows about Pi. `extension/` is the TypeScript that runs inside it.

pub mod bridge;
pub mod replay;
pub mod session_file;
pub mod trust;
