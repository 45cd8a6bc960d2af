//! A tool call: what it is about, which files it touches, and its edits as a diff.

use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use super::field::Field;
use super::skim::skimmed;
use crate::base::{json, text};

/// After this long a diff is finished roughly. It stays correct, but may mark more lines than changed.
const DIFF_TIME: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Default, Serialize)]
pub struct ToolCall {
    pub name: String,
    /// Its commands and paths, or else its arguments as JSON.
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The files that it changes, as the model wrote their paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<String>,
    #[serde(skip)]
    pub reads: Vec<String>,
    #[serde(skip)]
    pub id: Option<String>,
    /// Whether the index takes its subject.
    #[serde(skip)]
    pub is_searched: bool,
}

skimmed! {
    /// The harnesses' tools differ mainly in how they spell these.
    struct Arguments {
        command,
        cmd,
        pattern,
        path,
        file_path,
        notebook_path,
        paths,
        edits,
        content,
        old = "oldText" | "old_string",
        new = "newText" | "new_string" | "new_source",
    }
}

impl ToolCall {
    /// `in_full` adds the arguments and the diff.
    pub fn new(id: Field, name: Field, json: Field, in_full: bool) -> Self {
        let arguments: Arguments = json.object();
        let json = || String::from_utf8_lossy(json.raw());
        let Arguments { command, cmd, pattern, path, file_path, notebook_path, paths, .. } = arguments;
        let parts = [command, cmd, pattern, path, file_path, notebook_path];
        let parts = command.list().into_iter().chain(parts).chain(paths.list()).filter_map(Field::text);
        let subject = parts.collect::<Vec<_>>().join(" ");
        let mut call = Self {
            id: id.string(),
            name: name.string().unwrap_or_default(),
            is_searched: !subject.is_empty(),
            subject: if subject.is_empty() { text::fit(&json(), 200).into() } else { subject },
            arguments: in_full.then(|| json::parse(json().as_bytes()).ok()).flatten(),
            ..Self::default()
        };
        let file = [path, file_path, notebook_path].into_iter().find_map(Field::string);
        match call.name.to_ascii_lowercase().as_str() {
            "read" | "view_image" => call.reads.extend(file),
            "edit" | "multiedit" | "notebookedit" | "write" => {
                call.edits.extend(file);
                call.diff = in_full.then(|| arguments.diff()).filter(|diff| !diff.is_empty());
            }
            _ => {}
        }
        call
    }
}

impl Arguments<'_> {
    fn diff(&self) -> String {
        let listed: Vec<Arguments> = self.edits.list();
        let hunks = listed.iter().chain([self]).filter_map(|edit| {
            Some(diff(&edit.old.text().unwrap_or_default(), &edit.new.text().or(edit.content.text())?))
        });
        hunks.collect::<Vec<_>>().join("@@\n")
    }
}

/// Each line after `-`, `+` or a space. An edit holds only a piece of its file, so there are no line numbers.
pub fn diff(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let changes = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    changes.iter_all_changes().map(|change| format!("{}{}\n", change.tag(), change.value())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(name: &str, arguments: &str) -> ToolCall {
        let name = format!("{name:?}");
        ToolCall::new(Field::default(), Field::new(name.as_bytes()), Field::new(arguments.as_bytes()), true)
    }

    #[test]
    fn each_spelling_of_an_edit_becomes_a_diff() {
        for (name, arguments, diff) in [
            ("edit", r#"{"path":"f","oldText":"a\nb","newText":"a\r\nc\n"}"#, " a\n-b\n+c\n"),
            ("Edit", r#"{"file_path":"f","old_string":"a","new_string":""}"#, "-a\n"),
            (
                "edit",
                r#"{"path":"f","edits":[{"oldText":"a","newText":"b"},{"newText":"c"}]}"#,
                "-a\n+b\n@@\n+c\n",
            ),
            ("Write", r#"{"file_path":"f","content":"a\nb\n"}"#, "+a\n+b\n"),
        ] {
            let call = call(name, arguments);
            assert_eq!((call.diff.unwrap().as_str(), call.edits), (diff, vec!["f".to_owned()]));
        }
    }

    #[test]
    fn other_calls_change_nothing() {
        let shell = call("shell", r#"{"command":["sh","-c","ls"],"content":"x"}"#);
        assert_eq!((shell.subject.as_str(), shell.diff, shell.is_searched), ("sh -c ls", None, true));
        let odd = call("edit", "[7]");
        assert_eq!((odd.subject.as_str(), odd.diff, odd.is_searched), ("[7]", None, false));
        assert_eq!(call("Read", r#"{"file_path":"f"}"#).reads, ["f"]);
    }
}
