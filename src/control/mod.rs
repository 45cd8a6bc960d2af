//! The wire protocol of a session's socket, and what a client does with it.

pub mod attachments;
pub mod circle;
pub mod client;
pub mod events;
pub mod job;
pub mod mailbox;
pub mod protocol;
pub mod relayed;
pub mod rpc;
pub mod send;
pub mod stop;
pub mod wait;
