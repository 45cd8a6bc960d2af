//! What pix knows about Pi. `extension/` is the TypeScript that runs inside it.

pub mod bridge;
pub mod command_line;
pub mod models;
pub mod prompts;
pub mod replay;
pub mod session_file;
pub mod trust;
