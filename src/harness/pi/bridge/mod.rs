//! The bridge: the extension in `pi/` that runs inside Pi, and the host's end of the pipe to it.

pub mod frames;
pub mod install;
mod join;
pub mod link;
