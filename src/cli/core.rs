//! The declarations of the commands that Rust keeps, in the same form as a plugin's.

use serde_json::json;

use crate::plugin::command::Spec;

const PLUGIN: &str = "Develop plugins.

  list               Each plugin's source, commands and errors
  new NAME           Write a working plugin, and what editors need for completion
  check [NAME|PATH]  Load plugins and config.toml, and exit 1 on any problem
  dev [NAME]         Follow the reloads, logs and errors of all running sessions
  trust [DIR]        Let a project's .pix/plugins run";

pub fn specs() -> Vec<Spec> {
    let specs = json!([
        { "name": "install", "group": "Set up", "description": "Add pix's bridge to Pi." },
        { "name": "uninstall", "group": "Set up", "description": "Remove the bridge from Pi, and keep all data." },
        { "name": "doctor", "group": "Set up", "description": "Check the set-up, and say how to mend it." },
        { "name": "run", "group": "Automate", "description": "Run a Lua script.", "params": [
            { "name": "script", "positional": true, "required": true,
              "help": "A path, else a script in the config folder, else a built-in one" },
            { "name": "args", "positional": true, "many": true, "help": "For the script" },
            { "name": "watch", "type": "boolean", "help": "Run it again when it, a plugin or config.toml changes" },
        ]},
        { "name": "eval", "group": "Automate", "description": "Run Lua code and print its value.", "params": [
            { "name": "code", "positional": true, "required": true, "help": "An expression or statements" },
        ]},
        { "name": "plugin", "group": "Automate", "description": PLUGIN, "params": [
            { "name": "action", "positional": true, "required": true, "choices": ["list", "new", "check", "dev", "trust"] },
            { "name": "name", "positional": true },
            { "name": "project", "type": "boolean", "help": "new: in this project instead of the config folder" },
            { "name": "revoke", "type": "boolean", "help": "trust: take it back" },
        ]},
        { "name": "rpc", "group": "Message", "description": "Speak Pi's RPC protocol with a running session, on stdin and stdout.", "params": [
            { "name": "target", "type": "session", "positional": true, "required": true, "help": "The session" },
        ]},
        { "name": "man", "group": "Set up", "description": "Write manual pages for pix and each command.", "params": [
            { "name": "folder", "required": true, "help": "Where to, such as ~/.local/share/man/man1" },
        ]},
        { "name": "completions", "group": "Set up", "description": "Print a shell's completion script.", "params": [
            { "name": "shell", "positional": true, "required": true, "choices": ["bash", "zsh", "fish"] },
        ]},
    ]);
    serde_json::from_value(specs).expect("the declarations above are well formed")
}

pub fn spec(name: &str) -> Spec {
    specs().into_iter().find(|spec| spec.name == name).unwrap_or_default()
}
