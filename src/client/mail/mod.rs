//! The sender's side of a message: sending it, collecting its answer and withdrawing it.

pub mod letter;
pub mod mailbox;
pub mod sender;
