//! One line of a Claude Code transcript.

use std::borrow::Cow;

use super::prompt::{self, Typed};
use super::receipt;
use super::usage::{self, Usage};
use crate::harness::history::call::ToolCall;
use crate::harness::history::field::Field;
use crate::harness::history::item::{Detail, Item, Role, TOOL_FAILED};
use crate::harness::history::skim::skimmed;

skimmed! {
    pub struct Row {
        pub kind = "type",
        pub uuid,
        pub parent_uuid = "parentUuid",
        pub logical_parent_uuid = "logicalParentUuid",
        pub session_id = "sessionId",
        pub agent_id = "agentId",
        pub is_sidechain = "isSidechain",
        pub timestamp,
        pub cwd,
        pub entrypoint,
        pub message: Message,
        pub custom_title = "customTitle",
        pub ai_title = "aiTitle",
        forked_from = "forkedFrom",
        is_meta = "isMeta",
        is_compact_summary = "isCompactSummary",
        is_api_error_message = "isApiErrorMessage",
        attachment,
    }

    pub struct Message { pub id, pub content, pub model, pub usage: Usage }

    /// A part of a message, or an attachment.
    struct Block { kind = "type", text, id, name, input, tool_use_id, is_error, content, prompt }
}

impl Row<'_> {
    /// Early versions kept a subagent's rows in its parent's file.
    pub fn is_inline_subagent(&self) -> bool {
        self.is_sidechain.is_true() && !self.agent_id.is_given()
    }

    /// The id of the session that it was copied from.
    pub fn origin(&self) -> Option<String> {
        self.forked_from.object::<Row>().session_id.string()
    }

    pub fn model(&self) -> Option<String> {
        usage::model_name(self.message.model)
    }

    pub fn item(&self, detail: Detail) -> Option<Item> {
        let blank = |role| Item::new(self.uuid.string(), role, self.timestamp.time());
        match &*self.kind.text()? {
            "assistant" => {
                let mut item = fill(
                    Item { model: self.model(), ..blank(Role::Assistant) },
                    self.message.content,
                    detail,
                );
                item.error = self.is_api_error_message.is_true().then(|| std::mem::take(&mut item.text));
                // Claude Code closes an unanswered prompt with these words when it resumes.
                Some(item).filter(|item| item.model.is_some() || item.text != "No response requested.")
            }
            "user" if self.is_meta.is_true() => {
                from_pix(&fill(blank(Role::User), self.message.content, detail))
            }
            "user" if self.is_compact_summary.is_true() => {
                Some(fill(blank(Role::Summary), self.message.content, detail))
            }
            "user" => sorted(fill(blank(Role::User), self.message.content, detail), detail),
            // What the user typed while a run was under way.
            "attachment" => {
                let queued = Some(self.attachment.object::<Block>())
                    .filter(|block| block.kind.is("queued_command"))?;
                let item = fill(blank(Role::User), queued.prompt, detail);
                from_pix(&item).or_else(|| sorted(item, detail))
            }
            "custom-title" => Some(Item { text: self.custom_title.string()?, ..blank(Role::Name) }),
            "ai-title" => Some(Item { text: self.ai_title.string()?, ..blank(Role::Name) }),
            _ => None,
        }
    }
}

fn fill(mut item: Item, content: Field, detail: Detail) -> Item {
    let mut texts: Vec<Cow<str>> = content.text().into_iter().collect();
    for block in content.list::<Block>() {
        match block.kind.text().as_deref() {
            Some("text") => texts.extend(block.text.text()),
            Some("image") => item.images += 1,
            Some("tool_use") => {
                item.calls.push(ToolCall::new(block.id, block.name, block.input, detail == Detail::Full))
            }
            Some("tool_result") => {
                (item.role, item.call) = (Role::ToolOutput, block.tool_use_id.string());
                item.error = block.is_error.is_true().then(|| TOOL_FAILED.into());
                // Read as an outline, so that results inside a result are not followed any deeper.
                let output =
                    (detail == Detail::Full).then(|| fill(Item::default(), block.content, Detail::Outline));
                item.images += output.as_ref().map_or(0, |output| output.images);
                texts.extend(output.map(|output| prompt::without_injected(&output.text).into_owned().into()));
            }
            _ => {}
        }
    }
    Item { text: texts.join("\n"), ..item }
}

fn from_pix(item: &Item) -> Option<Item> {
    receipt::message_in(&item.text).map(|text| Item { text: text.into(), ..item.clone() })
}

/// A row in the user's name may hold a prompt, or something that Claude Code put there.
fn sorted(item: Item, detail: Detail) -> Option<Item> {
    if item.role != Role::User {
        return Some(item);
    }
    Some(match prompt::read(&item.text) {
        Typed::Prompt(text) if text.is_empty() && item.images == 0 => return None,
        Typed::Prompt(text) => Item { text, ..item },
        Typed::Notice(text) => Item { role: Role::Custom, text, ..item },
        Typed::ShellCommand(command) => {
            Item { role: Role::ToolOutput, own_command: Some(command), text: String::new(), ..item }
        }
        Typed::Output(text) => Item {
            role: Role::ToolOutput,
            text: if detail == Detail::Full { text } else { String::new() },
            ..item
        },
    })
}
