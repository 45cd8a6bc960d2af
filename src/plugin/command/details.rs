//! The finer points of a built-in command, which `pix help COMMAND` and its manual page add to `--help`.

use clap::Command;
use include_dir::{Dir, include_dir};

use super::Spec;

static TEXTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/help");

/// Each paragraph and each item of a list is one line, so that the help can wrap it for the terminal.
pub(super) fn of(spec: &Spec) -> Option<String> {
    let text = TEXTS.get_file(format!("{}.txt", spec.name)).filter(|_| spec.is_builtin)?.contents_utf8()?;
    let joined = |paragraph: &str| {
        let items = paragraph.split("\n- ").map(|item| item.split_whitespace().collect::<Vec<_>>().join(" "));
        items.collect::<Vec<_>>().join("\n- ")
    };
    Some(text.split("\n\n").map(joined).collect::<Vec<_>>().join("\n\n"))
}

pub fn add_to(command: Command, spec: &Spec) -> Command {
    let notes: Vec<_> =
        command.get_after_help().map(ToString::to_string).into_iter().chain(of(spec)).collect();
    if notes.is_empty() { command } else { command.after_help(notes.join("\n\n")) }
}
