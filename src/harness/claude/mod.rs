//! What pix knows about Claude Code.
//!
//! A hook starts the attendant, unless pix opens the window. The session's state is in `sessions/<pid>.json`. A
//! message goes to its messaging socket, and its last line is the receipt in the transcript. A hook that waits, in
//! `asks.rs`, takes permission prompts. `inbox.rs` and `runs.rs` rely on what is not documented.

mod asks;
mod clean_up;
mod command_line;
mod folder;
mod format;
mod inbox;
mod launcher;
mod limits;
mod plugin;
mod program;
mod prompt;
mod receipt;
mod row;
mod runs;
mod session;
mod settings;
mod setup;
mod tool_call;
mod usage;

use super::adapter::{Adapter, Traits};
use super::capability::Capability::*;
use super::capability::Support::{No, Partly, Yes};

pub static ADAPTER: Adapter = Adapter {
    id: folder::ID,
    title: "Claude Code",
    capabilities: &[
        (Answer, Partly("permission prompts")),
        (
            Abort,
            No(
                "Press Escape in its terminal. `pix send --mode now` replaces the run, and `pix stop` ends the session.",
            ),
        ),
        (Stop, Yes),
        (ToolLimits, Yes),
        (Budget, Partly("at the next tool call")),
        (ToolGuards, Yes),
    ],
    traits: Traits {
        folder: Some(folder::FOLDER),
        resumes_anywhere: true,
        splits_replies: true,
        passes_name_on: true,
        pace: Some(inbox::PACE),
        takes_inline: inbox::takes_inline,
        narrowing_flags: &[
            "--permission-mode=plan",
            "--disallowedTools",
            "--disallowed-tools",
            "--strict-mcp-config",
        ],
        permission_files: &[".claude/settings.json", ".claude/settings.local.json"],
        rule_files: &[
            ".claude/hooks",
            ".claude/rules",
            ".claude/agents",
            ".claude/CLAUDE.md",
            "CLAUDE.local.md",
        ],
        ..Traits::USUAL
    },
    format: &format::Transcript,
    launcher: &launcher::ClaudeLauncher,
    setup: &setup::Plugin,
    program: Some(&program::ClaudeCode),
    models: None,
};
