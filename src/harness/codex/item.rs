//! A Codex row as a message. Text is taken from `response_item` rows, because the events only repeat it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::value::RawValue;

use super::row::{Payload, Row};
use crate::harness::history::call::{self, ToolCall};
use crate::harness::history::field::{Field, Markers};
use crate::harness::history::item::{Detail, Item, Role, TOOL_FAILED};
use crate::harness::history::skim::skimmed;

/// How the texts begin that Codex adds in the user's name. Only newer versions label them.
const INJECTED: [&str; 14] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<skill>",
    "<user_action>",
    "<user_shell_command>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<goal_context>",
    "<codex_internal_context",
    "<hook_prompt",
    "<image",
    "</image>",
];
/// An editor or Codex's app puts open files and selections before this line, and what the person typed after it.
const REQUEST_HEADINGS: [&str; 2] = ["\n## My request for Codex:", "\n## My request:"];
static REFUSAL: Markers = Markers::within(
    80,
    &["apply_patch verification failed", "patch rejected", "unsupported custom tool call"],
);
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

skimmed! {
    /// A part of a message, or of what an event tells.
    struct Part {
        kind = "type",
        text,
        content_item_kinds,
        compaction_output,
        id,
        status,
        cwd,
        parsed_cmd,
        path,
        changes,
        move_path,
        unified_diff,
        content,
    }
}

/// Without an id.
pub fn of(row: &Row, detail: Detail) -> Option<Item> {
    let (payload, in_full) = (&row.payload, detail == Detail::Full);
    let blank = |role| Item::new(None, role, row.timestamp.time());
    let calling = |call| Some(Item { calls: vec![call], ..blank(Role::Assistant) });
    match (&*row.kind.text()?, payload.kind.text().as_deref().unwrap_or_default()) {
        ("compacted", _) => Some(Item { text: payload.message.string()?, ..blank(Role::Summary) }),
        ("response_item", "message") if payload.role.is("user") => prompt(blank(Role::User), payload),
        ("response_item", "message") if payload.role.is("assistant") => {
            // The `compacted` row after it has the same text.
            let is_summary = row.metadata.object::<Part>().compaction_output.is_true();
            (!is_summary).then(|| fill(blank(Role::Assistant), payload.content, |_, _| true))
        }
        ("response_item", "agent_message") => Some(fill(blank(Role::Custom), payload.content, |_, _| true)),
        ("response_item", "function_call") => calling(ToolCall::new(
            payload.call_id,
            payload.name,
            Field::new(payload.arguments.text()?.as_bytes()),
            in_full,
        )),
        ("response_item", "local_shell_call") => calling(ToolCall {
            name: "shell".into(),
            ..ToolCall::new(payload.call_id, payload.name, payload.action, in_full)
        }),
        ("response_item", "custom_tool_call") => calling(free_text_call(payload, in_full)?),
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            let has_failed = REFUSAL.mark(payload.output.raw());
            let item = Item {
                call: payload.call_id.string(),
                error: has_failed.then(|| TOOL_FAILED.into()),
                ..blank(Role::ToolOutput)
            };
            Some(if in_full { fill(item, payload.output, |_, _| true) } else { item })
        }
        ("event_msg", "task_complete") => {
            let error = payload.error.object::<Payload>().message.string()?;
            Some(Item { error: Some(error), ..blank(Role::Assistant) })
        }
        ("event_msg", "item_completed") => {
            let (role, call) = touched_files(&payload.item.object(), in_full)?;
            Some(Item { calls: vec![call], ..blank(role) })
        }
        _ => None,
    }
}

/// `is_wanted` gets each text's position among the parts.
fn fill(item: Item, content: Field, is_wanted: impl Fn(usize, &str) -> bool) -> Item {
    let parts: Vec<Part> = content.list();
    let texts =
        parts.iter().enumerate().filter_map(|(at, part)| part.text.text().filter(|text| is_wanted(at, text)));
    Item {
        text: content.text().into_iter().chain(texts).collect::<Vec<_>>().join("\n"),
        images: parts.iter().filter(|part| part.kind.is("input_image")).count(),
        ..item
    }
}

