//! Where Claude Code keeps its files.

use crate::harness::config_folder::ConfigFolder;
use crate::state::session::Harness;

pub const ID: Harness = Harness::new("claude");
pub const FOLDER: ConfigFolder =
    ConfigFolder { harness: ID, variable: "CLAUDE_CONFIG_DIR", usual: ".claude" };
