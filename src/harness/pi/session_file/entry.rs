//! One line of a session file. Fields stay unparsed until asked for, and one of an unexpected type counts as absent.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::json;
use crate::state::session::Tokens;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn raw(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.raw().strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inner.as_bytes()).is_none() {
            return Some(inner.into());
        }
        serde_json::from_str::<String>(self.raw())
            .or_else(|_| json::parse(self.raw().as_bytes()))
            .ok()
            .map(Cow::Owned)
    }

    pub fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    pub fn is(self, word: &str) -> bool {
        self.text().is_some_and(|text| text == word)
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    fn number(self) -> Option<f64> {
        self.raw().parse().ok()
    }

    /// Unix milliseconds, from a number or from RFC 3339.
    pub fn time(self) -> Option<i64> {
        self.number()
            .map(|ms| ms as i64)
            .or_else(|| Some(self.text()?.parse::<Timestamp>().ok()?.as_millisecond()))
    }

    fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.raw()).ok()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a, M: Deserialize<'de> + Default"))]
pub struct Entry<'a, M = Message<'a>> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub id: Field<'a>,
    pub parent_id: Field<'a>,
    pub timestamp: Field<'a>,
    pub cwd: Field<'a>,
    pub parent_session: Field<'a>,
    pub name: Field<'a>,
    provider: Field<'a>,
    model: Field<'a>,
    model_id: Field<'a>,
    custom_type: Field<'a>,
    data: Field<'a>,
    summary: Field<'a>,
    content: Field<'a>,
    usage: Field<'a>,
    pub message: M,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub role: Field<'a>,
    pub timestamp: Field<'a>,
    pub tool_name: Field<'a>,
    pub is_error: Field<'a>,
    pub error_message: Field<'a>,
    pub command: Field<'a>,
    output: Field<'a>,
    provider: Field<'a>,
    model: Field<'a>,
    content: Field<'a>,
    usage: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Field<'a>,
    name: Field<'a>,
    arguments: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Arguments<'a> {
    command: Field<'a>,
    cmd: Field<'a>,
    pattern: Field<'a>,
    path: Field<'a>,
    file_path: Field<'a>,
    paths: Field<'a>,
}

/// Who or what a piece of text is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
    /// Injected by an extension.
    Custom,
    Summary,
    Name,
    /// The paths and commands of tool calls, and the user's own `!` commands.
    Tool,
    ToolOutput,
}

impl Role {
    pub const ALL: [Self; 7] =
        [Self::User, Self::Assistant, Self::Custom, Self::Summary, Self::Name, Self::Tool, Self::ToolOutput];
}

#[derive(Default)]
pub struct Content<'a> {
    pub texts: Vec<Cow<'a, str>>,
    pub calls: Vec<Call<'a>>,
    pub images: usize,
}

pub struct Call<'a> {
    pub name: Field<'a>,
    pub arguments: Field<'a>,
}

impl Call<'_> {
    /// Its commands, patterns and paths.
    pub fn subject(&self) -> String {
        let Arguments { command, cmd, pattern, path, file_path, paths } =
            self.arguments.parse().unwrap_or_default();
        let fields = [command, cmd, pattern, path, file_path]
            .into_iter()
            .chain(paths.parse::<Vec<Field>>().unwrap_or_default());
        fields.filter_map(Field::text).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: Tokens,
    pub cost: f64,
}

/// Calls `read` with the entry on a line, if there is one.
pub fn with_entry<T>(line: &[u8], read: impl FnOnce(&Entry) -> T) -> Option<T> {
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    if !text.starts_with('{') {
        return None;
    }
    if let Ok(entry) = serde_json::from_str(&text) {
        return Some(read(&entry));
    }
    // An entry of a type that pix does not know may have anything as its `message`.
    let odd: Entry<Field> = serde_json::from_str(&text).ok()?;
    Some(read(&Entry {
        kind: odd.kind,
        id: odd.id,
        parent_id: odd.parent_id,
        timestamp: odd.timestamp,
        ..Entry::default()
    }))
}

