//! What pix knows about Codex.

mod command_line;
mod daemon;
mod folder;
mod format;
mod item;
mod json_rpc;
mod launcher;
mod limits;
mod mcp_entry;
mod program;
mod row;
mod session;
mod setup;

use super::adapter::{Adapter, Traits};
use super::capability::Capability::*;
use super::capability::Support::{Partly, Yes};

/// The most characters that it takes in one prompt.
const LONGEST_PROMPT: usize = 1 << 20;

pub static ADAPTER: Adapter = Adapter {
    id: folder::ID,
    title: "Codex",
    capabilities: &[
        (Answer, Partly("approvals")),
        (Abort, Yes),
        (Stop, Partly("if pix started it")),
        (Budget, Partly("after each response")),
    ],
    traits: Traits {
        folder: Some(folder::FOLDER),
        resumes_anywhere: true,
        splits_replies: true,
        shares_process: true,
        takes_inline: |text| text.len() <= LONGEST_PROMPT,
        permission_files: &[".codex/config.toml", ".codex/hooks.json", ".codex/rules"],
        rule_files: &[".codex/hooks"],
        ..Traits::USUAL
    },
    format: &format::Rollout,
    launcher: &launcher::CodexLauncher,
    setup: &setup::McpServer,
    program: Some(&program::Codex),
    models: None,
};
