//! Running Claude Code and Codex sessions.

mod across;
mod background;
mod claude;
mod codex;
mod conversation;
mod faults;
mod prompts;
mod starting;
mod worktrees;
