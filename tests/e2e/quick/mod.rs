//! The tests that need no Pi and wait out no limit. `scripts/test.sh --quick` runs these.

mod cli;
mod debugging;
mod declarations;
mod development;
mod finding;
mod history_files;
mod host;
mod http_and_regex;
mod installing;
mod listing;
mod lua;
mod manual;
mod migration;
mod search;
mod setup;
mod stdlib;
mod steps;
mod targets;
mod waits;
