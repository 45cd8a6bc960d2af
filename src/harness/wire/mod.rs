//! The pipe between a host and whatever stands beside its harness: a bridge inside it, or an attendant.

pub mod frames;
pub mod link;
