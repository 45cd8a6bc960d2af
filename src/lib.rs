//! pix finds, messages and controls sessions of the Pi coding agent.
//!
//! Its interfaces are the command line, the wire protocol and the Lua API. `docs/architecture.md` maps the code.

mod base;
mod cli;
mod client;
mod harness;
mod host;
mod index;
mod lua;
mod plugin;
mod state;
mod ui;
mod window;
mod work;

/// Runs the `pix` program on the process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
