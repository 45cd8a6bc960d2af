//! The real binary against real Pi, tmux and SQLite. Only the model is scripted.

mod answers;
mod automations;
mod cli;
mod delivery;
mod development;
mod events;
mod faults;
mod guards;
mod history;
mod history_files;
mod hot_reload;
mod in_pi;
mod lifecycle;
mod manual;
mod protocol;
mod search;
mod session_control;
mod setup;
mod stdlib;
mod targets;
mod world;
