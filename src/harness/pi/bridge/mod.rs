//! The bridge: installing the extension in `../extension`, and the host's end of the pipe to it.

pub mod frames;
pub mod install;
mod join;
pub mod link;
#[cfg(test)]
mod typescript;
