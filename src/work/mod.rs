//! Delegations and workflows: the pure `rules` that move them, their tables, and the `runner` that does what is due.

pub mod backlog;
mod backlog_state;
mod delay;
pub mod delegations;
pub mod feed;
pub mod needs;
pub mod queue;
pub mod reach;
mod reconcile;
pub mod rules;
pub mod runner;
mod tables;
pub mod view;
pub mod wait;
pub mod workflow;
