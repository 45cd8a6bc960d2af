//! Compressed copies of the transcripts that a harness's clean-up deletes.
//!
//! A copy is made some days before its transcript is due to go, and waits. If the transcript then goes on time, the copy
//! is kept, and the index reads it. If it goes early, a person has deleted it, and the copy goes too.

pub mod folder;
pub mod keeper;
mod one_session;
pub mod rules;