/// Like `with_entry`, but faster, because it skips tool output, which is most of a file.
pub fn with_outline<T>(line: &[u8], mut read: impl FnMut(&Entry) -> T) -> Option<T> {
    static TOOL_RESULT: LazyLock<Finder> = LazyLock::new(|| Finder::new(br#"{"role":"toolResult""#));
    if TOOL_RESULT.find(&line[..line.len().min(200)]).is_some() {
        let outline = json::without_long_strings(line, 256);
        if let Some(done) =
            with_entry(&outline, |entry| entry.message.role.is("toolResult").then(|| read(entry))).flatten()
        {
            return Some(done);
        }
    }
    with_entry(line, read)
}

impl<'a> Entry<'a> {
    pub fn is_message(&self) -> bool {
        self.kind.is("message")
    }

    /// The bridge notes whose delegate a session is. A fork copies the note, so it names both.
    pub fn delegator_of(&self, own_id: &str) -> Option<String> {
        #[derive(Deserialize)]
        struct Note {
            session: String,
            parent: String,
        }
        let note: Note = self.custom_type.is("pix.delegate").then(|| self.data.parse())??;
        (note.session == own_id).then_some(note.parent)
    }

    pub fn time(&self) -> Option<i64> {
        self.timestamp.time().or_else(|| self.message.timestamp.time())
    }

    pub fn at(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.time()?).ok()
    }

    /// Of the text in `content`. None for what is no part of the conversation.
    pub fn role(&self) -> Option<Role> {
        let kind = self.kind.text()?;
        Some(match (&*kind, self.message.role.text().as_deref()) {
            ("message", Some("user")) => Role::User,
            ("message", Some("assistant")) => Role::Assistant,
            ("message", Some("toolResult" | "bashExecution")) => Role::ToolOutput,
            ("message", Some("custom" | "hookMessage")) | ("custom_message", _) => Role::Custom,
            ("compaction" | "branch_summary", _) => Role::Summary,
            ("session_info", _) => Role::Name,
            _ => return None,
        })
    }

    pub fn content(&self) -> Content<'a> {
        let mut fields =
            [self.message.content, self.message.output, self.content, self.summary, self.name].into_iter();
        let field = fields.find(|field| field.0.is_some()).unwrap_or_default();
        let mut content = Content { texts: field.text().into_iter().collect(), ..Content::default() };
        for block in field.parse::<Vec<Block>>().unwrap_or_default() {
            match block.kind.text().as_deref() {
                Some("text") => content.texts.extend(block.text.text()),
                Some("toolCall") => content.calls.push(Call { name: block.name, arguments: block.arguments }),
                Some("image") => content.images += 1,
                _ => {}
            }
        }
        content
    }

    /// The texts that the index holds, which is all but tool output.
    pub fn indexed_texts(&self) -> Vec<(Role, String)> {
        let mut texts = match self.role() {
            None => return Vec::new(),
            Some(Role::ToolOutput) => vec![(Role::Tool, self.message.command.string().unwrap_or_default())],
            Some(role) => {
                let Content { texts, calls, .. } = self.content();
                let subjects: Vec<_> =
                    calls.iter().map(Call::subject).filter(|subject| !subject.is_empty()).collect();
                vec![(role, texts.join(" ")), (Role::Tool, subjects.join("\n"))]
            }
        };
        texts.retain(|(_, text)| !text.is_empty());
        texts
    }

    /// `provider/id`, if the entry names a model.
    pub fn model(&self) -> Option<String> {
        let named = |provider: Field, model: Field| Some(format!("{}/{}", provider.text()?, model.text()?));
        named(self.message.provider, self.message.model)
            .or_else(|| named(self.provider, self.model_id))
            .or_else(|| named(self.provider, self.model))
    }

    /// What Pi's own statistics count.
    pub fn usage(&self) -> Option<Usage> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
        struct Raw<'a> {
            input: Field<'a>,
            output: Field<'a>,
            cache_read: Field<'a>,
            cache_write: Field<'a>,
            cost: Field<'a>,
            total: Field<'a>,
        }
        let field = match &*self.kind.text()? {
            "message" if self.message.role.is("assistant") || self.message.role.is("toolResult") => {
                self.message.usage
            }
            "usage" | "compaction" | "branch_summary" => self.usage,
            _ => return None,
        };
        let raw: Raw = field.parse()?;
        let count = |field: Field| field.number().unwrap_or(0.0) as u64;
        let [input, output, cache_read, cache_write] =
            [raw.input, raw.output, raw.cache_read, raw.cache_write].map(count);
        let cost =
            raw.cost.parse::<Raw>().and_then(|cost| cost.total.number()).filter(|cost| cost.is_finite());
        Some(Usage { tokens: Tokens { input, output, cache_read, cache_write }, cost: cost.unwrap_or(0.0) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(line: &[u8]) -> Option<Vec<(Role, String)>> {
        with_entry(line, |entry| entry.indexed_texts())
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
