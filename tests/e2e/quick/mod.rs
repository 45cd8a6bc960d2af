//! The tests that need no Pi and wait out no limit. `scripts/test.sh --quick` runs these.

mod cli;
mod declarations;
mod development;
mod history_files;
mod host;
mod lua;
mod manual;
mod search;
mod setup;
mod stdlib;
mod targets;
mod waits;
