//! The real binary against real Pi, tmux and SQLite. Only the model is scripted.

mod agents;
mod answers;
mod automations;
mod background;
mod cli;
mod delegation;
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
mod mailbox;
mod manual;
mod protocol;
mod search;
mod session_control;
mod setup;
mod stdlib;
mod targets;
mod world;
