//! Reaching a session: finding it, sending to it, waiting for it and starting it, here or through ssh.

pub mod attendant;
pub mod budget;
pub mod circle;
pub mod connection;
pub mod events;
pub mod job;
pub mod launch;
pub mod mail;
pub mod protocol;
pub mod relayed;
pub mod rpc;
pub mod sessions;
pub mod ssh;
pub mod stop;
pub mod wait;
