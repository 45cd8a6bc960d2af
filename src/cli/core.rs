//! The declarations of the commands that Rust keeps, in the same form as a plugin's.

use serde_json::json;

use crate::harness;
use crate::plugin::command::Spec;
use crate::state::session::Harness;

const PLUGIN: &str = "Develop and install plugins.

  list                 Each plugin's source, commands and errors
  new NAME             Write a working plugin with a test, and what editors need for completion
  check [NAME|PATH]    Load plugins and config.toml, and exit 1 on any problem
  test [NAME|PATH]     Run *_test.lua files, without Pi or a model
  dev [NAME]           Follow all sessions' reloads, logs and errors, and trust your saves
  trust [DIR]          Let a project's .pix apply, as it is now
  add SOURCE[@REF]     Install from OWNER/REPO on GitHub, a git URL or a folder
  update [NAME[@REF]]  Fetch new commits, show them, and switch over if they load
  remove NAME          Uninstall
  sync                 Install exactly what plugins.lock says";

pub fn specs() -> Vec<Spec> {
    let names: Vec<_> = harness::ids().collect();
    let attended: Vec<_> = harness::ids().filter(|id| harness::program_of(*id).is_some()).collect();
    let harness =
        json!({ "name": "harness", "positional": true, "choices": names, "default": Harness::DEFAULT });
    let specs = json!([
        { "name": "install", "group": "Set up", "description": "Add pix to Pi, or to Claude Code or Codex.", "params": [harness] },
        { "name": "uninstall", "group": "Set up", "description": "Remove pix from Pi, or from Claude Code or Codex. All data stays.", "params": [harness] },
        { "name": "doctor", "group": "Set up", "description": "Check the set-up, and say how to mend it." },
        { "name": "run", "group": "Automate", "description": "Run a Lua script.", "params": [
            { "name": "script", "positional": true, "required": true,
              "help": "A path, else a script in the config folder, else a built-in one" },
            { "name": "args", "positional": true, "many": true, "help": "For the script" },
            { "name": "name", "help": "Record it as a workflow, which `pix workflows resume NAME` can finish" },
            { "name": "detach", "type": "boolean", "help": "As a workflow that outlives this terminal" },
            { "name": "budget", "type": "number", "help": "The most dollars for its delegates, messages and side calls" },
            { "name": "watch", "type": "boolean", "help": "Run it again when it, a plugin or config.toml changes" },
        ]},
        { "name": "eval", "group": "Automate", "description": "Run Lua code and print its value.", "params": [
            { "name": "code", "positional": true, "required": true, "help": "An expression or statements" },
            { "name": "in", "type": "session", "help": "Run it in this session's host" },
            { "name": "timeout", "type": "duration", "default": "5m", "help": "With --in: give up after this long" },
        ]},
        { "name": "plugin", "group": "Automate", "description": PLUGIN, "params": [
            { "name": "action", "positional": true, "required": true, "choices": ["list", "new", "check", "test", "dev", "trust", "add", "update", "remove", "sync"] },
            { "name": "name", "positional": true },
            { "name": "project", "type": "boolean", "help": "new: in this project instead of the config folder" },
            { "name": "from", "help": "new: copy this example, such as todo or permission_gate" },
            { "name": "as", "help": "add: the plugin's name, if not the repository's" },
            { "name": "revoke", "type": "boolean", "help": "trust: take it back" },
            { "name": "dry_run", "type": "boolean", "help": "trust: only show what has changed since you last did" },
        ]},
        { "name": "rpc", "group": "Message", "description": "Speak Pi's RPC protocol with a running session, on stdin and stdout.", "params": [
            { "name": "target", "type": "session", "positional": true, "required": true, "help": "The session" },
        ]},
        { "name": "mcp", "group": "Automate", "description": "Offer the plugins' tools to any agent, as an MCP server on stdin and stdout.", "params": [
            { "name": "harness", "choices": attended, "help": "The agent that starts it, so that pix knows which session calls" },
        ]},
        { "name": "man", "group": "Set up", "description": "Write manual pages for pix and each command.", "params": [
            { "name": "folder", "required": true, "help": "Where to, such as ~/.local/share/man/man1" },
        ]},
        { "name": "shell-init", "group": "Set up", "description": "Print shell code that resumes a session that a restart cut off in this terminal.", "params": [
            { "name": "shell", "positional": true, "required": true, "choices": ["bash", "zsh", "fish"] },
        ]},
        { "name": "completions", "group": "Set up", "description": "Print a shell's completion script.", "params": [
            { "name": "shell", "positional": true, "required": true, "choices": ["bash", "zsh", "fish"] },
        ]},
    ]);
    let specs: Vec<Spec> = serde_json::from_value(specs).expect("the declarations above are well formed");
    specs.into_iter().map(|spec| Spec { is_builtin: true, ..spec }).collect()
}

pub fn spec(name: &str) -> Spec {
    specs().into_iter().find(|spec| spec.name == name).unwrap_or_default()
}
