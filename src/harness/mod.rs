//! What is particular to one coding agent.

pub mod pi;
