//! One line of a session file.

use std::borrow::Cow;

use crate::harness::history::call::ToolCall;
use crate::harness::history::field::Field;
use crate::harness::history::item::{Detail, Item, Role, TOOL_FAILED};
use crate::harness::history::skim::skimmed;
use crate::state::session::Tokens;

skimmed! {
    pub struct Entry {
        pub kind = "type",
        pub id,
        pub parent_id = "parentId",
        pub timestamp,
        pub message: Message,
        pub cwd,
        pub parent_session = "parentSession",
        pub name,
        provider,
        model,
        model_id = "modelId",
        custom_type = "customType",
        data,
        summary,
        content,
        usage: Usage,
    }

    pub struct Message {
        pub role,
        pub timestamp,
        content,
        provider,
        model,
        usage: Usage,
        tool_name = "toolName",
        tool_call_id = "toolCallId",
        is_error = "isError",
        error_message = "errorMessage",
        command,
        output,
    }

    struct Usage { input, output, cache_read = "cacheRead", cache_write = "cacheWrite", cost: Cost }
    struct Cost { total }
    struct Block { kind = "type", text, id, name, arguments }
    struct DelegateNote { session, parent }
}

impl Entry<'_> {
    pub fn is_message(&self) -> bool {
        self.kind.is("message")
    }

    /// The bridge notes whose delegate a session is. A fork copies the note, so it names both.
    pub fn delegator_of(&self, own_id: &str) -> Option<String> {
        let note: DelegateNote = self.custom_type.is("pix.delegate").then(|| self.data.object())?;
        (note.session.text()? == own_id).then(|| note.parent.string())?
    }

    pub fn time(&self) -> Option<i64> {
        self.timestamp.time().or_else(|| self.message.timestamp.time())
    }

    /// Of the text in `content`. None for what is no part of the conversation.
    pub fn role(&self) -> Option<Role> {
        Some(match (self.kind.quoted()?, self.message.role.quoted()) {
            (b"message", Some(b"user")) => Role::User,
            (b"message", Some(b"assistant")) => Role::Assistant,
            (b"message", Some(b"toolResult" | b"bashExecution")) => Role::ToolOutput,
            (b"message", Some(b"custom" | b"hookMessage")) | (b"custom_message", _) => Role::Custom,
            (b"compaction" | b"branch_summary", _) => Role::Summary,
            (b"session_info", _) => Role::Name,
            _ => return None,
        })
    }

    pub fn item(&self, detail: Detail) -> Option<Item> {
        let (role, message) = (self.role()?, &self.message);
        let mut item = Item {
            timestamp: message.timestamp.time(),
            model: (detail != Detail::Index).then(|| self.model()).flatten(),
            tool: message.tool_name.string(),
            error: message.error_message.string().or(message.is_error.is_true().then(|| TOOL_FAILED.into())),
            call: message.tool_call_id.string(),
            own_command: message.command.string().filter(|_| role == Role::ToolOutput),
            ..Item::new(self.id.string(), role, self.time())
        };
        if role == Role::ToolOutput && detail != Detail::Full {
            return Some(item);
        }
        let fields = [message.content, message.output, self.content, self.summary, self.name];
        let content = fields.into_iter().find(|field| field.is_given()).unwrap_or_default();
        let mut texts: Vec<Cow<str>> = content.text().into_iter().collect();
        for Block { kind, text, id, name, arguments } in content.list() {
            match kind.text().as_deref() {
                Some("text") => texts.extend(text.text()),
                Some("toolCall") => {
                    item.calls.push(ToolCall::new(id, name, arguments, detail == Detail::Full))
                }
                Some("image") => item.images += 1,
                _ => {}
            }
        }
        Some(Item { text: texts.join("\n"), ..item })
    }

    /// `provider/id`, if the entry names a model.
    pub fn model(&self) -> Option<String> {
        let named = |provider: Field, model: Field| Some([&provider.text()?, "/", &model.text()?].concat());
        named(self.message.provider, self.message.model)
            .or_else(|| named(self.provider, self.model_id))
            .or_else(|| named(self.provider, self.model))
    }

    /// The tokens and the cost that Pi's own statistics count.
    pub fn usage(&self) -> Option<(Tokens, f64)> {
        let usage = match self.kind.quoted()? {
            b"message" if self.message.role.is("assistant") || self.message.role.is("toolResult") => {
                &self.message.usage
            }
            b"usage" | b"compaction" | b"branch_summary" => &self.usage,
            _ => return None,
        };
        let counts = [usage.input, usage.output, usage.cache_read, usage.cache_write];
        (usage.cost.total.is_given() || counts.into_iter().any(Field::is_given)).then_some(())?;
        let [input, output, cache_read, cache_write] = counts.map(Field::count);
        let cost = usage.cost.total.number().filter(|cost| cost.is_finite());
        Some((Tokens { input, output, cache_read, cache_write }, cost.unwrap_or(0.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::history::skim;

    fn texts(line: &[u8]) -> Option<Vec<(Role, String)>> {
        let texts = |item: Item| item.indexed_texts().map(|(role, text)| (role, text.into())).collect();
        skim::row(line).map(|entry: Entry| entry.item(Detail::Index).map(texts).unwrap_or_default())
    }

    #[test]
    fn an_answer_and_its_tool_calls_are_indexed_apart() {
        let line = br#"{"type":"message","message":{"role":"assistant","content":[{"type":"thinking","thinking":"no"},
            {"type":"text","text":"a \ud83d"},{"type":"toolCall","name":"write","arguments":{"path":"x.rs","content":"no"}}]}}"#;
        assert_eq!(
            texts(line).unwrap(),
            [(Role::Assistant, "a \u{fffd}".into()), (Role::Tool, "x.rs".into())]
        );
    }

    #[test]
    fn odd_entries_are_entries_and_torn_ones_are_not() {
        assert_eq!(texts(br#"{"type":"future","message":"text","usage":7,"name":[]}"#), Some(Vec::new()));
        assert_eq!(
            texts(b"{\"type\":\"custom_message\",\"content\":\"\xff\"}").unwrap(),
            [(Role::Custom, "\u{fffd}".into())]
        );
        for torn in [br#"{"type":"message","mess"#.as_slice(), b"[]", b"7"] {
            assert_eq!(texts(torn), None);
        }
    }
}
