//! The real binary against real Pi, tmux and SQLite. Only the model is scripted.

mod answers;
mod cli;
mod delivery;
mod faults;
mod in_pi;
mod lifecycle;
mod protocol;
mod session_control;
mod setup;
mod targets;
mod world;
