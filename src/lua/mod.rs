//! Runs plugins and scripts. No other module knows mlua.
//!
//! A hook stops Lua that does not yield. Nothing can stop a call into C, so another thread watches for that: a host
//! then exits for the bridge to restart it, and a shell command kills the programs that the loading plugin started.

mod api;
mod bytecode;
mod commands;
mod console;
mod display;
mod effects;
mod errors;
mod events;
mod footprint;
mod guard;
pub mod hooks;
pub mod hosted;
mod json;
mod launching;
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
mod steps;
mod task_handle;
mod tasks;
pub mod testing;
mod vm;
mod watchdog;
mod window_layers;
