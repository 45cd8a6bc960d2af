//! The sender's side of a message: sending it, collecting its answer and withdrawing it.

pub mod mailbox;
pub mod outgoing;
pub mod sender;
