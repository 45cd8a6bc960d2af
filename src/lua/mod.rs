//! Runs plugins and scripts. No other module knows mlua.

mod api;
mod commands;
mod errors;
mod events;
mod footprint;
mod guard;
pub mod hosted;
mod json;
mod load;
mod loader;
mod plugin;
mod problems;
mod runtime;
mod scope;
mod setup;
pub mod shell;
mod slot;
mod stdlib;
mod task_handle;
mod tasks;
mod vm;
mod watchdog;
