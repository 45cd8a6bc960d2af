//! pix finds, messages and controls sessions of the Pi coding agent.
//!
//! Its interfaces are the command line, the wire protocol and the Lua API. `docs/architecture.md` maps the code.

mod bridge;
mod cli;
mod command;
mod config;
mod control;
mod error;
mod gc;
mod history;
mod host;
mod index;
mod launch;
mod limits;
mod live;
mod log;
mod lua;
mod mail;
mod paths;
mod plugin;
mod remote;
mod replay;
mod sending;
mod session;
mod sessions;
mod state;
mod tmux;
mod ui;
mod util;

/// Runs the `pix` program on the process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

const VERSION: &str = env!("CARGO_PKG_VERSION");