fn prompt(blank: Item, payload: &Payload) -> Option<Item> {
    let labels: Vec<Field> = payload.about_content.object::<Part>().content_item_kinds.list();
    let mut item =
        fill(blank, payload.content, |at, text| match labels.get(at).and_then(|label| label.text()) {
            Some(label) if label != "unknown" => label.starts_with("user."),
            _ => !INJECTED.iter().any(|opening| text.trim_start().starts_with(opening)),
        });
    let request = REQUEST_HEADINGS.iter().find_map(|heading| item.text.rsplit_once(heading));
    if let Some((_, request)) = request.filter(|(context, _)| context.trim_start().starts_with("# ")) {
        item.text = request.trim().to_owned();
    }
    (!item.text.is_empty() || item.images > 0).then_some(item)
}

/// A patch, or a script that calls other tools.
fn free_text_call(payload: &Payload, in_full: bool) -> Option<ToolCall> {
    let input = payload.input.string()?;
    let mut call = ToolCall {
        id: payload.call_id.string(),
        name: payload.name.string()?,
        arguments: in_full.then(|| serde_json::json!({ "input": input })),
        is_searched: true,
        ..ToolCall::default()
    };
    if call.name != "apply_patch" {
        return Some(ToolCall { subject: input, ..call });
    }
    let file_in = |line: &str| {
        PATCH_HEADINGS.iter().find_map(|heading| Some(line.strip_prefix(heading)?.trim().to_owned()))
    };
    call.edits = input.lines().filter_map(file_in).collect();
    let body = input.lines().filter(|line| !matches!(*line, "*** Begin Patch" | "*** End Patch"));
    call.diff = in_full.then(|| body.map(|line| format!("{line}\n")).collect());
    Some(ToolCall { subject: call.edits.join(" "), ..call })
}

/// The files that a command read or a patch changed. Only a patch that a script applied is shown, since any other
/// has a call of its own.
fn touched_files(event: &Part, in_full: bool) -> Option<(Role, ToolCall)> {
    event.status.is("completed").then_some(())?;
    let mut call = ToolCall { name: "apply_patch".into(), ..ToolCall::default() };
    if event.kind.is("CommandExecution") {
        let cwd = event.cwd.text().unwrap_or_default();
        // As a URL with escapes it is no path, and the session's folder stands in.
        let cwd = Path::new(cwd.strip_prefix("file://").unwrap_or(&cwd));
        let cwd = Some(cwd).filter(|cwd| !cwd.to_string_lossy().contains('%')).unwrap_or("".as_ref());
        let reads = event.parsed_cmd.list::<Part>().into_iter().filter(|part| part.kind.is("read"));
        call.reads =
            reads.filter_map(|part| Some(cwd.join(&*part.path.text()?).to_string_lossy().into())).collect();
        return Some((Role::Tool, call));
    }
    event.kind.is("FileChange").then_some(())?;
    let changes: BTreeMap<String, &RawValue> = serde_json::from_slice(event.changes.raw()).ok()?;
    let changes: Vec<(String, Part)> = changes
        .into_iter()
        .map(|(path, change)| (path, Field::new(change.get().as_bytes()).object()))
        .collect();
    call.edits = changes
        .iter()
        .flat_map(|(path, change)| [Some(path.clone()), change.move_path.string()])
        .flatten()
        .collect();
    call.subject = call.edits.join(" ");
    call.diff = in_full
        .then(|| changes.iter().map(|(path, change)| format!("*** {path}\n{}", diff_of(change))).collect());
    call.is_searched = event.id.text().is_some_and(|id| id.starts_with("exec-"));
    Some((if call.is_searched { Role::Assistant } else { Role::Tool }, call))
}

fn diff_of(change: &Part) -> String {
    let content = change.content.text().unwrap_or_default();
    match change.unified_diff.text() {
        Some(diff) => format!("{}\n", diff.trim_end_matches('\n')),
        None if change.kind.is("delete") => call::diff(&content, ""),
        None => call::diff("", &content),
    }
}
