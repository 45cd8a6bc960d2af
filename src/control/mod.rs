//! The wire protocol of a session's socket, and what a client does with it.

pub mod circle;
pub mod client;
pub mod mailbox;
pub mod protocol;
pub mod send;
pub mod stop;
pub mod wait;
