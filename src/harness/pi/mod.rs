//! What pix knows about Pi. `extension/` is the TypeScript that runs inside it.
//!
//! `pix install` joins the modules that the bridge needs at the start into one `index.ts`. The parts for clients and
//! side calls load on first use. `frames.ts` is generated from the Rust types. The bridge serializes each of Pi's
//! events once. The host wraps them without parsing, and all clients share those bytes.

mod bridge;
mod command_line;
mod doctor;
mod inheritance;
mod launcher;
mod models;
mod session_file;
mod setup;
mod trust;
mod unbridged;

use super::adapter::{Adapter, Traits};
use super::capability::Capability::*;
use super::capability::Support::{Partly, Yes};
use crate::state::session::Harness;

pub static ADAPTER: Adapter = Adapter {
    id: Harness::new("pi"),
    title: "Pi",
    capabilities: &[
        (Answer, Partly("confirm, select and input dialogs")),
        (Abort, Yes),
        (Stop, Yes),
        (Headless, Yes),
        (ToolLimits, Yes),
        (Budget, Partly("before each model call")),
        (SideCalls, Yes),
        (Fork, Yes),
        (Clear, Yes),
        (Rpc, Yes),
        (Reload, Yes),
        (ToolGuards, Yes),
        (Hooks, Yes),
    ],
    traits: Traits {
        takes_handlers_args: true,
        narrowing_flags: &["--no-approve", "--no-skills", "--no-prompt-templates"],
        permission_files: &[".pi/settings.json"],
        rule_files: &[".pi/extensions", ".pi/SYSTEM.md", ".pi/APPEND_SYSTEM.md"],
        ..Traits::USUAL
    },
    format: &session_file::format::SessionFile,
    launcher: &launcher::PiLauncher,
    setup: &setup::Bridge,
    program: None,
    models: Some(&models::Catalogue),
};
