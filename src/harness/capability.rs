//! What a harness may or may not be able to do. A command asks for a capability, and never for a harness by name.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Answer,
    Abort,
    Stop,
    Headless,
    ToolLimits,
    Budget,
    SideCalls,
    Fork,
    Clear,
    Rpc,
    Reload,
    ToolGuards,
    Hooks,
}

/// How far a harness has a capability.
#[derive(Clone, Copy)]
pub enum Support {
    Yes,
    /// With a few words on how, for the manual.
    Partly(
        #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the manual's table"))] &'static str,
    ),
    /// With what to do instead, for the error.
    No(&'static str),
}

/// Each with its row's heading in the manual's table.
pub const ALL: [(Capability, &str); 13] = [
    (Capability::Answer, "`answer`"),
    (Capability::Abort, "`abort`"),
    (Capability::Stop, "`stop`, `attach`, `focus`"),
    (Capability::Headless, "`spawn` and `delegate` without a terminal"),
    (Capability::ToolLimits, "An agent's `tools` and `exclude-tools`"),
    (Capability::Budget, "`budget`"),
    (Capability::SideCalls, "`btw`, `recap`, `summary`, `compact`"),
    (Capability::Fork, "`delegate --fork`"),
    (Capability::Clear, "`clear`"),
    (Capability::Rpc, "`prompt`, `rpc`"),
    (Capability::Reload, "`reload`"),
    (Capability::ToolGuards, "Lua [guards of `tool_call`](#guards)"),
    (Capability::Hooks, "Other Lua [hooks](hooks.md), slash commands, keys and widgets"),
];
