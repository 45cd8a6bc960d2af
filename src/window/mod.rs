//! Where a session's terminal is.

pub mod tmux;
