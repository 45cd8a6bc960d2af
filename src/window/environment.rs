//! Which environment variables belong to a session or to its window, and which may be passed on to any program.

use std::ffi::OsStr;

use crate::base::confinement;

/// Set in a window that pix opened. In tmux it is `<window id> <marker>`, and elsewhere the start of a
/// `Terminal` as JSON.
pub const WINDOW_VARIABLE: &str = "PIX_WINDOW";

/// Tells a delegate the id of its parent.
pub const PARENT_VARIABLE: &str = "PIX_PARENT";

/// The folder whose `.pix` applies to a session that works in a copy of it.
pub const PROJECT_VARIABLE: &str = "PIX_PROJECT";

/// A JSON list of more projects whose `.pix` applies, because they guard the session's parent.
pub const OUTER_PROJECTS_VARIABLE: &str = "PIX_OUTER_PROJECTS";

/// A new session's `Carried`, as JSON.
pub const CARRIED_VARIABLE: &str = "PIX_CARRIED";
/// Names the closed session that a short-lived copy stands in for. The bridge reads it, and deletes it.
pub const COPY_VARIABLE: &str = "PIX_COPY_OF";

/// The arguments that were typed after `--` for a delegate, as JSON. They may hold keys, so they wait in memory.
pub const PROGRAM_FLAGS_VARIABLE: &str = "PIX_PROGRAM_FLAGS";

/// The name of the delegation whose worktree a program runs for.
pub const DELEGATE_VARIABLE: &str = "PIX_DELEGATE";

/// The variables by which a Pi identifies itself to its child processes. A new Pi or tmux server must not inherit them.
pub const SESSION_VARIABLES: &[&str] = &[
    "PI_SESSION_ID",
    "PI_SESSION_FILE",
    "PI_PROVIDER",
    "PI_MODEL",
    "PI_REASONING_LEVEL",
    "PIX_PI_PID",
    PARENT_VARIABLE,
    "PIX_PAYER",
    PROJECT_VARIABLE,
    OUTER_PROJECTS_VARIABLE,
    CARRIED_VARIABLE,
    confinement::VARIABLE,
    "PIX_TRANSIENT",
    PROGRAM_FLAGS_VARIABLE,
    DELEGATE_VARIABLE,
    "PIX_PORT",
    WINDOW_VARIABLE,
];

/// The same for Claude Code and Codex.
pub const OTHER_HARNESS_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
];

/// They say where the files of pix and the harnesses are, and tmux's sockets.
pub const LOCATION_VARIABLES: &[&str] = &[
    "PIX_HOME",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "PI_CODING_AGENT_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "TMUX_TMPDIR",
];

/// What any program needs to run, and to reach the user's desktop and the network. A last `_` makes a prefix.
const BASIC_VARIABLES: &str = "HOME USER LOGNAME SHELL PATH LD_LIBRARY_PATH TMPDIR LANG LC_ TZ XDG_ DISPLAY \
    WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS TMUX PIX_LOG PIX_DEBUG SSL_CERT_ \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";

/// A last `_` makes a prefix.
const TERMINAL_VARIABLES: &str = "TERM TERM_ TERMCAP COLUMNS LINES TMUX TMUX_PANE STY WINDOW WINDOWID SSH_TTY GPG_TTY \
    LC_TERMINAL LC_TERMINAL_ VTE_VERSION OSC7577_TOKEN ALACRITTY_ GHOSTTY_ ITERM_ KITTY_ KONSOLE_ REX_ WEZTERM_ WT_ \
    ZELLIJ ZELLIJ_";

/// Whether the user's environment keeps pix out of every session that starts in it.
pub fn is_pix_disabled() -> bool {
    std::env::var_os("PIX_DISABLE").is_some_and(|value| value == "1")
}

/// A program in a new window gets such a variable from that window, and not from its caller.
pub fn is_about_terminal(name: &OsStr) -> bool {
    is_among(TERMINAL_VARIABLES, name)
}

pub fn is_about_session(name: &OsStr) -> bool {
    SESSION_VARIABLES.iter().chain(OTHER_HARNESS_VARIABLES).any(|known| name == *known)
}

/// Whether the variable may go to a program that works for another project.
pub fn is_basic(name: &OsStr) -> bool {
    is_among(BASIC_VARIABLES, name) || LOCATION_VARIABLES.iter().any(|known| name == *known)
}

fn is_among(names: &str, name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    names.split(' ').any(|known| name == known || (known.ends_with('_') && name.starts_with(known)))
}
