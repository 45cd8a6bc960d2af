//! What pix knows about Codex.
//!
//! `pix mcp`, which the daemon starts, watches its threads and starts the attendants, unless pix opens the window.
//! The state comes from the app server's events. A message goes to `turn/start`, and `client_id` is its receipt in
//! the transcript. Approvals need a subscription that lasts while the thread is in a turn. `server.rs` and `runs.rs`
//! rely on what is experimental. In a window, pix stays as the parent of the terminal and the app server:
//! `own_server.rs` says why.

mod approval;
mod command_line;
mod folder;
mod format;
mod item;
mod json_rpc;
mod launcher;
mod limits;
mod mcp_entry;
mod own_server;
mod program;
mod repository;
mod row;
mod runs;
mod scout;
mod server;
mod session;
mod settings;
mod setup;
mod tally;
mod threads;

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
        takes_inline: |text| text.len() <= LONGEST_PROMPT,
        narrowing_flags: &["--sandbox=read-only", "-s=read-only"],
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
