//! Where Codex keeps its files.

use crate::harness::config_folder::ConfigFolder;
use crate::state::session::Harness;

pub const ID: Harness = Harness::new("codex");
pub const FOLDER: ConfigFolder = ConfigFolder { harness: ID, variable: "CODEX_HOME", usual: ".codex" };
