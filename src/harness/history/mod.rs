//! Reading transcripts, whichever harness wrote them. pix never writes to one.

pub mod backwards;
mod branch;
pub mod call;
pub mod charge;
pub mod clean_up;
pub mod facts;
pub mod field;
pub mod follower;
pub mod format;
pub mod item;
pub mod prices;
pub mod reader;
pub mod skim;
pub mod transcript;
